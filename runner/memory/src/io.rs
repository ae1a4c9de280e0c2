//! Has the kernel move bytes between spans and a file, a pipe or a socket, with no copy on the way.

use crate::{Source, Span};
use std::io;
use std::os::fd::{AsFd, AsRawFd};

const _: () = assert!(size_of::<Span>() == size_of::<libc::iovec>());

/// One `preadv` at `offset`, or one `readv`.
pub fn read_vectored(file: impl AsFd, spans: &[Span], offset: Option<u64>) -> io::Result<usize> {
    let (file, vectors) = (file.as_fd().as_raw_fd(), spans.as_ptr().cast());
    // SAFETY: spans are laid out as vectors, and these may be written.
    transfer(spans.len(), offset, |count, offset| unsafe {
        match offset {
            Some(offset) => libc::preadv(file, vectors, count, offset),
            None => libc::readv(file, vectors, count),
        }
    })
}

/// One `pwritev` at `offset`, or one `writev`.
pub fn write_vectored(file: impl AsFd, spans: &[Source], offset: Option<u64>) -> io::Result<usize> {
    let (file, vectors) = (file.as_fd().as_raw_fd(), spans.as_ptr().cast());
    // SAFETY: spans are laid out as vectors, and the kernel only reads these.
    transfer(spans.len(), offset, |count, offset| unsafe {
        match offset {
            Some(offset) => libc::pwritev(file, vectors, count, offset),
            None => libc::writev(file, vectors, count),
        }
    })
}

/// With more vectors than the kernel takes, the transfer is a short one.
fn transfer(
    vectors: usize,
    offset: Option<u64>,
    call: impl Fn(libc::c_int, Option<libc::off_t>) -> isize,
) -> io::Result<usize> {
    let offset = offset.map(libc::off_t::try_from).transpose();
    let offset = offset.map_err(|_| io::ErrorKind::InvalidInput)?;
    let count = vectors.min(libc::UIO_MAXIOV as usize) as libc::c_int;
    loop {
        match usize::try_from(call(count, offset)).map_err(|_| io::Error::last_os_error()) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}
