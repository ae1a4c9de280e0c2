//! MPI's error codes, as Rust errors.

use std::fmt;

use super::ffi;

/// What most calls return.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A call that MPI, or a check before it, has refused.
///
/// Only the rank at fault learns of it. In a collective call the others go on waiting, so the usual
/// answer is to return the error from `main`, which ends the job.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<(ErrorKind, String)>);

/// The cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The communicator has no such rank.
    Rank,
    /// A tag or a colour is too large.
    Argument,
    /// A buffer's or a message's length does not fit the call.
    Count,
    /// A message is longer than the buffer for it.
    Truncated,
    /// This is a native build, or MPI has been started before.
    Unavailable,
    /// Anything else; the message says what.
    Other,
}

impl Error {
    /// Its cause.
    pub fn kind(&self) -> ErrorKind {
        self.0.0
    }

    #[cold]
    pub(super) fn new(kind: ErrorKind, message: impl fmt::Display) -> Error {
        Error(Box::new((kind, message.to_string())))
    }

    #[cold]
    fn from_code(code: i32) -> Error {
        let (mut text, mut length, mut class) = ([0_u8; ffi::MAX_ERROR_STRING as usize], 0, code);
        // SAFETY: the text has the room that MPI asks for.
        unsafe {
            ffi::MPI_Error_string(code, text.as_mut_ptr().cast(), &mut length);
            ffi::MPI_Error_class(code, &mut class);
        }
        let kind = match class {
            ffi::ERR_RANK | ffi::ERR_ROOT => ErrorKind::Rank,
            ffi::ERR_TAG | ffi::ERR_ARG => ErrorKind::Argument,
            ffi::ERR_COUNT => ErrorKind::Count,
            ffi::ERR_TRUNCATE => ErrorKind::Truncated,
            _ => ErrorKind::Other,
        };
        Error::new(kind, String::from_utf8_lossy(&text[..length as usize]))
    }
}

#[inline]
pub(super) fn check(code: i32) -> Result<()> {
    match code {
        ffi::SUCCESS => Ok(()),
        _ => Err(Error::from_code(code)),
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0.1)
    }
}

/// This is what `main` prints, so it reads as a sentence too.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{self} ({:?})", self.kind())
    }
}

impl std::error::Error for Error {}
