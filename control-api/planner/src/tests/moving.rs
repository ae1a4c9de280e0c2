//! Speeds, reservations, closed hosts, and what more hosts would bring.

use super::world::*;
use super::*;

fn fast(name: &str, speed: f64) -> HostInfo<'_> {
    HostInfo {
        speed,
        ..idle(name, 2)
    }
}

fn reserved(name: &str, speed: f64, seconds: f64) -> HostInfo<'_> {
    HostInfo {
        seconds_left: Some(seconds),
        ..fast(name, speed)
    }
}

fn running_on_a<'a>(job: JobInfo<'a>) -> World<'a> {
    let mut world = World::of(&[idle("a", 2)]);
    world.submit(job);
    world
}

#[test]
fn a_job_starts_where_it_gets_most_done() {
    let one = [job(1, within(2, 2))];
    for (other, expected) in [
        (fast("b", 1.05), "a x2"),
        (fast("b", 2.0), "b x2"),
        (reserved("b", 2.0, 300.0), "a x2"),
    ] {
        assert_eq!(outcome(&[idle("a", 2), other], &one), [expected]);
    }
    assert!(outcome(&[reserved("a", 1.0, 2.0)], &one)[0].contains("too little of its reservation"));
}

#[test]
fn a_job_moves_only_for_a_clear_gain_after_the_cost() {
    let usual = job(1, within(2, 2));
    let large = JobInfo {
        save_seconds: 500.0,
        ..usual.clone()
    };
    let nearly_done = JobInfo {
        seconds_left: Some(4.0),
        ..usual.clone()
    };
    let named = ["a".to_string()];
    let pinned = JobInfo {
        allowed_hosts: &named,
        ..usual.clone()
    };
    for (job, other, moves) in [
        (&usual, fast("b", 1.2), false),
        (&usual, fast("b", 1.5), true),
        (
            &usual,
            HostInfo {
                site: "far",
                ..fast("b", 1.5)
            },
            true,
        ),
        (&usual, reserved("b", 2.0, 600.0), false),
        (&large, fast("b", 1.5), false),
        (&nearly_done, fast("b", 2.0), false),
        (&pinned, fast("b", 10.0), false),
    ] {
        let lines = running_on_a(job.clone()).add(other);
        assert_eq!(lines.len(), usize::from(moves), "{other:?}: {lines:?}");
    }
}

#[test]
fn a_job_moves_for_more_cores_if_it_scales_and_has_rested() {
    let serial = amdahl(0.9);
    let mut world = running_on_a(job(1, within(1, 8)));
    world.running[0].state = State::Fresh;
    assert_eq!(world.add(idle("b", 8)), NOTHING);
    (world.running[0].state, world.running[0].job.scaling) = (State::Settled, &serial);
    assert_eq!(world.settle(), NOTHING);
    world.running[0].job.scaling = &UNKNOWN;
    assert_eq!(
        world.settle(),
        [
            "1: moves to host b: it gets 4.0 times as much done there, at 4.0 times its pace with 8 cores"
        ]
    );
}

#[test]
fn a_job_leaves_early_for_a_longer_reservation_but_not_for_a_slower_host() {
    let mut world = World::of(&[reserved("a", 1.0, 100.0)]);
    world.submit(job(1, within(2, 2)));
    assert_eq!(world.add(fast("b", 0.5)), NOTHING);
    assert!(world.add(reserved("c", 1.0, 3000.0))[0].ends_with("with a longer reservation"));
    assert_eq!(world.layout(), "1: c x2");
}

#[test]
fn all_ranks_move_to_a_faster_site_together() {
    let mut world = World::of(&[idle("a", 2), idle("b", 2)]);
    world.submit(job(1, within(4, 4)).with_ranks(4));
    assert_eq!(
        world.add(HostInfo {
            site: "far",
            ..fast("c", 2.0)
        }),
        NOTHING
    );
    world.add(HostInfo {
        site: "far",
        ..fast("d", 2.0)
    });
    assert_eq!(world.layout(), "1: c x2 [0, 1], d x2 [2, 3]");
}

#[test]
fn a_closed_host_s_jobs_move_by_priority_or_wait() {
    let mut world = running_on_a(job(1, within(1, 1)));
    world.submit(job(2, within(1, 1)).at(1));
    world.hosts[0].closed = Some("is drained");
    assert_eq!(
        world.add(idle("b", 1)),
        [
            "1: stops: host a is drained, and no other has room now",
            "2: moves to host b: host a is drained"
        ]
    );
    assert!(world.reasons[&1].starts_with("host a is drained; host b has 0"));
}

#[test]
fn ranks_that_cannot_be_held_twice_are_stopped_and_placed_anew() {
    for (used_memory, first) in [
        (GIB, "1: moves to"),
        (3 * GIB, "1: stops: host b is leaving, and"),
    ] {
        let mut world = World::of(&[idle("a", 1), idle("b", 1)]);
        world.submit(JobInfo {
            used_memory,
            ..job(1, within(2, 2)).with_ranks(2).with_memory(3)
        });
        world.hosts[1].closed = Some("is leaving");
        let lines = world.add(idle("c", 1));
        assert!(lines[0].starts_with(first), "{lines:?}");
        assert_eq!(world.layout(), "1: a x1 [0], c x1 [1]");
    }
}

#[test]
fn demand_counts_the_offered_hosts_that_jobs_would_use() {
    let wanted = |world: &World, cores| {
        let it = demand(&world.snapshot(), idle("", cores));
        [
            it.agents,
            it.waiting_jobs,
            it.leaving_jobs,
            it.growable_jobs,
        ]
    };
    let mut world = running_on_a(job(1, within(2, 4)));
    assert_eq!(wanted(&world, 2), [0, 0, 0, 0]);
    assert_eq!(wanted(&world, 4), [1, 0, 0, 1]);
    world.hosts[0].closed = Some("is leaving");
    assert_eq!(wanted(&world, 2), [1, 0, 1, 0]);
    world.hosts[0].closed = None;

    let elsewhere = ["z".to_string()];
    (world.pending).extend((2..5).map(|id| job(id, within(1, 1))));
    world.pending.push(job(5, within(3, 3)));
    world.pending.push(JobInfo {
        allowed_hosts: &elsewhere,
        ..job(6, within(1, 1))
    });
    assert_eq!(wanted(&world, 2), [2, 3, 0, 0]);
    world.pending.push(job(7, within(6, 6)).with_ranks(6));
    assert_eq!(wanted(&world, 2), [5, 4, 0, 0]);
}
