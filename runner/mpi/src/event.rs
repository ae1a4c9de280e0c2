//! What a call has done, for the profiler.

use crate::communicator::Communicators;
use crate::saved::Order;
use rove_abi::Rank;
use rove_abi::mpi::{CollectiveKind, Handle, Status};

/// What one attempt at a call has done.
#[derive(Clone, Copy, Default)]
pub struct Record {
    /// It has done more than look for news.
    pub has_worked: bool,
    pub event: Option<Event>,
}

/// Each is told once, however often its call is repeated.
#[derive(Clone, Copy)]
pub enum Event {
    /// The program has started a send, or learnt that a receive is complete.
    Sent(MessageInfo),
    Received(MessageInfo),
    Accessed {
        target: Rank,
        bytes: u64,
    },
    Collective(CollectiveCall),
}

/// One end of a message of the program's own.
#[derive(Clone, Copy)]
pub struct MessageInfo {
    pub partner: Rank,
    pub context: u64,
    pub tag: i32,
    pub bytes: u64,
}

#[derive(Clone, Copy)]
pub struct CollectiveCall {
    pub kind: CollectiveKind,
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

impl Event {
    #[inline(always)]
    pub(crate) fn sent(order: &Order) -> Option<Self> {
        let Order::Send { message, .. } = order else {
            return None;
        };
        Some(Self::Sent(MessageInfo {
            partner: message.to,
            context: message.envelope.context,
            tag: message.envelope.tag,
            bytes: message.buffer.bytes as u64,
        }))
    }

    /// Only a receive's status has a source. It names nobody once the communicator has been freed.
    #[inline(always)]
    pub(crate) fn received(all: &Communicators, comm: Handle, status: &Status) -> Option<Self> {
        let comm = all.get(comm).ok()?;
        Some(Self::Received(MessageInfo {
            partner: comm.peer(status.source).ok()?,
            context: comm.context,
            tag: status.tag,
            bytes: status.bytes as u64,
        }))
    }
}
