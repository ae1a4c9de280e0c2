//! Rove's own standard streams, as a job gets them. They are duplicated, which passes by the
//! buffers of Rust's.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Instant;

use anyhow::{Context, Result};
use rove_abi::Rank;
use rove_checkpoint::limits::BUFFER_BYTES;
use rove_engine::{Outputs, Stdin};
use rustix::event::{PollFd, PollFlags, poll};

use super::read_file;
use super::signals::{INTERRUPT, Requests, STOP};
use super::stdin::{self, Redirected};
use crate::limits;

pub fn stdin_as_stream() -> Result<Stdin> {
    Ok(Stdin::Stream(stdin::open()?.into()))
}

/// What `--stdin` names, or else Rove's own. Only an unnamed pipe or terminal is no part of checkpoints.
pub fn stdin_of_new_job(named: Option<&Path>) -> Result<Stdin> {
    let is_own = named.is_none_or(stdin::is_named_by);
    // Files under /proc have content but no length.
    match (
        named,
        Redirected::find().filter(|it| is_own && it.length > 0),
    ) {
        (_, Some(rest)) => keep(rest).context("cannot keep the standard input"),
        (Some(path), None) => Ok(Stdin::Bytes(read_file("the input", path, BUFFER_BYTES)?)),
        (None, None) => stdin_as_stream(),
    }
}

fn keep(mut rest: Redirected) -> io::Result<Stdin> {
    if rest.length <= limits::REDIRECTED_STDIN_BYTES {
        let mut bytes = Vec::with_capacity(rest.length as usize);
        rest.read_to_end(&mut bytes)?;
        return Ok(Stdin::Bytes(bytes));
    }
    if rest.offset == 0 {
        return Ok(Stdin::File(rest.file));
    }
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut rest, &mut copy)?;
    Ok(Stdin::File(copy))
}

/// Gives each rank its way to Rove's stdout and stderr, at the cost of two descriptors in all.
pub fn outputs(
    requests: &Arc<Requests>,
) -> io::Result<impl FnMut(Rank) -> io::Result<Outputs> + Send + use<>> {
    let stdout = Stream::of(io::stdout(), requests)?;
    let stderr = Stream::of(io::stderr(), requests)?;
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
type Writer = (Rank, usize);

struct Stream {
    file: File,
    identity: (u64, u64),
    /// A pipe or a terminal.
    can_stall: bool,
    /// Whose line has gone out only in part, and when it last tried to send the rest.
    in_mid_line: Mutex<Option<(Writer, Instant)>>,
    /// When its reader was found to have gone.
    broken: OnceLock<Instant>,
    requests: Arc<Requests>,
}

impl Stream {
    fn of(stream: impl AsFd, requests: &Arc<Requests>) -> io::Result<Stream> {
        let file = File::from(stream.as_fd().try_clone_to_owned()?);
        let metadata = file.metadata()?;
        Ok(Stream {
            file,
            identity: (metadata.dev(), metadata.ino()),
            can_stall: !metadata.is_file(),
            in_mid_line: Mutex::new(None),
            broken: OnceLock::new(),
            requests: requests.clone(),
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
        match (&self.file).write(piece) {
            Err(_) if self.may_be_stopping() => Err(io::ErrorKind::WouldBlock.into()),
            written => written,
        }
    }

    /// A hang-up or a batch system ends `tee` together with the job. A guest that noticed would end
    /// before it could be saved.
    fn may_be_stopping(&self) -> bool {
        let patience = match self.requests.has_ever_had(STOP | INTERRUPT) {
            true => limits::STOP_PATIENCE,
            false => limits::SIGNAL_PATIENCE,
        };
        self.broken.get_or_init(Instant::now).elapsed() < patience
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
