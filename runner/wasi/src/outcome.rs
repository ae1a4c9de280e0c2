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
    /// A call of [`rove_abi::files`] has this result, or this negated error number of Linux.
    Returned(i64),
    /// Call again once the running time has reached this, which it may have already.
    Retry {
        at_ns: u64,
    },
    /// Call again once another host has answered, or another thread has acted. Calling sooner does no
    /// harm.
    #[serde(skip)]
    Wait(Completion),
    /// Likewise, but at this running time at the latest.
    #[serde(skip)]
    WaitUntil(Completion, u64),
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
const ERRNOS: &[Errno] = &[
    Errno::Acces, Errno::Badf, Errno::Busy, Errno::Connreset, Errno::Fault, Errno::Fbig, Errno::Ilseq,
    Errno::Intr, Errno::Isdir, Errno::Loop, Errno::Mlink, Errno::Nametoolong, Errno::Notdir,
    Errno::Notempty, Errno::Notsup, Errno::Overflow, Errno::Pipe, Errno::Spipe, Errno::TooBig,
];

/// Every host that Rove runs on has the error numbers of x86-64 Linux.
#[rustfmt::skip]
fn on_linux(errno: Errno) -> Option<Host> {
    Some(match errno {
        Errno::Success => return None,
        Errno::Acces => Host::ACCESS, Errno::Again => Host::AGAIN, Errno::Badf => Host::BADF,
        Errno::Busy => Host::BUSY, Errno::Connreset => Host::CONNRESET, Errno::Exist => Host::EXIST,
        Errno::Fault => Host::FAULT, Errno::Fbig => Host::FBIG, Errno::Ilseq => Host::ILSEQ,
        Errno::Intr => Host::INTR, Errno::Inval => Host::INVAL, Errno::Io => Host::IO,
        Errno::Isdir => Host::ISDIR, Errno::Loop => Host::LOOP, Errno::Mfile => Host::MFILE,
        Errno::Mlink => Host::MLINK, Errno::Nametoolong => Host::NAMETOOLONG, Errno::Nfile => Host::NFILE,
        Errno::Noent => Host::NOENT, Errno::Notdir => Host::NOTDIR, Errno::Notempty => Host::NOTEMPTY,
        Errno::Notsock => Host::NOTSOCK, Errno::Notsup => Host::NOTSUP, Errno::Overflow => Host::OVERFLOW,
        Errno::Perm => Host::PERM, Errno::Pipe => Host::PIPE, Errno::Spipe => Host::SPIPE,
        Errno::TooBig => Host::TOOBIG,
    })
}

impl Outcome {
    /// How a call of [`rove_abi::files`] ends, if it has ended with this number of WASI's.
    pub(crate) fn for_linux(errno: i32) -> Outcome {
        let errno = Errno::try_from(errno as u16).unwrap_or(Errno::Io);
        on_linux(errno).map_or(Outcome::Returned(0), Outcome::from)
    }

    /// For an error that no guest is left to hear of.
    pub(crate) fn describe(&self) -> String {
        let errno = match self {
            Outcome::Failed(cause) => return cause.clone(),
            &Outcome::Done(errno) => Errno::try_from(errno as u16).ok().and_then(on_linux),
            _ => None,
        };
        io::Error::from(errno.unwrap_or(Host::IO)).to_string()
    }

    /// The guest of a direct run hears of every error, as a native program does.
    pub(crate) fn as_it_is(error: io::Error) -> Outcome {
        Host::from_io_error(&error).unwrap_or(Host::INVAL).into()
    }
}

/// Only for calls of [`rove_abi::files`].
impl From<Host> for Outcome {
    fn from(errno: Host) -> Self {
        Self::Returned(-i64::from(errno.raw_os_error()))
    }
}

impl From<io::Error> for Outcome {
    fn from(error: io::Error) -> Self {
        let host = Host::from_io_error(&error);
        if host.is_some_and(|errno| FAULTS.contains(&errno)) {
            return Self::Failed(error.to_string());
        } else if let Some(&errno) = ERRNOS.iter().find(|&&errno| on_linux(errno) == host) {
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
