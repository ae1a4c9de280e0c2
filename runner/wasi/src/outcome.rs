//! How a call ends, and whose business each error is.
//!
//! The guest hears only of errors that it would meet on any host, since a program takes an error
//! for its own, and ends or goes on with data missing.

use std::io::{self, ErrorKind};

use rove_abi::Unknown;
use rove_abi::wasi::Errno;
use rustix::io::Errno as Host;
use serde::{Deserialize, Serialize};

use crate::Completion;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    /// With this error number, or 0.
    Done(i32),
    /// Call again once the running time has reached this, which it may have already.
    Retry {
        at_ns: u64,
    },
    /// Call again once another host has answered. Calling sooner does no harm.
    #[serde(skip)]
    Wait(Completion),
    /// Call again later, when there may be room. What the call has done so far is in its progress.
    DiskFull,
    /// Let other threads run, and then return 0.
    Yield,
    Exit(i32),
    /// The guest passed a bad pointer, or raised a signal.
    Fault(String),
    /// The host with the files, or one that caches them, is out of reach. The call may be half done,
    /// so the job can go on only from a checkpoint.
    Disconnected(String),
    /// The host has failed, through no fault of the guest's. Here too the call may be half done.
    Failed(String),
}

/// The error is how the call ends, unless it simply succeeds.
pub(crate) type Result<T, E = Outcome> = std::result::Result<T, E>;

/// Of a device, a file server, or the resources of this process.
#[rustfmt::skip]
const FAULTS: &[Host] = &[
    Host::IO, Host::NXIO, Host::NODEV, Host::UCLEAN, Host::ROFS, Host::STALE, Host::REMOTEIO,
    Host::NOTCONN, Host::SHUTDOWN, Host::TIMEDOUT, Host::NOMEM, Host::MFILE, Host::NFILE,
];

/// What files and streams can tell a guest, beside the kinds that `cap-std` reports too.
#[rustfmt::skip]
const ERRNOS: &[(Host, Errno)] = &[
    (Host::ACCESS, Errno::Acces), (Host::BADF, Errno::Badf), (Host::BUSY, Errno::Busy),
    (Host::CONNRESET, Errno::Connreset), (Host::FAULT, Errno::Fault), (Host::FBIG, Errno::Fbig),
    (Host::ILSEQ, Errno::Ilseq), (Host::INTR, Errno::Intr), (Host::ISDIR, Errno::Isdir),
    (Host::LOOP, Errno::Loop), (Host::MLINK, Errno::Mlink), (Host::NAMETOOLONG, Errno::Nametoolong),
    (Host::NOTDIR, Errno::Notdir), (Host::NOTEMPTY, Errno::Notempty), (Host::NOTSUP, Errno::Notsup),
    (Host::OVERFLOW, Errno::Overflow), (Host::PIPE, Errno::Pipe), (Host::SPIPE, Errno::Spipe),
    (Host::TOOBIG, Errno::TooBig),
];

impl From<io::Error> for Outcome {
    fn from(error: io::Error) -> Self {
        let host = Host::from_io_error(&error);
        if host.is_some_and(|errno| FAULTS.contains(&errno)) {
            return Self::Failed(error.to_string());
        } else if let Some(&(_, errno)) = ERRNOS.iter().find(|pair| Some(pair.0) == host) {
            return errno.into();
        }
        Self::from(match error.kind() {
            _ if rove_units::is_disk_full(&error) => return Self::DiskFull,
            ErrorKind::NotFound => Errno::Noent,
            ErrorKind::PermissionDenied => Errno::Perm,
            ErrorKind::AlreadyExists => Errno::Exist,
            ErrorKind::InvalidInput => Errno::Inval,
            ErrorKind::WouldBlock => Errno::Again,
            _ => Errno::Io,
        })
    }
}

impl From<Errno> for Outcome {
    fn from(errno: Errno) -> Self {
        Self::Done(errno as i32)
    }
}

impl From<Unknown> for Outcome {
    fn from(_: Unknown) -> Self {
        Errno::Inval.into()
    }
}

impl From<rove_memory::Error> for Outcome {
    fn from(error: rove_memory::Error) -> Self {
        match error {
            rove_memory::Error::Unknown(unknown) => unknown.into(),
            bad_pointer => Self::Fault(bad_pointer.to_string()),
        }
    }
}
