//! The size of a collective, for those who keep count.

use super::arguments::{Collective, Layout, Side};
use super::plan::Plan;
use super::schedule::Action;
use crate::CollectiveCall;

impl Plan<'_> {
    /// Of a plan that has been made.
    #[inline]
    pub fn account(&self, blocks: bool) -> CollectiveCall {
        use Collective::*;
        let (mut sent_messages, mut sent_bytes, mut largest) = (0, 0, 0);
        for action in &self.actions {
            if let Action::Send { buffer, .. } = action {
                sent_messages += 1;
                sent_bytes += u64::from(buffer.bytes);
            }
            if let Action::Send { buffer, .. } | Action::Receive { buffer, .. } = action {
                largest = largest.max(buffer.bytes);
            }
        }
        let (send, receive) = (&self.arguments.send, &self.arguments.receive);
        // In place, a rank's own part lies among the others'.
        let own = |side: &Side, all: &Side| {
            let part = self.whole(side).or_else(|_| self.part(all, self.rank));
            part.map_or(0, |part| part.bytes.into())
        };
        let member = |index: usize| self.comm.members.get(index).copied();
        let first = member(0).unwrap_or(0);
        CollectiveCall {
            kind: self.arguments.kind,
            is_varied: send.layout != Layout::Even || receive.layout != Layout::Even,
            blocks,
            size: self.size,
            first,
            stride: member(1).map_or(1, |second| second.wrapping_sub(first) as i32),
            bytes: match self.arguments.kind {
                Barrier | LocalReduce | LocalCopy => 0,
                Broadcast | Reduce | ReduceScatter | Scan | ExclusiveScan => largest.into(),
                AllReduce => self.whole(receive).map_or(0, |all| all.bytes.into()),
                Gather | AllGather => own(send, receive),
                Scatter => own(receive, send),
                AllToAll | NeighbourGather | NeighbourExchange => sent_bytes,
            },
            sent_messages,
            sent_bytes,
        }
    }
}
