//! From ledgers to a [`Summary`](rove_profile::Summary).

use crate::ledger::{self, Activity, Ledger, OTHER_REGIONS, Site, keep_heaviest};
use rove_profile::summary::{self, Schedule, Times, limits};
use std::collections::BTreeMap;

fn seconds(ns: u64) -> f64 {
    ns as f64 / 1e9
}

fn times(ns: &ledger::Times) -> Times {
    Times {
        useful: seconds(ns[Activity::Useful]),
        overhead: seconds(ns[Activity::Overhead]),
        waiting: seconds(ns[Activity::Waiting]),
        mpi: seconds(ns[Activity::Mpi]),
        mpi_waiting: seconds(ns[Activity::MpiWaiting]),
        io: seconds(ns[Activity::Io]),
        asleep: seconds(ns[Activity::Asleep]),
        waiting_for_core: seconds(ns[Activity::WaitingForCore]),
    }
}

/// For a job that has had `ranks`.
pub fn describe(rank: u32, mut ledger: Ledger, ranks: u32) -> summary::Rank {
    keep_heaviest(&mut ledger.regions, limits::regions(ranks), wall_ns, |_| {
        OTHER_REGIONS
    });
    let others = Site {
        function: "(other regions)".into(),
        ..Site::default()
    };
    let mut regions: Vec<summary::Region> = (ledger.regions.into_iter())
        .filter(|(_, totals)| totals.work.calls > 0)
        .map(
            |((construct, team), totals)| match ledger.sites.get(&construct) {
                Some(site) => region(site, team, totals),
                None => region(&others, totals.threads.len() as u32, totals),
            },
        )
        .collect();
    regions.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    ledger.traffic.shorten(ranks);
    let own_threads = ledger.outside.iter().skip(1).filter(|ns| ns.wall() > 0);
    let stay = |&(setting, ns): &(ledger::Setting, u64)| summary::Stay {
        cores: setting.cores,
        sharers: setting.sharers,
        hosts: setting.hosts,
        world_size: setting.world_size,
        seconds: seconds(ns),
    };
    summary::Rank {
        rank,
        serial: ledger.outside.first().map(times).unwrap_or_default(),
        own_threads: own_threads.map(times).collect(),
        regions,
        mpi: mpi(ledger.traffic, &ledger.bursts),
        stays: ledger.stays.iter().map(stay).collect(),
    }
}

/// The leader is in its region from fork to join.
fn wall_ns(region: &ledger::Region) -> u64 {
    region.threads.first().map_or(0, ledger::Times::wall)
}

fn region(site: &Site, team: u32, mut totals: ledger::Region) -> summary::Region {
    let team = team.clamp(1, crate::limits::THREADS);
    let wall_ns = wall_ns(&totals);
    ledger::grown_to(&mut totals.threads, team as usize - 1);
    let ledger::Region { work, mut threads } = totals;
    // A worker does not see its region begin or end.
    for ns in &mut threads[..team as usize] {
        ns[Activity::Waiting] += wall_ns.saturating_sub(ns.wall());
    }
    let useful = || threads.iter().map(|ns| ns[Activity::Useful]);
    let shared_tasks_ns = work.task_ns / threads.len() as u64;
    let path_ns = work.critical_path.saturating_add(shared_tasks_ns);
    let schedules = [
        (Schedule::Static, &work.fixed),
        (Schedule::Dynamic, &work.dynamic),
        (Schedule::Guided, &work.guided),
    ];
    let loops = (schedules.into_iter())
        .filter(|(_, loops)| loops.runs > 0)
        .map(|(schedule, loops)| summary::Loops {
            schedule,
            chunk_size: loops.chunk_size.0,
            runs: loops.runs,
            iterations: loops.iterations,
            chunks: loops.chunks,
            seconds: seconds(loops.ns),
        });
    summary::Region {
        function: site.function.clone(),
        file: site.file.clone(),
        line: site.line,
        team,
        calls: work.calls,
        seconds: seconds(wall_ns),
        serial_before: seconds(work.serial_before),
        // The path lacks the stretch that is running, and what nested teams have done.
        critical_path: seconds(useful().fold(path_ns, u64::max)),
        barriers: work.barriers,
        loops: loops.collect(),
        sections: work.sections,
        tasks: work.tasks,
        task_seconds: seconds(work.task_ns),
        single_seconds: seconds(work.single_ns),
        critical_seconds: seconds(work.critical_ns.min(useful().fold(0, u64::saturating_add))),
        redividable: site.redividable,
        redivided: work.slices > 0,
        threads: threads.iter().map(times).collect(),
    }
}

fn mpi(traffic: ledger::Traffic, bursts: &ledger::Bursts) -> summary::Mpi {
    let flows = |flows: BTreeMap<ledger::FlowKey, ledger::Flow>| {
        let flow = |((to, _), flow): (ledger::FlowKey, ledger::Flow)| summary::Flow {
            to,
            messages: flow.messages,
            bytes: flow.bytes,
            blocking: flow.blocking,
            replies: flow.replies,
        };
        flows.into_iter().map(flow).collect()
    };
    let calls = (traffic.calls.into_iter()).map(|(kind, calls)| summary::Calls {
        kind,
        calls: calls.calls,
        busy: seconds(calls.busy),
        waiting: seconds(calls.waiting),
    });
    let collectives = (traffic.collectives.into_iter())
        .filter(|(_, totals)| totals.time.calls > 0)
        .map(|(key, totals)| summary::Collective {
            kind: key.kind,
            varied: key.varied,
            size: key.size,
            first: key.first,
            stride: key.stride,
            calls: totals.time.calls,
            nonblocking: totals.nonblocking,
            bytes: totals.bytes,
            sent_messages: totals.sent_messages,
            sent_bytes: totals.sent_bytes,
            busy: seconds(totals.time.busy),
            waiting: seconds(totals.time.waiting),
        });
    summary::Mpi {
        calls: calls.collect(),
        sent: flows(traffic.sent),
        accessed: flows(traffic.accessed),
        collectives: collectives.collect(),
        received: traffic.received,
        received_bytes: traffic.received_bytes,
        rounds: traffic.rounds,
        bursts: describe_bursts(bursts),
    }
}

fn describe_bursts(bursts: &ledger::Bursts) -> summary::Bursts {
    if bursts.count == 0 {
        return summary::Bursts::default();
    }
    let ns = bursts.course.iter().copied().fold(0, u64::saturating_add);
    let count = bursts.count as f64;
    let variance = bursts.squares / count - (ns as f64 / count).powi(2);
    summary::Bursts {
        count: bursts.count,
        seconds: seconds(ns),
        deviation: seconds(variance.sqrt() as u64),
        course: bursts.course.iter().copied().map(seconds).collect(),
        span: 1 << bursts.doublings.min(63),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ledger::{Flow, Total, Traffic};

    #[test]
    fn a_rank_among_4096_that_all_talk_to_all_keeps_its_totals_in_little_room() {
        const RANKS: u32 = 4096;
        let mut ledger = Ledger::default();
        for first in (0..RANKS).step_by(1024) {
            let flow = |to: u32| Flow {
                messages: 1000,
                bytes: if to == 4000 { 250_000 } else { 100_000 },
                ..Flow::default()
            };
            let sent = (first..first + 1024).map(|to| ((Some(to), 1), flow(to)));
            ledger.traffic.add(&Traffic {
                sent: sent.collect(),
                ..Traffic::default()
            });
            ledger.traffic.shorten(1);
        }
        for construct in 1..=100 {
            ledger.name(construct, Site::default);
            let region = ledger.region((construct, 1));
            region.work.calls = 1;
            ledger::grown_to(&mut region.threads, 0)[Activity::Useful] = construct.into();
        }
        assert!(ledger.encode().len() < 64 << 10);

        let rank = describe(0, ledger, RANKS);
        let sent = &rank.mpi.sent;
        assert_eq!(sent.len(), limits::flows(RANKS) + 1);
        assert!(sent.iter().any(|flow| flow.to == Some(4000)));
        assert_eq!(
            sent.iter().map(|flow| flow.messages).sum::<u64>(),
            4_096_000
        );
        assert_eq!(sent.iter().map(|flow| flow.bytes).sum::<u64>(), 409_750_000);
        let calls: Vec<u64> = rank.regions.iter().map(|region| region.calls).collect();
        assert_eq!(calls, [92, 1, 1, 1, 1, 1, 1, 1, 1]);
        assert_eq!(rank.regions[0].function, "(other regions)");
        assert!(serde_json::to_vec(&rank).unwrap().len() * (RANKS as usize) < 16 << 20);
    }
}
