//! Collects the reports of a part's threads while they run.

use crate::part::Part;
use crate::rank::Rank;
use crate::services::Services;
use crate::{Outcome, limits};
use rove_profile::summary::{self, Program, Summary};
use rove_scheduler::Slot;
use rove_timing::{Setting, saved::Ledger};
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::{Duration, Instant};

const _: () = assert!(limits::THREADS <= rove_timing::limits::THREADS);

const RECHECK: Duration = Duration::from_micros(200);

/// Brings the ledgers up to now. A running thread ends its turn early, as for a time slice, and
/// reports for itself, so that it never waits for the caller.
pub fn collect_reports(part: &Part) {
    let Services {
        scheduler, survey, ..
    } = &*part.services;
    let has_reported = |slot: Slot| {
        let thread = part.threads[slot as usize].try_lock();
        thread.is_some_and(|mut thread| {
            thread.iter_mut().for_each(|thread| thread.report());
            true
        })
    };
    let wanted = |slot: Slot| &survey.wanted[slot as usize];
    let slots = 0..scheduler.slot_count();
    let mut busy: Vec<Slot> = slots.filter(|&slot| !has_reported(slot)).collect();
    (busy.iter()).for_each(|&slot| wanted(slot).store(true, Release));
    let deadline = Instant::now() + limits::REPORT_PATIENCE;
    while !busy.is_empty() && Instant::now() < deadline {
        scheduler.end_turns();
        std::thread::sleep(RECHECK);
        busy.retain(|&slot| wanted(slot).load(Acquire) && !has_reported(slot));
    }
}

/// Notes that the rank has run in its present setting until now.
pub fn settle_stay(rank: &Rank) {
    let (services, survey) = (&rank.services, &rank.services.survey);
    let setting = Setting {
        cores: services.scheduler.cores(),
        sharers: survey.sharers,
        hosts: services.links.count() as u32 + 1,
        world_size: survey.world_size,
    };
    if rank.id.0 < survey.world_size {
        (rank.ledger).note_stay(setting, services.scheduler.clock.now_ns());
    }
}

/// The home also speaks for the ranks that had exited before the part began.
pub fn summarize(part: &Part) -> Summary {
    collect_reports(part);
    let (services, ranks, manifest) = (&part.services, &part.ranks, &part.manifest);
    let (settings, size) = (&manifest.settings, manifest.ranks.len() as u32);
    let here = ranks.iter().map(|rank| {
        settle_stay(rank);
        rove_timing::summarize(rank.id, rank.ledger.save(), size)
    });
    let exited = (0..)
        .map(rove_abi::Rank)
        .zip(&manifest.ranks)
        .filter_map(|(index, rank)| {
            let is_ours = services.is_home && rank.exit.is_some();
            is_ours.then(|| rove_timing::summarize(index, Ledger::decode(&rank.summary), size))
        });
    let mut all: Vec<summary::Rank> = here.chain(exited).collect();
    all.sort_by_key(|rank| rank.rank);
    let numbers = ranks.iter().map(|rank| rank.id.0);
    Summary {
        program: Program {
            name: settings.name.clone(),
            digest: manifest.module_digest.to_string(),
            args: settings.args.clone(),
        },
        seconds: services.scheduler.clock.now().as_secs_f64(),
        finished: matches!(services.scheduler.outcome(), Some(Outcome::Exited(_))),
        threads: settings.threads,
        elastic: settings.elastic,
        world_size: settings.ranks,
        hosts: vec![summary::Part {
            cores: services.scheduler.cores(),
            ranks: numbers.filter(|&rank| rank < settings.ranks).collect(),
            ..Default::default()
        }],
        ranks: all,
        ..Summary::default()
    }
}
