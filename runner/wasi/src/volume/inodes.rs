//! The guests' inode numbers are the job's own, given out in order of first sight and never used
//! again. A restore, which makes every file anew, keeps them.

use std::collections::HashMap;
use std::io;

use cap_std::fs::{Metadata, MetadataExt};
use cap_std::time::SystemTime;
use rove_abi::wasi::{Filestat, Filetype};

use crate::calls::since_1970;
use crate::saved::Kind;

/// The work directory's number.
pub(crate) const ROOT: u64 = 1;
pub(super) const WORK_DIRECTORY_DEVICE: u64 = 1;

/// A file's device and inode on the host.
pub(super) type Identity = (u64, u64);

pub(super) fn identity(metadata: &Metadata) -> Identity {
    (metadata.dev(), metadata.ino())
}

pub(super) struct Inodes {
    pub(super) numbers: HashMap<Identity, u64>,
    pub(super) last: u64,
    /// Apart from `numbers`, which a checkpoint fills, since no path may climb past it.
    root: Identity,
}

impl Inodes {
    pub(super) fn new(root: &Metadata) -> Inodes {
        Inodes {
            numbers: HashMap::from([(identity(root), ROOT)]),
            last: ROOT,
            root: identity(root),
        }
    }

    pub(super) fn is_root(&self, metadata: &Metadata) -> bool {
        identity(metadata) == self.root
    }

    pub(super) fn number(&mut self, metadata: &Metadata) -> u64 {
        *self.numbers.entry(identity(metadata)).or_insert_with(|| {
            self.last = self.last.wrapping_add(1);
            self.last
        })
    }

    /// A name was removed from the file that `before` described. If that was its last, the host
    /// may give its inode to another, and this gives the number that it had.
    pub(super) fn unlinked(&mut self, before: &Metadata) -> Option<u64> {
        let was_last = before.is_dir() || before.nlink() <= 1;
        was_last.then(|| self.numbers.remove(&identity(before)))?
    }
}

/// Of something that has no content, no name and no times.
pub(crate) fn bare_stat(ino: u64, filetype: Filetype) -> Filestat {
    Filestat {
        dev: WORK_DIRECTORY_DEVICE,
        ino,
        filetype,
        nlink: 0,
        size: 0,
        atim: 0,
        mtim: 0,
        ctim: 0,
    }
}

/// Leaves out what differs between file systems.
pub(super) fn stat(metadata: &Metadata, inode: u64) -> Filestat {
    let nanos = |time: io::Result<SystemTime>| time.map_or(0, |time| since_1970(time.into_std()));
    let (size, nlink) = if metadata.is_dir() {
        (0, metadata.nlink().min(1))
    } else {
        (metadata.len(), metadata.nlink())
    };
    Filestat {
        nlink,
        size,
        atim: nanos(metadata.accessed()),
        mtim: nanos(metadata.modified()),
        ctim: nanos(metadata.modified()),
        ..bare_stat(inode, Kind::of(metadata).filetype())
    }
}
