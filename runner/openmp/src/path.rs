//! What a profile needs to know of regions: who works in which, and which thread was slowest.
//!
//! A region that is nested in another counts as part of the outermost.

use crate::thread::Thread;
use crate::{GuestPtr, Schedule};
use serde::{Deserialize, Serialize};
use std::ops::Deref;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// A thread's part in an outermost region. Threads of nested teams have numbers from `team` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Role {
    pub construct: GuestPtr,
    pub team: u32,
    pub number: u32,
}

/// The outermost region that a region is, or is within. Its member `n` has the number
/// `first + n * stride` there.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Lineage {
    construct: GuestPtr,
    team: u32,
    first: u32,
    stride: u32,
    is_outermost: bool,
}

/// A shorter stretch is not worth a second write to a line that others spin on. The member that
/// closes the meeting counts its own instead.
const SHORTEST_SHARED_NS: u64 = 2000;

/// One thread's part in finding the critical path, in nanoseconds of work.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Path {
    /// Its work since it last arrived at a barrier, or at a region's end. Arriving takes it.
    pub stretch: u64,
    /// The longest stretch of each meeting that it has closed, summed, and the barriers among them.
    pub slowest: u64,
    pub barriers: u64,
    /// The stretch that it last arrived with. The stored aarch64 checkpoint lacks it.
    #[serde(default)]
    brought: u64,
}

/// A word in which a team meets. The longest stretch lies in the same cache line, which every
/// member must write to anyway.
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Meeting {
    word: AtomicU64,
    #[serde(skip)]
    longest: AtomicU64,
}

impl Deref for Meeting {
    type Target = AtomicU64;

    fn deref(&self) -> &AtomicU64 {
        &self.word
    }
}

impl Meeting {
    /// Comes just before a member counts itself in the word. A swap fetches the line once, where
    /// `fetch_max` would read it first. Whoever displaces a longer stretch puts it back.
    #[inline]
    pub fn bring(&self, path: &mut Path) {
        let stretch = std::mem::take(&mut path.stretch);
        path.brought = stretch;
        if stretch >= SHORTEST_SHARED_NS {
            let displaced = self.longest.swap(stretch, Relaxed);
            if displaced > stretch {
                self.longest.fetch_max(displaced, Relaxed);
            }
        }
    }

    /// For one member, once all have counted themselves and before any goes on.
    #[inline]
    pub fn close(&self, path: &mut Path) {
        let longest = self.longest.load(Relaxed);
        if longest > 0 {
            self.longest.store(0, Relaxed);
        }
        let longest = longest.max(std::mem::take(&mut path.brought));
        path.slowest = path.slowest.saturating_add(longest);
    }
}

impl Thread {
    /// Of a region of `size` that the thread starts.
    pub(crate) fn lineage_of(&self, construct: GuestPtr, size: u32) -> Lineage {
        if self.outer_members.is_empty() {
            return Lineage {
                construct,
                team: size,
                first: 0,
                stride: 1,
                is_outermost: true,
            };
        }
        let outer = &self.member.region;
        Lineage {
            first: self.role().map_or(0, |role| role.number),
            stride: outer.lineage.stride.saturating_mul(outer.size),
            is_outermost: false,
            ..outer.lineage
        }
    }

    /// `None` outside regions. An idle worker has its role in the last.
    #[inline]
    pub fn role(&self) -> Option<Role> {
        let lineage = &self.member.region.lineage;
        let offset = self.member.place.number.saturating_mul(lineage.stride);
        (lineage.team > 0).then_some(Role {
            construct: lineage.construct,
            team: lineage.team,
            number: lineage.first.saturating_add(offset),
        })
    }

    #[inline]
    pub fn is_in_outermost_region(&self) -> bool {
        self.member.region.lineage.is_outermost
    }

    /// The schedule of the loop whose chunks it asks for.
    #[inline]
    pub fn dispatched_schedule(&self) -> Option<Schedule> {
        Some(self.member.dispatch.as_ref()?.schedule)
    }
}
