//! Calls that name a file of the host's.

use std::fs::File;
use std::sync::Arc;

use rove_abi::files::linux::*;
use rove_abi::files::{FileStatus, FileSystemStatus, FileTime, Names};
use rove_abi::{Address, Ptr};
use rustix::fs::{
    self, Access, AtFlags, FileType, Gid, Mode, OFlags, RenameFlags, Timespec, Timestamps, Uid,
};
use rustix::io::Errno;

use super::DirectCall;
use crate::direct::{DirectFile, file_system_status, host_flags, own_path};
use crate::outcome::{Outcome, Result};

type Path = Ptr<u8>;
/// A folder, a path and flags, as the kernel takes them.
type Subject = (Arc<File>, Vec<u8>, AtFlags);

impl Names for DirectCall<'_, '_> {
    fn openat(&mut self, folder: u32, path: Path, flags: u32, mode: u32) -> Result<i64> {
        if let Some(fd) = descriptor_named(&self.call.linux_path(path)?)
            && let Ok(None) = self.file(fd)
        {
            return Ok(self.call.opened(self.call.duplicate(fd, 0)?, flags));
        }
        let (folder, path) = self.locate(folder, path)?;
        // An open that fails for want of a number must not create or truncate anything.
        self.call.wasi.table.read().lowest_free(0)?;
        let open = |mode| fs::openat(folder, path, host_flags(flags) | OFlags::CLOEXEC, mode);
        let fd = match flags & O_CREAT != 0 || flags & O_TMPFILE == O_TMPFILE {
            true => self.create(mode, open),
            false => open(Mode::empty()),
        };
        let descriptor = DirectFile::descriptor(fd?).map_err(Outcome::as_it_is)?;
        let number = self.call.admit(descriptor)?;
        Ok(self.call.opened(number, flags))
    }

    fn fstatat(&mut self, folder: u32, path: Path, to: Ptr<FileStatus>, flags: u32) -> Result<i64> {
        let Some((base, name, flags)) = self.subject(folder, path, flags)? else {
            return self.call.fstatat(folder, path, to, flags);
        };
        let stat = fs::statat(base, name, flags)?;
        let time = |seconds, nanos| FileTime { seconds, nanos };
        let status = FileStatus {
            device: stat.st_dev as _,
            inode: stat.st_ino as _,
            links: stat.st_nlink as _,
            mode: stat.st_mode,
            user: stat.st_uid,
            group: stat.st_gid,
            special_device: stat.st_rdev as _,
            size: stat.st_size as _,
            block_size: stat.st_blksize as _,
            blocks: stat.st_blocks as _,
            accessed: time(stat.st_atime as _, stat.st_atime_nsec as _),
            modified: time(stat.st_mtime as _, stat.st_mtime_nsec as _),
            changed: time(stat.st_ctime as _, stat.st_ctime_nsec as _),
        };
        self.call.memory.write(to, status)?;
        Ok(0)
    }

    fn statfs(&mut self, folder: u32, path: Path, to: Ptr<FileSystemStatus>) -> Result<i64> {
        let file = match path.is_null() {
            true => self.file(folder)?.ok_or(Errno::NOSYS)?,
            false => self.pin(folder, path, OFlags::empty())?,
        };
        let status = file_system_status(&fs::fstatfs(file)?);
        self.call.memory.write(to, status)?;
        Ok(0)
    }

    fn faccessat(&mut self, folder: u32, path: Path, access: u32, flags: u32) -> Result<i64> {
        let ((folder, path), access) =
            (self.locate(folder, path)?, Access::from_bits_retain(access));
        done(fs::accessat(
            folder,
            path,
            access,
            AtFlags::from_bits_retain(flags),
        ))
    }

    fn fchmodat(&mut self, folder: u32, path: Path, mode: u32) -> Result<i64> {
        let mode = Mode::from_bits_truncate(mode);
        match self.subject(folder, path, 0)?.ok_or(Errno::PERM)? {
            (file, ..) if path.is_null() => done(fs::fchmod(file, mode)),
            (folder, path, flags) => done(fs::chmodat(folder, path, mode, flags)),
        }
    }

    fn fchownat(&mut self, at: u32, path: Path, user: u32, group: u32, flags: u32) -> Result<i64> {
        let (base, name, flags) = self.subject(at, path, flags)?.ok_or(Errno::PERM)?;
        let given = |id: u32| (id != u32::MAX).then_some(id);
        let (user, group) = (
            given(user).map(Uid::from_raw),
            given(group).map(Gid::from_raw),
        );
        done(fs::chownat(base, name, user, group, flags))
    }

    fn utimensat(&mut self, at: u32, path: Path, times: Ptr<FileTime>, flags: u32) -> Result<i64> {
        let [last_access, last_modification] = self.call.file_times(times)?.map(|time| Timespec {
            tv_sec: time.seconds,
            tv_nsec: time.nanos,
        });
        let times = Timestamps {
            last_access,
            last_modification,
        };
        match self.subject(at, path, flags)?.ok_or(Errno::PERM)? {
            (file, ..) if path.is_null() => done(fs::futimens(file, &times)),
            (folder, path, flags) => done(fs::utimensat(folder, path, &times, flags)),
        }
    }

    fn mkdirat(&mut self, folder: u32, path: Path, mode: u32) -> Result<i64> {
        let (folder, path) = self.locate(folder, path)?;
        done(self.create(mode, |mode| fs::mkdirat(folder, path, mode)))
    }

    fn mkfifoat(&mut self, folder: u32, path: Path, mode: u32) -> Result<i64> {
        let (folder, path) = self.locate(folder, path)?;
        done(self.create(mode, |mode| {
            fs::mknodat(folder, path, FileType::Fifo, mode, 0)
        }))
    }

    fn unlinkat(&mut self, folder: u32, path: Path, flags: u32) -> Result<i64> {
        let (folder, path) = self.locate(folder, path)?;
        done(fs::unlinkat(folder, path, AtFlags::from_bits_retain(flags)))
    }

    fn renameat2(&mut self, at: u32, from: Path, to_at: u32, to: Path, flags: u32) -> Result<i64> {
        let ((at, from), (to_at, to)) = (self.locate(at, from)?, self.locate(to_at, to)?);
        let flags = RenameFlags::from_bits_retain(flags);
        done(fs::renameat_with(at, from, to_at, to, flags))
    }

    fn linkat(&mut self, at: u32, from: Path, to_at: u32, to: Path, flags: u32) -> Result<i64> {
        let ((at, from), (to_at, to)) = (self.locate(at, from)?, self.locate(to_at, to)?);
        done(fs::linkat(
            at,
            from,
            to_at,
            to,
            AtFlags::from_bits_retain(flags),
        ))
    }

    fn symlinkat(&mut self, target: Path, folder: u32, path: Path) -> Result<i64> {
        let (target, (folder, path)) = (self.call.linux_path(target)?, self.locate(folder, path)?);
        done(fs::symlinkat(target, folder, path))
    }

    fn readlinkat(&mut self, at: u32, path: Path, buffer: Address, capacity: usize) -> Result<i64> {
        let (folder, path) = self.locate(at, path)?;
        let target = fs::readlinkat(folder, path, Vec::new())?;
        Ok(self.call.give(target.as_bytes(), buffer, capacity)? as i64)
    }

    fn chdir(&mut self, folder: u32, path: Path) -> Result<i64> {
        let folder = self.pin(folder, path, OFlags::DIRECTORY)?;
        fs::accessat(&folder, ".", Access::EXEC_OK, AtFlags::empty())?;
        *self.process.current_folder.write() = folder;
        Ok(0)
    }

    fn getcwd(&mut self, buffer: Address, capacity: usize) -> Result<i64> {
        let folder = self.process.current_folder.read().clone();
        let path = fs::readlink(own_path(&folder), Vec::new())?;
        match fs::fstat(folder)?.st_nlink {
            0 => Err(Errno::NOENT.into()),
            _ => self.call.give_path(path.into_bytes(), buffer, capacity),
        }
    }

    fn user(&mut self) -> Result<u32> {
        Ok(rustix::process::geteuid().as_raw())
    }

    fn group(&mut self) -> Result<u32> {
        Ok(rustix::process::getegid().as_raw())
    }
}

impl DirectCall<'_, '_> {
    /// A folder and a path for the kernel. The number in a path such as `/dev/fd/1` is the rank's,
    /// and is replaced with the process's.
    fn locate(&self, folder: u32, path: Path) -> Result<(Arc<File>, Vec<u8>)> {
        let path = self.call.linux_path(path)?;
        let named = descriptor_named(&path).and_then(|fd| self.file(fd).ok()?);
        Ok(match named {
            Some(file) => (file.clone(), own_path(&file).into()),
            None if folder == AT_FDCWD || path.starts_with(b"/") => {
                (self.process.current_folder.read().clone(), path)
            }
            None => (self.file(folder)?.ok_or(Errno::NOTDIR)?, path),
        })
    }

    /// Likewise, with the flags, for a path that may be null. `None` if it is no file of the host's.
    fn subject(&self, at: u32, path: Path, flags: u32) -> Result<Option<Subject>> {
        if path.is_null() {
            return Ok((self.file(at)?).map(|file| (file, Vec::new(), AtFlags::EMPTY_PATH)));
        }
        let (folder, path) = self.locate(at, path)?;
        Ok(Some((folder, path, AtFlags::from_bits_retain(flags))))
    }

    /// Opens what a path leads to, without the right to read it.
    fn pin(&self, folder: u32, path: Path, flags: OFlags) -> Result<Arc<File>> {
        let ((folder, path), flags) = (
            self.locate(folder, path)?,
            flags | OFlags::PATH | OFlags::CLOEXEC,
        );
        Ok(File::from(fs::openat(folder, path, flags, Mode::empty())?).into())
    }

    fn create<T>(&self, mode: u32, make: impl FnOnce(Mode) -> T) -> T {
        self.process.create(mode, self.call.current_umask(), make)
    }
}

fn done(result: Result<(), Errno>) -> Result<i64> {
    Ok(result.map(|()| 0)?)
}

fn descriptor_named(path: &[u8]) -> Option<u32> {
    let path = str::from_utf8(path).ok()?;
    let streams = ["/dev/stdin", "/dev/stdout", "/dev/stderr"];
    let number = (path.strip_prefix("/dev/fd/")).or_else(|| path.strip_prefix("/proc/self/fd/"));
    match number {
        Some(number) => number.parse().ok(),
        None => (0..)
            .zip(streams)
            .find_map(|(fd, name)| (name == path).then_some(fd)),
    }
}
