//! What a checkpoint holds of WASI: [`Wasi`] for each rank, [`Progress`] for a thread that is in a
//! call, and one [`Volume`] for the job. A field may be added with a default, but never renamed.

use std::collections::{HashSet, VecDeque};

use rove_abi::files::FilePiece;
use rove_abi::{Rank, ThreadId};
use rove_saved::{Invalid, ensure};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::limits;
use crate::volume::{MODE_BITS, ROOT, measure_pieces};

/// Descriptors name files by inode number, so they are saved and restored without the home.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wasi {
    pub(crate) descriptors: Vec<Descriptor>,
    pub(crate) stdin_offset: u64,
    /// The format has this field, but a restore goes by the lengths in the manifest alone.
    pub(crate) output_offsets: [u64; 2],
    pub(crate) unfinished_lines: [ByteBuf; 2],
    pub(crate) terminal: [bool; 2],
    /// `None` until the guest sets one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) umask: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) duplicates: Vec<Duplicate>,
    /// The numbers that have `FD_CLOEXEC`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) close_on_exec: Vec<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) pipes: Vec<Pipe>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) last_description: u64,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A further number of a [`Descriptor`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Duplicate {
    pub number: u32,
    pub of: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Pipe {
    pub inode: u64,
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Descriptor {
    pub number: u32,
    pub inode: u64,
    pub readable: bool,
    pub writable: bool,
    /// WASI's `fdflags`.
    pub flags: u16,
    pub object: Object,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Object {
    Device(Device),
    File {
        offset: u64,
        /// The offset is where its last append has ended instead, which only the home knows.
        #[serde(default, skip_serializing_if = "is_default")]
        follows_append: bool,
    },
    Folder {
        preopened: bool,
        listing: Option<Vec<Listed>>,
        #[serde(default, skip_serializing_if = "is_default")]
        position: u64,
    },
    Pipe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Device {
    /// The streams come first, in the order of their descriptors.
    Stdin,
    Stdout,
    Stderr,
    Null,
    Zero,
    Random,
    Full,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Listed {
    #[serde(with = "serde_bytes")]
    pub name: Vec<u8>,
    pub inode: u64,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    File,
    Folder,
    Link,
}

/// How far a thread's unfinished call has got. Any value is safe to repeat any call with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    /// Both clocks when a wait began. Its deadlines follow from them, all in running time.
    Waiting {
        since_ns: u64,
        since_wall_ns: u64,
    },
    Transferred {
        bytes: u32,
    },
    /// An append has claimed its room from `start`.
    Appending {
        bytes: u32,
        start: u64,
    },
    /// The call involves another host. The first release would carry it out again, so this is a
    /// variant that it cannot decode, rather than a field that it would skip.
    Forwarded(FileCall),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileCall {
    /// The id of the request whose reply the thread has not yet taken.
    pub(crate) request: Option<u64>,
    /// What the call has moved so far.
    pub(crate) bytes: u32,
    /// Where the room that an append has claimed begins.
    pub(crate) start: Option<u64>,
    /// Where a write will end, if it has moved its descriptor's offset there in advance.
    pub(crate) end: Option<u64>,
    /// The file of a descriptor that has left the table, and that the home has yet to close.
    pub(crate) closing: Option<u64>,
    /// That descriptor's description, and whether another number still has it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) description: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) stays_open: bool,
}

/// What the home keeps beside the files.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Volume {
    /// The numbers that guests have seen.
    pub(crate) inodes: Vec<Inode>,
    pub(crate) last_inode: u64,
    pub(crate) open: Vec<Open>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) receipts: Vec<(Caller, Receipt)>,
    /// By inode number.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) attributes: Vec<(u64, Attributes)>,
    /// Each is open, and counts as a descriptor. A rank that is not here is at the top.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) current_folders: Vec<(Rank, u64)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) locks: Vec<Lock>,
    /// Writes that have returned and are not yet made, since the disk is full.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) queue: Vec<Batch>,
    /// Where the last append has ended that returned before it was made.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) append_ends: Vec<(Appender, u64)>,
}

/// A rank, and one of its descriptions.
pub(crate) type Appender = (Rank, u64);

/// Changes in their order, and the bytes of all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Batch {
    pub changes: VecDeque<Change>,
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Change {
    Write {
        inode: u64,
        offset: u64,
        length: u32,
    },
    Append {
        inode: u64,
        length: u32,
        /// Whose offset follows it, if any.
        by: Option<Appender>,
    },
    Pieces {
        inode: u64,
        base: u64,
        pieces: Vec<FilePiece>,
    },
    /// With the files that it had open.
    EndRank { rank: Rank, inodes: Vec<u64> },
}

/// What a guest has set, where that is not as usual.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Attributes {
    pub mode: Option<u32>,
    pub accessed_ns: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Lock {
    pub inode: u64,
    pub rank: Rank,
    pub holder: Holder,
    /// What `F_GETLK` reports.
    pub process: i32,
    /// The first and the last of its bytes.
    pub first: u64,
    pub last: u64,
    pub exclusive: bool,
}

/// Who, within a rank, has a lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Holder {
    /// By `F_SETLK`.
    Rank,
    /// This description, by `F_OFD_SETLK`.
    Description(u64),
    /// This description, by `flock`.
    WholeFile(u64),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Inode {
    pub path: ByteBuf,
    pub number: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Open {
    pub inode: u64,
    pub descriptors: u64,
    pub writable: bool,
    pub node: Node,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Node {
    File {
        path: ByteBuf,
    },
    /// Its content is the next of the unlinked files.
    UnlinkedFile {
        modified_ns: u64,
    },
    Folder {
        path: ByteBuf,
    },
    RemovedFolder,
}

pub(crate) type Caller = (Rank, ThreadId);

/// The last request of one thread on another host that has changed something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Receipt {
    pub request: u64,
    pub effect: Effect,
}

/// The reply to a request that must not be carried out twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Effect {
    Done,
    Opened { inode: u64, kind: Kind },
    Written { offset: u64, count: usize },
}

impl Change {
    /// The file that it writes.
    pub(crate) fn inode(&self) -> Option<u64> {
        match *self {
            Change::Write { inode, .. }
            | Change::Append { inode, .. }
            | Change::Pieces { inode, .. } => Some(inode),
            Change::EndRank { .. } => None,
        }
    }

    /// How many of its batch's bytes are its own.
    pub(crate) fn length(&self) -> usize {
        match self {
            Change::Write { length, .. } | Change::Append { length, .. } => *length as usize,
            Change::Pieces { pieces, .. } => pieces.iter().map(|it| it.length as usize).sum(),
            Change::EndRank { .. } => 0,
        }
    }
}

impl Batch {
    pub(crate) fn check(&self) -> Result<(), Invalid> {
        let is_possible = |change: &Change| match *change {
            Change::Write { offset, length, .. } => offset <= i64::MAX as u64 - u64::from(length),
            Change::Pieces {
                base, ref pieces, ..
            } => measure_pieces(base, pieces).is_ok(),
            Change::Append { .. } | Change::EndRank { .. } => true,
        };
        let length: usize = self.changes.iter().map(Change::length).sum();
        let is_sound = length == self.bytes.len() && self.changes.iter().all(is_possible);
        ensure(
            is_sound,
            "a write that is not yet made has an impossible range",
        )
    }
}

impl Volume {
    /// Its paths are checked as they are opened.
    pub(crate) fn check(&self) -> Result<(), Invalid> {
        let known = ROOT..=self.last_inode;
        let has_room = (ROOT..u64::MAX / 2).contains(&self.last_inode);
        ensure(has_room, "the last inode number is out of range")?;
        let (mut named, mut open) = (HashSet::new(), HashSet::from([ROOT]));
        for &Inode { number, .. } in &self.inodes {
            let is_sound = known.contains(&number) && named.insert(number);
            ensure(is_sound, "an inode number is repeated or out of range")?;
        }
        for file in &self.open {
            let is_sound = known.contains(&file.inode) && open.insert(file.inode);
            ensure(is_sound, "an open file is repeated or out of range")?;
            ensure(file.descriptors > 0, "an open file has no descriptor")?;
        }
        for (inode, Attributes { mode, .. }) in &self.attributes {
            let is_sound = known.contains(inode) && mode.is_none_or(|mode| mode <= MODE_BITS);
            ensure(is_sound, "a mode or its inode number is out of range")?;
        }
        for (_, inode) in &self.current_folders {
            ensure(open.contains(inode), "a current folder is not open")?;
        }
        let writable = self.open.iter().filter(|file| file.writable);
        let writable: HashSet<u64> = writable.map(|file| file.inode).collect();
        for batch in &self.queue {
            batch.check()?;
            let mut inodes = batch.changes.iter().filter_map(Change::inode);
            let are_open = inodes.all(|inode| writable.contains(&inode));
            ensure(are_open, "a write that is not yet made has no open file")?;
        }
        ensure(
            self.locks.len() <= limits::LOCKS,
            "there are too many locks",
        )?;
        for lock in &self.locks {
            let is_sound = lock.first <= lock.last && lock.last <= i64::MAX as u64;
            ensure(is_sound, "a lock has an impossible range")?;
        }
        Ok(())
    }
}
