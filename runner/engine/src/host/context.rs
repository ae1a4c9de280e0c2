//! What a host call knows of the thread that made it, and how it waits.

use super::Stop;
use crate::control::Control;
use crate::rank::Rank;
use crate::scheduler::{Spin, Turn};
use crate::thread::{StackLimits, ThreadState};
use std::collections::BTreeMap;
use std::sync::Arc;

/// A thread that spins lets other processes run once in this many rounds.
const ROUNDS_BETWEEN_YIELDS: u32 = 32;

pub struct Context {
    pub rank: Arc<Rank>,
    pub state: ThreadState,
    pub control: Control,
    pub stack_limits: Option<StackLimits>,
    /// Set by a host call that unwinds.
    pub blocked: Option<Turn>,
    /// Its `sched_yield` has made way already, and returns when it is repeated.
    pub has_yielded: bool,
    /// For its request for a checkpoint. A restore has none, and so finds the request served.
    pub ticket: u64,
    /// By the address of a region's location, whether it may be re-divided.
    pub verdicts: BTreeMap<u32, bool>,
    spins: u32,
}

impl Context {
    pub fn new(rank: Arc<Rank>, state: ThreadState) -> Self {
        Self {
            rank,
            state,
            control: Control::detached(),
            stack_limits: None,
            blocked: None,
            has_yielded: false,
            ticket: 0,
            verdicts: BTreeMap::new(),
            spins: 0,
        }
    }

    pub(super) fn unwind(&mut self, turn: Turn) {
        self.blocked = Some(turn);
        self.control.unwind();
    }

    pub fn must_make_way(&self) -> bool {
        self.rank.scheduler.is_contended() || self.control.is_asked_to_pause()
    }

    /// One round of the guest's own busy wait. Returns whether it must make way. What it waits for
    /// may also be on a worker that the operating system has put aside.
    pub fn spin(&mut self) -> bool {
        self.spins = self.spins.wrapping_add(1);
        if self.spins.is_multiple_of(ROUNDS_BETWEEN_YIELDS) {
            std::thread::yield_now();
        }
        self.must_make_way()
    }

    /// Repeats `attempt` until it has a result: at once while nobody wants the core, and then
    /// whenever the thread is woken. Its second argument says that the thread is about to sleep.
    #[inline(always)]
    pub(super) fn wait_for<T>(
        &mut self,
        until_ns: Option<u64>,
        mut attempt: impl FnMut(&mut Self, bool) -> Result<Option<T>, Stop>,
    ) -> Result<T, Stop> {
        let mut spin = Spin::default();
        let mut parking = false;
        loop {
            if let Some(result) = attempt(self, parking).transpose() {
                if parking {
                    self.rank.scheduler.wake(self.state.id);
                }
                return result;
            }
            if parking {
                return Err(Stop::Block(Turn::Parked { until_ns }));
            }
            parking =
                self.must_make_way() || self.rank.openmp.environment().passive || !spin.again();
            if parking {
                self.rank.scheduler.prepare_to_park(self.state.id);
            }
        }
    }

    /// Sleeps until a running time, or less.
    pub(super) fn sleep(&mut self, until_ns: u64) -> Stop {
        self.rank.scheduler.prepare_to_park(self.state.id);
        Stop::Block(Turn::Parked {
            until_ns: Some(until_ns),
        })
    }
}
