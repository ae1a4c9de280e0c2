//! Rove's own standard streams, as a job gets them. They are duplicated, which passes by the
//! buffers of Rust's.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;

use anyhow::Result;
use rove_engine::Stdin;
use rustix::event::{PollFd, PollFlags, poll};

use super::{limits, say};

pub fn stdin_as_stream() -> Result<Stdin> {
    Ok(Stdin::Stream(io::stdin().as_fd().try_clone_to_owned()?))
}

/// Rove's own stdin. A redirected file is read whole, so that it is part of a checkpoint.
pub fn inherited_stdin(checkpointing: bool) -> Result<Stdin> {
    let mut file = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let metadata = file.metadata()?;
    if !metadata.is_file() || metadata.len() == 0 {
        return stdin_as_stream();
    }
    let start = file.stream_position()?;
    let length = metadata.len().saturating_sub(start);
    if length > limits::REDIRECTED_STDIN_BYTES {
        if checkpointing {
            say(
                "standard input is too large to be kept in checkpoints unasked; give it as --stdin",
            );
        }
        return stdin_as_stream();
    }
    let mut bytes = vec![0; length as usize];
    match file.read_exact_at(&mut bytes, start) {
        Ok(()) => Ok(Stdin::Bytes(bytes)),
        // It is open only for writing, or misstates its size. The guest finds out if it reads.
        Err(_) => stdin_as_stream(),
    }
}

pub fn output(stream: impl AsFd) -> io::Result<Box<dyn Write + Send>> {
    let file = File::from(stream.as_fd().try_clone_to_owned()?);
    if file.metadata()?.is_file() {
        return Ok(Box::new(file));
    }
    Ok(Box::new(Impatient(file)))
}

/// A pipe or terminal that answers `WouldBlock` when its reader stalls, so that the job can still
/// be stopped. `O_NONBLOCK` would do that to every other process that shares the stream.
struct Impatient(File);

impl Write for Impatient {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let patience = limits::READER_PATIENCE.try_into().ok();
        if poll(
            &mut [PollFd::new(&self.0, PollFlags::OUT)],
            patience.as_ref(),
        )? == 0
        {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        // A pipe that polls as writable has room for this much.
        self.0.write(&bytes[..bytes.len().min(libc::PIPE_BUF)])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
