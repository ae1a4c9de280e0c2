//! What ranks ask of the home, and how it travels: a length of four bytes, then MessagePack.
//! None of it is stored, and both ends are one release.

use std::io;

use serde::{Deserialize, Serialize};

use super::Connection;
use crate::descriptor::{Kind, Listed};

/// Far more than a message nests. Unknown fields are skipped by recursion.
const MOST_NESTING: usize = 16;

/// A file or folder that is given by `inode` must be open.
#[derive(Serialize, Deserialize)]
pub(crate) enum Request<'a> {
    Open {
        #[serde(borrow)]
        name: Name<'a>,
        how: Opening,
    },
    /// Once for each `Open`.
    Close {
        inode: u64,
    },
    Stat {
        inode: u64,
    },
    StatNamed {
        name: Name<'a>,
        follow: bool,
    },
    SetTimes {
        inode: u64,
        times: [Time; 2],
    },
    SetTimesNamed {
        name: Name<'a>,
        follow: bool,
        times: [Time; 2],
    },
    List {
        inode: u64,
    },
    MakeFolder(Name<'a>),
    RemoveFolder(Name<'a>),
    Unlink(Name<'a>),
    Rename {
        from: Name<'a>,
        to: Name<'a>,
    },
    Link {
        from: Name<'a>,
        follow: bool,
        to: Name<'a>,
    },
    Symlink {
        #[serde(with = "serde_bytes")]
        target: &'a [u8],
        name: Name<'a>,
    },
    ReadLink(Name<'a>),
    Resize {
        inode: u64,
        size: u64,
    },
    Allocate {
        inode: u64,
        offset: u64,
        length: u64,
    },
    Read {
        inode: u64,
        offset: u64,
        length: usize,
        /// The asker listens for recalls, and would like to keep the bytes.
        keep: bool,
    },
    Write {
        inode: u64,
        at: Placement,
        #[serde(with = "serde_bytes")]
        bytes: &'a [u8],
    },
    /// Turns the connection round: from now on the home sends the inodes whose bytes it recalls,
    /// and the other host repeats each when it has forgotten them.
    Listen,
}

/// A path that starts at an open folder, and cannot leave it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Name<'a> {
    pub(crate) folder: u64,
    #[serde(with = "serde_bytes")]
    pub(crate) path: &'a [u8],
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Opening {
    pub(crate) writable: bool,
    pub(crate) create: bool,
    pub(crate) exclusive: bool,
    pub(crate) truncate: bool,
    pub(crate) only_folder: bool,
    pub(crate) follow: bool,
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
    /// The first step of an append of `total` bytes, which claims room for them all.
    End {
        total: u32,
    },
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Reply {
    Done,
    Opened((u64, Kind)),
    Stat(Stat),
    Listing(Vec<Listed>),
    Target(#[serde(with = "serde_bytes")] Vec<u8>),
    /// Fewer than were asked for only at the end of the file.
    Read {
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
        /// They may be kept until the home recalls them.
        lent: bool,
    },
    /// The offset and the count.
    Written((u64, usize)),
    /// These two stand for the outcomes of the same names.
    DiskFull,
    Failed(String),
}

/// A reply, or WASI's error number.
pub(super) type Answer = Result<Reply, i32>;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Stat {
    pub(crate) inode: u64,
    pub(crate) kind: Kind,
    pub(crate) links: u64,
    pub(crate) size: u64,
    pub(crate) accessed_ns: u64,
    pub(crate) modified_ns: u64,
}

pub(super) fn send(stream: &dyn Connection, message: &impl Serialize) -> io::Result<()> {
    let mut frame = vec![0; 4];
    rmp_serde::encode::write(&mut frame, message).map_err(io::Error::other)?;
    let length = u32::try_from(frame.len() - 4).map_err(io::Error::other)?;
    frame[..4].copy_from_slice(&length.to_le_bytes());
    stream.send(&frame)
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
