//! Links, protocols and collectives.

use rove_profile::Question;
use rove_profile::predict::{GridHost, MeasuredLink, effect};
use rove_profile::summary::{Bursts, CollectiveKind, Part, Summary};

use crate::summaries::*;

const LATENCY: f64 = 0.01;
const FAST: f64 = 1e15;

fn pair(messages: u64, bytes: u64, replies: u64) -> Summary {
    let mut ranks = ranks(2, |_| 1.0);
    for rank in &mut ranks {
        rank.mpi.sent = vec![flow(1 - rank.rank, messages, bytes)];
        rank.mpi.rounds = messages;
    }
    ranks[1].mpi.sent[0].replies = replies;
    on_one_core(1, ranks)
}

#[test]
fn an_exchange_costs_one_latency_and_a_ping_pong_two() {
    let slow = || network(2, LATENCY, FAST);
    assert_near(seconds(&pair(1000, 8, 0), slow()), 1.0 + 10.0, 1e-3);
    // The replying rank computes while the other waits.
    assert_near(seconds(&pair(1000, 8, 1000), slow()), 1.0 + 20.0, 1e-3);
}

#[test]
fn on_a_fast_link_an_exchange_costs_the_work_of_both_its_ends() {
    let fast = || network(2, 7e-6, FAST);
    assert_near(seconds(&pair(1_000_000, 8, 0), fast()), 1.0 + 9.0, 1e-3);
    // The senders' calls end while their messages are answered.
    let ping_pong = seconds(&pair(1_000_000, 8, 1_000_000), fast());
    assert_near(ping_pong, 1.0 + 14.0, 1e-3);
}

#[test]
fn a_large_message_is_offered_asked_for_and_then_sent() {
    let time = |bytes| seconds(&pair(100, bytes, 0), network(2, LATENCY, 1e8));
    assert_near(time(65536), 1.0 + 100.0 * (LATENCY + 65536e-8), 1e-3);
    assert_near(time(65537), 1.0 + 100.0 * (3.0 * LATENCY + 65537e-8), 1e-3);
    // Four windows take four round trips, after the offer.
    let huge = seconds(&pair(100, 8 * MIB, 0), network(2, LATENCY, FAST));
    assert_near(huge, 1.0 + 100.0 * 9.0 * LATENCY, 1e-3);
}

#[test]
fn a_stream_is_bound_by_bandwidth_and_pays_its_latency_once() {
    let mut ranks = ranks(2, |_| 1.0);
    ranks[0].mpi.sent = vec![flow(1, 10_000, 1000)];
    ranks[1].mpi.rounds = 1;
    let summary = on_one_core(1, ranks);
    assert_near(seconds(&summary, network(2, 0.5, 1e6)), 10.5, 1e-3);
    assert_near(seconds(&summary, network(2, 0.5, FAST)), 1.56, 1e-3);
}

#[test]
fn ranks_of_one_host_share_its_link() {
    let mut ranks = ranks(8, |_| 1e-3);
    for rank in &mut ranks {
        rank.mpi.sent = vec![flow((rank.rank + 4) % 8, 100, 10_000)];
        rank.mpi.rounds = 100;
    }
    let summary = on_one_core(1, ranks);
    let on = |hosts| Question {
        cores: Some(8),
        ..network(hosts, 0.0, 1e6)
    };
    assert_near(seconds(&summary, on(8)), 1.0, 0.01);
    assert_near(seconds(&summary, on(2)), 4.0, 0.01);
    assert_eq!(answer(&summary, on(2)).bytes_between_hosts, 8_000_000);
    assert_eq!(answer(&summary, on(1)).bytes_between_hosts, 0);
}

#[test]
fn shifts_that_follow_one_another_each_cost_a_latency() {
    let together = ring(4, 1.0, 600, 8);
    let mut in_turn = together.clone();
    in_turn.iter_mut().for_each(|rank| rank.mpi.rounds = 1200);
    let time = |ranks| seconds(&on_one_core(1, ranks), network(4, LATENCY, FAST));
    assert_near(time(together), 1.0 + 6.0, 0.01);
    assert_near(time(in_turn), 1.0 + 12.0, 0.01);
}

#[test]
fn the_link_within_a_host_can_be_set_too() {
    let question = Question {
        local_latency_seconds: Some(LATENCY),
        local_bytes_per_second: Some(1e6),
        ..cores(2)
    };
    assert_near(
        seconds(&pair(100, 1000, 0), question),
        1.0 + 1.0 + 0.1,
        1e-3,
    );
}

#[test]
fn collectives_take_the_rounds_of_their_algorithms() {
    use CollectiveKind::*;
    for (kind, world, rounds) in [
        (Barrier, 16, 4.0),
        (Barrier, 17, 5.0),
        (Broadcast, 16, 4.0),
        (Reduce, 16, 4.0),
        (Gather, 16, 1.0),
        (Scatter, 16, 1.0),
        (AllReduce, 16, 4.0),
        (AllReduce, 7, 4.0),
        (AllGather, 16, 4.0),
        (AllToAll, 16, 1.0),
        (AllToAll, 128, 4.0),
        (ReduceScatter, 16, 5.0),
        (Scan, 16, 4.0),
    ] {
        let summary = on_one_core(1, with_collective(ranks(world, |_| 1e-6), kind, 1, 8));
        let time = seconds(&summary, network(world, 1.0, FAST));
        assert!((time - rounds).abs() < 0.01, "{kind:?} of {world}: {time}");
    }
}

#[test]
fn a_long_allreduce_moves_twice_its_vector_and_a_gather_queues_at_its_root() {
    let time = |kind, bytes| {
        let summary = on_one_core(1, with_collective(ranks(8, |_| 1e-3), kind, 10, bytes));
        seconds(&summary, network(8, 0.0, MIB as f64))
    };
    assert_near(
        time(CollectiveKind::AllReduce, MIB),
        10.0 * 2.0 * 7.0 / 8.0,
        1e-3,
    );
    assert_near(time(CollectiveKind::Gather, MIB), 10.0 * 7.0, 1e-3);
}

#[test]
fn rare_collectives_among_frequent_messages_keep_their_cost() {
    let ranks = with_collective(ring(4, 1.0, 100_000, 8), CollectiveKind::AllReduce, 500, 8);
    let time = seconds(&on_one_core(1, ranks), network(4, LATENCY, FAST));
    assert_near(time, 1.0 + LATENCY * (100_000.0 + 2.0 * 500.0), 1e-3);
}

#[test]
fn ranks_in_step_share_cores_in_turns() {
    let summary = on_one_core(1, ring(6, 1.0, 1000, 8));
    for (count, expected) in [(1, 6.0), (2, 3.0), (3, 2.0), (6, 1.0), (12, 1.0)] {
        assert_near(seconds(&summary, cores(count)), expected, 0.01);
    }
    let time = answer(&summary, cores(2)).time;
    assert_near(time.compute_seconds, 1.0, 1e-6);
    assert_near(time.core_wait_seconds, 2.0, 0.01);
}

#[test]
fn a_load_that_passes_from_rank_to_rank_does_not_overlap() {
    let mut ranks = with_collective(ranks(2, |_| 5.0), CollectiveKind::Barrier, 100, 0);
    for (rank, course) in ranks.iter_mut().zip([[4.0, 1.0], [1.0, 4.0]]) {
        rank.mpi.bursts = Bursts {
            count: 100,
            span: 50,
            course: course.into(),
            ..Bursts::default()
        };
    }
    assert_near(seconds(&on_one_core(1, ranks), cores(2)), 8.0, 1e-3);
}

#[test]
fn the_links_of_a_run_on_two_hosts_are_told_from_its_time() {
    let mut summary = unshared(pair(1000, 8, 0), 1.0 + 1000.0 * 2e-3);
    let host = |rank| Part {
        cores: 1,
        ranks: vec![rank],
        ..Part::default()
    };
    summary.hosts = vec![host(0), host(1)];
    let same = answer(&summary, Question::default());
    assert_near(same.seconds, 3.0, 0.01);
    assert_near(same.target.latency_seconds, 2e-3, 0.02);
    let together = Question {
        hosts: Some(1),
        ..Question::default()
    };
    assert_near(seconds(&summary, together), 1.0, 0.04);
}

fn grid() -> Vec<GridHost> {
    let host = |name: &str, site: &str, state: &str, speed| GridHost {
        name: name.into(),
        site: site.into(),
        state: state.into(),
        cores: 1,
        speed,
        link: Some(MeasuredLink {
            latency_seconds: 1e-3,
            bytes_per_second: 1e12,
        }),
    };
    vec![
        host("a", "far", "up", 2.0),
        host("b", "far", "up", 2.0),
        host("c", "far", "drained", 9.0),
        host("d", "near", "up", 1.0),
    ]
}

#[test]
fn a_site_lends_its_speeds_and_links() {
    let site = |name: &str, cores| Question {
        site: Some(name.into()),
        grid: grid(),
        cores,
        ..Question::default()
    };
    let summary = pair(1000, 8, 0);
    assert_near(seconds(&summary, site("far", None)), 0.5 + 1.0, 1e-3);
    assert_near(seconds(&summary, site("near", None)), 2.0, 0.01);
    let refusal = |it| rove_profile::predict(std::slice::from_ref(&summary), &it).unwrap_err();
    assert!(
        refusal(site("far", Some(3)))
            .to_string()
            .contains("at most 2 cores")
    );
    assert!(
        refusal(site("moon", None))
            .to_string()
            .contains("one of far, near")
    );
}

#[test]
fn the_effect_of_a_move_is_the_ratio_of_two_predictions() {
    let on = |host: &str, ranks: &[u32]| Part {
        name: host.into(),
        speed: None,
        cores: 1,
        ranks: ranks.into(),
    };
    let (now, then) = ([on("d", &[0, 1])], [on("a", &[0]), on("b", &[1])]);
    let moved = effect(&pair(1000, 8, 0), &grid(), [&now, &then]).unwrap();
    assert_near(moved.speedup, 2.0 / 1.5, 0.01);
}
