//! The host's ends of the standard streams.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::descriptor::OpenFile;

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
            Stdin::File(file) => Input::File(OpenFile::new(file, 0)),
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
    sink: Mutex<Box<dyn Write + Send>>,
    offset: AtomicU64,
    pub(crate) terminal: bool,
}

impl Output {
    pub(crate) fn new(sink: Box<dyn Write + Send>, terminal: bool) -> Output {
        Output {
            sink: Mutex::new(sink),
            offset: AtomicU64::new(0),
            terminal,
        }
    }

    pub(crate) fn offset(&self) -> u64 {
        self.offset.load(Ordering::Relaxed)
    }

    pub(crate) fn set_offset(&mut self, offset: u64) {
        *self.offset.get_mut() = offset;
    }

    /// Writes through, so that nothing is lost if the process is killed next. It takes less than
    /// all of `bytes` only if the sink would block.
    pub(crate) fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        let mut sink = self.sink.lock();
        let mut done = 0;
        while done < bytes.len() {
            match sink.write(&bytes[done..]) {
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
        sink.flush().map(|()| done)
    }
}
