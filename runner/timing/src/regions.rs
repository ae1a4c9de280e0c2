//! What a recorder notes of parallel regions.

use crate::clocks::READING_NS;
use crate::ledger::{Activity, Largest, Loops, Site, Times, Total, Work};
use crate::limits;
use crate::recorder::Recorder;
use rove_openmp::Role;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A critical block is timed about once in this much of its time, and at least once in so many runs.
const CRITICAL_SAMPLE_NS: u64 = 5000;
const MOST_UNTIMED_CRITICALS: u32 = 60;

/// How the work that a thread is doing was shared out to it.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Share {
    /// Every thread runs this code.
    #[default]
    Plain,
    Single,
    Static,
    Dynamic,
    Guided,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Place {
    #[default]
    Outside,
    /// A worker between regions. Its time is in no total.
    Idle,
    Region(Role),
}

#[derive(Default)]
pub(crate) struct Account {
    pub times: Times,
    pub work: Work,
}

impl Account {
    #[inline(always)]
    pub fn charge(&mut self, share: Share, ns: u64) {
        match share {
            Share::Plain => {}
            Share::Single => self.work.single_ns += ns,
            looping => self.loops(looping).ns += ns,
        }
    }

    #[inline(always)]
    fn loops(&mut self, share: Share) -> &mut Loops {
        match share {
            Share::Dynamic => &mut self.work.dynamic,
            Share::Guided => &mut self.work.guided,
            _ => &mut self.work.fixed,
        }
    }
}

/// One thread's totals for each place where it has been since its last report.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Accounts {
    place: Place,
    /// The thread's useful time when it last left a region, and when its critical block began.
    left_at_ns: u64,
    critical_at_ns: u64,
    critical_depth: u32,
    #[serde(skip)]
    list: Vec<(Place, Account)>,
    #[serde(skip)]
    indices: BTreeMap<Place, usize>,
    /// Of `place`, and of the one before, which is usually the next too.
    #[serde(skip)]
    index: usize,
    #[serde(skip)]
    earlier_index: usize,
}

impl Accounts {
    #[inline(always)]
    pub fn current(&mut self) -> &mut Account {
        &mut self.list[self.index].1
    }

    pub fn role(&self) -> Option<Role> {
        match self.place {
            Place::Region(role) => Some(role),
            Place::Outside | Place::Idle => None,
        }
    }

    /// Begins again with an empty account for the place where the thread is.
    pub fn reopen(&mut self) {
        self.list = vec![(self.place, Account::default())];
        self.indices = BTreeMap::from([(self.place, 0)]);
        (self.index, self.earlier_index) = (0, 0);
    }

    /// Returns whether the account is new.
    #[inline(always)]
    fn go_to(&mut self, place: Place) -> bool {
        self.place = place;
        std::mem::swap(&mut self.index, &mut self.earlier_index);
        self.list[self.index].0 != place && self.look_up(place)
    }

    fn look_up(&mut self, place: Place) -> bool {
        self.index = *self.indices.entry(place).or_insert(self.list.len());
        let is_new = self.index == self.list.len();
        if is_new {
            self.list.push((place, Account::default()));
        }
        is_new
    }

    /// Takes the times outside regions, and the regions' accounts.
    pub fn drain(&mut self) -> (Times, Vec<(Role, Account)>) {
        let (mut outside, mut in_regions) = (Times::default(), Vec::new());
        for (place, account) in std::mem::take(&mut self.list) {
            match place {
                Place::Outside => outside = account.times,
                Place::Idle => {}
                Place::Region(role) => in_regions.push((within_limits(role), account)),
            }
        }
        self.reopen();
        (outside, in_regions)
    }
}

/// A role may come from the guest or from a checkpoint.
fn within_limits(role: Role) -> Role {
    Role {
        team: role.team.clamp(1, limits::THREADS),
        number: role.number.min(limits::THREADS - 1),
        ..role
    }
}

impl Recorder {
    /// The running lap, and those that follow, are in `place`. Returns whether its account is new.
    #[inline(always)]
    fn move_to(&mut self, place: Place) -> bool {
        self.settle_path();
        (self.path.stretch, self.share) = (0, Share::Plain);
        let is_new = self.accounts.go_to(place);
        if let Some(track) = &mut self.watch.track {
            let construct = self.accounts.role().map(|role| role.construct);
            track.region(self.watch.since_ns, construct);
        }
        is_new
    }

    #[inline(always)]
    pub(crate) fn settle_path(&mut self) {
        let work = &mut self.accounts.current().work;
        (work.critical_path).add(&std::mem::take(&mut self.path.slowest));
        (work.barriers).add(&std::mem::take(&mut self.path.barriers));
    }

    /// The thread leads a call of a region, which began with the running lap.
    #[inline(always)]
    pub fn lead(&mut self, role: Role, site: impl FnOnce() -> Site) {
        if !self.watch.is_on {
            return;
        }
        if self.move_to(Place::Region(role)) {
            self.watch.ledger.lock().name(role.construct, site);
        }
        let serial_ns = self.worked_ns.wrapping_sub(self.accounts.left_at_ns);
        let work = &mut self.accounts.current().work;
        work.calls += 1;
        work.serial_before.add(&serial_ns);
        self.report_if_full();
    }

    /// The thread works in a region from the running lap on, unless it does already.
    #[inline(always)]
    pub fn join(&mut self, role: Role) {
        if self.watch.is_on && self.accounts.place != Place::Region(role) {
            // It was woken for this region.
            let was_idle = self.accounts.place == Place::Idle;
            let queued_ns = std::mem::take(&mut self.watch.queued_ns) * u64::from(was_idle);
            self.move_to(Place::Region(role));
            self.accounts.current().times[Activity::WaitingForCore] += queued_ns;
            self.report_if_full();
        }
    }

    #[inline(always)]
    fn report_if_full(&mut self) {
        if self.accounts.list.len() > limits::TIMED_REGIONS {
            self.report();
        }
    }

    /// The thread's own code goes on after a region, from the running lap on.
    #[inline(always)]
    pub fn leave(&mut self) {
        if self.watch.is_on {
            self.move_to(Place::Outside);
            self.accounts.left_at_ns = self.worked_ns;
        }
    }

    /// A worker waits for the next region.
    #[inline(always)]
    pub fn rest(&mut self) {
        if self.watch.is_on && self.accounts.place != Place::Idle {
            self.switch(Activity::Waiting);
            self.move_to(Place::Idle);
            self.watch.queued_ns = 0;
        }
    }

    /// A new thread is a worker, and so none of the program's own.
    pub fn become_worker(&mut self) {
        if self.watch.is_on {
            self.switch(Activity::Overhead);
            *self.accounts.current() = Account::default();
            self.move_to(Place::Idle);
        }
    }

    /// Its useful time is of another kind from now on.
    #[inline(always)]
    pub fn take_share(&mut self, share: Share) {
        if self.watch.is_on && self.share != share {
            if self.activity == Activity::Useful {
                self.lap();
            }
            self.share = share;
        }
    }

    #[inline(always)]
    pub fn set_in_task(&mut self, in_task: bool) {
        if self.watch.is_on && self.in_task != in_task {
            if self.activity == Activity::Useful {
                self.lap();
            }
            self.in_task = in_task;
        }
    }

    #[inline(always)]
    pub fn count_task(&mut self) {
        if self.watch.is_on {
            self.accounts.current().work.tasks += 1;
        }
    }

    /// The running static loop is a `sections` construct. One thread of the team says so.
    pub fn count_sections(&mut self) {
        if self.watch.is_on {
            self.accounts.current().work.sections += 1;
        }
    }

    #[inline(always)]
    pub fn begin_loop(&mut self, share: Share, chunk_size: u64) {
        if self.watch.is_on {
            self.take_share(share);
            let loops = self.accounts.current().loops(share);
            loops.chunk_size.add(&Largest(chunk_size));
        }
    }

    /// Counts part of the running loop, which may be its `first`.
    #[inline(always)]
    pub fn count_chunks(&mut self, chunks: u64, iterations: u64, first: bool, are_slices: bool) {
        if self.watch.is_on {
            let account = self.accounts.current();
            account.work.slices += u64::from(are_slices);
            let loops = account.loops(self.share);
            loops.runs += u64::from(first);
            loops.chunks.add(&chunks);
            loops.iterations.add(&iterations);
        }
    }

    pub fn begin_critical(&mut self) {
        if self.watch.is_on {
            self.lap();
            let accounts = &mut self.accounts;
            if accounts.critical_depth == 0 {
                accounts.critical_at_ns = self.worked_ns;
            }
            accounts.critical_depth = accounts.critical_depth.saturating_add(1);
        }
    }

    /// This run stands for the `untimed` ones before it too. Returns how many may follow it untimed.
    pub fn end_critical(&mut self, untimed: u32) -> u32 {
        let accounts = &mut self.accounts;
        accounts.critical_depth = accounts.critical_depth.saturating_sub(1);
        if !self.watch.is_on || accounts.critical_depth > 0 {
            return MOST_UNTIMED_CRITICALS;
        }
        self.lap();
        let ns = self.worked_ns.wrapping_sub(self.accounts.critical_at_ns);
        let ns = ns.saturating_sub(2 * READING_NS);
        let runs = u64::from(untimed.min(MOST_UNTIMED_CRITICALS)) + 1;
        (self.accounts.current().work.critical_ns).add(&ns.saturating_mul(runs));
        (CRITICAL_SAMPLE_NS / ns.max(1)).min(MOST_UNTIMED_CRITICALS.into()) as u32
    }
}
