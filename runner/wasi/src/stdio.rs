//! The host's ends of the standard streams.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::descriptor::{Content, Offset, OpenFile};
use crate::{Outcome, limits};

pub enum Stdin {
    Empty,
    /// Read from its start. A restore goes on from the same offset.
    File(File),
    /// A pipe or a terminal. What was read from it is gone, so a restore cannot replay it.
    Stream(OwnedFd),
}

pub(crate) enum Input {
    Empty,
    File(OpenFile),
    /// Locked from the poll until the read, lest another thread take the bytes in between.
    Stream(Mutex<OwnedFd>),
}

impl Input {
    pub(crate) fn new(stdin: Stdin) -> Input {
        match stdin {
            Stdin::Empty => Input::Empty,
            Stdin::File(file) => {
                Input::File(OpenFile::new(Content::Stdin(file), Offset::default()))
            }
            Stdin::Stream(stream) => Input::Stream(Mutex::new(stream)),
        }
    }
}

/// Empty if none of `events` has happened, also after waiting for them as long as `patience`.
pub(crate) fn readiness(stream: impl AsFd, events: PollFlags, patience: Duration) -> PollFlags {
    let mut request = [PollFd::new(&stream, events)];
    match poll(
        &mut request,
        Some(&Timespec::try_from(patience).unwrap_or_default()),
    ) {
        Ok(_) => request[0].revents(),
        Err(_) => PollFlags::empty(),
    }
}

/// What a stream keeps back for a while, though the guest takes it to be written.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Holding {
    Nothing,
    UnfinishedLines,
    /// C's stdout is written line by line, and a system call for each would slow bulk output down.
    Floods,
}

/// Why output that was due is still kept back. The worst is the greatest.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Backlog {
    None,
    /// The sink would block.
    Stalled,
    DiskFull,
    Failed(String),
}

pub(crate) struct Output {
    sink: Mutex<Sink>,
    /// What the sink has taken.
    offset: AtomicU64,
    pub(crate) terminal: bool,
    holding: Holding,
}

struct Sink {
    writer: Box<dyn Write + Send>,
    held: Vec<u8>,
    /// When that began, or when the guest last had to wait for the writer.
    since_ns: u64,
    /// When the writes so far would have been made, had each waited for its gap.
    paced_ns: u64,
}

impl Sink {
    /// Counts the write, unless it is part of a flood.
    fn is_flooded(&mut self, now_ns: u64) -> bool {
        let paced_ns = self.paced_ns.max(now_ns);
        let is_flooded = paced_ns - now_ns >= limits::FLOOD_WRITES * limits::FLOOD_GAP_NS;
        if !is_flooded {
            self.paced_ns = paced_ns.saturating_add(limits::FLOOD_GAP_NS);
        }
        is_flooded
    }
}

impl Output {
    pub(crate) fn new(writer: Box<dyn Write + Send>, terminal: bool, holding: Holding) -> Output {
        let sink = Sink {
            writer,
            held: Vec::new(),
            since_ns: 0,
            paced_ns: 0,
        };
        Output {
            sink: Mutex::new(sink),
            offset: AtomicU64::new(0),
            terminal,
            holding,
        }
    }

    pub(crate) fn offset(&self) -> u64 {
        self.offset.load(Ordering::Relaxed)
    }

    pub(crate) fn held(&self) -> Vec<u8> {
        self.sink.lock().held.clone()
    }

    pub(crate) fn restore(&mut self, held: Vec<u8>, now_ns: u64) {
        let sink = self.sink.get_mut();
        (sink.held, sink.since_ns) = (held, now_ns);
    }

    /// Takes less than all of `bytes` only if the sink does. An error means that it took none.
    pub(crate) fn write(&self, bytes: &[u8], now_ns: u64) -> io::Result<usize> {
        let sink = &mut *self.sink.lock();
        let earlier = sink.held.len();
        let fits = |most| earlier + bytes.len() <= most;
        let due = match self.holding {
            Holding::Floods if fits(limits::FLOOD_BYTES) && sink.is_flooded(now_ns) => 0,
            Holding::Floods | Holding::Nothing => bytes.len(),
            Holding::UnfinishedLines => match bytes.iter().rposition(|&byte| byte == b'\n') {
                Some(last) if bytes.len() - last <= limits::LINE_BYTES => last + 1,
                None if fits(limits::LINE_BYTES) => 0,
                _ => bytes.len(),
            },
        };
        if earlier == 0 || due > 0 {
            sink.since_ns = now_ns;
        }
        if due > 0 {
            let lines = match earlier {
                0 => Cow::Borrowed(&bytes[..due]),
                _ => Cow::Owned([&sink.held, &bytes[..due]].concat()),
            };
            let sent = self.send(&mut sink.writer, &lines)?;
            sink.held.drain(..sent.min(earlier));
            if sent < lines.len() {
                return Ok(sent.saturating_sub(earlier));
            }
        }
        sink.held.extend(&bytes[due..]);
        Ok(bytes.len())
    }

    /// An unfinished line stays until it has waited for `age`.
    pub(crate) fn show_held(&self, age: Duration, now_ns: u64) -> Backlog {
        // Whoever has the lock is writing more, and may be held up for long.
        let Some(mut sink) = self.sink.try_lock() else {
            return Backlog::None;
        };
        let sink = &mut *sink;
        let waited = Duration::from_nanos(now_ns.saturating_sub(sink.since_ns));
        if self.holding == Holding::UnfinishedLines && waited < age {
            return Backlog::None;
        }
        while !sink.held.is_empty() {
            match (self.send(&mut sink.writer, &sink.held)).map_err(Outcome::from) {
                Ok(0) => return Backlog::Stalled,
                Ok(sent) => drop(sink.held.drain(..sent)),
                Err(Outcome::Failed(cause)) => return Backlog::Failed(cause),
                Err(Outcome::DiskFull) => return Backlog::DiskFull,
                // Nobody is reading, as the guest's next write will find.
                Err(_) => sink.held.clear(),
            }
        }
        Backlog::None
    }

    /// Writes through, so that nothing is lost if the process is killed next. An error after some
    /// progress waits for the next call.
    fn send(&self, writer: &mut dyn Write, bytes: &[u8]) -> io::Result<usize> {
        let mut done = 0;
        while done < bytes.len() {
            match writer.write(&bytes[done..]) {
                Ok(0) => return Err(ErrorKind::WriteZero.into()),
                Ok(count) => {
                    self.offset.fetch_add(count as u64, Ordering::Relaxed);
                    done += count;
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock || done > 0 => break,
                Err(error) => return Err(error),
            }
        }
        Ok(done)
    }
}
