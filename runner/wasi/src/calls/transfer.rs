//! Reading and writing.

use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::time::Duration;

use rove_abi::wasi::{Errno, Fdflags, Iovec, Transfers};
use rove_abi::{Address, Host, Ptr, Width};
use rove_memory::Span;
use rustix::event::PollFlags;
use rustix::process::Signal;

use super::Call;
use crate::buffers::Buffers;
use crate::descriptor::{Content, Descriptor, Object, OpenFile};
use crate::limits;
use crate::outcome::{Outcome, Result};
use crate::saved::Device;
use crate::stdio::{self, Input, Output};
use crate::volume::Writer;
use crate::volume::protocol::Placement;

/// What a shell reports of a process that wrote to a closed pipe.
const EXIT_ON_SIGPIPE: i32 = 128 + Signal::PIPE.as_raw();

type List = Ptr<Iovec>;
type Count = Ptr<usize>;

impl Transfers for Call<'_> {
    fn fd_read(&mut self, fd: u32, list: List, count: usize, result: Count) -> Result<Errno> {
        let moved = self.read(fd, list, count, None)?;
        self.put(result, moved)
    }

    fn fd_pread(
        &mut self,
        fd: u32,
        list: List,
        count: usize,
        at: u64,
        result: Count,
    ) -> Result<Errno> {
        let moved = self.read(fd, list, count, Some(at))?;
        self.put(result, moved)
    }

    fn fd_write(&mut self, fd: u32, list: List, count: usize, result: Count) -> Result<Errno> {
        let moved = self.write(fd, list, count, None)?;
        self.put(result, moved)
    }

    fn fd_pwrite(
        &mut self,
        fd: u32,
        list: List,
        count: usize,
        at: u64,
        result: Count,
    ) -> Result<Errno> {
        let moved = self.write(fd, list, count, Some(at))?;
        self.put(result, moved)
    }

    fn random_get(&mut self, buffer: Address, length: usize) -> Result<Errno> {
        let buffers = countable(vec![self.span(buffer, length)?])?;
        self.in_slices(WHILE_WHOLE, buffers, |_, slice| fill_randomly(slice))?;
        Ok(Errno::Success)
    }
}

/// Whether a transfer goes on, given what its last slice has moved and what it asked for.
type GoesOn = fn(usize, usize) -> bool;
pub(super) const WHILE_WHOLE: GoesOn = |moved, asked| moved == asked;
/// A write that fills the disk is short, and few programs look at the count. So it goes on after
/// any progress, until it is whole or meets the error.
pub(super) const WHILE_MOVING: GoesOn = |moved, _| moved > 0;

impl<'a> Call<'a> {
    fn buffers(&self, list: List, count: usize) -> Result<Buffers<'a>> {
        if count > limits::BUFFERS {
            return Err(Errno::Inval.into());
        }
        let span = |index| {
            self.item(list, index)
                .and_then(|it| self.span(it.buf, it.buf_len))
        };
        let spans = (0..count).map(span).collect::<Result<_>>()?;
        match self.width() {
            Width::Bits32 => countable(spans),
            Width::Bits64 => Ok(Buffers(spans).slice(0, limits::TRANSFER_BYTES)),
        }
    }

    /// The offset that lies as far past `start` as earlier slices have moved.
    pub(super) fn past(&self, start: u64) -> u64 {
        start.saturating_add(self.state.bytes.into())
    }

    /// Moves one slice with `step`, and has the call repeated if more remain.
    pub(super) fn in_slices(
        &mut self,
        goes_on: GoesOn,
        buffers: Buffers,
        step: impl FnOnce(&mut Self, &Buffers) -> Result<usize>,
    ) -> Result<usize> {
        let total = buffers.len();
        let before = total.min(self.state.bytes as usize);
        let slice = buffers.slice(before, self.volume.step_bytes());
        let moved = match step(self, &slice) {
            // As in POSIX, an error after some progress waits for the next call.
            Err(Outcome::Done(_) | Outcome::Returned(_)) if before > 0 => 0,
            result => result?,
        };
        if goes_on(moved, slice.len()) && before + moved < total {
            self.state.bytes = (before + moved) as u32;
            return Err(self.retry_after(0));
        }
        Ok(before + moved)
    }

    pub(super) fn read(
        &mut self,
        fd: u32,
        list: List,
        count: usize,
        at: Option<u64>,
    ) -> Result<usize> {
        let descriptor = self.descriptor(fd)?;
        if !descriptor.readable {
            return Err(Errno::Badf.into());
        }
        let buffers = self.buffers(list, count)?;
        if let Some(open) = self.seekable(&descriptor) {
            let step =
                |call: &mut Self, slice: &Buffers| call.read_file(&descriptor, open, at, slice);
            return self.in_slices(WHILE_WHOLE, buffers, step);
        }
        match (&descriptor.object, &self.wasi.stdin) {
            (Object::Folder(_), _) => Err(Errno::Isdir.into()),
            (Object::Direct(direct), _) => self.read_direct(direct, buffers, at),
            (Object::Device(Device::Stdin) | Object::Pipe, _) if at.is_some() => {
                Err(Errno::Spipe.into())
            }
            (Object::Device(Device::Stdin), Input::Stream(stream)) => {
                self.read_stream(&stream.lock(), &descriptor, &buffers)
            }
            (Object::Pipe, _) => self.read_pipe(&descriptor, &buffers),
            (Object::Device(Device::Zero | Device::Full), _) => {
                self.in_slices(WHILE_WHOLE, buffers, |_, slice| {
                    slice.0.iter().for_each(|buffer| buffer.fill(0));
                    Ok(slice.len())
                })
            }
            (Object::Device(Device::Random), _) => {
                self.in_slices(WHILE_WHOLE, buffers, |_, slice| fill_randomly(slice))
            }
            _ => Ok(0),
        }
    }

    /// Other threads may move the descriptor's offset while this one waits for the home. The reply
    /// is then of no use, and the read starts again from the new offset.
    fn read_file(
        &self,
        descriptor: &Descriptor,
        open: &OpenFile,
        at: Option<u64>,
        slice: &Buffers,
    ) -> Result<usize> {
        let read = |offset| match &open.content {
            Content::Volume { inode, changing } => {
                self.volume.read(*inode, offset, slice, changing)
            }
            Content::Stdin(file) => Ok(slice.read_from(file, offset)?),
        };
        if let Some(start) = at {
            return read(self.past(start));
        }
        let mut offset = self.offset(descriptor, open)?;
        read(offset.at).inspect(|&moved| offset.at = offset.at.saturating_add(moved as u64))
    }

    fn read_stream(
        &self,
        stream: &OwnedFd,
        descriptor: &Descriptor,
        buffers: &Buffers,
    ) -> Result<usize> {
        let mut bytes = vec![0; buffers.len().min(limits::PIPE_BYTES)];
        let read = if bytes.is_empty() {
            Ok(0)
        } else if stdio::readiness(stream, PollFlags::IN, Duration::ZERO).is_empty() {
            // One may be a prompt.
            self.wasi.show_unfinished_lines(Duration::ZERO);
            Err(rustix::io::Errno::AGAIN)
        } else {
            rustix::io::read(stream, &mut bytes)
        };
        match read {
            Ok(count) => Ok(buffers.scatter(&bytes[..count])),
            Err(rustix::io::Errno::AGAIN | rustix::io::Errno::INTR)
                if !descriptor.flags().contains(Fdflags::NONBLOCK) =>
            {
                Err(self.retry_after(limits::STREAM_POLL_NS))
            }
            // A terminal that has hung up is no fault of the host's.
            Err(rustix::io::Errno::IO) => Err(Errno::Io.into()),
            Err(errno) => Err(io::Error::from(errno).into()),
        }
    }

    pub(super) fn write(
        &mut self,
        fd: u32,
        list: List,
        count: usize,
        at: Option<u64>,
    ) -> Result<usize> {
        let (descriptor, wasi) = (self.descriptor(fd)?, self.wasi);
        if !descriptor.writable {
            return Err(Errno::Badf.into());
        }
        let (writer, buffers) = (self.writer(&descriptor), self.buffers(list, count)?);
        let output = match &descriptor.object {
            Object::File(open) => {
                let (total, appends) =
                    (buffers.len(), descriptor.flags().contains(Fdflags::APPEND));
                return self.in_slices(WHILE_MOVING, buffers, |call, slice| match at {
                    // Linux ignores the offset then.
                    Some(_) if appends && call.is_linux => call.append(writer, None, slice, total),
                    Some(start) => call.volume.write_at(writer, call.past(start), slice),
                    None if appends => call.append(writer, Some(open), slice, total),
                    None => call.write_at_own_offset(writer, open, slice, total),
                });
            }
            Object::Device(Device::Stdout) => &wasi.outputs[0],
            Object::Device(Device::Stderr) => {
                // The two may lead to one place, where they must keep their order.
                wasi.outputs[0].show_held(Duration::MAX, self.now());
                &wasi.outputs[1]
            }
            Object::Device(Device::Stdin) | Object::Folder(_) => return Err(Errno::Badf.into()),
            Object::Pipe if at.is_some() => return Err(Errno::Spipe.into()),
            Object::Pipe => return self.write_pipe(&descriptor, buffers),
            Object::Direct(direct) => return self.write_direct(direct, buffers, at),
            Object::Device(Device::Full) => return Err(rustix::io::Errno::NOSPC.into()),
            Object::Device(_) => return Ok(buffers.len()),
        };
        if at.is_some() {
            return Err(Errno::Spipe.into());
        }
        self.write_stream(output, buffers)
    }

    pub(super) fn writer<'b>(&self, descriptor: &'b Descriptor) -> Writer<'b>
    where
        'a: 'b,
    {
        let table = &self.wasi.table;
        Writer { descriptor, table }
    }

    /// The first slice claims room for all, so no other append gets between them. The offset of the
    /// `follower` goes to the end of the bytes.
    fn append(
        &mut self,
        writer: Writer,
        follower: Option<&OpenFile>,
        slice: &Buffers,
        total: usize,
    ) -> Result<usize> {
        let mut offset = follower.map(|open| open.offset.lock());
        let (at, count) = match self.state.start.map(|start| self.past(start)) {
            Some(at) => (at, self.volume.write_at(writer, at, slice)?),
            None if slice.len() == total
                && self.volume.append_behind(writer, offset.is_some(), slice)? =>
            {
                offset.iter_mut().for_each(|offset| offset.appends += 1);
                return Ok(total);
            }
            None => {
                self.volume
                    .write(writer.descriptor.inode, Placement::End(total as u32), slice)?
            }
        };
        self.state.start.get_or_insert(at);
        (offset.iter_mut()).for_each(|offset| offset.set(at.saturating_add(count as u64)));
        Ok(count)
    }

    /// No lock is held while a thread waits. So a write that has to wait moves the offset to its end
    /// at once, and those of other threads go after it. If it ends short, it gives the rest back.
    fn write_at_own_offset(
        &mut self,
        writer: Writer,
        open: &OpenFile,
        slice: &Buffers,
        total: usize,
    ) -> Result<usize> {
        let left = (total as u64).saturating_sub(self.state.bytes.into());
        let offset = &mut self.offset(writer.descriptor, open)?.at;
        let at = (self.state.end).map_or(*offset, |end| end.saturating_sub(left));
        let written = self.volume.write_at(writer, at, slice);
        match (self.state.end, &written) {
            (None, Ok(count)) => *offset = at.saturating_add(*count as u64),
            (None, Err(Outcome::Wait(_))) => {
                *offset = *self.state.end.insert(at.saturating_add(left))
            }
            (Some(end), Ok(0) | Err(Outcome::Done(_))) if *offset == end => *offset = at,
            _ => {}
        }
        written
    }

    fn read_pipe(&self, end: &Descriptor, buffers: &Buffers) -> Result<usize> {
        let mut pipes = self.wasi.pipes.lock();
        match pipes.read(end.inode, buffers)? {
            Some(count) => Ok(count),
            None if end.flags().contains(Fdflags::NONBLOCK) => Err(Errno::Again.into()),
            None => Err(Outcome::Wait(pipes.changes.next())),
        }
    }

    fn write_pipe(&mut self, end: &Descriptor, buffers: Buffers) -> Result<usize> {
        let (total, mut pipes) = (buffers.len(), self.wasi.pipes.lock());
        let before = total.min(self.state.bytes as usize);
        let is_atomic = total <= limits::ATOMIC_PIPE_BYTES;
        let done = match pipes.write(end.inode, buffers.slice(before, total), is_atomic) {
            Err(_) if before > 0 || total == 0 => return Ok(before),
            moved => before + moved?,
        };
        match end.flags().contains(Fdflags::NONBLOCK) {
            _ if done == total => Ok(total),
            true if done > 0 => Ok(done),
            true => Err(Errno::Again.into()),
            false => {
                self.state.bytes = done as u32;
                Err(Outcome::Wait(pipes.changes.next()))
            }
        }
    }

    fn write_stream(&mut self, output: &Output, buffers: Buffers) -> Result<usize> {
        let total = buffers.len();
        let before = total.min(self.state.bytes as usize);
        let slice = buffers.slice(before, limits::SLICE_BYTES).gather();
        let moved = (output.write(&slice, self.now())).map_err(|error| match error.kind() {
            // Programs rely on the signal to end them, and do not check.
            ErrorKind::BrokenPipe => Outcome::Exit(EXIT_ON_SIGPIPE),
            _ => error.into(),
        })?;
        if before + moved == total {
            return Ok(total);
        }
        self.state.bytes = (before + moved) as u32;
        Err(match moved {
            0 => self.retry_after(limits::STREAM_POLL_NS),
            _ => self.retry_after(0),
        })
    }
}

/// A call's progress counts its bytes in 32 bits.
fn countable(spans: Vec<Span>) -> Result<Buffers> {
    let buffers = Buffers(spans);
    u32::try_from(buffers.len()).map_err(|_| Errno::Inval)?;
    Ok(buffers)
}

fn fill_randomly(buffers: &Buffers) -> Result<usize> {
    let mut bytes = vec![0; buffers.len()];
    getrandom::fill(&mut bytes).map_err(|error| Outcome::Failed(error.to_string()))?;
    Ok(buffers.scatter(&bytes))
}
