//! Every bound on what a guest can make the host hold or do in one step.

const KIB: u32 = 1024;
const MIB: u32 = 1024 * KIB;

/// The most that one `Platform::send` passes, header and payload together.
pub const MOST_PACKET_BYTES: usize = PAYLOAD_BYTES as usize + HEADER_BYTES;
pub(crate) const HEADER_BYTES: usize = 64;
pub(crate) const PAYLOAD_BYTES: u32 = 256 * KIB;
/// A packet of a large message. With its header it fits two of TCP's largest segments, and the
/// receiver's cache. One that spills a few bytes into a third segment is much slower.
pub(crate) const DATA_BYTES: usize = 130_000;

pub const RANKS: u32 = 1 << 16;

/// A message up to this size is sent at once, while its sender has credit.
pub const EAGER_BYTES: u32 = 64 * KIB;
/// What a message costs in credit beyond its bytes: about what its receiver holds for it.
pub const MESSAGE_COST: u32 = 128;
/// A receiver gives credit back once it has this much to give.
pub(crate) const CREDIT_BATCH: u32 = 64 * KIB;

/// What one rank may have sent to another that has not been received.
pub fn credit(world_size: u32) -> u32 {
    (64 * MIB / world_size.max(1)).clamp(256 * KIB, 4 * MIB)
}

/// A receiver asks for a large message in pieces of this size,
pub(crate) const PULL_BYTES: u32 = 512 * KIB;
/// and has asked for at most this much that has not arrived.
pub const PULL_WINDOW: u32 = 2 * MIB;
/// A rank's one-sided traffic that has not been answered.
pub(crate) const ACCESS_WINDOW: u32 = MIB;
/// A piece of a one-sided access whose target is contiguous, and of one that is not. The list of
/// the latter's runs may be eight times its size.
pub(crate) const DENSE_ACCESS_BYTES: u32 = 128 * KIB;
pub(crate) const SPARSE_ACCESS_BYTES: u32 = 16 * KIB;

/// After copying about this much, a call returns, so that its thread can pause.
pub(crate) const EFFORT_BYTES: u64 = MIB as u64;
/// Local copies and reductions go in pieces of this size.
pub(crate) const PIECE_BYTES: u32 = 64 * KIB;
/// An all-to-all exchange deals with this many peers at a time.
pub(crate) const PEERS_A_ROUND: u32 = 32;
/// From this size on, the ranks of an allreduce each combine a share of the vector.
pub(crate) const SHARED_REDUCTION_BYTES: u32 = 32 * KIB;

/// Of one rank, at one time. The same bound holds for matched messages, datatypes, communicators
/// and a rank's neighbours.
pub const OBJECTS: u32 = 1 << 20;
/// One rank's datatypes, communicators, schedules and attached regions, together.
pub const TABLE_BYTES: u64 = 256 * MIB as u64;
pub const DATATYPE_DEPTH: u32 = 128;
/// User operations that are running within each other's MPI calls.
pub(crate) const CALLBACK_DEPTH: usize = 64;
