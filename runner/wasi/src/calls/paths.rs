//! Calls that name a file. Only the home looks into a path.

use rove_abi::wasi::*;
use rove_abi::{Address, Ptr};

use super::Call;
use crate::descriptor::{Descriptor, Folder, Object, OpenFile};
use crate::limits;
use crate::outcome::{Outcome, Result};
use crate::saved::{Effect, Kind};
use crate::volume::protocol::{Name, Opening, Reply, Request};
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
        has_devices: base.folder()?.preopened,
        path,
    })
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
        if self.state.closing.is_some() {
            return self.finish_closing().map(|_| Errno::Mfile);
        }
        let name = locate(self, fd, path, length).and_then(|name| {
            // An open that fails for want of a number must not create or truncate anything.
            self.wasi.table.read().lowest_free()?;
            Ok(name)
        });
        let (name, obstacle) = match name {
            // Another thread has closed the folder, or taken the last number, while the request was
            // out. The home may hold the file by now, so its reply must still be taken.
            Err(obstacle) if self.state.request.is_some() => (Name::default(), Some(obstacle)),
            name => (name?, None),
        };
        let readable = rights.contains(Rights::FD_READ);
        let how = Opening {
            writable: rights.contains(Rights::FD_WRITE),
            create: how.contains(Oflags::CREAT),
            exclusive: how.contains(Oflags::EXCL),
            truncate: how.contains(Oflags::TRUNC),
            only_folder: how.contains(Oflags::DIRECTORY),
            follow: follows(lookup),
        };
        let reply = match (self.volume.ask(Request::Open { name, how }), obstacle) {
            (Err(Outcome::Done(_)), Some(obstacle)) => return Err(obstacle),
            (reply, _) => reply?,
        };
        let descriptor = match reply {
            Reply::Device(_) if how.only_folder => return Ok(Errno::Notdir),
            Reply::Device(_) if how.create && how.exclusive => return Ok(Errno::Exist),
            Reply::Device(device) => Descriptor::of_device(device, readable, how.writable),
            Reply::Effect(Effect::Opened {
                inode,
                kind: Kind::Folder,
            }) => Descriptor::new(Object::Folder(Folder::new(false, None)), inode, true, false),
            Reply::Effect(Effect::Opened { inode, .. }) => {
                let file = Object::File(OpenFile::in_volume(inode, 0));
                Descriptor::new(file, inode, readable, how.writable)
            }
            _ => return Err(unexpected_reply()),
        };
        descriptor.set_flags(flags);
        let mut table = self.wasi.table.write();
        let Ok(number) = table.lowest_free() else {
            // Another thread has taken the last.
            drop(table);
            self.state.closing = descriptor.held_inode();
            return self.finish_closing().map(|_| Errno::Mfile);
        };
        table.place(number, descriptor);
        self.put(result, number)
    }

    fn path_create_directory(&mut self, fd: u32, path: Address, length: usize) -> Result<Errno> {
        self.change(Request::MakeFolder(locate(self, fd, path, length)?))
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
        let target = ask!(self.volume, Request::ReadLink(name), Target)?;
        self.put(result, self.give(&target, buffer, capacity)?)
    }
}
