//! What a call has done, for those who keep count.

use crate::Rank;
use crate::abi::Handle;
use crate::collective::Collective;
use crate::point_to_point::Order;
use crate::request::Status;
use crate::session::Session;

/// Each is told once, however often its call is repeated.
#[derive(Clone, Copy)]
pub enum Event {
    /// The program has started a send, or learnt that a receive is complete.
    Sent(MessageInfo),
    Received(MessageInfo),
    Accessed {
        target: Rank,
        bytes: u32,
    },
    Collective(CollectiveCall),
}

/// One end of a message of the program's own.
#[derive(Clone, Copy)]
pub struct MessageInfo {
    pub partner: Rank,
    pub context: u64,
    pub tag: i32,
    pub bytes: u32,
}

#[derive(Clone, Copy)]
pub struct CollectiveCall {
    pub kind: Collective,
    /// A v or w form.
    pub is_varied: bool,
    pub blocks: bool,
    /// The communicator's size, its first member, and the step to its second.
    pub size: u32,
    pub first: Rank,
    pub stride: i32,
    /// What this rank brings to it.
    pub bytes: u64,
    /// What this rank's schedule sends.
    pub sent_messages: u32,
    pub sent_bytes: u64,
}

impl Order {
    #[inline(always)]
    pub(crate) fn event(&self) -> Option<Event> {
        let Order::Send { message, .. } = self else {
            return None;
        };
        Some(Event::Sent(MessageInfo {
            partner: message.to,
            context: message.envelope.context,
            tag: message.envelope.tag,
            bytes: message.buffer.bytes,
        }))
    }
}

impl Session<'_> {
    /// Only a receive's status has a source. It names nobody once the communicator has been freed.
    #[inline(always)]
    pub fn receipt(&self, status: &Status, comm: Handle) -> Option<Event> {
        let comm = self.state.communicators.get(comm).ok()?;
        Some(Event::Received(MessageInfo {
            partner: comm.peer(status.source).ok()?,
            context: comm.context,
            tag: status.tag,
            bytes: status.bytes,
        }))
    }
}
