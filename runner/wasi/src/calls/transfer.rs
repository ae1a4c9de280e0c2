//! Reading and writing.

use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::time::Duration;

use super::buffers::Buffers;
use super::{Call, Result};
use crate::abi::types::{CiovecArray, Errno, Fd, Fdflags, IovecArray};
use crate::abi::{GuestPtr, Stop};
use crate::descriptor::{Content, Descriptor, Device, Object, OpenFile};
use crate::stdio::{self, Input, Output};
use crate::volume::protocol::Placement;
use crate::{Outcome, Progress, limits};

/// What a shell reports of a process that wrote to a closed pipe.
const EXIT_ON_SIGPIPE: i32 = 128 + libc::SIGPIPE;
/// What a pipe holds.
const STREAM_READ_BYTES: usize = 1 << 16;

impl<'a> Call<'a> {
    pub(crate) fn fd_read(&mut self, fd: Fd, list: IovecArray) -> Result<u32> {
        self.read(fd, list, None)
    }

    pub(crate) fn fd_pread(&mut self, fd: Fd, list: IovecArray, offset: u64) -> Result<u32> {
        self.read(fd, list, Some(offset))
    }

    pub(crate) fn fd_write(&mut self, fd: Fd, list: CiovecArray) -> Result<u32> {
        self.write(fd, list, None)
    }

    pub(crate) fn fd_pwrite(&mut self, fd: Fd, list: CiovecArray, offset: u64) -> Result<u32> {
        self.write(fd, list, Some(offset))
    }

    pub(crate) fn random_get(&mut self, start: GuestPtr<u8>, length: u32) -> Result<()> {
        let buffers = self.buffer(start, length)?;
        self.in_slices(buffers, |slice, _| fill_randomly(slice))?;
        Ok(())
    }

    /// The bytes that this call moved before it was repeated.
    fn transferred(&self) -> usize {
        match self.progress {
            Some(Progress::Transferred { bytes } | Progress::Appending { bytes, .. }) => {
                bytes as usize
            }
            _ => 0,
        }
    }

    /// Moves one slice, and has the call repeated if that was whole and more remain. `step` also
    /// gets the number of bytes that earlier slices moved.
    fn in_slices(
        &mut self,
        buffers: Buffers,
        step: impl FnOnce(&Buffers, u64) -> Result<usize>,
    ) -> Result<u32> {
        self.go_on_while(|moved, asked| moved == asked, buffers, step)
    }

    /// A write that fills the disk is short, and few programs look at the count. So it goes on
    /// after any progress, until it is whole or meets the error.
    fn write_in_slices(
        &mut self,
        buffers: Buffers,
        step: impl FnOnce(&Buffers, u64) -> Result<usize>,
    ) -> Result<u32> {
        self.go_on_while(|moved, _| moved > 0, buffers, step)
    }

    fn go_on_while(
        &mut self,
        goes_on: fn(usize, usize) -> bool,
        buffers: Buffers,
        step: impl FnOnce(&Buffers, u64) -> Result<usize>,
    ) -> Result<u32> {
        let total = buffers.len();
        let before = self.transferred().min(total);
        let slice = buffers.slice(before, self.volume.step_bytes());
        let moved = match step(&slice, before as u64) {
            // As in POSIX, an error after some progress waits for the next call.
            Err(Stop(Outcome::Done(_))) if before > 0 => 0,
            result => result?,
        };
        let bytes = (before + moved) as u32;
        if goes_on(moved, slice.len()) && before + moved < total {
            self.progress = Some(Progress::Transferred { bytes });
            return Err(self.retry_after(0));
        }
        Ok(bytes)
    }

    fn read(&mut self, fd: Fd, list: IovecArray, at: Option<u64>) -> Result<u32> {
        let (descriptor, wasi) = (self.descriptor(fd)?, self.wasi);
        if !descriptor.readable {
            return Err(Errno::Badf.into());
        }
        let buffers = self.buffers(list)?;
        if let Some(open) = self.seekable(&descriptor) {
            return self.in_slices(buffers, |slice, before| {
                at_offset(open, at, before, |offset| match &open.content {
                    Content::Volume { inode, changing } => {
                        wasi.volume.read(*inode, offset, slice, changing)
                    }
                    Content::Stdin(file) => Ok(slice.read_from(file, offset)?),
                })
            });
        }
        match (&descriptor.object, &wasi.stdin) {
            (Object::Folder(_), _) => Err(Errno::Isdir.into()),
            (Object::Device(Device::Stdin), _) if at.is_some() => Err(Errno::Spipe.into()),
            (Object::Device(Device::Stdin), Input::Stream(stream)) => {
                self.read_stream(&stream.lock(), &descriptor, &buffers)
            }
            (Object::Device(Device::Zero), _) => {
                self.in_slices(buffers, |slice, _| Ok(slice.scatter(&vec![0; slice.len()])))
            }
            (Object::Device(Device::Random), _) => {
                self.in_slices(buffers, |slice, _| fill_randomly(slice))
            }
            _ => Ok(0),
        }
    }

    fn read_stream(
        &self,
        stream: &OwnedFd,
        descriptor: &Descriptor,
        buffers: &Buffers,
    ) -> Result<u32> {
        let mut bytes = vec![0; buffers.len().min(STREAM_READ_BYTES)];
        let read = if bytes.is_empty() {
            Ok(0)
        } else if stdio::readiness(stream).is_empty() {
            // One may be a prompt.
            self.wasi.show_unfinished_lines(Duration::ZERO);
            Err(rustix::io::Errno::AGAIN)
        } else {
            rustix::io::read(stream, &mut bytes)
        };
        match read {
            Ok(count) => Ok(buffers.scatter(&bytes[..count]) as u32),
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

    fn write(&mut self, fd: Fd, list: CiovecArray, at: Option<u64>) -> Result<u32> {
        let (descriptor, wasi) = (self.descriptor(fd)?, self.wasi);
        if !descriptor.writable {
            return Err(Errno::Badf.into());
        }
        // The two kinds of vector have one layout.
        let buffers = self.buffers(list.cast())?;
        let output = match &descriptor.object {
            Object::File(open) if at.is_none() && descriptor.flags().contains(Fdflags::APPEND) => {
                return self.append(descriptor.inode, open, buffers);
            }
            Object::File(open) => {
                return self.write_in_slices(buffers, |slice, before| {
                    at_offset(open, at, before, |offset| {
                        Ok(wasi
                            .volume
                            .write(descriptor.inode, Placement::At(offset), slice)?
                            .1)
                    })
                });
            }
            Object::Device(Device::Stdout) => &wasi.outputs[0],
            Object::Device(Device::Stderr) => {
                // The two may lead to one place, where they must keep their order.
                wasi.outputs[0].show_held(Duration::MAX, self.now());
                &wasi.outputs[1]
            }
            Object::Device(Device::Stdin) | Object::Folder(_) => return Err(Errno::Badf.into()),
            Object::Device(_) => return Ok(buffers.len() as u32),
        };
        if at.is_some() {
            return Err(Errno::Spipe.into());
        }
        self.write_stream(output, buffers)
    }

    /// The first slice claims room for all, so no other append gets between them.
    fn append(&mut self, inode: u64, open: &OpenFile, buffers: Buffers) -> Result<u32> {
        let (volume, total) = (self.volume, buffers.len() as u32);
        let mut start = match self.progress {
            Some(Progress::Appending { start, .. }) => Some(start),
            _ => None,
        };
        let result = self.write_in_slices(buffers, |slice, before| {
            let at = match start {
                Some(start) => Placement::At(start.saturating_add(before)),
                None => Placement::End { total },
            };
            let (offset, count) = volume.write(inode, at, slice)?;
            start.get_or_insert(offset);
            *open.offset.lock() = offset.saturating_add(count as u64);
            Ok(count)
        });
        if let (Some(Progress::Transferred { bytes }), Some(start)) = (self.progress, start) {
            self.progress = Some(Progress::Appending { bytes, start });
        }
        result
    }

    fn write_stream(&mut self, output: &Output, buffers: Buffers) -> Result<u32> {
        let total = buffers.len();
        let before = self.transferred().min(total);
        let slice = buffers.slice(before, limits::SLICE_BYTES).gather();
        let moved = output
            .write(&slice, self.now())
            .map_err(|error| match error.kind() {
                // Programs rely on the signal to end them, and do not check.
                ErrorKind::BrokenPipe => Stop(Outcome::Exit(EXIT_ON_SIGPIPE)),
                _ => error.into(),
            })?;
        let bytes = (before + moved) as u32;
        if before + moved == total {
            return Ok(bytes);
        }
        self.progress = Some(Progress::Transferred { bytes });
        Err(self.retry_after(if moved == 0 {
            limits::STREAM_POLL_NS
        } else {
            0
        }))
    }
}

/// Transfers `before` bytes past the offset `at`; or else at the descriptor's own, and advances it.
fn at_offset(
    open: &OpenFile,
    at: Option<u64>,
    before: u64,
    transfer: impl FnOnce(u64) -> Result<usize>,
) -> Result<usize> {
    if let Some(start) = at {
        return transfer(start.saturating_add(before));
    }
    let mut offset = open.offset.lock();
    let moved = transfer(*offset)?;
    *offset += moved as u64;
    Ok(moved)
}

fn fill_randomly(buffers: &Buffers) -> Result<usize> {
    let mut bytes = vec![0; buffers.len()];
    getrandom::fill(&mut bytes).map_err(|error| Stop(Outcome::Failed(error.to_string())))?;
    Ok(buffers.scatter(&bytes))
}
