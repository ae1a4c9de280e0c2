//! Every bound on what a guest can make the host hold or do in one step.

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// The most that one `Platform::send` passes, header and payload together.
pub const MOST_PACKET_BYTES: usize = PAYLOAD_BYTES + HEADER_BYTES;
pub const HEADER_BYTES: usize = 64;
const PAYLOAD_BYTES: usize = 256 * KIB;
/// A packet of a large message. With its header it fits two of TCP's largest segments, and the
/// receiver's cache. One that spills a few bytes into a third segment is much slower.
pub const DATA_BYTES: usize = 130_000;

/// A message up to this size is sent at once, while its sender has credit.
pub const EAGER_BYTES: usize = 64 * KIB;
/// What a message costs in credit beyond its bytes: about what its receiver holds for it.
pub const MESSAGE_COST: usize = 128;
/// A receiver gives credit back once it has this much to give.
pub const CREDIT_BATCH: usize = 64 * KIB;

/// What one rank may have sent to another that has not been received.
pub fn credit(world_size: u32) -> usize {
    (64 * MIB / world_size.max(1) as usize).clamp(256 * KIB, 4 * MIB)
}

/// A receiver asks for a large message in pieces of this size,
pub const PULL_BYTES: usize = 512 * KIB;
/// and has asked for at most this much that has not arrived.
pub const PULL_WINDOW: usize = 2 * MIB;
/// A rank's one-sided traffic that has not been answered.
pub const ACCESS_WINDOW: usize = MIB;
/// A piece of a one-sided access whose target is contiguous, and of one that is not. The list of
/// the latter's runs may be twelve times its size.
pub const DENSE_ACCESS_BYTES: usize = 128 * KIB;
pub const SPARSE_ACCESS_BYTES: usize = 16 * KIB;

/// After copying about this much, a call returns, so that its thread can pause.
pub const EFFORT_BYTES: usize = MIB;
/// Local copies and reductions go in pieces of this size.
pub const PIECE_BYTES: usize = 64 * KIB;
/// One listing of a datatype's runs looks at this many.
pub const LISTED_RUNS: usize = 64 * KIB;
/// An all-to-all exchange deals with this many peers at a time.
pub const PEERS_A_ROUND: u32 = 32;
/// From this size on, the ranks of an allreduce each combine a share of the vector.
pub const SHARED_REDUCTION_BYTES: usize = 32 * KIB;

/// Of one rank, at one time. The same bound holds for matched messages, datatypes, communicators
/// and a rank's neighbours.
pub const OBJECTS: u32 = 1 << 20;
/// One rank's datatypes, communicators, schedules and attached regions, together.
pub const TABLE_BYTES: usize = 256 * MIB;
pub const DATATYPE_DEPTH: u32 = 128;
/// User operations that are running within each other's MPI calls.
pub const CALLBACK_DEPTH: usize = 64;
/// More blocks would not fit [`TABLE_BYTES`].
pub const DATATYPE_BLOCKS: u32 = 1 << 23;
/// No offset within a datatype or a buffer is this far from zero, so sums of them cannot overflow.
/// An offset from `MPI_BOTTOM` is an address, so it lies beyond any memory.
pub const FARTHEST: i64 = 1 << 47;

/// The packed size of a datatype or a message, which the guest's `size_t` must hold.
#[inline(always)]
pub fn message_bytes(width: rove_abi::Width) -> usize {
    width.pick(u32::MAX as usize, FARTHEST as usize)
}
