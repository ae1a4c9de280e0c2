//! Adding totals up, and keeping their lists short. Sums saturate, since a checkpoint can hold any.

use crate::saved::{Activity, Bursts, CollectiveKey, Largest, Times, Traffic};
use rove_profile::summary::limits;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

pub trait Total: Default {
    fn add(&mut self, other: &Self);
}

impl Total for u64 {
    #[inline]
    fn add(&mut self, other: &Self) {
        *self = self.saturating_add(*other);
    }
}

impl Total for Largest {
    #[inline]
    fn add(&mut self, other: &Self) {
        self.0 = self.0.max(other.0);
    }
}

impl Total for Times {
    fn add(&mut self, other: &Self) {
        (self.0.iter_mut().zip(&other.0)).for_each(|(sum, other)| sum.add(other));
    }
}

impl<T: Total> Total for Vec<T> {
    fn add(&mut self, other: &Self) {
        (other.iter().enumerate()).for_each(|(index, value)| grown_to(self, index).add(value));
    }
}

impl<K: Ord + Copy, V: Total> Total for BTreeMap<K, V> {
    fn add(&mut self, other: &Self) {
        (other.iter()).for_each(|(&key, value)| self.entry(key).or_default().add(value));
    }
}

pub fn sum(numbers: &[u64]) -> u64 {
    numbers.iter().copied().fold(0, u64::saturating_add)
}

/// The entry at `index`, which is made if need be.
pub fn grown_to<T: Default>(list: &mut Vec<T>, index: usize) -> &mut T {
    list.resize_with(list.len().max(index + 1), T::default);
    &mut list[index]
}

impl Index<Activity> for Times {
    type Output = u64;

    #[inline(always)]
    fn index(&self, activity: Activity) -> &u64 {
        &self.0[activity as usize]
    }
}

impl IndexMut<Activity> for Times {
    #[inline(always)]
    fn index_mut(&mut self, activity: Activity) -> &mut u64 {
        &mut self.0[activity as usize]
    }
}

impl Traffic {
    /// Joins the lightest entries, until the lists are as short as a job of `ranks` may have them.
    pub fn shorten(&mut self, ranks: u32) {
        /// About the bytes that take as long as a message's latency.
        const MESSAGE: u64 = 1024;
        let weight = |count: u64, bytes: u64| count.saturating_mul(MESSAGE).saturating_add(bytes);
        for flows in [&mut self.sent, &mut self.accessed] {
            keep_heaviest(
                flows,
                limits::flows(ranks),
                |flow| weight(flow.messages, flow.bytes),
                |(_, class)| (None, class),
            );
        }
        let largest = self.collectives.keys().map(|key| key.size).max();
        keep_heaviest(
            &mut self.collectives,
            limits::collectives(ranks),
            |collective| weight(collective.time.calls, collective.sent_bytes),
            |key| CollectiveKey {
                kind: key.kind,
                varied: true,
                size: largest.unwrap_or(1),
                first: rove_abi::Rank(0),
                stride: 1,
                class: u8::MAX,
            },
        );
    }
}

/// Keeps `most` entries apart, and adds each of the others to the entry that `coarse` names.
pub fn keep_heaviest<K: Ord + Copy, V: Total>(
    map: &mut BTreeMap<K, V>,
    most: usize,
    weight: impl Fn(&V) -> u64,
    coarse: impl Fn(K) -> K,
) {
    if map.len() <= most {
        return;
    }
    let mut entries: Vec<(K, V)> = std::mem::take(map).into_iter().collect();
    entries.sort_by_key(|(key, value)| (coarse(*key) == *key, Reverse(weight(value))));
    for (place, (key, value)) in entries.into_iter().enumerate() {
        let key = if place < most { key } else { coarse(key) };
        map.entry(key).or_default().add(&value);
    }
}

impl Bursts {
    #[inline]
    pub fn note(&mut self, ns: u64) {
        if self.count.trailing_zeros() >= self.doublings.into() {
            self.extend();
        }
        self.count = self.count.wrapping_add(1);
        self.squares += ns as f64 * ns as f64;
        if let Some(last) = self.course.last_mut() {
            last.add(&ns);
        }
    }

    #[cold]
    fn extend(&mut self) {
        if self.course.len() >= limits::COURSE {
            self.course = self.course.chunks(2).map(sum).collect();
            self.doublings = (self.doublings + 1).min(63);
        }
        self.course.push(0);
    }
}
