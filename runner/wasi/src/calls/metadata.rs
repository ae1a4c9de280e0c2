//! What a guest learns about files. Whatever differs between file systems, or cannot be restored,
//! is replaced: devices, inodes, the order of entries, a folder's size, the time of a change.

use rove_abi::wasi::*;
use rove_abi::{Address, Host, Ptr, Value};

use super::Call;
use super::paths::{follows, locate};
use crate::descriptor::{Descriptor, Object};
use crate::outcome::Result;
use crate::saved::{Device, Listed};
use crate::stdio::Input;
use crate::volume::protocol::{Reply, Request, Subject, Time};
use crate::volume::{ask, bare_stat, unexpected_reply};

const DEVICES_DEVICE: u64 = 2;
const PIPES_DEVICE: u64 = 3;

impl Call<'_> {
    /// Gives `encode` the entries from `cookie` on, with the cookie after each, while it wants more.
    pub(super) fn list(
        &self,
        descriptor: &Descriptor,
        cookie: u64,
        mut encode: impl FnMut(&Listed, u64) -> bool,
    ) -> Result<()> {
        let mut listing = descriptor.folder()?.listing.lock();
        if cookie == 0 || listing.is_none() {
            *listing = Some(ask!(self.volume, Request::List(descriptor.inode), Listing)?);
        }
        let entries = listing.as_deref().unwrap_or_default();
        for (index, entry) in entries.iter().enumerate().skip(cookie as usize) {
            if !encode(entry, index as u64 + 1) {
                break;
            }
        }
        Ok(())
    }
}

impl Metadata for Call<'_> {
    fn fd_filestat_get(&mut self, fd: u32, result: Ptr<Filestat>) -> Result<Errno> {
        let descriptor = self.descriptor(fd)?;
        match descriptor.object {
            Object::Device(device) => self.put(result, device_stat(self, device)?),
            Object::Pipe => self.put(result, pipe_stat(descriptor.inode)),
            _ => self.put(result, self.volume.stat(descriptor.inode)?),
        }
    }

    fn path_filestat_get(
        &mut self,
        fd: u32,
        lookup: Lookupflags,
        path: Address,
        length: usize,
        result: Ptr<Filestat>,
    ) -> Result<Errno> {
        let (name, follow) = (locate(self, fd, path, length)?, follows(lookup));
        match self
            .volume
            .ask(Request::Stat(Subject::Named { name, follow }))?
        {
            Reply::Device(device) => self.put(result, device_stat(self, device)?),
            Reply::Stat(status) => self.put(result, status.stat),
            _ => Err(unexpected_reply()),
        }
    }

    fn fd_filestat_set_times(
        &mut self,
        fd: u32,
        accessed: u64,
        modified: u64,
        which: Fstflags,
    ) -> Result<Errno> {
        let descriptor = self.descriptor(fd)?;
        let (inode, times) = (descriptor.inode, chosen_times(accessed, modified, which)?);
        match descriptor.is_in_volume() {
            true => self.change(Request::SetTimes(Subject::Open(inode), times)),
            false => Ok(Errno::Perm),
        }
    }

    fn path_filestat_set_times(
        &mut self,
        fd: u32,
        lookup: Lookupflags,
        path: Address,
        length: usize,
        accessed: u64,
        modified: u64,
        which: Fstflags,
    ) -> Result<Errno> {
        let (name, follow) = (locate(self, fd, path, length)?, follows(lookup));
        let times = chosen_times(accessed, modified, which)?;
        self.change(Request::SetTimes(Subject::Named { name, follow }, times))
    }

    /// The last entry is cut short if need be: a full buffer is how the guest knows of more.
    fn fd_readdir(
        &mut self,
        fd: u32,
        buffer: Address,
        capacity: usize,
        cookie: u64,
        result: Ptr<usize>,
    ) -> Result<Errno> {
        let mut bytes = Vec::new();
        self.list(&*self.descriptor(fd)?, cookie, |entry, next| {
            let start = bytes.len();
            let head = Dirent {
                next,
                ino: entry.inode,
                namlen: entry.name.len() as u32,
                filetype: entry.kind.filetype(),
            };
            bytes.resize(start + Dirent::size(self.width()), 0);
            head.encode(&mut bytes[start..], self.width());
            bytes.extend(&entry.name);
            bytes.len() < capacity
        })?;
        self.put(result, self.give(&bytes, buffer, capacity)?)
    }
}

pub(super) fn pipe_stat(inode: u64) -> Filestat {
    Filestat {
        dev: PIPES_DEVICE,
        nlink: 1,
        ..bare_stat(inode, Filetype::Unknown)
    }
}

pub(super) fn device_stat(call: &Call, device: Device) -> Result<Filestat> {
    let (filetype, size) = match (device, &call.wasi.stdin) {
        (Device::Stdin, Input::File(open)) => (Filetype::RegularFile, call.size(open)?),
        _ => (call.wasi.device_type(device), 0),
    };
    Ok(Filestat {
        dev: DEVICES_DEVICE,
        nlink: 1,
        size,
        ..bare_stat(device.inode(), filetype)
    })
}

/// The times of access and of modification.
fn chosen_times(accessed: u64, modified: u64, which: Fstflags) -> Result<[Time; 2]> {
    let choose = |nanos, given, now| match (which.contains(given), which.contains(now)) {
        (true, true) => Err(Errno::Inval),
        (true, false) => Ok(Time::Since1970Ns(nanos)),
        (false, true) => Ok(Time::Now),
        (false, false) => Ok(Time::Unchanged),
    };
    Ok([
        choose(accessed, Fstflags::ATIM, Fstflags::ATIM_NOW)?,
        choose(modified, Fstflags::MTIM, Fstflags::MTIM_NOW)?,
    ])
}
