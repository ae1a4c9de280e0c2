//! Collects the reports of a part's threads while they run.

use crate::part::Part;
use crate::rank::Rank;
use crate::{Outcome, limits};
use rove_checkpoint::Manifest;
use rove_profile::summary::{self, Host, Program, Summary};
use rove_scheduler::Slot;
use rove_timing::saved::Ledger;
use rove_timing::{Setting, Tracer};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

const _: () = assert!(limits::THREADS <= rove_timing::limits::THREADS);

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
    if rank.index < survey.world_size {
        (rank.ledger).note_stay(setting, part.scheduler.clock.now_ns());
    }
}

/// `manifest` is what the part began from. The home also speaks for the ranks that had exited by then.
pub fn summarize(part: &Part, ranks: &[Arc<Rank>], manifest: &Manifest) -> Summary {
    part.collect_reports();
    let (settings, size) = (&manifest.settings, manifest.ranks.len() as u32);
    let here = ranks.iter().map(|rank| {
        settle_stay(rank);
        rove_timing::summarize(rank.index, rank.ledger.save(), size)
    });
    let exited = (0..).zip(&manifest.ranks).filter_map(|(index, rank)| {
        let is_ours = part.is_home && rank.exit.is_some();
        is_ours.then(|| rove_timing::summarize(index, Ledger::decode(&rank.summary), size))
    });
    let mut all: Vec<summary::Rank> = here.chain(exited).collect();
    all.sort_by_key(|rank| rank.rank);
    let numbers = ranks.iter().map(|rank| rank.index);
    Summary {
        program: Program {
            name: settings.name.clone(),
            digest: manifest.module_digest.to_string(),
            args: settings.args.clone(),
        },
        seconds: part.scheduler.clock.now().as_secs_f64(),
        finished: matches!(part.scheduler.outcome(), Some(Outcome::Exited(_))),
        threads: settings.threads,
        elastic: settings.elastic,
        world_size: settings.ranks,
        hosts: vec![Host {
            cores: part.scheduler.cores(),
            ranks: numbers.filter(|&rank| rank < settings.ranks).collect(),
            ..Host::default()
        }],
        ranks: all,
        ..Summary::default()
    }
}

pub mod saved_recorder {
    use rove_timing::Recorder;
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

    pub fn serialize<S: Serializer>(recorder: &Recorder, to: S) -> Result<S::Ok, S::Error> {
        recorder.save().serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Recorder, D::Error> {
        Recorder::restore(Deserialize::deserialize(from)?).map_err(Error::custom)
    }
}
