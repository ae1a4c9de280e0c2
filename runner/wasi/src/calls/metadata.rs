//! What a guest learns about files. Whatever differs between file systems, or cannot be restored,
//! is replaced: devices, inodes, the order of entries, a folder's size, the time of a change.

use super::paths::follows;
use super::{Call, Result};
use crate::abi::GuestPtr;
use crate::abi::types::*;
use crate::descriptor::{Device, Object};
use crate::volume::ask;
use crate::volume::protocol::{Request, Stat, Time};

const WORK_DIRECTORY_DEVICE: u64 = 1;
const DEVICES_DEVICE: u64 = 2;

impl Call<'_> {
    pub(crate) fn fd_filestat_get(&mut self, fd: Fd) -> Result<Filestat> {
        let descriptor = self.descriptor(fd)?;
        match descriptor.object {
            Object::Device(device) => self.device_stat(device),
            _ => self.volume.stat(descriptor.inode).map(filestat),
        }
    }

    pub(crate) fn path_filestat_get(
        &mut self,
        fd: Fd,
        lookup: Lookupflags,
        path: GuestPtr<str>,
    ) -> Result<Filestat> {
        let at = self.locate(fd, path)?;
        if let Some(device) = self.device_at(&at)? {
            return self.device_stat(device);
        }
        let (name, follow) = (at.name(), follows(lookup));
        ask!(self.volume, Request::StatNamed { name, follow }, Stat).map(filestat)
    }

    fn device_stat(&self, device: Device) -> Result<Filestat> {
        let (filetype, size) = match (device, &self.wasi.stdin) {
            (Device::Stdin, crate::stdio::Input::File(open)) => {
                (Filetype::RegularFile, self.size(open)?)
            }
            _ => (self.device_type(device), 0),
        };
        Ok(Filestat {
            dev: DEVICES_DEVICE,
            ino: device.inode(),
            filetype,
            nlink: 1,
            size,
            atim: 0,
            mtim: 0,
            ctim: 0,
        })
    }

    pub(crate) fn fd_filestat_set_times(
        &mut self,
        fd: Fd,
        accessed: u64,
        modified: u64,
        which: Fstflags,
    ) -> Result<()> {
        let descriptor = self.descriptor(fd)?;
        let (inode, times) = (descriptor.inode, chosen_times(accessed, modified, which)?);
        match descriptor.object {
            Object::Device(_) => Err(Errno::Perm.into()),
            _ => self.volume.tell(Request::SetTimes { inode, times }),
        }
    }

    pub(crate) fn path_filestat_set_times(
        &mut self,
        fd: Fd,
        lookup: Lookupflags,
        path: GuestPtr<str>,
        accessed: u64,
        modified: u64,
        which: Fstflags,
    ) -> Result<()> {
        let at = self.locate(fd, path)?;
        self.volume.tell(Request::SetTimesNamed {
            name: at.name(),
            follow: follows(lookup),
            times: chosen_times(accessed, modified, which)?,
        })
    }

    /// The last entry is cut short if need be: a full buffer is how the guest knows of more.
    pub(crate) fn fd_readdir(
        &mut self,
        fd: Fd,
        buffer: GuestPtr<u8>,
        capacity: u32,
        cookie: u64,
    ) -> Result<u32> {
        let descriptor = self.descriptor(fd)?;
        let folder = descriptor.folder()?;
        let mut listing = folder.listing.lock();
        if cookie == 0 || listing.is_none() {
            let inode = descriptor.inode;
            *listing = Some(ask!(self.volume, Request::List { inode }, Listing)?);
        }
        let mut bytes = Vec::new();
        let entries = listing.as_deref().unwrap_or_default();
        for (index, entry) in entries.iter().enumerate().skip(cookie as usize) {
            if bytes.len() >= capacity as usize {
                break;
            }
            bytes.extend((index as u64 + 1).to_le_bytes());
            bytes.extend(entry.inode.to_le_bytes());
            bytes.extend((entry.name.len() as u32).to_le_bytes());
            bytes.extend([entry.kind.filetype().into(), 0, 0, 0]);
            bytes.extend(&entry.name);
        }
        self.give(&bytes, buffer, capacity)
    }
}

fn filestat(stat: Stat) -> Filestat {
    Filestat {
        dev: WORK_DIRECTORY_DEVICE,
        ino: stat.inode,
        filetype: stat.kind.filetype(),
        nlink: stat.links,
        size: stat.size,
        atim: stat.accessed_ns,
        mtim: stat.modified_ns,
        ctim: stat.modified_ns,
    }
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
