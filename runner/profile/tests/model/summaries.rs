//! Summaries of runs on one core, where nothing but the totals is known.

use rove_profile::summary::*;
use rove_profile::{Prediction, Question, predict};

pub const MIB: u64 = 1 << 20;

#[track_caller]
pub fn assert_near(found: f64, expected: f64, tolerance: f64) {
    let is_near = (found - expected).abs() <= tolerance * expected.abs();
    assert!(is_near, "found {found}, and expected {expected}");
}

pub fn useful(seconds: f64) -> Times {
    Times {
        useful: seconds,
        ..Times::default()
    }
}

/// The main thread of each rank works for `seconds(rank)`.
pub fn ranks(world: u32, seconds: impl Fn(u32) -> f64) -> Vec<Rank> {
    let rank = |rank| Rank {
        rank,
        serial: useful(seconds(rank)),
        ..Rank::default()
    };
    (0..world).map(rank).collect()
}

/// A static loop of many iterations, whose threads have had one core.
pub fn region(calls: u64, loads: &[f64]) -> Region {
    let work: f64 = loads.iter().sum();
    let thread = |&load: &f64| Times {
        waiting_for_core: work - load,
        ..useful(load)
    };
    Region {
        function: "solve".into(),
        file: "solve.c".into(),
        line: 7,
        team: loads.len() as u32,
        calls,
        seconds: work,
        threads: loads.iter().map(thread).collect(),
        critical_path: loads.iter().copied().fold(0.0, f64::max),
        loops: vec![Loops {
            runs: calls,
            iterations: 7680 * calls,
            seconds: work,
            ..Loops::default()
        }],
        ..Region::default()
    }
}

pub fn on_one_core(threads: u32, mut ranks: Vec<Rank>) -> Summary {
    let world_size = ranks.len() as u32;
    let seconds: f64 = ranks
        .iter()
        .map(|it| it.total().useful + it.serial.asleep)
        .sum();
    for rank in &mut ranks {
        rank.serial.waiting_for_core =
            (seconds - rank.total().useful - rank.serial.asleep).max(0.0);
        rank.stays = vec![Stay {
            cores: 1,
            sharers: world_size,
            hosts: 1,
            world_size,
            seconds,
        }];
    }
    Summary {
        seconds,
        finished: true,
        threads,
        world_size,
        hosts: vec![Part {
            cores: 1,
            ranks: (0..world_size).collect(),
            ..Part::default()
        }],
        ranks,
        ..Summary::default()
    }
}

/// The same work, as if it had taken `seconds` with a core for each thread.
pub fn unshared(mut summary: Summary, seconds: f64) -> Summary {
    summary.seconds = seconds;
    summary.hosts[0].cores = summary.world_size * summary.threads;
    for rank in &mut summary.ranks {
        let in_regions = rank.regions.iter_mut().flat_map(|it| &mut it.threads);
        (in_regions.chain([&mut rank.serial])).for_each(|times| times.waiting_for_core = 0.0);
        (rank.regions.iter_mut()).for_each(|region| region.seconds = region.critical_path);
        rank.stays[0].cores = summary.hosts[0].cores;
    }
    summary
}

pub fn openmp(serial: f64, region: Region) -> Summary {
    let (threads, mut ranks) = (region.team, ranks(1, |_| serial));
    ranks[0].regions.push(Region {
        serial_before: serial,
        ..region
    });
    on_one_core(threads, ranks)
}

pub fn flow(to: u32, messages: u64, each: u64) -> Flow {
    Flow {
        to: Some(to),
        messages,
        bytes: messages * each,
        ..Flow::default()
    }
}

/// In each of `rounds`, every rank sends to both its neighbours in a ring.
pub fn ring(world: u32, seconds: f64, rounds: u64, bytes: u64) -> Vec<Rank> {
    let mut ranks = ranks(world, |_| seconds);
    for rank in &mut ranks {
        let neighbours = [1, world - 1].map(|step| (rank.rank + step) % world);
        rank.mpi.sent = neighbours.map(|to| flow(to, rounds, bytes)).into();
        rank.mpi.rounds = rounds;
    }
    ranks
}

/// Adds calls over the whole world. `bytes` are those of one.
pub fn with_collective(
    mut ranks: Vec<Rank>,
    kind: CollectiveKind,
    calls: u64,
    bytes: u64,
) -> Vec<Rank> {
    let size = ranks.len() as u32;
    for rank in &mut ranks {
        rank.mpi.collectives.push(Collective {
            kind,
            varied: false,
            size,
            first: 0,
            stride: 1,
            calls,
            nonblocking: 0,
            bytes: calls * bytes,
            sent_messages: calls * u64::from(size - 1),
            sent_bytes: 0,
            busy: 0.0,
            waiting: 0.0,
        });
    }
    ranks
}

pub fn cores(cores: u32) -> Question {
    Question {
        cores: Some(cores),
        ..Question::default()
    }
}

/// A core on each host.
pub fn network(hosts: u32, latency_seconds: f64, bytes_per_second: f64) -> Question {
    Question {
        hosts: Some(hosts),
        latency_seconds: Some(latency_seconds),
        bytes_per_second: Some(bytes_per_second),
        ..cores(hosts)
    }
}

#[track_caller]
pub fn answer(summary: &Summary, question: Question) -> Prediction {
    predict(std::slice::from_ref(summary), &question).unwrap()
}

#[track_caller]
pub fn seconds(summary: &Summary, question: Question) -> f64 {
    answer(summary, question).seconds
}
