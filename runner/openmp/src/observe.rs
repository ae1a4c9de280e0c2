//! What a profiler may learn of regions. One that is nested in another counts as part of the outermost.

use rove_abi::Address;
use serde::{Deserialize, Serialize};
use std::sync::atomic::AtomicU64;

/// A thread's part in an outermost region. Threads of nested teams have numbers from `team` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Role {
    pub construct: Address,
    pub team: u32,
    pub number: u32,
}

/// Hears of one member at the barriers and the end of an outermost region.
///
/// The members' observers share a word, which the runtime neither reads nor saves. It lies in the
/// cache line where they count themselves, and which each must write to anyway.
pub trait Observer {
    /// The member is about to count itself.
    fn arriving(&mut self, shared: &AtomicU64);
    /// For one member, once all have counted themselves and before any goes on.
    fn all_arrived(&mut self, shared: &AtomicU64, is_barrier: bool);
}
