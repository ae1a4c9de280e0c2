//! MPI calls and traffic.

use rove_profile::summary::{CallKind, CollectiveKind, Flow, Mpi, Summary};

use crate::profile;

fn calls(mpi: &Mpi, kind: CallKind) -> u64 {
    let found = mpi.calls.iter().find(|calls| calls.kind == kind);
    found.map_or(0, |calls| calls.calls)
}

/// Of `ring.c`.
pub fn assert_counts(summary: &Summary, rounds: u64) {
    assert_eq!(summary.ranks.len(), 4);
    for rank in &summary.ranks {
        let (number, mpi) = (rank.rank, &rank.mpi);
        let mut expected = [
            Flow {
                to: Some((number + 1) % 4),
                messages: rounds,
                bytes: 160_000 * rounds,
                blocking: 0,
                replies: 0,
            },
            Flow {
                to: Some(number ^ 2),
                messages: rounds,
                bytes: 8 * rounds,
                blocking: rounds,
                replies: if number >= 2 { rounds } else { 0 },
            },
        ];
        expected.sort_by_key(|flow| flow.to);
        assert_eq!(mpi.sent, expected, "rank {number}");
        let received = (mpi.received, mpi.received_bytes, mpi.rounds);
        assert_eq!(received, (2 * rounds, 160_008 * rounds, 2 * rounds));
        let kinds = [
            CallKind::Send,
            CallKind::Receive,
            CallKind::Post,
            CallKind::Wait,
        ];
        assert_eq!(
            kinds.map(|kind| calls(mpi, kind)),
            [1, 1, 2, 2].map(|each| each * rounds)
        );
        assert_eq!(calls(mpi, CallKind::Test) >= rounds, number == 0);

        let repeated = mpi.collectives.iter().filter(|it| it.calls >= rounds);
        let repeated =
            repeated.map(|it| (it.kind, it.size, it.first, it.stride, it.calls, it.bytes));
        let expected = [
            (
                CollectiveKind::Broadcast,
                2,
                number % 2,
                2,
                rounds,
                240 * rounds,
            ),
            (CollectiveKind::AllReduce, 4, 0, 1, rounds, 800 * rounds),
        ];
        assert_eq!(repeated.collect::<Vec<_>>(), expected);
        let all: u64 = mpi.collectives.iter().map(|it| it.calls).sum();
        assert_eq!(all, calls(mpi, CallKind::Collective));
        assert_eq!(mpi.bursts.count, all + mpi.rounds);
        let by_kind: f64 = mpi.calls.iter().map(|it| it.busy + it.waiting).sum();
        let by_thread = rank.serial.mpi + rank.serial.mpi_waiting;
        assert!((by_kind - by_thread).abs() < 1e-6, "{rank:#?}");
    }
}

#[test]
fn ranks_have_their_counts_on_any_cores() {
    for cores in [1, 2, 4] {
        let summary = profile("ring.c", &format!("-n 4 --cores {cores} -- 50"));
        assert_counts(&summary, 50);
        assert_eq!(summary.hosts[0].ranks, [0, 1, 2, 3]);
        let bursts = &summary.ranks[3].mpi.bursts;
        assert_eq!(
            bursts.course.len() as u64,
            bursts.count.div_ceil(bursts.span)
        );
    }
}

#[test]
fn each_way_to_move_data_has_its_size() {
    use CollectiveKind::*;
    for rank in profile("sizes.c", "-n 3").ranks {
        let own_part = [5000, 300, 400][rank.rank as usize];
        let large = rank
            .mpi
            .collectives
            .iter()
            .filter(|it| it.bytes / it.calls >= 300);
        let large = large.map(|it| (it.kind, it.varied, it.nonblocking, it.bytes));
        let expected = [
            (Gather, false, 0, 500),
            (Scatter, false, 0, 600),
            (AllGather, true, 0, own_part),
            (AllToAll, false, 1, 1400),
            (Reduce, false, 0, 800),
            (Scan, false, 0, 900),
        ];
        assert_eq!(large.collect::<Vec<_>>(), expected, "rank {}", rank.rank);
        let flows = |flows: &[Flow]| {
            let each = flows
                .iter()
                .map(|flow| (flow.to, flow.messages, flow.bytes));
            each.collect::<Vec<_>>()
        };
        assert_eq!(flows(&rank.mpi.sent), [(Some(rank.rank), 3, 33)]);
        assert_eq!(
            flows(&rank.mpi.accessed),
            [(Some((rank.rank + 1) % 3), 1, 1000)]
        );
    }
}
