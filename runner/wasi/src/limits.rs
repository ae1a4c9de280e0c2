//! The bounds on a guest's calls. The number of descriptors is the caller's to set.

/// A path or the target of a link: Linux's `PATH_MAX`, less the NUL.
pub const PATH_BYTES: u32 = 4095;
/// Buffers in one read or write: POSIX's `IOV_MAX`.
pub const BUFFERS: u32 = 1024;
/// Subscriptions in one `poll_oneoff`.
pub const SUBSCRIPTIONS: u32 = 1 << 16;
/// What a call moves before it lets the job be paused. The guest still sees one whole call.
pub const SLICE_BYTES: usize = 4 << 20;
/// How often an empty stdin, or a full stdout, is looked at while a thread waits for it.
pub const STREAM_POLL_NS: u64 = 2_000_000;
/// Descriptors that Rove itself may need beside the guest's.
pub const HOST_DESCRIPTORS: u64 = 1024;
