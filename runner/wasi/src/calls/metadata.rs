//! What a guest learns about files. Whatever differs between file systems, or cannot be restored,
//! is replaced: devices, inodes, the order of entries, a folder's size, the time of a change.

use std::fs::FileTimes;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::time::{Duration, SystemTime};

use cap_fs_ext::{DirExt, SystemTimeSpec};
use cap_std::fs::{Dir, Metadata, MetadataExt};

use super::{Call, Result, since_1970};
use crate::abi::GuestPtr;
use crate::abi::types::*;
use crate::descriptor::{Device, Kind, Listed, Object};

const WORK_DIRECTORY_DEVICE: u64 = 1;
const DEVICES_DEVICE: u64 = 2;

impl Call<'_> {
    pub(crate) fn fd_filestat_get(&mut self, fd: Fd) -> Result<Filestat> {
        let descriptor = self.descriptor(fd)?;
        let inode = descriptor.inode;
        match &descriptor.object {
            Object::Device(device) => self.device_stat(*device),
            Object::File(open) => Ok(filestat(&Metadata::from_file(&open.file)?, inode)),
            Object::Folder(folder) => Ok(match &folder.dir {
                Some(dir) => filestat(&dir.dir_metadata()?, inode),
                None => blank_stat(WORK_DIRECTORY_DEVICE, inode, Filetype::Directory),
            }),
        }
    }

    pub(crate) fn path_filestat_get(
        &mut self,
        fd: Fd,
        lookup: Lookupflags,
        path: GuestPtr<str>,
    ) -> Result<Filestat> {
        let (descriptor, path) = (self.descriptor(fd)?, self.path(path)?);
        if let Some(device) = Self::device_at(&descriptor, &path) {
            return self.device_stat(device);
        }
        let metadata = if lookup.contains(Lookupflags::SYMLINK_FOLLOW) {
            descriptor.dir()?.metadata(path)?
        } else {
            descriptor.dir()?.symlink_metadata(path)?
        };
        Ok(filestat(
            &metadata,
            self.wasi.inodes.lock().number(&metadata),
        ))
    }

    fn device_stat(&self, device: Device) -> Result<Filestat> {
        let mut stat = blank_stat(DEVICES_DEVICE, device.inode(), self.device_type(device));
        stat.nlink = 1;
        if let (Device::Stdin, crate::stdio::Input::File(open)) = (device, &self.wasi.stdin) {
            stat.filetype = Filetype::RegularFile;
            stat.size = open.file.metadata()?.len();
        }
        Ok(stat)
    }

    pub(crate) fn fd_filestat_set_times(
        &mut self,
        fd: Fd,
        accessed: u64,
        modified: u64,
        which: Fstflags,
    ) -> Result<()> {
        let descriptor = self.descriptor(fd)?;
        let [accessed, modified] = chosen_times(accessed, modified, which)?;
        match &descriptor.object {
            Object::Device(_) => Err(Errno::Perm.into()),
            Object::Folder(_) => {
                Ok(descriptor
                    .dir()?
                    .set_times(".", spec(accessed), spec(modified))?)
            }
            Object::File(open) => {
                let times = FileTimes::new();
                let times = accessed.map_or(times, |time| times.set_accessed(time));
                let times = modified.map_or(times, |time| times.set_modified(time));
                Ok(open.file.set_times(times)?)
            }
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
        let (descriptor, path) = (self.descriptor(fd)?, self.path(path)?);
        let [accessed, modified] = chosen_times(accessed, modified, which)?.map(spec);
        if lookup.contains(Lookupflags::SYMLINK_FOLLOW) {
            Ok(descriptor.dir()?.set_times(path, accessed, modified)?)
        } else {
            Ok(descriptor
                .dir()?
                .set_symlink_times(path, accessed, modified)?)
        }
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
            *listing = Some(match &folder.dir {
                Some(dir) => self.list(dir, descriptor.inode)?,
                None => Vec::new(),
            });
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

    /// Sorted by name, after `.` and `..`. A descriptor cannot reach its parent, so both are itself.
    fn list(&self, dir: &Dir, inode: u64) -> io::Result<Vec<Listed>> {
        if dir.dir_metadata()?.nlink() == 0 {
            return Ok(Vec::new());
        }
        let mut found = Vec::new();
        for entry in dir.entries()? {
            let entry = entry?;
            match entry.metadata() {
                // Another thread has removed it.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                metadata => found.push((entry.file_name().into_vec(), metadata?)),
            }
        }
        found.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let dots = [".", ".."].map(|name| Listed {
            name: name.into(),
            inode,
            kind: Kind::Folder,
        });
        let mut inodes = self.wasi.inodes.lock();
        let named = found.into_iter().map(|(name, metadata)| Listed {
            name,
            inode: inodes.number(&metadata),
            kind: Kind::of(&metadata),
        });
        Ok(dots.into_iter().chain(named).collect())
    }
}

fn blank_stat(dev: u64, ino: u64, filetype: Filetype) -> Filestat {
    Filestat {
        dev,
        ino,
        filetype,
        nlink: 0,
        size: 0,
        atim: 0,
        mtim: 0,
        ctim: 0,
    }
}

fn filestat(metadata: &Metadata, inode: u64) -> Filestat {
    let nanos =
        |time: io::Result<cap_std::time::SystemTime>| time.map_or(0, |t| since_1970(t.into_std()));
    let (size, nlink) = if metadata.is_dir() {
        (0, metadata.nlink().min(1))
    } else {
        (metadata.len(), metadata.nlink())
    };
    Filestat {
        nlink,
        size,
        atim: nanos(metadata.accessed()),
        mtim: nanos(metadata.modified()),
        ctim: nanos(metadata.modified()),
        ..blank_stat(WORK_DIRECTORY_DEVICE, inode, Kind::of(metadata).filetype())
    }
}

/// The times of access and of modification. `None` leaves one as it is.
fn chosen_times(accessed: u64, modified: u64, which: Fstflags) -> Result<[Option<SystemTime>; 2]> {
    let choose = |nanos, given, now| match (which.contains(given), which.contains(now)) {
        (true, true) => Err(Errno::Inval),
        (true, false) => Ok(Some(SystemTime::UNIX_EPOCH + Duration::from_nanos(nanos))),
        (false, true) => Ok(Some(SystemTime::now())),
        (false, false) => Ok(None),
    };
    Ok([
        choose(accessed, Fstflags::ATIM, Fstflags::ATIM_NOW)?,
        choose(modified, Fstflags::MTIM, Fstflags::MTIM_NOW)?,
    ])
}

fn spec(time: Option<SystemTime>) -> Option<SystemTimeSpec> {
    time.map(|time| SystemTimeSpec::Absolute(cap_std::time::SystemTime::from_std(time)))
}
