//! The queues of `memory.atomic.wait` and `notify`, which the compiler's own could not save.

use crate::limits;
use crate::saved::Waiter;
use crossbeam_utils::CachePadded;
use parking_lot::Mutex;
use rove_abi::{Address, ThreadId};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

const BUCKETS: usize = 64;

pub struct Futexes {
    /// Oldest first.
    buckets: [CachePadded<Mutex<Vec<Waiter>>>; BUCKETS],
    /// By thread, whether it is in a bucket. A waiter that is not has been notified.
    queued: Box<[AtomicBool]>,
}

impl Futexes {
    /// `waiters` is what [`Futexes::waiters`] gave for a checkpoint.
    pub fn new(waiters: &[Waiter]) -> Self {
        let futexes = Self {
            buckets: std::array::from_fn(|_| CachePadded::default()),
            queued: (0..limits::THREADS)
                .map(|_| AtomicBool::new(false))
                .collect(),
        };
        for &waiter in waiters {
            let _ = futexes.enqueue_if(waiter, || Ok(true));
        }
        futexes
    }

    fn bucket(&self, address: Address) -> &Mutex<Vec<Waiter>> {
        let hash = address.0.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        &self.buckets[(hash >> (64 - BUCKETS.ilog2())) as usize]
    }

    /// Queues a waiter if `unchanged`, which no notification can overtake.
    pub fn enqueue_if(
        &self,
        waiter: Waiter,
        unchanged: impl FnOnce() -> Result<bool, rove_memory::Error>,
    ) -> Result<bool, rove_memory::Error> {
        let mut bucket = self.bucket(waiter.address).lock();
        let waits = unchanged()?;
        if waits {
            self.queued[waiter.thread.index()].store(true, SeqCst);
            bucket.push(waiter);
        }
        Ok(waits)
    }

    pub fn is_queued(&self, thread: ThreadId) -> bool {
        self.queued[thread.index()].load(SeqCst)
    }

    /// Ends a wait that has timed out. Returns false if a notification came first.
    pub fn withdraw(&self, waiter: Waiter) -> bool {
        let mut bucket = self.bucket(waiter.address).lock();
        bucket.retain(|other| *other != waiter);
        self.queued[waiter.thread.index()].swap(false, SeqCst)
    }

    /// Wakes up to `most` waiters, and returns how many there were.
    pub fn notify(&self, address: Address, most: u32, wake: impl Fn(ThreadId)) -> u32 {
        let mut bucket = self.bucket(address).lock();
        let mut woken = 0;
        for waiter in bucket
            .extract_if(.., |waiter| waiter.address == address)
            .take(most as usize)
        {
            self.queued[waiter.thread.index()].store(false, SeqCst);
            wake(waiter.thread);
            woken += 1;
        }
        woken
    }

    /// Every waiter, with the oldest of each address first.
    pub fn waiters(&self) -> Vec<Waiter> {
        self.buckets
            .iter()
            .flat_map(|bucket| bucket.lock().clone())
            .collect()
    }
}
