//! The bounds on a guest's calls. The number of descriptors is the caller's to set.

/// A path or the target of a link: Linux's `PATH_MAX`, less the NUL.
pub const PATH_BYTES: usize = 4095;
/// Buffers in one read or write: POSIX's `IOV_MAX`.
pub const BUFFERS: usize = 1024;
/// Subscriptions in one `poll_oneoff`, and descriptors in one `poll`.
pub const SUBSCRIPTIONS: usize = 1 << 16;
/// What a call moves before it lets the job be paused. The guest still sees one whole call.
pub const SLICE_BYTES: usize = 4 << 20;
/// How often an empty stdin, or a full stdout, is looked at while a thread waits for it.
pub const STREAM_POLL_NS: u64 = 2_000_000;
/// How long a thread of a direct run keeps its core while it waits for a pipe of the host's.
pub const STREAM_PATIENCE_NS: u64 = 500_000;
/// How often a call that has found a disk full is tried again.
pub const DISK_POLL_NS: u64 = 100_000_000;
/// A single rank's stdout takes this many writes at once, and then one in each [`FLOOD_GAP_NS`].
/// What comes faster than that is a flood, and is gathered.
pub const FLOOD_WRITES: u64 = 1000;
pub const FLOOD_GAP_NS: u64 = 1_000_000;
/// The most that is gathered from a flood.
pub const FLOOD_BYTES: usize = 64 << 10;
/// The longest line that is kept back until it is whole.
pub const LINE_BYTES: usize = 256 << 10;
/// Different files and folders that all ranks together have open. Past it, `open` fails with `ENFILE`.
/// A home whose hard `RLIMIT_NOFILE` leaves fewer is at fault when they run out.
pub const OPEN_FILES: u64 = 1 << 16;
/// Descriptors that are kept for Rove itself, though never over a quarter of the host's limit.
pub const HOST_DESCRIPTORS: u64 = 4096;
/// What a call moves to or from the home before it lets the job be paused.
pub const FORWARDED_BYTES: usize = 1 << 20;
/// Pieces in one `write_pieces`, whose bytes are at most [`FORWARDED_BYTES`].
pub const PIECES: usize = 1 << 16;
/// A message to the home.
pub const REQUEST_BYTES: usize = 2 * FORWARDED_BYTES;
/// A host sends its writes once it has gathered this much, also if the home is busy with others.
pub const BATCH_BYTES: usize = 256 << 10;
/// No batch is longer. One more call's bytes and pieces come on top of what had been gathered.
pub const MOST_BATCH_BYTES: usize = BATCH_BYTES + REQUEST_BYTES;
/// What one message on a link has of a batch. It fits two of TCP's largest segments.
pub const LINK_PIECE_BYTES: usize = 130_000;
/// A write that ends beyond this waits for its answer, since some file systems would refuse it.
pub const WRITTEN_BEHIND_END: u64 = 1 << 40;

/// What a host's writes may come to that have returned and are not yet made. The home holds them
/// for all other hosts.
pub fn write_window(hosts: u32) -> usize {
    ((256 << 20) / hosts.max(1) as usize).clamp(FORWARDED_BYTES, 8 << 20)
}

/// A message from the home. The longest are listings: this holds ten million entries.
pub const REPLY_BYTES: usize = 1 << 30;
/// Calls that a host has under way to the home at once, each on a connection of its own.
pub const CONNECTIONS: usize = 4;
/// What a host keeps in memory of the home's files.
pub const CACHE_BYTES: usize = 256 << 20;
/// What one read or write of an LP64 guest moves at most, as on Linux.
pub const TRANSFER_BYTES: usize = 0x7fff_f000;
/// What a pipe holds, and the longest write that no other splits: Linux's default, and its `PIPE_BUF`.
pub const PIPE_BYTES: usize = 1 << 16;
pub const ATOMIC_PIPE_BYTES: usize = 4096;
/// Symbolic links that one path may lead through, as on Linux.
pub const LINKS_IN_A_PATH: u32 = 40;
/// Locked ranges in all files together. Past it, a lock fails with `ENOLCK`.
pub const LOCKS: usize = 1 << 20;
/// How often a thread asks for a lock whose release nobody here can announce.
pub const LOCK_POLL_NS: u64 = 2_000_000;
