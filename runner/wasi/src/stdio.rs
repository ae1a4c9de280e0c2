//! The host's ends of the standard streams.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::descriptor::{Content, OpenFile};
use crate::limits;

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
            Stdin::File(file) => Input::File(OpenFile::new(Content::Stdin(file), 0)),
            Stdin::Stream(stream) => Input::Stream(Mutex::new(stream)),
        }
    }
}

/// Empty if a read would block.
pub(crate) fn readiness(stream: &OwnedFd) -> PollFlags {
    let mut request = [PollFd::new(stream, PollFlags::IN)];
    match poll(&mut request, Some(&Timespec::default())) {
        Ok(_) => request[0].revents(),
        Err(_) => PollFlags::empty(),
    }
}

pub(crate) struct Output {
    sink: Mutex<Sink>,
    /// What the sink has taken.
    offset: AtomicU64,
    pub(crate) terminal: bool,
    whole_lines: bool,
}

struct Sink {
    writer: Box<dyn Write + Send>,
    /// The start of a line, which the guest takes to be written.
    unfinished: Vec<u8>,
    /// When that began, or when the guest last had to wait for the writer.
    since_ns: u64,
}

impl Output {
    pub(crate) fn new(writer: Box<dyn Write + Send>, terminal: bool, whole_lines: bool) -> Output {
        let sink = Sink {
            writer,
            unfinished: Vec::new(),
            since_ns: 0,
        };
        Output {
            sink: Mutex::new(sink),
            offset: AtomicU64::new(0),
            terminal,
            whole_lines,
        }
    }

    pub(crate) fn offset(&self) -> u64 {
        self.offset.load(Ordering::Relaxed)
    }

    pub(crate) fn unfinished(&self) -> Vec<u8> {
        self.sink.lock().unfinished.clone()
    }

    pub(crate) fn restore(&mut self, offset: u64, unfinished: Vec<u8>, now_ns: u64) {
        let sink = self.sink.get_mut();
        (*self.offset.get_mut(), sink.unfinished, sink.since_ns) = (offset, unfinished, now_ns);
    }

    /// Takes less than all of `bytes` only if the sink would block.
    pub(crate) fn write(&self, bytes: &[u8], now_ns: u64) -> io::Result<usize> {
        let sink = &mut *self.sink.lock();
        let earlier = sink.unfinished.len();
        let whole = match bytes.iter().rposition(|&byte| byte == b'\n') {
            _ if !self.whole_lines => bytes.len(),
            Some(last) if bytes.len() - last <= limits::LINE_BYTES => last + 1,
            None if earlier + bytes.len() <= limits::LINE_BYTES => 0,
            _ => bytes.len(),
        };
        if earlier == 0 || whole > 0 {
            sink.since_ns = now_ns;
        }
        if whole > 0 {
            let lines = match earlier {
                0 => Cow::Borrowed(&bytes[..whole]),
                _ => Cow::Owned([&sink.unfinished, &bytes[..whole]].concat()),
            };
            let sent = self.send(&mut sink.writer, &lines)?;
            sink.unfinished.drain(..sent.min(earlier));
            if sent < lines.len() {
                return Ok(sent.saturating_sub(earlier));
            }
        }
        sink.unfinished.extend(&bytes[whole..]);
        Ok(bytes.len())
    }

    /// Returns false if the sink would block. An error is left for the guest's next write to find.
    pub(crate) fn show_unfinished(&self, age: Duration, now_ns: u64) -> bool {
        // Whoever has the lock is writing more, and may be held up for long.
        let Some(mut sink) = self.sink.try_lock() else {
            return true;
        };
        let sink = &mut *sink;
        let waited = Duration::from_nanos(now_ns.saturating_sub(sink.since_ns));
        if sink.unfinished.is_empty() || waited < age {
            return true;
        }
        let sent = self.send(&mut sink.writer, &sink.unfinished);
        sink.unfinished
            .drain(..sent.unwrap_or(sink.unfinished.len()));
        sink.unfinished.is_empty()
    }

    /// Writes through, so that nothing is lost if the process is killed next.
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
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) => return Err(error),
            }
        }
        writer.flush().map(|()| done)
    }
}
