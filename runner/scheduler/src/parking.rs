//! Whether each thread sleeps, which is known without a lock.
//!
//! A thread is `AWAKE` (running or queued), `PARKING` or `PARKED`. One that must wait stores
//! `PARKING`, tests its condition once more, and unwinds; its worker then turns `PARKING` into
//! `PARKED`. A waker makes the condition true and then reads the state. All four accesses are
//! sequentially consistent, so either the thread's last test sees the condition, or the waker sees
//! `PARKING` or `PARKED` and swaps in `AWAKE`. If it took out `PARKED`, the waker queues the thread.
//! If it took out `PARKING`, the worker's exchange fails, and the worker queues it. So no wake-up is
//! lost, no thread is queued twice, and waking a thread that spins writes nothing.

use crate::sync::AtomicU8;
use std::sync::atomic::Ordering::SeqCst;

const AWAKE: u8 = 0;
const PARKING: u8 = 1;
const PARKED: u8 = 2;

#[derive(Default)]
pub struct Parking(AtomicU8);

impl Parking {
    #[inline]
    pub fn prepare(&self) {
        self.0.store(PARKING, SeqCst);
    }

    /// For the thread's worker. Returns false if the thread has been woken meanwhile.
    #[inline]
    pub fn park(&self) -> bool {
        (self.0.compare_exchange(PARKING, PARKED, SeqCst, SeqCst)).is_ok()
    }

    /// Returns whether the caller must queue the thread.
    #[inline]
    pub fn wake(&self) -> bool {
        self.0.load(SeqCst) != AWAKE && self.0.swap(AWAKE, SeqCst) == PARKED
    }
}
