//! Concurrent containers that serialize as their plain contents.

use crossbeam_utils::atomic::AtomicCell;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::ops::Deref;

/// Keeps a contended value on cache lines of its own.
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
#[repr(align(128))]
pub struct Padded<T>(T);

impl<T> Deref for Padded<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// A value that many threads read without writing to any cache line.
#[derive(Default)]
pub struct Notice<T>(AtomicCell<T>);

impl<T: Copy + PartialEq> Notice<T> {
    pub fn read(&self) -> T {
        self.0.load()
    }

    /// For the one writer. An unchanged value stays in the readers' caches.
    pub fn post(&self, value: T) {
        if self.read() != value {
            self.0.store(value);
        }
    }
}

impl<T: Copy + Serialize> Serialize for Notice<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.load().serialize(serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Notice<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(deserializer).map(|value| Self(AtomicCell::new(value)))
    }
}

/// A list that grows while other threads hold references into it.
pub struct List<T>(boxcar::Vec<T>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(boxcar::Vec::new())
    }
}

impl<T> Deref for List<T> {
    type Target = boxcar::Vec<T>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T: Serialize> Serialize for List<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq((0..self.0.count()).map(|index| &self.0[index]))
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::<T>::deserialize(deserializer).map(|items| Self(items.into_iter().collect()))
    }
}
