//! Calls that name a file. Only the home looks into a path.

use super::{Call, Result};
use crate::Outcome;
use crate::abi::types::*;
use crate::abi::{GuestPtr, Stop};
use crate::descriptor::{Descriptor, Device, Folder, Kind, Object, OpenFile};
use crate::limits;
use crate::volume::ask;
use crate::volume::protocol::{Name, Opening, Request};

type Text = GuestPtr<str>;

/// A path from the guest, and the folder at which it starts.
pub(super) struct Located {
    folder: u64,
    preopened: bool,
    path: Vec<u8>,
}

impl Located {
    pub(super) fn name(&self) -> Name<'_> {
        let (folder, path) = (self.folder, &self.path);
        Name { folder, path }
    }
}

pub(super) fn follows(lookup: Lookupflags) -> bool {
    lookup.contains(Lookupflags::SYMLINK_FOLLOW)
}

impl Call<'_> {
    fn path(&self, text: Text) -> Result<Vec<u8>> {
        if text.len() > limits::PATH_BYTES {
            return Err(Errno::Nametoolong.into());
        }
        Ok(self.memory.to_vec(text.as_bytes())?)
    }

    pub(super) fn locate(&self, fd: Fd, text: Text) -> Result<Located> {
        let (base, path) = (self.descriptor(fd)?, self.path(text)?);
        Ok(Located {
            folder: base.inode,
            preopened: base.folder()?.preopened,
            path,
        })
    }

    /// A device has its name only while the job has no file of that name.
    pub(super) fn device_at(&self, at: &Located) -> Result<Option<Device>> {
        let Some(device) = Device::named(&at.path).filter(|_| at.preopened) else {
            return Ok(None);
        };
        let (name, follow) = (at.name(), false);
        match self.volume.tell(Request::StatNamed { name, follow }) {
            Err(Stop(Outcome::Done(_))) => Ok(Some(device)),
            found => found.map(|()| None),
        }
    }

    #[expect(clippy::too_many_arguments, reason = "WASI's own signature")]
    pub(crate) fn path_open(
        &mut self,
        fd: Fd,
        lookup: Lookupflags,
        path: Text,
        how: Oflags,
        rights: Rights,
        _inheriting: Rights,
        flags: Fdflags,
    ) -> Result<Fd> {
        let at = self.locate(fd, path)?;
        // An open that fails for want of a number must not create or truncate anything.
        self.wasi.table.read().lowest_free()?;
        let readable = rights.contains(Rights::FD_READ);
        let how = Opening {
            writable: rights.contains(Rights::FD_WRITE),
            create: how.contains(Oflags::CREAT),
            exclusive: how.contains(Oflags::EXCL),
            truncate: how.contains(Oflags::TRUNC),
            only_folder: how.contains(Oflags::DIRECTORY),
            follow: follows(lookup),
        };
        let descriptor = match self.device_at(&at)? {
            Some(_) if how.only_folder => return Err(Errno::Notdir.into()),
            Some(_) if how.create && how.exclusive => return Err(Errno::Exist.into()),
            Some(device) => Descriptor::of_device(device, readable, how.writable),
            None => self.open(at.name(), how, readable)?,
        };
        descriptor.set_flags(flags);
        let mut table = self.wasi.table.write();
        let Ok(number) = table.lowest_free() else {
            // Another thread has taken the last.
            drop(table);
            self.wasi.release(&descriptor)?;
            return Err(Errno::Mfile.into());
        };
        table.place(number, descriptor);
        Ok(number.into())
    }

    fn open(&self, name: Name, how: Opening, readable: bool) -> Result<Descriptor> {
        let (inode, kind) = ask!(self.volume, Request::Open { name, how }, Opened)?;
        Ok(if kind == Kind::Folder {
            Descriptor::new(Object::Folder(Folder::new(false, None)), inode, true, false)
        } else {
            let file = Object::File(OpenFile::in_volume(inode, 0));
            Descriptor::new(file, inode, readable, how.writable)
        })
    }

    pub(crate) fn path_create_directory(&mut self, fd: Fd, path: Text) -> Result<()> {
        let at = self.locate(fd, path)?;
        self.volume.tell(Request::MakeFolder(at.name()))
    }

    pub(crate) fn path_remove_directory(&mut self, fd: Fd, path: Text) -> Result<()> {
        let at = self.locate(fd, path)?;
        self.volume.tell(Request::RemoveFolder(at.name()))
    }

    pub(crate) fn path_unlink_file(&mut self, fd: Fd, path: Text) -> Result<()> {
        let at = self.locate(fd, path)?;
        self.volume.tell(Request::Unlink(at.name()))
    }

    pub(crate) fn path_rename(
        &mut self,
        from_fd: Fd,
        from: Text,
        to_fd: Fd,
        to: Text,
    ) -> Result<()> {
        let (from, to) = (self.locate(from_fd, from)?, self.locate(to_fd, to)?);
        let (from, to) = (from.name(), to.name());
        self.volume.tell(Request::Rename { from, to })
    }

    pub(crate) fn path_link(
        &mut self,
        from_fd: Fd,
        lookup: Lookupflags,
        from: Text,
        to_fd: Fd,
        to: Text,
    ) -> Result<()> {
        let (from, to) = (self.locate(from_fd, from)?, self.locate(to_fd, to)?);
        let (from, follow, to) = (from.name(), follows(lookup), to.name());
        self.volume.tell(Request::Link { from, follow, to })
    }

    pub(crate) fn path_symlink(&mut self, target: Text, fd: Fd, path: Text) -> Result<()> {
        let (target, at) = (&self.path(target)?, self.locate(fd, path)?);
        let name = at.name();
        self.volume.tell(Request::Symlink { target, name })
    }

    pub(crate) fn path_readlink(
        &mut self,
        fd: Fd,
        path: Text,
        buffer: GuestPtr<u8>,
        capacity: u32,
    ) -> Result<u32> {
        let at = self.locate(fd, path)?;
        let target = ask!(self.volume, Request::ReadLink(at.name()), Target)?;
        self.give(&target, buffer, capacity)
    }
}
