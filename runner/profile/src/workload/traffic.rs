//! A job's messages and collectives, with both ends of each.

use std::collections::BTreeMap;

use crate::figures::mean;
use crate::summary::{Collective, CollectiveKind, Rank, size_class};

/// How many partners stand for those that a summary has folded into one flow.
const STAND_INS: u32 = 8;

#[derive(Clone, Copy, Debug)]
pub struct Flow {
    pub from: u32,
    pub to: u32,
    pub messages: f64,
    /// Of one message.
    pub bytes: f64,
    /// Its messages answer others, and so leave only when those have come.
    pub is_reply: bool,
}

/// One kind and size of collective on one communicator.
#[derive(Clone, Debug)]
pub struct CollectiveCalls {
    pub kind: CollectiveKind,
    pub is_varied: bool,
    pub members: Vec<u32>,
    pub calls: f64,
    /// Of one member in one call, as the summary counts them.
    pub bytes: f64,
    /// The messages that one member sends in one call.
    pub peers: f64,
}

/// `weights` multiply each rank's counts.
pub fn flows(ranks: &[Rank], weights: &[f64]) -> Vec<Flow> {
    let world = ranks.len() as u32;
    let mut flows = Vec::new();
    for (rank, weight) in ranks.iter().zip(weights) {
        for flow in rank.mpi.sent.iter().chain(&rank.mpi.accessed) {
            let count = STAND_INS.min(world);
            let partners: Vec<u32> = match flow.to {
                Some(to) => Vec::from_iter((to < world).then_some(to)),
                None => (0..count)
                    .map(|index| (rank.rank + (2 * index + 1) * world / (2 * count)) % world)
                    .collect(),
            };
            flows.extend(partners.iter().map(|&to| Flow {
                from: rank.rank,
                to,
                messages: weight * flow.messages as f64 / partners.len() as f64,
                bytes: flow.bytes as f64 / flow.messages.max(1) as f64,
                is_reply: flow.replies > flow.messages / 2,
            }));
        }
    }
    flows
}

/// The ranks that report the same call on a communicator of the same shape are its members.
pub fn collectives(ranks: &[Rank]) -> Vec<CollectiveCalls> {
    // By rank: calls, bytes and messages.
    let mut reports: BTreeMap<_, BTreeMap<u32, [f64; 3]>> = BTreeMap::new();
    for rank in ranks {
        for it in rank.mpi.collectives.iter().filter(|it| it.size > 1) {
            let key = (it.kind, it.varied, it.size, it.first, it.stride, class(it));
            let sums = reports.entry(key).or_default().entry(rank.rank);
            let counts = [it.calls, it.bytes, it.sent_messages];
            (sums.or_default().iter_mut().zip(counts)).for_each(|(sum, it)| *sum += it as f64);
        }
    }
    let mut collectives = Vec::new();
    for ((kind, is_varied, size, ..), by_rank) in reports {
        let by_rank: Vec<(u32, [f64; 3])> = by_rank.into_iter().collect();
        for group in by_rank.chunks(size as usize).filter(|it| it.len() > 1) {
            let [calls, bytes, messages] =
                [0, 1, 2].map(|field| mean(group.iter().map(|(_, sums)| sums[field])));
            collectives.push(CollectiveCalls {
                kind,
                is_varied,
                members: group.iter().map(|(rank, _)| *rank).collect(),
                calls,
                bytes: bytes / calls,
                peers: messages / calls,
            });
        }
    }
    collectives
}

/// None where the members of one call may each pass another size.
fn class(collective: &Collective) -> Option<u8> {
    use CollectiveKind::{NeighbourExchange, NeighbourGather};
    let differs =
        collective.varied || matches!(collective.kind, NeighbourExchange | NeighbourGather);
    (!differs).then(|| size_class(collective.bytes / collective.calls.max(1)))
}
