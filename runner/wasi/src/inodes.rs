//! The guest's inode numbers are its own, given out in order of first sight and never used again.
//! A restore, which makes every file anew, keeps them.

use std::collections::HashMap;

use cap_std::fs::{Metadata, MetadataExt};

/// A file's device and inode on the host.
pub(crate) type Identity = (u64, u64);

pub(crate) fn identity(metadata: &Metadata) -> Identity {
    (metadata.dev(), metadata.ino())
}

#[derive(Default)]
pub(crate) struct Inodes {
    pub(crate) numbers: HashMap<Identity, u64>,
    pub(crate) last: u64,
}

impl Inodes {
    pub(crate) fn number(&mut self, metadata: &Metadata) -> u64 {
        *self.numbers.entry(identity(metadata)).or_insert_with(|| {
            self.last = self.last.wrapping_add(1);
            self.last
        })
    }

    /// A name was removed from the file that `before` described. If that was its last, the host
    /// may give its inode to another.
    pub(crate) fn unlinked(&mut self, before: &Metadata) {
        if before.is_dir() || before.nlink() <= 1 {
            self.numbers.remove(&identity(before));
        }
    }
}
