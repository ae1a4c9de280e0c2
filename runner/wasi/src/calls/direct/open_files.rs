//! Calls on a file or a folder of the host's that is open.

use std::mem::MaybeUninit;

use nix::fcntl::{FcntlArg, fcntl};
use rove_abi::files::linux::*;
use rove_abi::files::{FileLock, OpenFiles, TerminalSize};
use rove_abi::{Address, Ptr};
use rustix::fs::{FallocateFlags, FileType, FlockOperation, RawDir, SeekFrom};
use rustix::io::Errno;

use super::DirectCall;
use crate::calls::linux::{append_entry, lock_request};
use crate::limits;
use crate::outcome::{Outcome, Result};
use crate::saved::Holder;
use crate::volume::protocol::LockAction;

impl OpenFiles for DirectCall<'_, '_> {
    fn lseek(&mut self, fd: u32, offset: i64, whence: u32) -> Result<i64> {
        let Some(file) = self.file(fd)? else {
            return self.call.lseek(fd, offset, whence);
        };
        let target = match whence {
            SEEK_SET => SeekFrom::Start(offset.cast_unsigned()),
            SEEK_CUR => SeekFrom::Current(offset),
            SEEK_END => SeekFrom::End(offset),
            SEEK_DATA => SeekFrom::Data(offset.cast_unsigned()),
            SEEK_HOLE => SeekFrom::Hole(offset.cast_unsigned()),
            _ => return Err(Errno::INVAL.into()),
        };
        Ok(rustix::fs::seek(file, target)?.cast_signed())
    }

    /// The entries take as much room again as the kernel has filled.
    fn getdents64(&mut self, fd: u32, buffer: Address, capacity: usize) -> Result<i64> {
        let file = self.file(fd)?.ok_or(Errno::NOTDIR)?;
        let mut room = vec![MaybeUninit::uninit(); capacity.min(limits::SLICE_BYTES)];
        let (mut entries, mut bytes) = (RawDir::new(file, &mut room), Vec::new());
        while let Some(entry) = entries.next().transpose()? {
            let kind = match entry.file_type() {
                FileType::Unknown => 0,
                known => known.as_raw_mode(),
            };
            let (next, name) = (entry.next_entry_cookie(), entry.file_name().to_bytes());
            append_entry(&mut bytes, entry.ino(), next, kind, name);
            if entries.is_buffer_empty() {
                break;
            }
        }
        Ok(self.call.give(&bytes, buffer, capacity)? as i64)
    }

    fn ftruncate(&mut self, fd: u32, size: u64) -> Result<i64> {
        rustix::fs::ftruncate(self.file(fd)?.ok_or(Errno::INVAL)?, size)?;
        Ok(0)
    }

    fn fallocate(&mut self, fd: u32, offset: u64, length: u64) -> Result<i64> {
        let file = self.file(fd)?.ok_or(Errno::SPIPE)?;
        rustix::fs::fallocate(file, FallocateFlags::empty(), offset, length)?;
        Ok(0)
    }

    fn fsync(&mut self, fd: u32) -> Result<i64> {
        match self.file(fd)? {
            Some(file) => Ok(rustix::fs::fsync(file).map(|()| 0)?),
            None => self.call.fsync(fd),
        }
    }

    fn lock(&mut self, fd: u32, command: u32, lock: Ptr<FileLock>, process: i32) -> Result<i64> {
        let Some(file) = self.file(fd)? else {
            return self.call.lock(fd, command, lock, process);
        };
        let asked = self.call.memory.read(lock)?;
        let request = lock_request(&*self.call.descriptor(fd)?, command, asked, process)?;
        let mut range = nix::libc::flock {
            l_type: asked.kind.cast_signed(),
            l_whence: asked.whence.cast_signed(),
            l_start: asked.start,
            l_len: asked.length,
            l_pid: 0,
        };
        if u32::from(asked.whence) == SEEK_CUR {
            let start = asked.start.checked_add_unsigned(rustix::fs::tell(&file)?);
            (range.l_whence, range.l_start) = (SEEK_SET as i16, start.ok_or(Errno::OVERFLOW)?);
        }
        let holder = match request.holder {
            Holder::Rank => self.process.lock_holder(&file).map_err(Outcome::as_it_is)?,
            _ => file,
        };
        let command = match request.action {
            LockAction::Test => FcntlArg::F_OFD_GETLK(&mut range),
            _ => FcntlArg::F_OFD_SETLK(&range),
        };
        let result = fcntl(&holder, command).map_err(|it| Errno::from_raw_os_error(it as i32));
        self.settle(result.map(drop), request.action == LockAction::Await)?;
        let found = match range.l_type.cast_unsigned() {
            _ if request.action != LockAction::Test => return Ok(0),
            kind @ F_UNLCK => FileLock { kind, ..asked },
            kind => FileLock {
                kind,
                whence: range.l_whence.cast_unsigned(),
                start: range.l_start,
                length: range.l_len,
                process: range.l_pid,
            },
        };
        self.call.memory.write(lock, found)?;
        Ok(0)
    }

    fn flock(&mut self, fd: u32, operation: u32) -> Result<i64> {
        let Some(file) = self.file(fd)? else {
            return self.call.flock(fd, operation);
        };
        let attempt = match operation & !LOCK_NB {
            LOCK_SH => FlockOperation::NonBlockingLockShared,
            LOCK_EX => FlockOperation::NonBlockingLockExclusive,
            LOCK_UN => FlockOperation::Unlock,
            _ => return Err(Errno::INVAL.into()),
        };
        self.settle(rustix::fs::flock(file, attempt), operation & LOCK_NB == 0)?;
        Ok(0)
    }

    fn terminal_size(&mut self, fd: u32, result: Ptr<TerminalSize>) -> Result<i64> {
        let Some(file) = self.file(fd)? else {
            return self.call.terminal_size(fd, result);
        };
        let size = rustix::termios::tcgetwinsize(file)?;
        let size = TerminalSize {
            rows: size.ws_row,
            columns: size.ws_col,
            width: size.ws_xpixel,
            height: size.ws_ypixel,
        };
        self.call.memory.write(result, size)?;
        Ok(0)
    }

    fn unread_bytes(&mut self, fd: u32) -> Result<i64> {
        match self.file(fd)? {
            Some(file) => Ok(rustix::io::ioctl_fionread(file)?.cast_signed()),
            None => self.call.unread_bytes(fd),
        }
    }
}

impl DirectCall<'_, '_> {
    /// A thread that `waits` for a lock asks again, since waiting in the kernel would hold its core.
    fn settle(&self, attempt: Result<(), Errno>, waits: bool) -> Result<()> {
        match attempt {
            Err(Errno::AGAIN) if waits => Err(self.call.retry_after(limits::LOCK_POLL_NS)),
            attempt => Ok(attempt?),
        }
    }
}
