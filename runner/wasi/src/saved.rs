//! What a checkpoint holds of WASI: [`Wasi`] for each rank, [`Progress`] for a thread that is in a
//! call, and one [`Volume`] for the job. A field may be added with a default, but never renamed.

use std::collections::HashSet;

use rove_abi::{Rank, ThreadId};
use rove_saved::{Invalid, ensure};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::volume::ROOT;

/// Descriptors name files by inode number, so they are saved and restored without the home.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wasi {
    pub(crate) descriptors: Vec<Descriptor>,
    pub(crate) stdin_offset: u64,
    /// The format has this field, but a restore goes by the lengths in the manifest alone.
    pub(crate) output_offsets: [u64; 2],
    pub(crate) unfinished_lines: [ByteBuf; 2],
    pub(crate) terminal: [bool; 2],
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
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Object {
    Device(Device),
    File {
        offset: u64,
    },
    Folder {
        preopened: bool,
        listing: Option<Vec<Listed>>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Device {
    Stdin,
    Stdout,
    Stderr,
    Null,
    Zero,
    Random,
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
        Ok(())
    }
}
