//! loom's atomics and locks, in the shape of those that the runner uses.
//!
//! loom treats a `SeqCst` access as `AcqRel`, and knows the total order only for fences. It would
//! therefore find lost wake-ups that cannot happen. These atomics put a fence between a thread's
//! `SeqCst` write and its next `SeqCst` read, and nowhere else, so a model still fails if either of
//! the two is weakened. The fence also orders the thread's earlier, weaker accesses, which is a
//! little more than the language promises.

#![cfg(loom)]

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{self, SeqCst};
use std::time::{Duration, Instant};

pub use loom::thread;

/// Runs `model` in every order that takes a core from a running thread at most `preemptions` times.
pub fn check(preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    builder.max_branches = 100_000;
    let model = std::sync::Arc::new(model);
    builder.check(move || {
        let model = model.clone();
        spawn(move || model()).join().unwrap();
    });
}

/// loom's own stacks are too small for a team of the OpenMP runtime.
pub fn spawn<T: Send + 'static>(
    body: impl FnOnce() -> T + Send + 'static,
) -> thread::JoinHandle<T> {
    thread::Builder::new()
        .stack_size(1 << 15)
        .spawn(body)
        .unwrap()
}

/// A count that is not atomic, as a program's data is not. loom fails a model in which two of its
/// accesses are not ordered.
#[derive(Default)]
pub struct Unshared(loom::cell::UnsafeCell<u32>);

// SAFETY: loom runs one thread at a time, and panics before an access that is a race.
unsafe impl Sync for Unshared {}

impl Unshared {
    pub fn get(&self) -> u32 {
        // SAFETY: as above.
        self.0.with(|count| unsafe { *count })
    }

    pub fn increment(&self) {
        // SAFETY: as above.
        self.0.with_mut(|count| unsafe { *count += 1 });
    }
}

loom::thread_local! {
    /// The thread has made a `SeqCst` write since its last fence.
    static HAS_WRITTEN: Cell<bool> = Cell::new(false);
}

fn before_read(ordering: Ordering) {
    if ordering == SeqCst && HAS_WRITTEN.with(Cell::take) {
        loom::sync::atomic::fence(SeqCst);
    }
}

fn after_write(ordering: Ordering) {
    if ordering == SeqCst {
        HAS_WRITTEN.with(|flag| flag.set(true));
    }
}

fn update<T>(ordering: Ordering, operation: impl FnOnce() -> T) -> T {
    before_read(ordering);
    let result = operation();
    after_write(ordering);
    result
}

macro_rules! atomic {
    ($name:ident, $type:ty, $($update:ident),*) => {
        #[derive(Default)]
        pub struct $name(loom::sync::atomic::$name);

        impl $name {
            pub fn new(value: $type) -> Self {
                Self(loom::sync::atomic::$name::new(value))
            }

            #[track_caller]
            pub fn load(&self, ordering: Ordering) -> $type {
                before_read(ordering);
                self.0.load(ordering)
            }

            #[track_caller]
            pub fn store(&self, value: $type, ordering: Ordering) {
                self.0.store(value, ordering);
                after_write(ordering);
            }

            pub fn compare_exchange(&self, old: $type, new: $type, success: Ordering, failure: Ordering) -> Result<$type, $type> {
                update(success, || self.0.compare_exchange(old, new, success, failure))
            }

            pub fn fetch_update(&self, set: Ordering, get: Ordering, change: impl FnMut($type) -> Option<$type>) -> Result<$type, $type> {
                update(set, || self.0.fetch_update(set, get, change))
            }

            $(pub fn $update(&self, value: $type, ordering: Ordering) -> $type {
                update(ordering, || self.0.$update(value, ordering))
            })*
        }
    };
}

atomic!(AtomicBool, bool, swap);
atomic!(AtomicU8, u8, swap);
atomic!(AtomicU32, u32, swap, fetch_add, fetch_sub);
atomic!(AtomicU64, u64, swap, fetch_add, fetch_sub);

/// As `parking_lot`'s, like the guard and the condition variable.
#[derive(Default)]
pub struct Mutex<T>(loom::sync::Mutex<T>);

pub struct MutexGuard<'a, T> {
    mutex: &'a Mutex<T>,
    held: Option<loom::sync::MutexGuard<'a, T>>,
}

impl<T> Mutex<T> {
    pub fn new(value: T) -> Self {
        Self(loom::sync::Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        MutexGuard {
            mutex: self,
            held: Some(self.0.lock().unwrap()),
        }
    }
}

impl<T> MutexGuard<'_, T> {
    pub fn unlocked(guard: &mut Self, work: impl FnOnce()) {
        guard.held = None;
        work();
        *guard = guard.mutex.lock();
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.held.as_ref().unwrap()
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.held.as_mut().unwrap()
    }
}

/// No wait times out, so a model that would need that is reported as a deadlock.
#[derive(Default)]
pub struct Condvar(loom::sync::Condvar);

impl Condvar {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn notify_one(&self) {
        self.0.notify_one();
    }

    pub fn notify_all(&self) {
        self.0.notify_all();
    }

    pub fn wait<T>(&self, guard: &mut MutexGuard<T>) {
        guard.held = Some(self.0.wait(guard.held.take().unwrap()).unwrap());
    }

    pub fn wait_for<T>(&self, guard: &mut MutexGuard<T>, _: Duration) {
        self.wait(guard);
    }

    pub fn wait_until<T>(&self, guard: &mut MutexGuard<T>, _: Instant) {
        self.wait(guard);
    }

    pub fn wait_while<T>(
        &self,
        guard: &mut MutexGuard<T>,
        mut goes_on: impl FnMut(&mut T) -> bool,
    ) {
        while goes_on(guard) {
            self.wait(guard);
        }
    }

    pub fn wait_while_for<T>(
        &self,
        guard: &mut MutexGuard<T>,
        goes_on: impl FnMut(&mut T) -> bool,
        _: Duration,
    ) {
        self.wait_while(guard, goes_on);
    }
}
