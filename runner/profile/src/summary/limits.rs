//! What bounds a summary's size.

/// A summary that is longer is refused.
pub const BYTES: u64 = 256 << 20;

pub use rove_abi::limits::RANKS;

/// Threads in a team.
pub const TEAM: u32 = 1 << 16;

/// Bytes of a function's or a file's name.
pub const NAME_BYTES: usize = 200;

/// Entries in a rank's `course` of bursts, and in its `stays`.
pub const COURSE: usize = 32;
pub const STAYS: usize = 16;

/// Entries in each of a rank's lists, in a job of `ranks`. The lightest are joined to make room.
pub fn regions(ranks: u32) -> usize {
    share(1 << 15, ranks, 8, 1024)
}

pub fn flows(ranks: u32) -> usize {
    share(1 << 17, ranks, 32, 256)
}

pub fn collectives(ranks: u32) -> usize {
    share(1 << 16, ranks, 16, 128)
}

fn share(all: usize, ranks: u32, least: usize, most: usize) -> usize {
    (all / ranks.max(1) as usize).clamp(least, most)
}
