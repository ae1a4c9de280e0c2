//! Calls that name a file. Only the home looks into a path.

use rove_abi::files::{FILE_MODE, FOLDER_MODE};
use rove_abi::wasi::*;
use rove_abi::{Address, Ptr};

use super::Call;
use crate::descriptor::{Descriptor, Folder, Object, Offset, OpenFile, Removed};
use crate::limits;
use crate::outcome::{Outcome, Result};
use crate::saved::{Device, Effect, Kind};
use crate::volume::protocol::{Name, Opening, Reply, Request, Style};
use crate::volume::{ask, unexpected_reply};

pub(super) fn follows(lookup: Lookupflags) -> bool {
    lookup.contains(Lookupflags::SYMLINK_FOLLOW)
}

fn read_path(call: &Call, path: Address, length: usize) -> Result<Vec<u8>> {
    if length > limits::PATH_BYTES {
        return Err(Errno::Nametoolong.into());
    }
    Ok(call.span(path, length)?.to_vec())
}

pub(super) fn locate(call: &Call, fd: u32, path: Address, length: usize) -> Result<Name> {
    let (base, path) = (call.descriptor(fd)?, read_path(call, path, length)?);
    Ok(Name {
        folder: base.inode,
        style: match base.folder()?.preopened {
            true => Style::Preopened,
            false => Style::Confined,
        },
        path,
    })
}

impl Call<'_> {
    /// Gives the new descriptor's number.
    pub(super) fn open(&mut self, name: Result<Name>, how: Opening, flags: Fdflags) -> Result<u32> {
        if self.state.closing.is_some() {
            return self.finish_closing().and(Err(Errno::Mfile.into()));
        }
        let name = name.and_then(|name| {
            // An open that fails for want of a number must not create or truncate anything.
            self.wasi.table.read().lowest_free(0)?;
            Ok(name)
        });
        let (name, obstacle) = match name {
            // Another thread has closed the folder, or taken the last number, while the request was
            // out. The home may hold the file by now, so its reply must still be taken.
            Err(obstacle) if self.state.request.is_some() => (Name::default(), Some(obstacle)),
            name => (name?, None),
        };
        let reply = match (self.volume.ask(Request::Open { name, how }), obstacle) {
            (Err(Outcome::Done(_)), Some(obstacle)) => return Err(obstacle),
            (reply, _) => reply?,
        };
        let descriptor = match reply {
            Reply::Device(_) if how.only_folder => return Err(Errno::Notdir.into()),
            Reply::Device(_) if how.create && how.exclusive => return Err(Errno::Exist.into()),
            Reply::Device(device) => match self.redirected(device)? {
                Some(fd) => return self.duplicate(fd, 0),
                None => Descriptor::of_device(device, how.readable, how.writable),
            },
            Reply::Effect(Effect::Opened {
                inode,
                kind: Kind::Folder,
            }) => Descriptor::new(Object::Folder(Folder::new(false)), inode, true, false),
            Reply::Effect(Effect::Opened { inode, .. }) => {
                let file = Object::File(OpenFile::in_volume(inode, Offset::default()));
                Descriptor::new(file, inode, how.readable, how.writable)
            }
            _ => return Err(unexpected_reply()),
        };
        descriptor.set_flags(flags);
        self.admit(descriptor)
    }

    /// Gives a new descriptor the lowest free number.
    pub(super) fn admit(&mut self, mut descriptor: Descriptor) -> Result<u32> {
        let mut table = self.wasi.table.write();
        descriptor.description = table.new_description();
        let Ok(number) = table.lowest_free(0) else {
            // Another thread has taken the last.
            drop(table);
            self.begin_closing(Some(Removed {
                descriptor: descriptor.into(),
                stays_open: false,
            }));
            return self.finish_closing().and(Err(Errno::Mfile.into()));
        };
        table.place(number, descriptor);
        Ok(number)
    }

    /// On Linux, `/dev/stdout` is whatever descriptor 1 is by now. Gives that number if the guest
    /// has put something else there.
    pub(super) fn redirected(&self, device: Device) -> Result<Option<u32>> {
        if !self.is_linux || !device.is_stream() {
            return Ok(None);
        }
        let fd = device as u32;
        let descriptor = self.descriptor(fd).map_err(|_| Errno::Noent)?;
        let is_itself = matches!(descriptor.object, Object::Device(it) if it == device);
        Ok((!is_itself).then_some(fd))
    }
}

impl Paths for Call<'_> {
    fn path_open(
        &mut self,
        fd: u32,
        lookup: Lookupflags,
        path: Address,
        length: usize,
        how: Oflags,
        rights: Rights,
        _inheriting: Rights,
        flags: Fdflags,
        result: Ptr<u32>,
    ) -> Result<Errno> {
        let how = Opening {
            readable: rights.contains(Rights::FD_READ),
            writable: rights.contains(Rights::FD_WRITE),
            create: how.contains(Oflags::CREAT),
            exclusive: how.contains(Oflags::EXCL),
            truncate: how.contains(Oflags::TRUNC),
            only_folder: how.contains(Oflags::DIRECTORY),
            follow: follows(lookup),
            mode: FILE_MODE,
        };
        let number = self.open(locate(self, fd, path, length), how, flags)?;
        self.put(result, number)
    }

    fn path_create_directory(&mut self, fd: u32, path: Address, length: usize) -> Result<Errno> {
        self.change(Request::MakeFolder(
            locate(self, fd, path, length)?,
            FOLDER_MODE,
        ))
    }

    fn path_remove_directory(&mut self, fd: u32, path: Address, length: usize) -> Result<Errno> {
        self.change(Request::RemoveFolder(locate(self, fd, path, length)?))
    }

    fn path_unlink_file(&mut self, fd: u32, path: Address, length: usize) -> Result<Errno> {
        self.change(Request::Unlink(locate(self, fd, path, length)?))
    }

    fn path_rename(
        &mut self,
        from_fd: u32,
        from: Address,
        from_length: usize,
        to_fd: u32,
        to: Address,
        to_length: usize,
    ) -> Result<Errno> {
        self.change(Request::Rename {
            from: locate(self, from_fd, from, from_length)?,
            to: locate(self, to_fd, to, to_length)?,
            may_replace: true,
        })
    }

    fn path_link(
        &mut self,
        from_fd: u32,
        lookup: Lookupflags,
        from: Address,
        from_length: usize,
        to_fd: u32,
        to: Address,
        to_length: usize,
    ) -> Result<Errno> {
        self.change(Request::Link {
            from: locate(self, from_fd, from, from_length)?,
            follow: follows(lookup),
            to: locate(self, to_fd, to, to_length)?,
        })
    }

    fn path_symlink(
        &mut self,
        target: Address,
        target_length: usize,
        fd: u32,
        path: Address,
        length: usize,
    ) -> Result<Errno> {
        self.change(Request::Symlink {
            target: &read_path(self, target, target_length)?,
            name: locate(self, fd, path, length)?,
        })
    }

    fn path_readlink(
        &mut self,
        fd: u32,
        path: Address,
        length: usize,
        buffer: Address,
        capacity: usize,
        result: Ptr<usize>,
    ) -> Result<Errno> {
        let name = locate(self, fd, path, length)?;
        let target = ask!(self.volume, Request::ReadLink(name), Path)?;
        self.put(result, self.give(&target, buffer, capacity)?)
    }
}
