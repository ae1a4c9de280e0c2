//! Rove's own standard streams, as a job gets them. They are duplicated, which passes by the
//! buffers of Rust's.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use anyhow::Result;
use rove_engine::{Outputs, Stdin};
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

/// Gives each rank its way to Rove's stdout and stderr, at the cost of two descriptors in all.
pub fn outputs() -> io::Result<impl FnMut(u32) -> io::Result<Outputs> + Send> {
    let (stdout, stderr) = (Stream::of(io::stdout())?, Stream::of(io::stderr())?);
    let are_one = stdout.identity == stderr.identity && stdout.can_stall;
    let (stdout, stderr) = (Arc::new(stdout), Arc::new(stderr));
    let streams = [stdout.clone(), if are_one { stdout } else { stderr }];
    Ok(move |rank| {
        let tap = |index: usize| {
            let (stream, writer) = (streams[index].clone(), (rank, index));
            Box::new(Tap { stream, writer }) as Box<dyn Write + Send>
        };
        Ok([tap(0), tap(1)])
    })
}

/// A rank, and which of its two streams.
type Writer = (u32, usize);

struct Stream {
    file: File,
    identity: (u64, u64),
    /// A pipe or a terminal.
    can_stall: bool,
    /// Whose line has gone out only in part, and when it last tried to send the rest.
    in_mid_line: Mutex<Option<(Writer, Instant)>>,
}

impl Stream {
    fn of(stream: impl AsFd) -> io::Result<Stream> {
        let file = File::from(stream.as_fd().try_clone_to_owned()?);
        let metadata = file.metadata()?;
        Ok(Stream {
            file,
            identity: (metadata.dev(), metadata.ino()),
            can_stall: !metadata.is_file(),
            in_mid_line: Mutex::new(None),
        })
    }

    /// Answers `WouldBlock` when the reader stalls, so that the job can still be stopped.
    /// `O_NONBLOCK` would do that to every other process that shares the stream.
    fn write_impatiently(&self, bytes: &[u8]) -> io::Result<usize> {
        let patience = limits::READER_PATIENCE.try_into().ok();
        let mut request = [PollFd::new(&self.file, PollFlags::OUT)];
        if poll(&mut request, patience.as_ref())? == 0 {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        // A pipe that polls as writable has room for this much.
        let piece = match bytes.get(..libc::PIPE_BUF) {
            Some(piece) => (piece.iter().rposition(|&byte| byte == b'\n'))
                .map_or(piece, |last| &piece[..=last]),
            None => bytes,
        };
        (&self.file).write(piece)
    }
}

struct Tap {
    stream: Arc<Stream>,
    writer: Writer,
}

impl Write for Tap {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let stream = &*self.stream;
        let mut in_mid_line = (stream.in_mid_line.lock()).unwrap_or_else(PoisonError::into_inner);
        match &mut *in_mid_line {
            Some((writer, tried)) if *writer == self.writer => *tried = Instant::now(),
            Some((_, tried)) if tried.elapsed() < limits::LINE_PATIENCE => {
                return Err(io::ErrorKind::WouldBlock.into());
            }
            _ => {}
        }
        let count = match stream.can_stall {
            // Without its number, the error of a terminal that has hung up is no fault of the host's.
            true => (stream.write_impatiently(bytes)).map_err(|it| io::Error::from(it.kind()))?,
            false => (&stream.file).write(bytes)?,
        };
        let is_cut = count < bytes.len() && !bytes[..count].ends_with(b"\n");
        *in_mid_line = is_cut.then(|| (self.writer, Instant::now()));
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
