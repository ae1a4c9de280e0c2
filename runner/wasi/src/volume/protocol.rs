//! What ranks ask of the home, and how it travels: a length of four bytes, then MessagePack.
//! None of it is stored, and both ends have one `LINK_VERSION`.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use rove_abi::files::{FilePiece, FileSystemStatus};
use rove_abi::wasi::Filestat;
use serde::{Deserialize, Serialize};

use super::Connection;
use super::behind::Counts;
use crate::saved::{Caller, Device, Effect, Holder, Listed, Lock};

/// Far more than a message nests. Unknown fields are skipped by recursion.
const MOST_NESTING: usize = 16;
/// In place of an inode number: the folder that the rank has entered. The home looks that up, so a
/// path is never resolved in a folder that another thread has just left and closed.
pub(crate) const CURRENT_FOLDER: u64 = u64::MAX;

#[derive(Serialize, Deserialize)]
pub(super) enum Message<'a> {
    /// With its id, and the writes that come before it. The home answers with a [`Reply`], or with the
    /// call's outcome.
    Request(Caller, u64, Counts, #[serde(borrow)] Request<'a>),
    /// Turns the connection round. The home acknowledges that, and from then on sends the inodes
    /// that it recalls. The other host repeats each when it has forgotten the file's bytes.
    Listen,
}

/// A file or folder that is given by its inode number must be open.
#[derive(Serialize, Deserialize)]
pub(crate) enum Request<'a> {
    Open {
        name: Name,
        how: Opening,
    },
    /// Once for each `Open`, unless it `stays_open`. Either way, it ends the rank's locks on the file.
    Close {
        inode: u64,
        description: u64,
        stays_open: bool,
    },
    Stat(Subject),
    /// Of the work directory's file system, if the subject exists.
    Space(Subject),
    Sizes(BTreeSet<u64>),
    SetTimes(Subject, [Time; 2]),
    SetMode(Subject, u32),
    /// Makes it the rank's current folder.
    Enter(Name),
    CurrentPath,
    Lock(Locking),
    List(u64),
    /// With its mode.
    MakeFolder(Name, u32),
    RemoveFolder(Name),
    Unlink(Name),
    Rename {
        from: Name,
        to: Name,
        may_replace: bool,
    },
    Link {
        from: Name,
        follow: bool,
        to: Name,
    },
    Symlink {
        #[serde(with = "serde_bytes")]
        target: &'a [u8],
        name: Name,
    },
    ReadLink(Name),
    Resize {
        inode: u64,
        size: u64,
    },
    /// The inode, an offset and a length.
    Allocate(u64, u64, u64),
    Read {
        inode: u64,
        offset: u64,
        length: usize,
        /// The host listens for recalls, and would like to keep these whole blocks.
        keep: bool,
    },
    Write {
        inode: u64,
        at: Placement,
        #[serde(with = "serde_bytes")]
        bytes: &'a [u8],
    },
    WritePieces {
        inode: u64,
        base: u64,
        pieces: Vec<FilePiece>,
        #[serde(with = "serde_bytes")]
        bytes: &'a [u8],
    },
    /// The reply repeats the last two.
    AppendEnd {
        inode: u64,
        description: u64,
        appends: u64,
    },
}

/// Of which files a request could tell whether a write has been made, or let another call tell.
#[derive(Clone, Copy)]
pub(super) enum Sees {
    NoFile,
    File(u64),
    AnyFile,
}

impl Request<'_> {
    pub(super) fn sees(&self) -> Sees {
        use Request::*;
        match *self {
            Open { how, .. } if !how.truncate => Sees::NoFile,
            Space(_) | SetMode(..) | Enter(_) | CurrentPath | List(_) | MakeFolder(..)
            | RemoveFolder(_) | Unlink(_) | ReadLink(_) => Sees::NoFile,
            Close { inode, .. }
            | Stat(Subject::Open(inode))
            | SetTimes(Subject::Open(inode), _)
            | Lock(Locking { inode, .. })
            | Resize { inode, .. }
            | Allocate(inode, ..)
            | Read { inode, .. }
            | Write { inode, .. }
            | WritePieces { inode, .. }
            | AppendEnd { inode, .. } => Sees::File(inode),
            Open { .. }
            | Stat(_)
            | Sizes(_)
            | SetTimes(..)
            | Rename { .. }
            | Link { .. }
            | Symlink { .. } => Sees::AnyFile,
        }
    }
}

/// A path that starts at an open folder. The default is in no folder.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Name {
    pub(crate) folder: u64,
    #[serde(with = "serde_bytes")]
    pub(crate) path: Vec<u8>,
    pub(crate) style: Style,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Style {
    /// WASI's: it cannot leave its folder.
    #[default]
    Confined,
    /// Likewise, but it may be that of a device.
    Preopened,
    /// It may be absolute, and climb as far as the top of the work directory.
    Linux,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Subject {
    Open(u64),
    Named { name: Name, follow: bool },
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Locking {
    pub(crate) inode: u64,
    pub(crate) holder: Holder,
    pub(crate) process: i32,
    pub(crate) action: LockAction,
    pub(crate) exclusive: bool,
    /// As in `struct flock`. The start counts from the file's beginning, unless it is `from_end`.
    pub(crate) start: i64,
    pub(crate) length: i64,
    pub(crate) from_end: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum LockAction {
    Test,
    Try,
    /// If there is an obstacle, the thread will ask again.
    Await,
    Release,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Opening {
    pub(crate) readable: bool,
    pub(crate) writable: bool,
    pub(crate) create: bool,
    pub(crate) exclusive: bool,
    pub(crate) truncate: bool,
    pub(crate) only_folder: bool,
    pub(crate) follow: bool,
    /// For a file that is new.
    pub(crate) mode: u32,
}

/// Of access or of modification.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Time {
    Unchanged,
    /// By the home's clock, as all the files' times are.
    Now,
    Since1970Ns(u64),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Placement {
    At(u64),
    /// The first step of an append of so many bytes, which claims room for them all.
    End(u32),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Reply {
    Effect(Effect),
    /// The name is a device's, and the job has no such file.
    Device(Device),
    Stat(Status),
    Space(FileSystemStatus),
    /// The lock that keeps the caller from having its own.
    Obstacle(Option<Lock>),
    Sizes(BTreeMap<u64, u64>),
    Listing(Vec<Listed>),
    /// The target of a link, or the path of a folder.
    Path(#[serde(with = "serde_bytes")] Vec<u8>),
    Extent(Extent),
    AppendEnd(AppendEnd),
}

/// Where a description's appends had ended when there had been so many.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct AppendEnd {
    pub(crate) description: u64,
    pub(crate) appends: u64,
    pub(crate) end: u64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Status {
    pub(crate) stat: Filestat,
    pub(crate) mode: u32,
    /// What a guest has set, or else the time of modification. Unlike the host's, it can be restored.
    pub(crate) accessed_ns: u64,
}

/// Some bytes of a file.
#[derive(Serialize, Deserialize)]
pub(crate) struct Extent {
    pub(super) inode: u64,
    pub(super) offset: u64,
    #[serde(with = "serde_bytes")]
    pub(super) bytes: Vec<u8>,
    /// The file has no bytes after these.
    pub(super) is_last: bool,
    /// They may be kept until the home recalls them.
    pub(super) is_lent: bool,
}

impl Extent {
    /// Its bytes from an offset in the file on. `None` if it does not know what is there.
    pub(super) fn rest(&self, offset: u64) -> Option<&[u8]> {
        let rest = self.bytes.get(offset.checked_sub(self.offset)? as usize..);
        Some(rest.unwrap_or_default()).filter(|rest| self.is_last || !rest.is_empty())
    }
}

pub(super) fn frame(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut frame = vec![0; 4];
    rmp_serde::encode::write(&mut frame, message).map_err(io::Error::other)?;
    let length = u32::try_from(frame.len() - 4).map_err(io::Error::other)?;
    frame[..4].copy_from_slice(&length.to_le_bytes());
    Ok(frame)
}

/// The message may borrow from `frame`.
pub(super) fn receive<'a, T: Deserialize<'a>>(
    stream: &dyn Connection,
    frame: &'a mut Vec<u8>,
    most_bytes: usize,
) -> io::Result<T> {
    stream.wait()?;
    let mut length = [0; 4];
    stream.receive(&mut length).map_err(hung_up)?;
    let length = u32::from_le_bytes(length) as usize;
    if length > most_bytes {
        return Err(io::Error::other("a message is too long"));
    }
    frame.resize(length, 0);
    stream.receive(frame).map_err(hung_up)?;
    let mut decoder = rmp_serde::Deserializer::from_read_ref(frame);
    decoder.set_max_depth(MOST_NESTING);
    T::deserialize(&mut decoder).map_err(|_| io::Error::other("a message is malformed"))
}

fn hung_up(error: io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => io::Error::other("the other host hung up"),
        io::ErrorKind::WouldBlock => io::Error::other("a message has broken off"),
        _ => error,
    }
}
