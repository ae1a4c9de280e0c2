//! Calls that name a file of the work directory, or a device.

use rove_abi::files::linux::*;
use rove_abi::files::{FILE_MODE, FileStatus, FileSystemStatus, FileTime, Names, OWNER};
use rove_abi::wasi::{Errno, Filestat, Filetype};
use rove_abi::{Address, Host, Ptr};
use rustix::fs::makedev;
use rustix::io::Errno as Linux;

use super::status_flags;
use crate::calls::Call;
use crate::calls::metadata::{device_stat, pipe_stat};
use crate::descriptor::Object;
use crate::outcome::Result;
use crate::saved::Device;
use crate::volume::protocol::{
    CURRENT_FOLDER, Name, Opening, Reply, Request, Status, Style, Subject, Time,
};
use crate::volume::{ask, permit, unexpected_reply};

type Path = Ptr<u8>;

/// What every host reports, whatever its file system has.
const BLOCK_BYTES: u64 = 4096;
const SECTOR_BYTES: u64 = 512;
const BILLION: u64 = 1_000_000_000;
/// As a user or a group of `chown`.
const UNCHANGED: u32 = u32::MAX;

impl Names for Call<'_> {
    fn openat(&mut self, folder: u32, path: Path, flags: u32, mode: u32) -> Result<i64> {
        let flags = match flags & O_PATH {
            0 => flags,
            _ => flags & (O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC),
        };
        let has = |flag: u32| flags & flag == flag;
        if has(O_TMPFILE) {
            return Err(Errno::Notsup.into());
        }
        let how = Opening {
            readable: !has(O_PATH) && !has(O_WRONLY),
            writable: matches!(flags & O_ACCMODE, O_WRONLY | O_RDWR),
            create: has(O_CREAT),
            exclusive: has(O_EXCL),
            truncate: has(O_TRUNC),
            only_folder: has(O_DIRECTORY),
            follow: !has(O_NOFOLLOW),
            mode: mode & !self.current_umask(),
        };
        let number = self.open(self.name(folder, path), how, status_flags(flags))?;
        Ok(self.opened(number, flags))
    }

    fn fstatat(&mut self, folder: u32, path: Path, to: Ptr<FileStatus>, flags: u32) -> Result<i64> {
        self.memory.write(to, self.status(folder, path, flags)?)?;
        Ok(0)
    }

    fn statfs(&mut self, folder: u32, path: Path, to: Ptr<FileSystemStatus>) -> Result<i64> {
        let request = Request::Space(self.subject(folder, path, 0)?.ok_or(Linux::NOSYS)?);
        self.memory.write(to, ask!(self.volume, request, Space)?)?;
        Ok(0)
    }

    fn faccessat(&mut self, folder: u32, path: Path, access: u32, flags: u32) -> Result<i64> {
        if access & !(R_OK | W_OK | X_OK) != 0 {
            return Err(Errno::Inval.into());
        }
        permit(self.status(folder, path, flags)?.mode, access).map(|()| 0)
    }

    fn fchmodat(&mut self, folder: u32, path: Path, mode: u32) -> Result<i64> {
        let subject = self.subject(folder, path, 0)?.ok_or(Errno::Perm)?;
        self.carry_out(Request::SetMode(subject, mode))
    }

    /// The guest owns every file, and like any other user it can give none away.
    fn fchownat(&mut self, at: u32, path: Path, user: u32, group: u32, flags: u32) -> Result<i64> {
        self.status(at, path, flags)?;
        match (user, group) {
            (OWNER | UNCHANGED, OWNER | UNCHANGED) => Ok(0),
            _ => Err(Errno::Perm.into()),
        }
    }

    fn utimensat(&mut self, at: u32, path: Path, times: Ptr<FileTime>, flags: u32) -> Result<i64> {
        let [accessed, modified] = self.file_times(times)?.map(chosen_time);
        let subject = self.subject(at, path, flags)?.ok_or(Errno::Perm)?;
        self.carry_out(Request::SetTimes(subject, [accessed?, modified?]))
    }

    fn mkdirat(&mut self, folder: u32, path: Path, mode: u32) -> Result<i64> {
        let mode = mode & 0o1777 & !self.current_umask();
        self.carry_out(Request::MakeFolder(self.name(folder, path)?, mode))
    }

    /// As on any file system that has no special files.
    fn mkfifoat(&mut self, _: u32, _: Path, _: u32) -> Result<i64> {
        Err(Errno::Perm.into())
    }

    fn unlinkat(&mut self, folder: u32, path: Path, flags: u32) -> Result<i64> {
        self.carry_out(match flags {
            0 => Request::Unlink(self.name(folder, path)?),
            AT_REMOVEDIR => Request::RemoveFolder(self.name(folder, path)?),
            _ => return Err(Errno::Inval.into()),
        })
    }

    fn renameat2(&mut self, at: u32, from: Path, to_at: u32, to: Path, flags: u32) -> Result<i64> {
        if flags & !RENAME_NOREPLACE != 0 {
            return Err(Errno::Inval.into());
        }
        self.carry_out(Request::Rename {
            from: self.name(at, from)?,
            to: self.name(to_at, to)?,
            may_replace: flags == 0,
        })
    }

    fn linkat(&mut self, at: u32, from: Path, to_at: u32, to: Path, flags: u32) -> Result<i64> {
        self.carry_out(Request::Link {
            from: self.name(at, from)?,
            follow: flags & AT_SYMLINK_FOLLOW != 0,
            to: self.name(to_at, to)?,
        })
    }

    fn symlinkat(&mut self, target: Path, folder: u32, path: Path) -> Result<i64> {
        self.carry_out(Request::Symlink {
            target: &self.linux_path(target)?,
            name: self.name(folder, path)?,
        })
    }

    fn readlinkat(&mut self, at: u32, path: Path, buffer: Address, capacity: usize) -> Result<i64> {
        let target = ask!(self.volume, Request::ReadLink(self.name(at, path)?), Path)?;
        Ok(self.give(&target, buffer, capacity)? as i64)
    }

    fn chdir(&mut self, folder: u32, path: Path) -> Result<i64> {
        self.carry_out(Request::Enter(self.name(folder, path)?))
    }

    fn getcwd(&mut self, buffer: Address, capacity: usize) -> Result<i64> {
        let path = ask!(self.volume, Request::CurrentPath, Path)?;
        self.give_path(path, buffer, capacity)
    }

    fn user(&mut self) -> Result<u32> {
        Ok(OWNER)
    }

    fn group(&mut self) -> Result<u32> {
        Ok(OWNER)
    }
}

impl Call<'_> {
    fn carry_out(&self, request: Request) -> Result<i64> {
        self.change(request).map(|_| 0)
    }

    fn name(&self, folder: u32, path: Path) -> Result<Name> {
        let path = self.linux_path(path)?;
        let folder = if folder == AT_FDCWD || path.starts_with(b"/") {
            CURRENT_FOLDER
        } else {
            let base = self.descriptor(folder)?;
            base.folder().map(|_| base.inode)?
        };
        let style = Style::Linux;
        Ok(Name {
            folder,
            path,
            style,
        })
    }

    /// `None` for a descriptor of which the home knows nothing.
    fn subject(&self, folder: u32, path: Path, flags: u32) -> Result<Option<Subject>> {
        if path.is_null() {
            let descriptor = self.descriptor(folder)?;
            return Ok((descriptor.is_in_volume()).then_some(Subject::Open(descriptor.inode)));
        }
        let (name, follow) = (self.name(folder, path)?, flags & AT_SYMLINK_NOFOLLOW == 0);
        Ok(Some(Subject::Named { name, follow }))
    }

    fn status(&mut self, folder: u32, path: Path, flags: u32) -> Result<FileStatus> {
        let Some(subject) = self.subject(folder, path, flags)? else {
            let descriptor = self.descriptor(folder)?;
            return match descriptor.object {
                Object::Device(device) => self.device_status(device),
                _ => Ok(special_status(pipe_stat(descriptor.inode), 0o600)),
            };
        };
        match self.volume.ask(Request::Stat(subject))? {
            Reply::Stat(status) => Ok(file_status(status)),
            Reply::Device(device) => self.device_status(device),
            _ => Err(unexpected_reply()),
        }
    }

    fn device_status(&self, device: Device) -> Result<FileStatus> {
        let stat = device_stat(self, device)?;
        let minor = match device {
            Device::Null => 3,
            Device::Zero => 5,
            Device::Full => 7,
            Device::Random => 9,
            _ if stat.filetype == Filetype::RegularFile => {
                return Ok(special_status(stat, FILE_MODE));
            }
            Device::Stdin | Device::Stdout | Device::Stderr => {
                return Ok(special_status(stat, 0o600));
            }
        };
        Ok(FileStatus {
            special_device: makedev(1, minor),
            ..special_status(stat, 0o666)
        })
    }

    /// Of access and of modification. A null pointer means now.
    pub(in crate::calls) fn file_times(&self, times: Ptr<FileTime>) -> Result<[FileTime; 2]> {
        let read = |index| match times.is_null() {
            true => Ok(FileTime {
                seconds: 0,
                nanos: UTIME_NOW,
            }),
            false => self.memory.read(times.at(index, self.width())),
        };
        Ok([read(0)?, read(1)?])
    }

    /// Ends `getcwd`.
    pub(in crate::calls) fn give_path(
        &self,
        mut path: Vec<u8>,
        to: Address,
        capacity: usize,
    ) -> Result<i64> {
        path.push(0);
        match path.len() <= capacity {
            true => Ok(self.give(&path, to, capacity)? as i64),
            false => Err(Linux::RANGE.into()),
        }
    }
}

/// What WASI has no type for is a pipe.
pub(super) fn type_bits(filetype: Filetype) -> u32 {
    match filetype {
        Filetype::Unknown => S_IFIFO,
        Filetype::CharacterDevice => S_IFCHR,
        Filetype::Directory => S_IFDIR,
        Filetype::RegularFile => S_IFREG,
        Filetype::SymbolicLink => S_IFLNK,
    }
}

fn special_status(stat: Filestat, mode: u32) -> FileStatus {
    let accessed_ns = stat.atim;
    file_status(Status {
        stat,
        mode,
        accessed_ns,
    })
}

fn file_status(status: Status) -> FileStatus {
    let time = |ns: u64| FileTime {
        seconds: (ns / BILLION).cast_signed(),
        nanos: (ns % BILLION).cast_signed(),
    };
    let stat = status.stat;
    let size = match stat.filetype {
        Filetype::Directory => BLOCK_BYTES,
        _ => stat.size,
    };
    FileStatus {
        device: stat.dev,
        inode: stat.ino,
        links: stat.nlink,
        mode: type_bits(stat.filetype) | status.mode,
        user: OWNER,
        group: OWNER,
        special_device: 0,
        size,
        block_size: BLOCK_BYTES,
        blocks: size.div_ceil(BLOCK_BYTES) * (BLOCK_BYTES / SECTOR_BYTES),
        accessed: time(status.accessed_ns),
        modified: time(stat.mtim),
        changed: time(stat.ctim),
    }
}

/// A time before 1970 or after 2554 is refused.
fn chosen_time(FileTime { seconds, nanos }: FileTime) -> Result<Time, Errno> {
    match nanos {
        UTIME_NOW => Ok(Time::Now),
        UTIME_OMIT => Ok(Time::Unchanged),
        _ if nanos.cast_unsigned() >= BILLION => Err(Errno::Inval),
        _ => {
            let ns = i128::from(seconds) * i128::from(BILLION) + i128::from(nanos);
            (ns.try_into().map(Time::Since1970Ns)).map_err(|_| Errno::Inval)
        }
    }
}
