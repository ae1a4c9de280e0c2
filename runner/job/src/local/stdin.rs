//! Rove's own standard input, as `run` and `submit` hand it to a job.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, FileTypeExt};
use std::path::Path;

/// Whether `--stdin` names it.
pub fn is_named_by(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// A duplicate, which passes by the buffer of Rust's.
pub fn open() -> io::Result<File> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

/// The rest of a file that the shell has redirected. Reading it leaves the shared offset alone, so
/// a loop that reads the same file goes on.
pub struct Redirected {
    pub file: File,
    pub offset: u64,
    pub length: u64,
}

impl Redirected {
    /// `None` for anything but a file that is open for reading.
    pub fn find() -> Option<Redirected> {
        let mut file = open().ok()?;
        let metadata = file.metadata().ok().filter(|it| it.is_file())?;
        let offset = file.stream_position().ok()?;
        file.read_at(&mut [0], offset).ok()?;
        let length = metadata.len().saturating_sub(offset);
        Some(Redirected {
            file,
            offset,
            length,
        })
    }
}

impl Read for Redirected {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read_at(buffer, self.offset)?;
        self.offset += count as u64;
        Ok(count)
    }
}

/// Whether it is a pipe or a socket with data that nobody has read.
pub fn has_waiting_data() -> bool {
    let kind = open()
        .and_then(|file| file.metadata())
        .map(|it| it.file_type());
    kind.is_ok_and(|kind| kind.is_fifo() || kind.is_socket())
        && rustix::io::ioctl_fionread(io::stdin()).is_ok_and(|bytes| bytes > 0)
}
