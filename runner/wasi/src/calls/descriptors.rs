//! Calls on a descriptor that move no data.

use std::time::Duration;

use super::{Call, Result};
use crate::abi::types::*;
use crate::abi::{GuestPtr, Stop};
use crate::descriptor::{Descriptor, Device, Object};
use crate::volume::protocol::Request;
use crate::{Backlog, Outcome, limits};

/// The name of the one preopened folder. Relative paths start there too.
const PREOPENED: &[u8] = b"/";

impl Call<'_> {
    pub(crate) fn fd_close(&mut self, fd: Fd) -> Result<()> {
        let closed = self.wasi.table.write().remove(fd.into())?;
        self.wasi.release(&closed)
    }

    pub(crate) fn fd_renumber(&mut self, from: Fd, to: Fd) -> Result<()> {
        let mut table = self.wasi.table.write();
        table.get(to.into())?;
        let descriptor = table.remove(from.into())?;
        let closed = table.place(to.into(), descriptor);
        drop(table);
        closed.map_or(Ok(()), |closed| self.wasi.release(&closed))
    }

    /// The work directory does not outlive a crash. What makes a file durable is a checkpoint.
    /// On stdout and stderr, this waits until nothing is kept back.
    pub(crate) fn fd_sync(&mut self, fd: Fd) -> Result<()> {
        let output = match self.descriptor(fd)?.object {
            Object::Device(Device::Stdout) => &self.wasi.outputs[0],
            Object::Device(Device::Stderr) => &self.wasi.outputs[1],
            _ => return Ok(()),
        };
        match output.show_held(Duration::ZERO, self.now()) {
            Backlog::None => Ok(()),
            Backlog::Stalled => Err(self.retry_after(limits::STREAM_POLL_NS)),
            Backlog::DiskFull => Err(Stop(Outcome::DiskFull)),
            Backlog::Failed(cause) => Err(Stop(Outcome::Failed(cause))),
        }
    }

    pub(crate) fn fd_datasync(&mut self, fd: Fd) -> Result<()> {
        self.fd_sync(fd)
    }

    /// Advice may be ignored.
    pub(crate) fn fd_advise(&mut self, fd: Fd, _: u64, _: u64, _: Advice) -> Result<()> {
        self.descriptor(fd).map(drop)
    }

    pub(crate) fn fd_allocate(&mut self, fd: Fd, offset: u64, length: u64) -> Result<()> {
        let inode = writable_file(&*self.descriptor(fd)?)?;
        self.volume.tell(Request::Allocate {
            inode,
            offset,
            length,
        })
    }

    pub(crate) fn fd_filestat_set_size(&mut self, fd: Fd, size: u64) -> Result<()> {
        let inode = writable_file(&*self.descriptor(fd)?)?;
        self.volume.tell(Request::Resize { inode, size })
    }

    pub(crate) fn fd_seek(&mut self, fd: Fd, delta: i64, whence: Whence) -> Result<u64> {
        let descriptor = self.descriptor(fd)?;
        let Some(open) = self.seekable(&descriptor) else {
            return match descriptor.object {
                Object::Device(Device::Null | Device::Zero | Device::Random) => Ok(0),
                Object::Folder(_) => Err(Errno::Badf.into()),
                _ => Err(Errno::Spipe.into()),
            };
        };
        let mut offset = open.offset.lock();
        let base = match whence {
            Whence::Set => 0,
            Whence::Cur => *offset,
            Whence::End => self.size(open)?,
        };
        let target = base.checked_add_signed(delta);
        *offset = target
            .filter(|&at| at <= i64::MAX as u64)
            .ok_or(Errno::Inval)?;
        Ok(*offset)
    }

    pub(crate) fn fd_tell(&mut self, fd: Fd) -> Result<u64> {
        self.fd_seek(fd, 0, Whence::Cur)
    }

    /// A stream that is no terminal is of no kind that WASI knows.
    pub(super) fn device_type(&self, device: Device) -> Filetype {
        let is_character_device = match device {
            Device::Stdin => false,
            Device::Stdout => self.wasi.outputs[0].terminal,
            Device::Stderr => self.wasi.outputs[1].terminal,
            Device::Null | Device::Zero | Device::Random => true,
        };
        if is_character_device {
            Filetype::CharacterDevice
        } else {
            Filetype::Unknown
        }
    }

    /// C's `isatty` looks for a character device without the rights to seek and tell.
    pub(crate) fn fd_fdstat_get(&mut self, fd: Fd) -> Result<Fdstat> {
        let descriptor = self.descriptor(fd)?;
        let seeking = Rights::FD_SEEK | Rights::FD_TELL;
        let of_files = Rights::FD_DATASYNC
            | Rights::FD_SYNC
            | Rights::FD_FDSTAT_SET_FLAGS
            | Rights::FD_ADVISE
            | Rights::FD_FILESTAT_GET
            | Rights::FD_FILESTAT_SET_TIMES
            | Rights::POLL_FD_READWRITE;
        let writing = Rights::FD_WRITE | Rights::FD_ALLOCATE | Rights::FD_FILESTAT_SET_SIZE;
        let mut access = of_files;
        access.set(Rights::FD_READ, descriptor.readable);
        access.set(writing, descriptor.writable);
        let (fs_filetype, fs_rights_base) = match descriptor.object {
            Object::Folder(_) => {
                let sockets = Rights::SOCK_ACCEPT | Rights::SOCK_SHUTDOWN;
                let not_of_folders = seeking | writing | sockets | Rights::FD_READ;
                (Filetype::Directory, Rights::all() - not_of_folders)
            }
            Object::Device(device) if self.seekable(&descriptor).is_none() => {
                access.set(
                    seeking,
                    matches!(device, Device::Null | Device::Zero | Device::Random),
                );
                (self.device_type(device), access)
            }
            _ => (Filetype::RegularFile, access | seeking),
        };
        let is_folder = fs_filetype == Filetype::Directory;
        Ok(Fdstat {
            fs_filetype,
            fs_flags: descriptor.flags(),
            fs_rights_base,
            fs_rights_inheriting: if is_folder {
                Rights::all()
            } else {
                Rights::empty()
            },
        })
    }

    pub(crate) fn fd_fdstat_set_flags(&mut self, fd: Fd, flags: Fdflags) -> Result<()> {
        self.descriptor(fd)?.set_flags(flags);
        Ok(())
    }

    /// Rights beyond reading and writing were withdrawn from WASI, and no libc narrows them.
    pub(crate) fn fd_fdstat_set_rights(&mut self, fd: Fd, _: Rights, _: Rights) -> Result<()> {
        self.descriptor(fd)?;
        Err(Errno::Notsup.into())
    }

    pub(crate) fn fd_prestat_get(&mut self, fd: Fd) -> Result<Prestat> {
        if !self
            .descriptor(fd)?
            .folder()
            .is_ok_and(|folder| folder.preopened)
        {
            return Err(Errno::Badf.into());
        }
        let pr_name_len = PREOPENED.len() as u32;
        Ok(Prestat::Dir(PrestatDir { pr_name_len }))
    }

    pub(crate) fn fd_prestat_dir_name(
        &mut self,
        fd: Fd,
        buffer: GuestPtr<u8>,
        length: u32,
    ) -> Result<()> {
        self.fd_prestat_get(fd)?;
        if (length as usize) < PREOPENED.len() {
            return Err(Errno::Nametoolong.into());
        }
        self.give(PREOPENED, buffer, length).map(drop)
    }

    /// A job has no network, so no descriptor is ever a socket.
    fn not_a_socket<T>(&self, fd: Fd) -> Result<T> {
        self.descriptor(fd)?;
        Err(Errno::Notsock.into())
    }

    pub(crate) fn sock_accept(&mut self, fd: Fd, _: Fdflags) -> Result<Fd> {
        self.not_a_socket(fd)
    }

    pub(crate) fn sock_recv(
        &mut self,
        fd: Fd,
        _: IovecArray,
        _: Riflags,
    ) -> Result<(u32, Roflags)> {
        self.not_a_socket(fd)
    }

    pub(crate) fn sock_send(&mut self, fd: Fd, _: CiovecArray, _: Siflags) -> Result<u32> {
        self.not_a_socket(fd)
    }

    pub(crate) fn sock_shutdown(&mut self, fd: Fd, _: Sdflags) -> Result<()> {
        self.not_a_socket(fd)
    }
}

fn writable_file(descriptor: &Descriptor) -> Result<u64> {
    match &descriptor.object {
        Object::File(_) if descriptor.writable => Ok(descriptor.inode),
        Object::Device(_) => Err(Errno::Inval.into()),
        _ => Err(Errno::Badf.into()),
    }
}
