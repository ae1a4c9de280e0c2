//! A rank's totals, in nanoseconds. Their serialized form is part of a checkpoint.

use crate::limits;
use rove_profile::summary::{CallKind, CollectiveKind, limits as bounds};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

/// What a thread is doing: the fields of the summary's `Times`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Activity {
    #[default]
    Useful,
    Overhead,
    Waiting,
    Mpi,
    MpiWaiting,
    Io,
    Asleep,
    WaitingForCore,
}

impl Activity {
    /// Whether it stands still without a core. A call on a file may also block by itself.
    pub fn needs_core(self) -> bool {
        matches!(self, Self::Useful | Self::Overhead | Self::Mpi)
    }
}

pub trait Total: Default {
    fn add(&mut self, other: &Self);
}

/// By [`Activity`].
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Times([u64; 8]);

impl Times {
    pub fn wall(&self) -> u64 {
        self.0.iter().fold(0, |sum, &ns| sum.saturating_add(ns))
    }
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

impl Total for u64 {
    fn add(&mut self, other: &Self) {
        *self = self.saturating_add(*other);
    }
}

impl Total for Times {
    fn add(&mut self, other: &Self) {
        add_each(&mut self.0, &other.0);
    }
}

impl<T: Total> Total for Vec<T> {
    fn add(&mut self, other: &Self) {
        self.resize_with(self.len().max(other.len()), T::default);
        add_each(self, other);
    }
}

fn add_each<T: Total>(sums: &mut [T], others: &[T]) {
    (sums.iter_mut().zip(others)).for_each(|(sum, other)| sum.add(other));
}

impl<K: Ord + Copy, V: Total> Total for BTreeMap<K, V> {
    fn add(&mut self, other: &Self) {
        (other.iter()).for_each(|(&key, value)| self.entry(key).or_default().add(value));
    }
}

/// Of which the total is the largest.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Largest(pub u64);

impl Total for Largest {
    fn add(&mut self, other: &Self) {
        self.0 = self.0.max(other.0);
    }
}

/// Structs that add up field by field. The fields mean what those of the summary do.
macro_rules! totals {
    ($($name:ident { $($field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Clone, Default, Serialize, Deserialize)]
        #[serde(default)]
        pub struct $name {
            $(pub $field: $type),*
        }

        impl Total for $name {
            fn add(&mut self, other: &Self) {
                $(self.$field.add(&other.$field);)*
            }
        }
    )*};
}

totals! {
    Loops { chunk_size: Largest, runs: u64, iterations: u64, chunks: u64, ns: u64 }
    Work {
        calls: u64, serial_before: u64, critical_path: u64, barriers: u64, slices: u64,
        tasks: u64, task_ns: u64, single_ns: u64, critical_ns: u64,
        fixed: Loops, dynamic: Loops, guided: Loops, sections: u64,
    }
    Region { work: Work, threads: Vec<Times> }
    Calls { calls: u64, busy: u64, waiting: u64 }
    Flow { messages: u64, bytes: u64, blocking: u64, replies: u64 }
    Collective { time: Calls, nonblocking: u64, bytes: u64, sent_messages: u64, sent_bytes: u64 }
    Traffic {
        calls: BTreeMap<CallKind, Calls>,
        sent: BTreeMap<FlowKey, Flow>,
        accessed: BTreeMap<FlowKey, Flow>,
        collectives: BTreeMap<CollectiveKey, Collective>,
        received: u64, received_bytes: u64, rounds: u64,
    }
}

/// The address that names a construct in its module, and the size of its team.
pub type RegionKey = (u32, u32);
/// Stands for the constructs past the limit.
pub const OTHER_REGIONS: RegionKey = (0, 1);

/// The partner, and the size class.
pub type FlowKey = (Option<u32>, u8);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CollectiveKey {
    pub kind: CollectiveKind,
    pub varied: bool,
    pub size: u32,
    pub first: u32,
    pub stride: i32,
    pub class: u8,
}

/// Where a construct is in the source.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Site {
    pub function: String,
    pub file: String,
    pub line: u32,
    pub redividable: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Bursts {
    pub count: u64,
    pub squares: f64,
    /// Each entry is of `1 << doublings` bursts.
    pub course: Vec<u64>,
    pub doublings: u8,
}

/// The summary's `Stay`, without its time.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub cores: u32,
    pub sharers: u32,
    pub hosts: u32,
    pub world_size: u32,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    /// By thread id, outside regions.
    pub outside: Vec<Times>,
    pub regions: BTreeMap<RegionKey, Region>,
    pub sites: BTreeMap<u32, Site>,
    pub traffic: Traffic,
    pub bursts: Bursts,
    /// The latest is last.
    pub stays: Vec<(Setting, u64)>,
    /// The running time up to which `stays` account, once this host has the rank.
    #[serde(skip)]
    pub settled_ns: u64,
}

/// The entry at `index`, which is made if need be.
pub fn grown_to<T: Default>(list: &mut Vec<T>, index: usize) -> &mut T {
    list.resize_with(list.len().max(index + 1), T::default);
    &mut list[index]
}

impl Ledger {
    /// A summary is not worth failing a restore for, so a damaged one starts again.
    pub fn decode(bytes: &[u8]) -> Self {
        rmp_serde::from_slice(bytes).unwrap_or_default()
    }

    pub fn encode(&self) -> Vec<u8> {
        rmp_serde::to_vec_named(self).expect("plain data always encodes")
    }

    pub fn region(&mut self, key: RegionKey) -> &mut Region {
        let fits = self.regions.len() < limits::TIMED_REGIONS || self.regions.contains_key(&key);
        let key = if fits { key } else { OTHER_REGIONS };
        self.regions.entry(key).or_default()
    }

    pub fn name(&mut self, construct: u32, site: impl FnOnce() -> Site) {
        if self.sites.len() < limits::TIMED_REGIONS {
            self.sites.entry(construct).or_insert_with(site);
        }
    }

    pub fn stay(&mut self, setting: Setting, mut ns: u64) {
        if let Some(index) = self.stays.iter().position(|stay| stay.0 == setting) {
            ns.add(&self.stays.remove(index).1);
        }
        while self.stays.len() >= bounds::STAYS {
            let shortest = (0..self.stays.len()).min_by_key(|&index| self.stays[index].1);
            ns.add(&self.stays.remove(shortest.unwrap_or(0)).1);
        }
        self.stays.push((setting, ns));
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
                bounds::flows(ranks),
                |flow| weight(flow.messages, flow.bytes),
                |(_, class)| (None, class),
            );
        }
        let largest = self.collectives.keys().map(|key| key.size).max();
        keep_heaviest(
            &mut self.collectives,
            bounds::collectives(ranks),
            |collective| weight(collective.time.calls, collective.sent_bytes),
            |key| CollectiveKey {
                kind: key.kind,
                varied: true,
                size: largest.unwrap_or(1),
                first: 0,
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
        if self.course.len() >= bounds::COURSE {
            let sum = |pair: &[u64]| pair.iter().fold(0, |sum: u64, &ns| sum.saturating_add(ns));
            self.course = self.course.chunks(2).map(sum).collect();
            self.doublings = self.doublings.saturating_add(1);
        }
        self.course.push(0);
    }
}
