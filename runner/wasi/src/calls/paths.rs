//! Calls that name a file. `cap-std` resolves every path, and lets none leave its folder.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt};
use cap_std::fs::{Dir, OpenOptions};

use super::{Call, Result};
use crate::abi::GuestPtr;
use crate::abi::types::*;
use crate::descriptor::{Descriptor, Device, Folder, Object, OpenFile};
use crate::inodes::identity;
use crate::limits;

type Text = GuestPtr<str>;

impl Call<'_> {
    /// Any bytes will do, since the name of an input need not be UTF-8.
    pub(super) fn path(&self, text: Text) -> Result<PathBuf> {
        if text.len() > limits::PATH_BYTES {
            return Err(Errno::Nametoolong.into());
        }
        let bytes = self.memory.to_vec(text.as_bytes())?;
        if bytes.contains(&0) {
            return Err(Errno::Inval.into());
        }
        Ok(OsString::from_vec(bytes).into())
    }

    /// A device has its name only while the job has no file of that name.
    pub(super) fn device_at(base: &Descriptor, path: &Path) -> Option<Device> {
        let device = Device::named(path.as_os_str().as_bytes())?;
        let is_free = base.dir().ok()?.symlink_metadata(path).is_err();
        (base.folder().ok()?.preopened && is_free).then_some(device)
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
        let (base, path) = (self.descriptor(fd)?, self.path(path)?);
        // An open that fails for want of a number must not create or truncate anything.
        self.wasi.table.read().lowest_free()?;
        let readable = rights.contains(Rights::FD_READ);
        let writable = rights.contains(Rights::FD_WRITE);
        let descriptor = match Self::device_at(&base, &path) {
            Some(_) if how.contains(Oflags::DIRECTORY) => return Err(Errno::Notdir.into()),
            Some(_) if how.contains(Oflags::CREAT | Oflags::EXCL) => {
                return Err(Errno::Exist.into());
            }
            Some(device) => Descriptor::of_device(device, readable, writable),
            None => {
                let follow = lookup.contains(Lookupflags::SYMLINK_FOLLOW);
                let file = open(base.dir()?, &path, how, follow, writable)?;
                let metadata = cap_std::fs::Metadata::from_file(&file)?;
                let inode = self.wasi.inodes.lock().number(&metadata);
                if metadata.is_dir() {
                    let folder = Folder::new(Some(Dir::from_std_file(file)), false);
                    Descriptor::new(Object::Folder(folder), inode, true, false)
                } else {
                    Descriptor::new(
                        Object::File(OpenFile::new(file, 0)),
                        inode,
                        readable,
                        writable,
                    )
                }
            }
        };
        descriptor.set_flags(flags);
        let mut table = self.wasi.table.write();
        let number = table.lowest_free()?;
        table.place(number, descriptor);
        Ok(number.into())
    }

    pub(crate) fn path_create_directory(&mut self, fd: Fd, path: Text) -> Result<()> {
        Ok(self.descriptor(fd)?.dir()?.create_dir(self.path(path)?)?)
    }

    pub(crate) fn path_remove_directory(&mut self, fd: Fd, path: Text) -> Result<()> {
        let (base, path) = (self.descriptor(fd)?, self.path(path)?);
        let dir = base.dir()?;
        self.removing_name(dir, &path, || dir.remove_dir(&path))
    }

    pub(crate) fn path_unlink_file(&mut self, fd: Fd, path: Text) -> Result<()> {
        let (base, path) = (self.descriptor(fd)?, self.path(path)?);
        let dir = base.dir()?;
        self.removing_name(dir, &path, || dir.remove_file(&path))
    }

    pub(crate) fn path_rename(
        &mut self,
        from_fd: Fd,
        from: Text,
        to_fd: Fd,
        to: Text,
    ) -> Result<()> {
        let (from_base, from) = (self.descriptor(from_fd)?, self.path(from)?);
        let (to_base, to) = (self.descriptor(to_fd)?, self.path(to)?);
        let (from_dir, to_dir) = (from_base.dir()?, to_base.dir()?);
        self.removing_name(to_dir, &to, || from_dir.rename(from, to_dir, &to))
    }

    /// Makes a change that takes the name `path` from whatever has it.
    fn removing_name(
        &self,
        dir: &Dir,
        path: &Path,
        change: impl FnOnce() -> io::Result<()>,
    ) -> Result<()> {
        // Locked throughout, lest a new file get the freed inode and with it the old number.
        let mut inodes = self.wasi.inodes.lock();
        let before = dir.symlink_metadata(path);
        change()?;
        if let Ok(before) = before {
            let after = dir.symlink_metadata(path);
            if !after.is_ok_and(|after| identity(&after) == identity(&before)) {
                inodes.unlinked(&before);
            }
        }
        Ok(())
    }

    pub(crate) fn path_link(
        &mut self,
        from_fd: Fd,
        lookup: Lookupflags,
        from: Text,
        to_fd: Fd,
        to: Text,
    ) -> Result<()> {
        let (from_base, mut from) = (self.descriptor(from_fd)?, self.path(from)?);
        let (to_base, to) = (self.descriptor(to_fd)?, self.path(to)?);
        if lookup.contains(Lookupflags::SYMLINK_FOLLOW) {
            from = from_base.dir()?.canonicalize(from)?;
        }
        Ok(from_base.dir()?.hard_link(from, to_base.dir()?, to)?)
    }

    /// An absolute target is refused here. One that climbs out is refused when it is followed.
    pub(crate) fn path_symlink(&mut self, target: Text, fd: Fd, path: Text) -> Result<()> {
        let (target, path) = (self.path(target)?, self.path(path)?);
        Ok(self.descriptor(fd)?.dir()?.symlink(target, path)?)
    }

    pub(crate) fn path_readlink(
        &mut self,
        fd: Fd,
        path: Text,
        buffer: GuestPtr<u8>,
        capacity: u32,
    ) -> Result<u32> {
        let target = self.descriptor(fd)?.dir()?.read_link(self.path(path)?)?;
        self.give(target.as_os_str().as_bytes(), buffer, capacity)
    }
}

fn open(
    dir: &Dir,
    path: &Path,
    how: Oflags,
    follow: bool,
    writable: bool,
) -> Result<std::fs::File> {
    let changes = how.intersects(Oflags::CREAT | Oflags::TRUNC);
    if how.contains(Oflags::DIRECTORY) {
        return match (changes, follow) {
            (true, _) => Err(Errno::Inval.into()),
            (false, true) => Ok(dir.open_dir(path)?.into_std_file()),
            (false, false) => Ok(dir.open_dir_nofollow(path)?.into_std_file()),
        };
    }
    let mut options = OpenOptions::new();
    options
        .read(true)
        .write(writable || changes)
        .create(how.contains(Oflags::CREAT))
        .create_new(how.contains(Oflags::CREAT | Oflags::EXCL))
        .truncate(how.contains(Oflags::TRUNC))
        .follow(FollowSymlinks::follow(follow));
    Ok(dir.open_with(path, &options)?.into_std())
}
