//! The size of a collective, for the profiler.

use super::plan::Plan;
use crate::CollectiveCall;
use crate::saved::Action;
use rove_abi::mpi::{CollectiveKind, Layout, Side};

/// Of a plan that has been made.
#[inline]
pub fn summarize(plan: &Plan, blocks: bool) -> CollectiveCall {
    use CollectiveKind::*;
    let (mut sent_messages, mut sent_bytes, mut largest) = (0, 0, 0);
    for action in &plan.actions {
        if let Action::Send { buffer, .. } = action {
            sent_messages += 1;
            sent_bytes += buffer.bytes as u64;
        }
        if let Action::Send { buffer, .. } | Action::Receive { buffer, .. } = action {
            largest = largest.max(buffer.bytes);
        }
    }
    let (send, receive) = (&plan.arguments.send, &plan.arguments.receive);
    // In place, a rank's own part lies among the others'.
    let own = |side: &Side, all: &Side| {
        let part = plan.whole(side).or_else(|_| plan.part(all, plan.rank));
        part.map_or(0, |part| part.bytes as u64)
    };
    let member = |index: usize| plan.comm.members.get(index).copied();
    let first = member(0).unwrap_or_default();
    CollectiveCall {
        kind: plan.arguments.kind,
        is_varied: send.layout != Layout::Even || receive.layout != Layout::Even,
        blocks,
        size: plan.size,
        first,
        stride: member(1).map_or(1, |second| second.0.wrapping_sub(first.0) as i32),
        bytes: match plan.arguments.kind {
            Barrier | LocalReduce | LocalCopy => 0,
            Broadcast | Reduce | ReduceScatter | Scan | ExclusiveScan => largest as u64,
            AllReduce => plan.whole(receive).map_or(0, |all| all.bytes as u64),
            Gather | AllGather => own(send, receive),
            Scatter => own(receive, send),
            AllToAll | NeighbourGather | NeighbourExchange => sent_bytes,
        },
        sent_messages,
        sent_bytes,
    }
}
