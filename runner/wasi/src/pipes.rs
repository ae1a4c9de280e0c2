//! The pipes between one rank's threads. Their bytes are kept here and not in the kernel, so that
//! they can be saved.

use std::collections::{BTreeMap, VecDeque};

use rove_abi::files::linux::{POLLERR, POLLHUP, POLLIN, POLLOUT};
use rove_abi::wasi::Errno;
use rove_saved::{Invalid, ensure};

use crate::buffers::Buffers;
use crate::completion::Changes;
use crate::descriptor::{Descriptor, Object, Table};
use crate::{limits, saved};

#[derive(Default)]
pub(crate) struct Pipes {
    /// By the inode number that both ends have.
    all: BTreeMap<u64, Pipe>,
    pub(crate) changes: Changes,
}

#[derive(Default)]
struct Pipe {
    bytes: VecDeque<u8>,
    has_reader: bool,
    has_writer: bool,
}

impl Pipe {
    fn room(&self) -> usize {
        limits::PIPE_BYTES - self.bytes.len()
    }

    fn is_open_at(&mut self, end: &Descriptor) -> &mut bool {
        match end.readable {
            true => &mut self.has_reader,
            false => &mut self.has_writer,
        }
    }
}

impl Pipes {
    pub(crate) fn save(&self) -> Vec<saved::Pipe> {
        let save = |(&inode, pipe): (&u64, &Pipe)| saved::Pipe {
            inode,
            bytes: pipe.bytes.iter().copied().collect(),
        };
        self.all.iter().map(save).collect()
    }

    pub(crate) fn restore(stored: Vec<saved::Pipe>, table: &Table) -> Result<Pipes, Invalid> {
        let mut pipes = Pipes::default();
        let ends = table.iter().map(|(_, end)| end);
        (ends.filter(|end| matches!(end.object, Object::Pipe))).for_each(|end| pipes.open(end));
        for saved::Pipe { inode, bytes } in stored {
            ensure(bytes.len() <= limits::PIPE_BYTES, "a pipe is too full")?;
            let pipe = pipes.all.get_mut(&inode);
            pipe.ok_or_else(|| Invalid("a pipe has no end".into()))?
                .bytes = bytes.into();
        }
        Ok(pipes)
    }

    pub(crate) fn open(&mut self, end: &Descriptor) {
        *self.all.entry(end.inode).or_default().is_open_at(end) = true;
    }

    pub(crate) fn close(&mut self, end: &Descriptor) {
        if let Some(pipe) = self.all.get_mut(&end.inode) {
            *pipe.is_open_at(end) = false;
            if !pipe.has_reader && !pipe.has_writer {
                self.all.remove(&end.inode);
            }
        }
        self.changes.announce();
    }

    /// `None` if the read must wait.
    pub(crate) fn read(&mut self, inode: u64, buffers: &Buffers) -> Result<Option<usize>, Errno> {
        let pipe = self.all.get_mut(&inode).ok_or(Errno::Badf)?;
        if pipe.bytes.is_empty() {
            return Ok((!pipe.has_writer || buffers.len() == 0).then_some(0));
        }
        let count = buffers.scatter(pipe.bytes.make_contiguous());
        pipe.bytes.drain(..count);
        self.changes.announce();
        Ok(Some(count))
    }

    /// Takes what fits. Of a write that `is_atomic`, that is all or nothing.
    pub(crate) fn write(
        &mut self,
        inode: u64,
        buffers: Buffers,
        is_atomic: bool,
    ) -> Result<usize, Errno> {
        let pipe = self.all.get_mut(&inode).ok_or(Errno::Badf)?;
        if !pipe.has_reader {
            return Err(Errno::Pipe);
        } else if pipe.room() == 0 || (is_atomic && pipe.room() < buffers.len()) {
            return Ok(0);
        }
        let bytes = buffers.slice(0, pipe.room()).gather();
        pipe.bytes.extend(&bytes);
        self.changes.announce();
        Ok(bytes.len())
    }

    pub(crate) fn unread_bytes(&self, inode: u64) -> usize {
        self.all.get(&inode).map_or(0, |pipe| pipe.bytes.len())
    }

    /// As the events of `poll`.
    pub(crate) fn readiness(&self, end: &Descriptor) -> u16 {
        let when = |holds: bool, event: u16| if holds { event } else { 0 };
        match self.all.get(&end.inode) {
            None => POLLHUP,
            Some(pipe) if end.readable => {
                when(!pipe.bytes.is_empty(), POLLIN) | when(!pipe.has_writer, POLLHUP)
            }
            Some(pipe) => {
                let has_room = pipe.room() >= limits::ATOMIC_PIPE_BYTES;
                when(has_room, POLLOUT) | when(!pipe.has_reader, POLLERR)
            }
        }
    }
}
