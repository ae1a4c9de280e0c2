//! The numbers of `mpi.h` and `guest-sdk/c/mpi/host.h`. They are compiled into modules, and so
//! never change.

use serde::{Deserialize, Serialize};

/// An error class.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Class(pub u32);

impl Class {
    pub const SUCCESS: Self = Self(0);
    pub const BUFFER: Self = Self(1);
    pub const COUNT: Self = Self(2);
    pub const TYPE: Self = Self(3);
    pub const TAG: Self = Self(4);
    pub const COMM: Self = Self(5);
    pub const RANK: Self = Self(6);
    pub const REQUEST: Self = Self(7);
    pub const ROOT: Self = Self(8);
    pub const OP: Self = Self(10);
    pub const ARG: Self = Self(13);
    pub const TRUNCATE: Self = Self(15);
    pub const OTHER: Self = Self(16);
    pub const INTERN: Self = Self(17);
    pub const NO_MEM: Self = Self(21);
    pub const BASE: Self = Self(22);
    pub const WIN: Self = Self(27);
    pub const RMA_SYNC: Self = Self(33);
    pub const RMA_RANGE: Self = Self(34);
    pub const RMA_ATTACH: Self = Self(35);

    /// Keeps the first error.
    #[inline]
    pub(crate) fn record(&mut self, later: Self) {
        if *self == Self::SUCCESS {
            *self = later;
        }
    }

    #[inline]
    pub(crate) fn into_result(self) -> Result<(), Self> {
        self.unless(self == Self::SUCCESS)
    }

    /// This error, unless all is well.
    #[inline]
    pub(crate) fn unless(self, well: bool) -> Result<(), Self> {
        if well { Ok(()) } else { Err(self) }
    }
}

/// The top byte of a handle.
#[derive(Clone, Copy)]
pub enum Kind {
    Comm = 1,
    Datatype = 3,
    Op = 4,
    Request = 5,
    Message = 6,
}

pub type Handle = u32;

impl Kind {
    #[inline]
    pub const fn handle(self, index: u32) -> Handle {
        (self as u32) << 24 | index
    }

    #[inline]
    pub(crate) fn index(self, handle: Handle) -> Option<u32> {
        (handle >> 24 == self as u32).then_some(handle & 0xff_ffff)
    }
}

pub const NULL: Handle = 0;
pub const IN_PLACE: u32 = u32::MAX;
pub const ANY_SOURCE: i32 = -1;
pub const PROC_NULL: i32 = -2;
pub const ROOT: i32 = -3;
pub const ANY_TAG: i32 = -1;
pub const UNDEFINED: i32 = -32766;

/// How to send, receive, probe or await. Without `BLOCKING`, a call starts a request or tests.
pub mod mode {
    pub const BLOCKING: u32 = 1;
    pub const PERSISTENT: u32 = 2;
    pub const SYNCHRONOUS: u32 = 4;
    /// A probe takes its message out of matching; a receive's source is such a message.
    pub const MATCHED: u32 = 8;
    /// Await every request and complete none.
    pub const ALL: u32 = 16;
    /// Leave the completed request as it is.
    pub const KEEP: u32 = 32;
    /// A test that finds nothing keeps the core.
    pub const QUIET: u32 = 64;
}
