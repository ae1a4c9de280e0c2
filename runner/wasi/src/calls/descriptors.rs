//! Calls on a descriptor that move no data.

use std::time::Duration;

use rove_abi::wasi::*;
use rove_abi::{Address, Ptr};

use super::Call;
use crate::descriptor::{Descriptor, Object};
use crate::outcome::{Outcome, Result};
use crate::saved::Device;
use crate::volume::protocol::Request;
use crate::{Backlog, limits};

/// The name of the one preopened folder. Relative paths start there too.
const PREOPENED: &[u8] = b"/";

impl Call<'_> {
    /// Gives the new offset.
    pub(super) fn seek(&self, descriptor: &Descriptor, delta: i64, whence: Whence) -> Result<u64> {
        let from = |base: u64| {
            let target = base.checked_add_signed(delta);
            (target.filter(|&at| at <= i64::MAX as u64)).ok_or(Errno::Inval)
        };
        match (self.seekable(descriptor), &descriptor.object) {
            (Some(open), _) => {
                let (base, mut offset) = match whence {
                    Whence::Set => (0, open.offset.lock()),
                    Whence::Cur => self.offset(descriptor, open).map(|it| (it.at, it))?,
                    Whence::End => (self.size(open)?, open.offset.lock()),
                };
                match whence {
                    // Another thread may have appended since, and that comes later.
                    Whence::Cur => offset.at = from(base)?,
                    Whence::Set | Whence::End => offset.set(from(base)?),
                }
                Ok(offset.at)
            }
            (_, Object::Folder(folder)) if self.is_linux => {
                let mut position = folder.position.lock();
                *position = match whence {
                    Whence::Set => from(0)?,
                    Whence::Cur => from(*position)?,
                    Whence::End => return Err(Errno::Inval.into()),
                };
                Ok(*position)
            }
            (_, Object::Folder(_)) => Err(Errno::Badf.into()),
            (_, Object::Device(device)) if !device.is_stream() => Ok(0),
            _ => Err(Errno::Spipe.into()),
        }
    }
}

impl Descriptors for Call<'_> {
    fn fd_close(&mut self, fd: u32) -> Result<Errno> {
        if self.state.closing.is_none() {
            let removed = self.wasi.table.write().remove(fd)?;
            self.begin_closing(Some(removed));
        }
        self.finish_closing()
    }

    fn fd_renumber(&mut self, from: u32, to: u32) -> Result<Errno> {
        if self.state.closing.is_none() {
            let mut table = self.wasi.table.write();
            table.get(to)?;
            let descriptor = table.remove(from)?.descriptor;
            let replaced = table.place(to, descriptor);
            drop(table);
            self.begin_closing(replaced);
        }
        self.finish_closing()
    }

    /// The work directory does not outlive a crash. What makes a file durable is a checkpoint.
    /// On stdout and stderr, this waits until nothing is kept back.
    fn fd_sync(&mut self, fd: u32) -> Result<Errno> {
        let output = match self.descriptor(fd)?.object {
            Object::Device(Device::Stdout) => &self.wasi.outputs[0],
            Object::Device(Device::Stderr) => &self.wasi.outputs[1],
            _ => return Ok(Errno::Success),
        };
        match output.show_held(Duration::ZERO, self.now()) {
            Backlog::None => Ok(Errno::Success),
            Backlog::Stalled => Err(self.retry_after(limits::STREAM_POLL_NS)),
            Backlog::DiskFull => Err(Outcome::DiskFull),
            Backlog::Failed(cause) => Err(Outcome::Failed(cause)),
        }
    }

    fn fd_datasync(&mut self, fd: u32) -> Result<Errno> {
        self.fd_sync(fd)
    }

    /// Advice may be ignored.
    fn fd_advise(&mut self, fd: u32, _: u64, _: u64, _: Advice) -> Result<Errno> {
        self.descriptor(fd).map(|_| Errno::Success)
    }

    fn fd_allocate(&mut self, fd: u32, offset: u64, length: u64) -> Result<Errno> {
        let inode = writable_file(&*self.descriptor(fd)?)?;
        self.change(Request::Allocate(inode, offset, length))
    }

    fn fd_filestat_set_size(&mut self, fd: u32, size: u64) -> Result<Errno> {
        let inode = writable_file(&*self.descriptor(fd)?)?;
        self.change(Request::Resize { inode, size })
    }

    fn fd_seek(&mut self, fd: u32, delta: i64, whence: Whence, result: Ptr<u64>) -> Result<Errno> {
        self.put(result, self.seek(&*self.descriptor(fd)?, delta, whence)?)
    }

    fn fd_tell(&mut self, fd: u32, result: Ptr<u64>) -> Result<Errno> {
        self.fd_seek(fd, 0, Whence::Cur, result)
    }

    /// C's `isatty` looks for a character device without the rights to seek and tell.
    fn fd_fdstat_get(&mut self, fd: u32, result: Ptr<Fdstat>) -> Result<Errno> {
        let descriptor = self.descriptor(fd)?;
        let given = |holds: bool, rights: Rights| if holds { rights } else { Rights::default() };
        let seeking = Rights::FD_SEEK | Rights::FD_TELL;
        let writing = Rights::FD_WRITE | Rights::FD_ALLOCATE | Rights::FD_FILESTAT_SET_SIZE;
        let access =
            given(descriptor.readable, Rights::FD_READ) | given(descriptor.writable, writing);
        let (filetype, own) = match descriptor.object {
            Object::Folder(_) => (Filetype::Directory, Rights::OF_FOLDERS),
            Object::Device(device) if self.seekable(&descriptor).is_none() => {
                let seeking = given(!device.is_stream(), seeking);
                (self.wasi.device_type(device), access | seeking)
            }
            Object::Pipe | Object::Direct(_) => (Filetype::Unknown, access),
            _ => (Filetype::RegularFile, access | seeking),
        };
        let common = Rights::FD_DATASYNC
            | Rights::FD_SYNC
            | Rights::FD_FDSTAT_SET_FLAGS
            | Rights::FD_ADVISE
            | Rights::FD_FILESTAT_GET
            | Rights::FD_FILESTAT_SET_TIMES
            | Rights::POLL_FD_READWRITE;
        let status = Fdstat {
            filetype,
            flags: descriptor.flags(),
            rights_base: common | own,
            rights_inheriting: given(filetype == Filetype::Directory, Rights::ALL),
        };
        self.put(result, status)
    }

    fn fd_fdstat_set_flags(&mut self, fd: u32, flags: Fdflags) -> Result<Errno> {
        self.descriptor(fd)?.set_flags(flags);
        Ok(Errno::Success)
    }

    /// Rights beyond reading and writing were withdrawn from WASI, and no libc narrows them.
    fn fd_fdstat_set_rights(&mut self, fd: u32, _: Rights, _: Rights) -> Result<Errno> {
        self.descriptor(fd).map(|_| Errno::Notsup)
    }

    fn fd_prestat_get(&mut self, fd: u32, result: Ptr<Prestat>) -> Result<Errno> {
        let name_len = preopened_name(&*self.descriptor(fd)?)?.len();
        self.put(result, Prestat { tag: 0, name_len })
    }

    fn fd_prestat_dir_name(&mut self, fd: u32, buffer: Address, capacity: usize) -> Result<Errno> {
        let name = preopened_name(&*self.descriptor(fd)?)?;
        if capacity < name.len() {
            return Ok(Errno::Nametoolong);
        }
        self.give(name, buffer, capacity).map(|_| Errno::Success)
    }

    fn sock_accept(&mut self, fd: u32, _: Fdflags, _: Ptr<u32>) -> Result<Errno> {
        self.sock_shutdown(fd, 0)
    }

    fn sock_recv(
        &mut self,
        fd: u32,
        _: Ptr<Iovec>,
        _: usize,
        _: u16,
        _: Ptr<usize>,
        _: Ptr<u16>,
    ) -> Result<Errno> {
        self.sock_shutdown(fd, 0)
    }

    fn sock_send(
        &mut self,
        fd: u32,
        _: Ptr<Iovec>,
        _: usize,
        _: u16,
        _: Ptr<usize>,
    ) -> Result<Errno> {
        self.sock_shutdown(fd, 0)
    }

    /// A job has no network, so no descriptor is ever a socket.
    fn sock_shutdown(&mut self, fd: u32, _: u8) -> Result<Errno> {
        self.descriptor(fd).map(|_| Errno::Notsock)
    }
}

fn preopened_name(descriptor: &Descriptor) -> Result<&'static [u8], Errno> {
    let is_preopened = descriptor.folder().is_ok_and(|folder| folder.preopened);
    is_preopened.then_some(PREOPENED).ok_or(Errno::Badf)
}

fn writable_file(descriptor: &Descriptor) -> Result<u64, Errno> {
    match &descriptor.object {
        Object::File(_) if descriptor.writable => Ok(descriptor.inode),
        Object::Device(_) | Object::Pipe => Err(Errno::Inval),
        _ => Err(Errno::Badf),
    }
}
