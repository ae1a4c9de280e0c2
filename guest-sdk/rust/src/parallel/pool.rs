//! Shares the blocks of running loops among as many threads as there are cores.
//!
//! A loop belongs to the thread that called it, its *owner*, which claims blocks until none is left,
//! so a loop ends even if nobody helps. Other threads *join* it whenever fewer are working than there
//! are cores, and *leave* it between two claims when more are. Rove does not say when cores arrive,
//! so a *lookout* thread asks now and then, while there is work that could use one.
//!
//! A loop lives on its owner's stack. Others find it only in `State::open`, and join and leave it only
//! under the lock. The owner takes it off the list under the lock, once all have left.
//!
//! While it waits for them, an owner helps only with loops that are nested in its own. So it never
//! runs unrelated code beneath a lock that it holds, and its stack grows no deeper than on one core.

use std::any::Any;
use std::cell::Cell;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Condvar, Mutex, MutexGuard};
use std::{iter, ptr, thread};

use super::site::{Run, Site, Visit};
use crate::{cores, limits, threads};

/// Runs `work` on one or more threads, perhaps several times on each. Every block in `0..blocks` is
/// claimed exactly once, unless `work` panics: that stops the claims, and is passed on.
pub fn share(site: Site, blocks: usize, work: &(dyn Fn(Claims) + Sync)) {
    let mut visit = Visit::of_owner(site);
    (visit.blocks, visit.claims) = (blocks, 1);
    let own = Loop {
        run: visit.run,
        blocks,
        next: AtomicUsize::new(0),
        claims: AtomicUsize::new(0),
        helpers: AtomicUsize::new(0),
        parent: CURRENT.get(),
        work,
        panic: Mutex::new(None),
    };
    if blocks <= 1 || threads() == 1 {
        return work(Claims(&own, Role::Alone));
    }
    let listed = LoopRef(ptr::from_ref(&own).cast());
    let newcomer = usize::from(own.parent.is_none());

    let mut state = lock();
    WORKING.fetch_add(newcomer, Relaxed);
    state.open.push(listed);
    state.recruit();
    drop(state);

    own.take_part(Role::Owner);

    let mut state = lock();
    WORKING.fetch_sub(1, Relaxed);
    while own.helpers.load(Relaxed) > 0 {
        state = match state.find(|other| other.is_within(listed)) {
            Some(nested) => help(state, nested),
            None => {
                state.recruit();
                state.waiting_owners += 1;
                let mut state = OWNERS.wait(state).expect(UNPOISONED);
                state.waiting_owners -= 1;
                state
            }
        };
    }
    WORKING.fetch_add(1 - newcomer, Relaxed);
    state.open.retain(|other| *other != listed);
    drop(state);

    visit.claims = own.claims.into_inner();
    if let Some(payload) = own.panic.into_inner().expect(UNPOISONED) {
        panic::resume_unwind(payload);
    }
}

const UNPOISONED: &str = "no code of the user's runs under this lock";

static STATE: Mutex<State> = Mutex::new(State {
    open: Vec::new(),
    workers: 0,
    idle_workers: 0,
    waiting_owners: 0,
    lookout: Lookout::Absent,
});
static WORKERS: Condvar = Condvar::new();
static OWNERS: Condvar = Condvar::new();
static LOOKOUT: Condvar = Condvar::new();
/// Threads that are in a loop and not waiting for its end. It changes only under the lock.
static WORKING: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// The innermost shared loop whose body this thread is in.
    static CURRENT: Cell<Option<LoopRef>> = const { Cell::new(None) };
}

fn lock() -> MutexGuard<'static, State> {
    STATE.lock().expect(UNPOISONED)
}

struct Loop<'a> {
    run: Run,
    blocks: usize,
    /// The first block that nobody has claimed.
    next: AtomicUsize,
    claims: AtomicUsize,
    /// Changes only under the lock, which also makes the helpers' writes visible to the owner.
    helpers: AtomicUsize,
    parent: Option<LoopRef>,
    work: &'a (dyn Fn(Claims) + Sync),
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Loop<'_> {
    fn unclaimed(&self) -> usize {
        self.blocks - self.next.load(Relaxed)
    }

    fn is_within(&self, outer: LoopRef) -> bool {
        // SAFETY: a loop runs inside the body of its parent, which therefore outlives it.
        iter::successors(self.parent, |parent| unsafe { parent.get() }.parent).any(|p| p == outer)
    }

    fn take_part(&self, role: Role) {
        let outer = CURRENT.replace(Some(LoopRef(ptr::from_ref(self).cast())));
        let work = AssertUnwindSafe(|| (self.work)(Claims(self, role)));
        if let Err(payload) = panic::catch_unwind(work) {
            self.next.store(self.blocks, Relaxed);
            let earlier = self.panic.lock().expect(UNPOISONED).replace(payload);
            // Dropping it could panic again, and unwind past a loop that others still use.
            std::mem::forget(earlier);
        }
        CURRENT.set(outer);
    }
}

#[derive(Clone, Copy, PartialEq)]
struct LoopRef(*const Loop<'static>);

// SAFETY: it only gives out shared references, and a loop's fields are all `Sync` or a `LoopRef`.
unsafe impl Send for LoopRef {}

impl LoopRef {
    /// # Safety
    /// The loop's owner must not return from [`share`] while the reference is in use.
    unsafe fn get<'a>(self) -> &'a Loop<'a> {
        // SAFETY: the loop lives until then.
        unsafe { &*self.0 }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Alone,
    Owner,
    Helper,
}

/// The runs of blocks that one thread gets, in rising order.
pub struct Claims<'a>(&'a Loop<'a>, Role);

impl Iterator for Claims<'_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        let Claims(
            Loop {
                blocks,
                next,
                claims,
                ..
            },
            role,
        ) = *self;
        let cores = cores();
        // A claim cannot be taken back, so it is a small share of what is left, even on one core.
        let shares = match role {
            Role::Alone => 1,
            Role::Helper if WORKING.load(Relaxed) > cores => return None,
            Role::Owner | Role::Helper => (4 * cores).max(32),
        };
        let end = |start: usize| start + (blocks - start).div_ceil(shares);
        let claim = |start| (start < *blocks).then(|| end(start));
        let start = next.fetch_update(Relaxed, Relaxed, claim).ok()?;
        claims.fetch_add(1, Relaxed);
        Some(start..end(start))
    }
}

#[derive(PartialEq)]
enum Lookout {
    Absent,
    Resting,
    Watching,
}

struct State {
    /// The oldest first.
    open: Vec<LoopRef>,
    workers: usize,
    /// Those too that have been woken or started, and have not looked for work yet.
    idle_workers: usize,
    waiting_owners: usize,
    lookout: Lookout,
}

impl State {
    fn loops(&self) -> impl Iterator<Item = (LoopRef, &Loop<'_>)> {
        // SAFETY: an owner needs the lock, which `self` stands for, to take its loop off the list.
        self.open.iter().map(|open| (*open, unsafe { open.get() }))
    }

    /// A loop that one more thread should join.
    fn find(&self, suits: impl Fn(&Loop) -> bool) -> Option<LoopRef> {
        let has_work = |(_, open): &(_, &Loop)| open.unclaimed() > 0 && suits(open);
        let (found, _) = self.loops().find(has_work)?;
        (WORKING.load(Relaxed) < cores()).then_some(found)
    }

    /// Wakes or starts a thread for each free core that has work. Says whether more cores would help.
    fn recruit(&mut self) -> bool {
        let unclaimed: usize = self.loops().map(|(_, open)| open.unclaimed()).sum();
        let (cores, threads) = (cores(), threads());
        let wanted = cores.saturating_sub(WORKING.load(Relaxed)).min(unclaimed);
        if wanted > 0 && self.waiting_owners > 0 {
            OWNERS.notify_all();
        }
        for _ in 0..wanted.min(self.idle_workers) {
            WORKERS.notify_one();
        }
        while self.idle_workers < wanted
            && self.workers + 1 < threads
            && start("rove-worker", limits::WORKER_STACK_BYTES, serve)
        {
            self.workers += 1;
            self.idle_workers += 1;
        }
        let could_grow = unclaimed > 0 && cores < threads;
        if could_grow && self.lookout != Lookout::Watching {
            LOOKOUT.notify_one();
            if self.lookout == Lookout::Resting
                || start("rove-lookout", limits::LOOKOUT_STACK_BYTES, watch)
            {
                self.lookout = Lookout::Watching;
            }
        }
        could_grow
    }
}

/// Without the memory for another thread, loops go on with those that they have.
fn start(name: &str, stack_bytes: usize, body: fn()) -> bool {
    let builder = thread::Builder::new().name(name.into());
    builder.stack_size(stack_bytes).spawn(body).is_ok()
}

/// `found` comes from [`State::find`], under this hold of the lock.
fn help(state: MutexGuard<'static, State>, found: LoopRef) -> MutexGuard<'static, State> {
    // SAFETY: it is open now, and its owner waits for as long as this thread counts as a helper.
    let joined = unsafe { found.get() };
    joined.helpers.fetch_add(1, Relaxed);
    let others = WORKING.fetch_add(1, Relaxed);
    drop(state);

    let visit = Visit::begin(joined.run, others.max(1));
    joined.take_part(Role::Helper);
    drop(visit);

    let mut state = lock();
    WORKING.fetch_sub(1, Relaxed);
    if joined.helpers.fetch_sub(1, Relaxed) == 1 && state.waiting_owners > 0 {
        OWNERS.notify_all();
    }
    if joined.unclaimed() > 0 {
        // A core has gone, and somebody has to notice if it comes back.
        state.recruit();
    }
    state
}

fn serve() {
    let mut state = lock();
    loop {
        match state.find(|_| true) {
            Some(found) => {
                state.idle_workers -= 1;
                state = help(state, found);
                state.idle_workers += 1;
            }
            None => state = WORKERS.wait(state).expect(UNPOISONED),
        }
    }
}

fn watch() {
    loop {
        thread::sleep(limits::LOOKOUT_PERIOD);
        let mut state = lock();
        if !state.recruit() {
            state.lookout = Lookout::Resting;
            drop(LOOKOUT.wait_while(state, |state| state.lookout == Lookout::Resting));
        }
    }
}
