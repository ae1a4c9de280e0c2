//! What ranks ask of the home, and how it travels: a length of four bytes, then MessagePack.
//! None of it is stored, and both ends have one `LINK_VERSION`.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use rove_abi::wasi::Filestat;
use serde::{Deserialize, Serialize};

use super::Connection;
use crate::saved::{Caller, Device, Effect, Listed};

/// Far more than a message nests. Unknown fields are skipped by recursion.
const MOST_NESTING: usize = 16;

#[derive(Serialize, Deserialize)]
pub(super) enum Message<'a> {
    /// With its id. The home answers with a [`Reply`], or with the call's outcome.
    Request(Caller, u64, #[serde(borrow)] Request<'a>),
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
    /// Once for each `Open`.
    Close(u64),
    Stat(u64),
    StatNamed {
        name: Name,
        follow: bool,
    },
    Sizes(BTreeSet<u64>),
    SetTimes {
        inode: u64,
        times: [Time; 2],
    },
    SetTimesNamed {
        name: Name,
        follow: bool,
        times: [Time; 2],
    },
    List(u64),
    MakeFolder(Name),
    RemoveFolder(Name),
    Unlink(Name),
    Rename {
        from: Name,
        to: Name,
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
}

/// A path that starts at an open folder, and cannot leave it. The default is in no folder.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Name {
    pub(crate) folder: u64,
    #[serde(with = "serde_bytes")]
    pub(crate) path: Vec<u8>,
    /// The path may be that of a device.
    pub(crate) has_devices: bool,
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
    /// The first step of an append of so many bytes, which claims room for them all.
    End(u32),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Reply {
    Effect(Effect),
    /// The name is a device's, and the job has no such file.
    Device(Device),
    Stat(Filestat),
    Sizes(BTreeMap<u64, u64>),
    Listing(Vec<Listed>),
    Target(#[serde(with = "serde_bytes")] Vec<u8>),
    Extent(Extent),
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
