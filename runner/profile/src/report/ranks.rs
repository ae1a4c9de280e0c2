//! The ranks' time and traffic, in tables whose size does not grow with the job.

use std::collections::BTreeMap;

use super::{CallReport, CollectiveReport, CommunicationMatrix, RankReport, TimeSplit, split};
use crate::limits;
use crate::summary::{Flow, Rank, Summary};

pub fn rows(summary: &Summary) -> Vec<RankReport> {
    let row = |ranks: &[Rank]| {
        let count = ranks.len() as u64;
        let time: TimeSplit = ranks.iter().map(split).sum();
        let sent = |of: fn(&Flow) -> u64| {
            let flows = ranks.iter().flat_map(|rank| &rank.mpi.sent);
            flows.map(of).fold(0, u64::saturating_add) / count
        };
        let mut mpi_calls = calls(ranks);
        for call in &mut mpi_calls {
            (call.calls, call.seconds) = (call.calls / count, call.seconds / count as f64);
        }
        RankReport {
            rank: ranks[0].rank,
            count: count as u32,
            time: time.zip(time, |sum, _| sum / count as f64),
            mpi_calls,
            messages_sent: sent(|flow| flow.messages),
            bytes_sent: sent(|flow| flow.bytes),
        }
    };
    let each = summary.ranks.len().div_ceil(limits::ROWS);
    summary.ranks.chunks(each).map(row).collect()
}

pub fn calls(ranks: &[Rank]) -> Vec<CallReport> {
    let mut sums: BTreeMap<_, (u64, f64)> = BTreeMap::new();
    for it in ranks.iter().flat_map(|rank| &rank.mpi.calls) {
        let sum = sums.entry(it.kind).or_default();
        *sum = (sum.0.saturating_add(it.calls), sum.1 + it.busy + it.waiting);
    }
    let report = |(kind, (calls, seconds))| CallReport {
        name: serde_plain::to_string(&kind).unwrap_or_default(),
        calls,
        seconds,
    };
    let mut reports: Vec<CallReport> = sums.into_iter().map(report).collect();
    reports.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    reports
}

pub fn collectives(ranks: &[Rank]) -> Vec<CollectiveReport> {
    let mut sums: BTreeMap<_, (u64, u64)> = BTreeMap::new();
    for it in ranks.iter().flat_map(|rank| &rank.mpi.collectives) {
        let (calls, bytes) = sums.entry(it.kind).or_default();
        *calls = calls.saturating_add(it.calls);
        *bytes = bytes.saturating_add(it.bytes);
    }
    let report = |(kind, (calls, bytes))| CollectiveReport {
        name: serde_plain::to_string(&kind).unwrap_or_default(),
        calls,
        bytes,
    };
    sums.into_iter().map(report).collect()
}

/// It leaves out the light flows whose partners a summary has dropped.
pub fn matrix(summary: &Summary) -> Option<CommunicationMatrix> {
    let world = summary.ranks.last()?.rank + 1;
    let ranks_per_cell = world.div_ceil(limits::MATRIX_SIDE);
    let side = world.div_ceil(ranks_per_cell) as usize;
    let mut matrix = CommunicationMatrix {
        ranks_per_cell,
        messages: vec![vec![0; side]; side],
        bytes: vec![vec![0; side]; side],
    };
    for rank in &summary.ranks {
        for flow in rank.mpi.sent.iter().chain(&rank.mpi.accessed) {
            let Some(to) = flow.to.filter(|&to| to < world) else {
                continue;
            };
            let [row, column] = [rank.rank, to].map(|it| (it / ranks_per_cell) as usize);
            let add = |sum: &mut u64, more: u64| *sum = sum.saturating_add(more);
            add(&mut matrix.messages[row][column], flow.messages);
            add(&mut matrix.bytes[row][column], flow.bytes);
        }
    }
    let has_any = matrix.messages.iter().flatten().any(|&count| count > 0);
    has_any.then_some(matrix)
}
