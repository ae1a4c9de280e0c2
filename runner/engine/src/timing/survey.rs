//! Collects the reports of a part's threads while they run.

use super::ledger::Setting;
use crate::limits;
use crate::part::Part;
use crate::rank::Rank;
use crate::scheduler::Slot;
use crate::trace::Tracer;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

const RECHECK: Duration = Duration::from_micros(200);

/// False under `ROVE_SUMMARY=off`, which is there to measure what the summary costs.
pub fn keeps_summary() -> bool {
    std::env::var_os("ROVE_SUMMARY").is_none_or(|value| value != "off")
}

pub struct Survey {
    pub is_on: bool,
    pub tracer: OnceLock<Arc<Tracer>>,
    /// The job's ranks, and how many of them are here.
    world_size: u32,
    sharers: u32,
    /// By slot: its thread is to report at the end of its turn.
    wanted: Box<[AtomicBool]>,
}

impl Survey {
    /// For a part that has the ranks `live`, of which those from `world_size` on are leaving.
    pub fn new(world_size: u32, live: &[u32]) -> Self {
        Self {
            is_on: keeps_summary(),
            tracer: OnceLock::new(),
            world_size,
            sharers: live.iter().filter(|&&rank| rank < world_size).count() as u32,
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

impl Part {
    /// Brings the ledgers up to now. A running thread ends its turn early, as for a time slice, and
    /// reports for itself, so that it never waits for the caller.
    pub fn collect_reports(&self) {
        let has_reported = |slot: Slot| {
            let thread = self.threads[slot as usize].try_lock();
            thread.is_some_and(|mut thread| {
                thread.iter_mut().for_each(|thread| thread.report());
                true
            })
        };
        let wanted = |slot: Slot| &self.survey.wanted[slot as usize];
        let slots = 0..self.scheduler.slot_count();
        let mut busy: Vec<Slot> = slots.filter(|&slot| !has_reported(slot)).collect();
        (busy.iter()).for_each(|&slot| wanted(slot).store(true, Release));
        let deadline = Instant::now() + limits::REPORT_PATIENCE;
        while !busy.is_empty() && Instant::now() < deadline {
            self.scheduler.end_turns();
            std::thread::sleep(RECHECK);
            busy.retain(|&slot| wanted(slot).load(Acquire) && !has_reported(slot));
        }
    }
}

/// Notes that the rank has run in its present setting until now.
pub fn settle_stay(rank: &Rank) {
    let (part, survey) = (&rank.part, &rank.part.survey);
    let setting = Setting {
        cores: part.scheduler.cores(),
        sharers: survey.sharers,
        hosts: part.links.count() as u32 + 1,
        world_size: survey.world_size,
    };
    let mut ledger = rank.ledger.lock();
    let now_ns = part.scheduler.clock.now_ns();
    let ns = now_ns.saturating_sub(ledger.settled_ns);
    if ns > 0 && rank.index < survey.world_size {
        ledger.settled_ns = now_ns;
        ledger.stay(setting, ns);
    }
}
