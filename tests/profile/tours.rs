//! Where a thread's time is charged.
//!
//! A guest stops at one place after another, where one thread works until the test lets it go on.
//! How long that takes depends on the machine. But all that the thread's useful time gains in the
//! meantime must show in the figures for that place, and in no others, to the nanosecond.

use std::time::Duration;

use rove_engine::Outcome;
use rove_profile::summary::{Region, Schedule, Summary, Times};
use rove_test_engine::{Run, Share};
use rove_test_support::wait_until;

use crate::{assert_about, region, start, summary};

/// Longer than a time slice.
const STAY_NS: i64 = 15_000_000;

fn ns(seconds: f64) -> i64 {
    (seconds * 1e9).round() as i64
}

/// Two summaries of a job that stood at one stop.
struct Stop {
    /// The number of the thread or the rank that worked there.
    worker: usize,
    before: Summary,
    after: Summary,
}

impl Stop {
    fn gain(&self, seconds: impl Fn(&Summary) -> f64) -> i64 {
        ns(seconds(&self.after) - seconds(&self.before))
    }

    fn gain_in(&self, function: &str, seconds: impl Fn(&Region) -> f64) -> i64 {
        self.gain(|summary| seconds(region(summary, function)))
    }

    fn work_in(&self, function: &str, thread: usize) -> i64 {
        self.gain_in(function, |region| region.threads[thread].useful)
    }

    fn work_of(&self, rank: usize) -> i64 {
        self.gain(|summary| summary.ranks[rank].serial.useful)
    }
}

struct Tour<F> {
    run: Run,
    /// What happens to the paused job in the middle of each stop.
    disturb: F,
}

impl<F: FnMut(&mut Run)> Tour<F> {
    /// Waits for the guest to come to `name`, and keeps it there until `is_enough`.
    fn visit(&mut self, name: &str, is_enough: impl Fn(&Stop) -> bool) -> Stop {
        let words = format!(" at {name}.");
        self.run.run_until(&words);
        let printed = self.run.printed(0);
        let worker = printed.lines().find_map(|line| line.strip_suffix(&words));
        assert!(self.run.pause());
        let mut stop = Stop {
            worker: worker.unwrap().parse().unwrap(),
            before: summary(&self.run),
            after: Summary::default(),
        };
        for is_second_half in [false, true] {
            wait_until(&format!("work{words}"), || {
                assert_eq!(self.run.run_for(Duration::from_millis(10)), None);
                assert!(self.run.pause());
                stop.after = summary(&self.run);
                is_enough(&stop).then_some(())
            });
            if !is_second_half {
                (self.disturb)(&mut self.run);
            }
        }
        std::fs::write(self.run.workdir().join(name), "").unwrap();
        stop
    }

    /// Returns the stop, and how long its thread has worked.
    fn visit_region(&mut self, name: &str, function: &str) -> (Stop, i64) {
        let stop = self.visit(name, |it| it.work_in(function, it.worker) > STAY_NS);
        let work = stop.work_in(function, stop.worker);
        (stop, work)
    }
}

/// Of a region's useful time, by construct.
fn part(region: &Region, construct: &str) -> f64 {
    let in_loops = |schedule| {
        let loops = region.loops.iter().filter(|it| it.schedule == schedule);
        loops.map(|it| it.seconds).sum()
    };
    match construct {
        "static" => in_loops(Schedule::Static),
        "dynamic" => in_loops(Schedule::Dynamic),
        "single" => region.single_seconds,
        _ => region.task_seconds,
    }
}

#[track_caller]
fn assert_between(what: &str, least: i64, found: i64, most: i64) {
    let is_between = (least..=most).contains(&found);
    assert!(is_between, "{what}: {found} ns, not {least} to {most}");
}

fn tour_regions(cores: u32, disturb: impl FnMut(&mut Run)) {
    let run = start("tour.c", 1, 4, cores, 0);
    let mut tour = Tour { run, disturb };
    let serial = tour
        .visit("serial", |it| it.work_of(0) > STAY_NS)
        .work_of(0);

    let lesser = |it: &Stop| it.work_in("together", 0).min(it.work_in("together", 1));
    let together = tour.visit("together", |it| lesser(it) > STAY_NS);
    if cores == 1 {
        // While one of the two has the core, the other waits for it.
        let waited = together.gain_in("together", |it| it.total().waiting_for_core);
        assert!(waited > lesser(&together), "{:#?}", together.after);
    }
    let turns = ["first", "second"].map(|name| tour.visit_region(name, "in_turn").1);

    let mut works = Vec::new();
    for name in ["static", "dynamic", "single", "critical", "task"] {
        let (stop, work) = tour.visit_region(name, "mixed");
        // The other threads may still have been on their way to the next barrier.
        let all = stop.gain_in("mixed", |it| it.total().useful);
        for construct in ["static", "dynamic", "single", "task"] {
            let found = stop.gain_in("mixed", |it| part(it, construct));
            match construct == name {
                true => assert_between(name, work, found, all),
                false => assert_between(&format!("{construct} at {name}"), 0, found, all - work),
            }
        }
        assert_eq!(stop.work_of(0), 0, "serial work at {name}");
        works.push(work);
    }

    // If waiting counted as work, both threads would gain alike for ever.
    for name in ["spinning", "yielding", "locked"] {
        tour.visit(name, |it| {
            it.work_in("waits", 0) > STAY_NS + 2 * it.work_in("waits", 1)
        });
    }
    let run = tour.run;
    run.job().resume();
    let asleep_for = |seconds: f64| {
        wait_until("sleep", || {
            Some(summary(&run)).filter(|it| it.ranks[0].serial.asleep > seconds)
        })
    };
    let dozing = asleep_for(0.0).ranks[0].serial;
    let sleeping = asleep_for(dozing.asleep + 0.01).ranks[0].serial;
    assert_eq!(
        Times {
            asleep: dozing.asleep,
            ..sleeping
        },
        dozing
    );

    assert!(run.pause());
    let end = summary(&run);
    let (rank, useful) = (&end.ranks[0], |it: &Region| ns(it.total().useful));
    let [first, in_turn, mixed] = ["together", "in_turn", "mixed"].map(|it| region(&end, it));
    let all_serial = ns(rank.serial.useful);
    assert_between(
        "before the first",
        serial,
        ns(first.serial_before),
        all_serial,
    );
    assert_between(
        "before the second",
        0,
        ns(in_turn.serial_before),
        all_serial - serial,
    );
    // Work side by side is on the critical path once, and work in turn adds up.
    let (least, path) = (lesser(&together), ns(first.critical_path));
    assert_between("side by side", least, path, useful(first) - least);
    let path = ns(in_turn.critical_path);
    assert_between("in turn", turns.iter().sum(), path, useful(in_turn));
    // A timed critical block leaves out what it takes to read the clock.
    let (critical, others) = (works.remove(3) - 100, works.iter().sum::<i64>());
    assert_between(
        "critical",
        critical,
        ns(mixed.critical_seconds),
        useful(mixed) - others,
    );
    let wall = rank.serial.wall() + rank.parallel_seconds();
    assert_about("the main thread's time", wall, end.seconds);
}

fn tour_ranks(cores: u32, disturb: impl FnMut(&mut Run)) {
    let run = start("turns.c", 4, 1, cores, 0);
    let mut tour = Tour { run, disturb };
    let works = [0, 1, 2, 3].map(|rank| {
        // If testing or waiting counted as work, the others would keep up for ever.
        let others =
            |it: &Stop| (0..4).map(|other| it.work_of(other)).sum::<i64>() - it.work_of(rank);
        let is_enough = |it: &Stop| it.work_of(rank) > STAY_NS + 2 * others(it);
        tour.visit(&format!("rank{rank}"), is_enough).work_of(rank)
    });
    assert_eq!(tour.run.finish().0, Outcome::Exited(0));
    for (rank, work) in summary(&tour.run).ranks.iter().zip(works) {
        assert_between(
            "bursts",
            work,
            ns(rank.mpi.bursts.seconds),
            ns(rank.serial.useful),
        );
    }
}

#[test]
fn each_construct_has_its_threads_work_on_one_core_and_on_two() {
    for cores in [1, 2] {
        tour_regions(cores, |_| {});
    }
}

#[test]
fn each_construct_keeps_its_work_over_resizes_crashes_and_restores() {
    tour_regions(2, |run| {
        let manifest = run.checkpoint();
        run.run_for(Duration::from_millis(5));
        run.restore(&manifest, 1);
        run.job().resize(2).unwrap();
    });
}

#[test]
fn each_rank_has_its_own_work_on_any_cores() {
    for cores in [1, 2, 4] {
        tour_ranks(cores, |_| {});
    }
}

#[test]
fn each_rank_keeps_its_work_when_it_moves() {
    // The first host has the work directory, and with it rank 0.
    let placements: [&[&[u32]]; 2] = [&[&[0, 2], &[1, 3]], &[&[0, 1], &[3], &[2]]];
    let mut placements = placements.iter().cycle();
    tour_ranks(1, |run| {
        let share = |ranks: &&[u32]| Share {
            ranks: ranks.to_vec(),
            cores: 1,
        };
        let shares: Vec<Share> = placements.next().unwrap().iter().map(share).collect();
        run.restore_on(&run.checkpoint(), &shares);
    });
}
