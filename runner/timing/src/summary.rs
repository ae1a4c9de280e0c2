//! From ledgers to a [`Summary`](rove_profile::Summary).

use crate::ledger::OTHER_REGIONS;
use crate::saved::{self, Activity, Ledger, Site};
use crate::totals::{grown_to, keep_heaviest, sum};
use rove_profile::summary::{self, Schedule, Times, limits};
use std::collections::BTreeMap;

fn seconds(ns: u64) -> f64 {
    ns as f64 / 1e9
}

fn times(ns: &saved::Times) -> Times {
    ns.0.map(seconds).into()
}

/// One rank's part of the summary of a job that has had `ranks`.
pub fn summarize(rank: rove_abi::Rank, mut ledger: Ledger, ranks: u32) -> summary::Rank {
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
    let own_threads = ledger.outside.iter().skip(1).filter(|ns| sum(&ns.0) > 0);
    let stay = |&(setting, ns): &(saved::Setting, u64)| summary::Stay {
        cores: setting.cores,
        sharers: setting.sharers,
        hosts: setting.hosts,
        world_size: setting.world_size,
        seconds: seconds(ns),
    };
    summary::Rank {
        rank: rank.0,
        serial: ledger.outside.first().map(times).unwrap_or_default(),
        own_threads: own_threads.map(times).collect(),
        regions,
        mpi: mpi(ledger.traffic, &ledger.bursts),
        stays: ledger.stays.iter().map(stay).collect(),
    }
}

/// The leader is in its region from fork to join.
fn wall_ns(region: &saved::Region) -> u64 {
    region.threads.first().map_or(0, |ns| sum(&ns.0))
}

fn region(site: &Site, team: u32, mut totals: saved::Region) -> summary::Region {
    let team = team.max(1);
    let wall_ns = wall_ns(&totals);
    grown_to(&mut totals.threads, team as usize - 1);
    let saved::Region { work, mut threads } = totals;
    // A worker does not see its region begin or end.
    for ns in &mut threads[..team as usize] {
        ns[Activity::Waiting] += wall_ns.saturating_sub(sum(&ns.0));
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

fn mpi(traffic: saved::Traffic, bursts: &saved::Bursts) -> summary::Mpi {
    let flows = |flows: BTreeMap<saved::FlowKey, saved::Flow>| {
        let flow = |((to, _), flow): (saved::FlowKey, saved::Flow)| summary::Flow {
            to: to.map(|rank| rank.0),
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
            first: key.first.0,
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

fn describe_bursts(bursts: &saved::Bursts) -> summary::Bursts {
    if bursts.count == 0 {
        return summary::Bursts::default();
    }
    let ns = sum(&bursts.course);
    let count = bursts.count as f64;
    let variance = bursts.squares / count - (ns as f64 / count).powi(2);
    summary::Bursts {
        count: bursts.count,
        seconds: seconds(ns),
        deviation: seconds(variance.sqrt() as u64),
        course: bursts.course.iter().copied().map(seconds).collect(),
        span: 1 << bursts.doublings,
    }
}
