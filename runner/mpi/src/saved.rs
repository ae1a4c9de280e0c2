//! What a checkpoint holds of MPI. The names of these fields and variants, and those of a
//! [`Packet`], are part of its format. The parts of a live rank hold the smaller records as they are.

use crate::packet::{Envelope, Packet};
use rove_abi::mpi::{Change, Class, Handle, Op, Status};
use rove_abi::{Address, Rank as RankId};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

/// The index in a request's handle.
pub(crate) type RequestId = u32;
/// The index in a datatype's handle.
pub(crate) type TypeId = u32;
/// A waiting message's context, and its number in the order of arrival.
pub(crate) type Ticket = (u64, u64);

#[derive(Clone, Serialize, Deserialize)]
pub struct Rank {
    pub(crate) state: State,
    pub(crate) mail: Vec<QueuedPacket>,
}

/// A guest thread's half-done call.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Thread {
    /// What the call has started already.
    pub(crate) request: Option<RequestId>,
    /// The user operations that it is running, innermost last.
    pub(crate) callbacks: Vec<Callback>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Callback {
    pub schedule: RequestId,
    /// The `request` of the call that it has interrupted.
    pub interrupted: Option<RequestId>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct QueuedPacket {
    pub from: RankId,
    pub packet: Packet,
    #[serde(with = "serde_bytes")]
    pub payload: Vec<u8>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct State {
    pub membership: Membership,
    pub communicators: Vec<Option<Box<Communicator>>>,
    pub datatypes: Slab<Datatype>,
    pub requests: Slab<Request>,
    pub queues: Queues,
    /// Messages that a matched probe has taken.
    pub claimed: Slab<Arrival>,
    pub flow: Flow,
    pub schedules: Schedules,
    /// By the context of each window's own communicator.
    pub windows: BTreeMap<u64, Window>,
    pub allowance: Allowance,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Slab<T> {
    pub entries: Vec<Option<T>>,
    /// The last is used first.
    pub vacant: Vec<u32>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Allowance {
    pub used: usize,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Membership {
    pub phase: Phase,
    pub world_size: u32,
    pub probes: u64,
    /// The `at_probe` of the last change that it has committed.
    pub committed: u64,
    /// The change that it has seen, or joins by.
    pub seen: Option<Change>,
    pub has_begun: bool,
    /// Rank 0's answer to a joining rank.
    pub admitted: Option<bool>,
    /// At rank 0: how many others have committed.
    pub commits: u32,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Phase {
    #[default]
    Unstarted,
    Running,
    Finalized,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Communicator {
    /// Even. Its collectives use the next.
    pub context: u64,
    /// This rank's index in `members`.
    pub rank: u32,
    pub members: Vec<RankId>,
    /// Empty unless it is an intercommunicator.
    pub remote: Vec<RankId>,
    /// How many collectives it has started, which tags their messages.
    pub collectives: u32,
    /// No member has left the world.
    pub is_whole: bool,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Datatype {
    /// Packed.
    pub size: usize,
    pub elements: usize,
    pub bounds: Range<i64>,
    pub true_bounds: Range<i64>,
    /// Both bounds were set, in it or in a part of it: by resizing, or by `MPI_LB` and `MPI_UB`.
    pub is_resized: bool,
    /// The bound that was set, if the other was not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub only_set: Option<Bound>,
    pub alignment: usize,
    /// One item is one run of bytes.
    pub is_dense: bool,
    /// The one predefined datatype that it consists of.
    pub element: Option<TypeId>,
    pub depth: u32,
    pub blocks: Vec<Block>,
    pub is_committed: bool,
    pub is_freed: bool,
    /// Its handle, and the blocks and requests that need it.
    pub users: u32,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Bound {
    Lower,
    Upper,
}

/// `repeats` rows, `stride` bytes apart, each of `length` consecutive items. It is never empty.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Block {
    pub datatype: TypeId,
    pub displacement: i64,
    pub length: usize,
    pub repeats: usize,
    pub stride: i64,
    /// The packed size of the blocks before it.
    pub start: usize,
}

/// `count` items of a datatype at an address.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Buffer {
    pub address: Address,
    pub count: usize,
    pub datatype: TypeId,
    /// Packed.
    pub bytes: usize,
    /// Where its bytes begin, if they are one run.
    pub run: Option<Address>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Request {
    pub work: Work,
    pub owner: Owner,
    /// Whose error handler a failure goes to.
    pub comm: Handle,
    /// What a persistent request does at each start.
    pub order: Option<Box<Order>>,
    /// For the guest to free at completion.
    pub scratch: Address,
    /// The derived datatypes that it keeps alive.
    pub held: Vec<TypeId>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Work {
    Inactive,
    Done(Status),
    Posted {
        pattern: Pattern,
        buffer: Buffer,
    },
    Pulling(Pulling),
    Offered {
        message: Outgoing,
        served: usize,
    },
    Schedule(Schedule),
    Access(Box<Access>),
    Locking {
        target: RankId,
    },
    /// The guest says when it is done.
    Generalized,
}

/// Who learns that a request is complete.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Owner {
    /// It has the handle.
    Program,
    /// The blocking call that started it.
    Call,
    Schedule(RequestId),
    Nobody,
}

/// A send or a receive that has been checked. It is `Nothing` if the peer is `MPI_PROC_NULL`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Order {
    Send {
        message: Outgoing,
        synchronous: bool,
    },
    Receive {
        pattern: Pattern,
        buffer: Buffer,
    },
    Nothing,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Outgoing {
    pub to: RankId,
    pub envelope: Envelope,
    pub buffer: Buffer,
}

/// What a receive or a probe accepts. `None` is a wildcard.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pattern {
    pub context: u64,
    pub from: Option<RankId>,
    pub tag: Option<i32>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Arrival {
    pub from: RankId,
    pub envelope: Envelope,
    pub body: Body,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Body {
    Whole(#[serde(with = "serde_bytes")] Vec<u8>),
    Offered { send: RequestId, length: usize },
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Queues {
    pub posted: VecDeque<(Pattern, RequestId)>,
    pub unexpected: BTreeMap<Ticket, Arrival>,
    /// The same by sender, so that one sender's flood does not slow receives from another.
    pub by_sender: BTreeSet<(u64, RankId, u64)>,
    pub arrivals: u64,
}

/// A receive that has matched an offer.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Pulling {
    pub from: RankId,
    pub send: RequestId,
    pub buffer: Buffer,
    /// Its `bytes` are how many to pull.
    pub status: Status,
    pub asked: usize,
    pub landed: usize,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Flow {
    /// By rank, up to the last that it has dealt with.
    pub accounts: Vec<Account>,
    /// Receives that have more to ask for.
    pub pulling: VecDeque<RequestId>,
    pub pulled_bytes: usize,
    /// One-sided traffic that has not been answered.
    pub access_bytes: usize,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Account {
    /// Credit that this rank has spent at the peer.
    pub spent: usize,
    /// Credit that it has yet to give back to the peer.
    pub owed: usize,
}

/// A rank's collectives that are not complete.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Schedules {
    pub running: usize,
    /// Those that can go on.
    pub ready: VecDeque<RequestId>,
    /// Those that wait for a thread to run a user's operation.
    pub callbacks: VecDeque<RequestId>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Schedule {
    pub actions: Vec<Action>,
    pub envelope: Envelope,
    pub operation: Option<Operation>,
    pub next: usize,
    /// How much of the next copy or combination is done.
    pub offset: usize,
    /// Its sends and receives that are not complete.
    pub unfinished: usize,
    pub is_waiting: bool,
    pub error: Class,
}

/// `Wait` lasts until every send and receive before it is complete, as the end of a schedule does.
/// `Combine` sets `into = from op into`, where `from` is of the lower ranks.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Action {
    Send { to: RankId, buffer: Buffer },
    Receive { from: RankId, buffer: Buffer },
    Wait,
    Copy { from: Buffer, into: Buffer },
    Combine { from: Buffer, into: Buffer },
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Operation {
    Predefined { op: Op, element: TypeId },
    User { function: Address },
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Window {
    /// The length of each exposed region, by its address.
    pub regions: BTreeMap<Address, usize>,
    pub holders: u32,
    pub is_exclusive: bool,
    /// Those who wait for its lock.
    pub claims: VecDeque<Claim>,
    /// This rank's accesses that are not complete,
    pub unfinished: usize,
    /// and the first failure among them since the last flush.
    pub error: Class,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub from: RankId,
    pub request: RequestId,
    pub exclusive: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Access {
    pub target: RankId,
    pub context: u64,
    pub op: Handle,
    pub element: TypeId,
    pub origin: Option<Buffer>,
    pub result: Option<Buffer>,
    /// In the target's memory.
    pub place: Buffer,
    pub bytes: usize,
    pub issued: usize,
    pub answered: usize,
    pub error: Class,
    /// Whose it is once every piece has left.
    #[serde(rename = "heir")]
    pub next_owner: Owner,
}
