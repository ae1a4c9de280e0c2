//! What a part's threads must know of the profiler: whether it is on, and when it wants a report.

use crate::limits;
use rove_scheduler::Slot;
use rove_timing::Tracer;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::{Arc, OnceLock};

/// False under `ROVE_SUMMARY=off`, which is there to measure what the summary costs.
pub fn keeps_summary() -> bool {
    std::env::var_os("ROVE_SUMMARY").is_none_or(|value| value != "off")
}

pub struct Survey {
    pub is_on: bool,
    pub tracer: OnceLock<Arc<Tracer>>,
    /// The job's ranks, and how many of them are here.
    pub world_size: u32,
    pub sharers: u32,
    /// By slot: its thread is to report at the end of its turn.
    pub wanted: Box<[AtomicBool]>,
}

impl Survey {
    /// For a part that has the ranks `live`, of which those from `world_size` on are leaving.
    pub fn new(world_size: u32, live: &[rove_abi::Rank]) -> Self {
        Self {
            is_on: keeps_summary(),
            tracer: OnceLock::new(),
            world_size,
            sharers: live.iter().filter(|rank| rank.0 < world_size).count() as u32,
            wanted: (0..limits::THREADS_ON_A_HOST)
                .map(|_| AtomicBool::new(false))
                .collect(),
        }
    }

    /// Calls `report` if a report is wanted of the thread in `slot`.
    #[inline]
    pub fn answer(&self, slot: Slot, report: impl FnOnce()) {
        let wanted = &self.wanted[slot as usize];
        if wanted.load(Relaxed) {
            report();
            wanted.store(false, Release);
        }
    }
}
