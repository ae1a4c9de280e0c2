//! Calls on a file or a folder that is open.

use rove_abi::files::linux::*;
use rove_abi::files::{FileLock, OpenFiles, TerminalSize};
use rove_abi::wasi::{Descriptors, Errno, Filetype, Whence};
use rove_abi::{Address, Ptr};
use rustix::io::Errno as Linux;

use super::names::type_bits;
use crate::calls::Call;
use crate::descriptor::{Descriptor, Object};
use crate::limits;
use crate::outcome::{Outcome, Result};
use crate::saved::{Device, Holder, Lock};
use crate::stdio::Input;
use crate::volume::protocol::{LockAction, Locking, Reply, Request};

/// Every host's terminal has this size, so that output does not depend on where a job runs.
const TERMINAL: TerminalSize = TerminalSize {
    rows: 24,
    columns: 80,
    width: 0,
    height: 0,
};

impl OpenFiles for Call<'_> {
    /// Holes differ between hosts, so a file has none.
    fn lseek(&mut self, fd: u32, offset: i64, whence: u32) -> Result<i64> {
        let descriptor = self.descriptor(fd)?;
        let (offset, whence) = match (whence, self.seekable(&descriptor)) {
            (SEEK_SET, _) => (offset, Whence::Set),
            (SEEK_CUR, _) => (offset, Whence::Cur),
            (SEEK_END, _) => (offset, Whence::End),
            (SEEK_DATA | SEEK_HOLE, Some(open)) => match self.size(open)?.cast_signed() {
                size if !(0..size).contains(&offset) => return Err(Linux::NXIO.into()),
                size => (if whence == SEEK_HOLE { size } else { offset }, Whence::Set),
            },
            _ => return Err(Errno::Inval.into()),
        };
        Ok(self.seek(&descriptor, offset, whence)?.cast_signed())
    }

    fn getdents64(&mut self, fd: u32, buffer: Address, capacity: usize) -> Result<i64> {
        let descriptor = self.descriptor(fd)?;
        let mut position = descriptor.folder()?.position.lock();
        let (mut bytes, mut fitting) = (Vec::new(), 0);
        self.list(&descriptor, *position, |entry, next| {
            let kind = type_bits(entry.kind.filetype());
            append_entry(&mut bytes, entry.inode, next, kind, &entry.name);
            if bytes.len() <= capacity {
                (*position, fitting) = (next, bytes.len());
            }
            bytes.len() < capacity
        })?;
        if fitting == 0 && !bytes.is_empty() {
            return Err(Errno::Inval.into());
        }
        Ok(self.give(&bytes, buffer, fitting)? as i64)
    }

    fn ftruncate(&mut self, fd: u32, size: u64) -> Result<i64> {
        match self.descriptor(fd)?.writable {
            true => self.fd_filestat_set_size(fd, size).map(|_| 0),
            false => Err(Errno::Inval.into()),
        }
    }

    fn fallocate(&mut self, fd: u32, offset: u64, length: u64) -> Result<i64> {
        self.fd_allocate(fd, offset, length).map(|_| 0)
    }

    fn fsync(&mut self, fd: u32) -> Result<i64> {
        match self.descriptor(fd)?.object {
            Object::Pipe => Err(Errno::Inval.into()),
            _ => self.fd_sync(fd).map(|_| 0),
        }
    }

    fn lock(&mut self, fd: u32, command: u32, lock: Ptr<FileLock>, process: i32) -> Result<i64> {
        let (descriptor, asked) = (self.descriptor(fd)?, self.memory.read(lock)?);
        let mut request = lock_request(&descriptor, command, asked, process)?;
        if let (SEEK_CUR, Some(open)) = (asked.whence.into(), self.seekable(&descriptor)) {
            let start = asked
                .start
                .checked_add_unsigned(self.offset(&descriptor, open)?.at);
            request.start = start.ok_or(Errno::Overflow)?;
        }
        let is_test = request.action == LockAction::Test;
        let found = match self.ask_for_lock(&descriptor, request)? {
            _ if !is_test => return Ok(0),
            None => FileLock {
                kind: F_UNLCK,
                ..asked
            },
            Some(held) => FileLock {
                kind: if held.exclusive { F_WRLCK } else { F_RDLCK },
                whence: SEEK_SET as u16,
                start: held.first.cast_signed(),
                length: match held.last.cast_signed() {
                    i64::MAX => 0,
                    _ => (held.last - held.first + 1).cast_signed(),
                },
                process: held.process,
            },
        };
        self.memory.write(lock, found)?;
        Ok(0)
    }

    fn flock(&mut self, fd: u32, operation: u32) -> Result<i64> {
        let descriptor = self.descriptor(fd)?;
        let request = Locking {
            inode: descriptor.inode,
            holder: Holder::WholeFile(descriptor.description),
            process: 0,
            action: match operation & !LOCK_NB {
                LOCK_UN => LockAction::Release,
                LOCK_SH | LOCK_EX if operation & LOCK_NB != 0 => LockAction::Try,
                LOCK_SH | LOCK_EX => LockAction::Await,
                _ => return Err(Errno::Inval.into()),
            },
            exclusive: operation & LOCK_EX != 0,
            start: 0,
            length: 0,
            from_end: false,
        };
        self.ask_for_lock(&descriptor, request).map(|_| 0)
    }

    fn terminal_size(&mut self, fd: u32, result: Ptr<TerminalSize>) -> Result<i64> {
        match self.descriptor(fd)?.object {
            Object::Device(device)
                if device.is_stream()
                    && self.wasi.device_type(device) == Filetype::CharacterDevice =>
            {
                self.memory.write(result, TERMINAL)?;
                Ok(0)
            }
            _ => Err(Linux::NOTTY.into()),
        }
    }

    fn unread_bytes(&mut self, fd: u32) -> Result<i64> {
        let descriptor = self.descriptor(fd)?;
        let count = match (
            self.seekable(&descriptor),
            &descriptor.object,
            &self.wasi.stdin,
        ) {
            (Some(open), ..) => {
                let offset = self.offset(&descriptor, open)?.at;
                self.size(open)?.saturating_sub(offset)
            }
            (_, Object::Pipe, _) => self.wasi.pipes.lock().unread_bytes(descriptor.inode) as u64,
            (_, Object::Device(Device::Stdin), Input::Stream(stream)) => {
                rustix::io::ioctl_fionread(&*stream.lock())?
            }
            (_, Object::Device(device), _) if device.is_stream() => 0,
            _ => return Err(Linux::NOTTY.into()),
        };
        Ok(count.cast_signed())
    }
}

impl Call<'_> {
    /// Gives the obstacle that a test has found. Streams and devices are each rank's own, so a lock
    /// on one meets none.
    fn ask_for_lock(&self, descriptor: &Descriptor, request: Locking) -> Result<Option<Lock>> {
        if !descriptor.is_in_volume() {
            return Ok(None);
        }
        let waits = request.action == LockAction::Await;
        let change = waits.then(|| self.volume.lock_changes()).flatten();
        match self.volume.ask(Request::Lock(request))? {
            Reply::Obstacle(_) if waits => {
                Err(change.map_or_else(|| self.retry_after(limits::LOCK_POLL_NS), Outcome::Wait))
            }
            Reply::Obstacle(obstacle) => Ok(obstacle),
            _ => Ok(None),
        }
    }
}

/// Checks a command of `fcntl`. A start that counts from the descriptor's offset is left as it is.
pub(in crate::calls) fn lock_request(
    descriptor: &Descriptor,
    command: u32,
    lock: FileLock,
    process: i32,
) -> Result<Locking> {
    let (holder, process) = match command {
        F_GETLK | F_SETLK | F_SETLKW => (Holder::Rank, process),
        F_OFD_GETLK | F_OFD_SETLK | F_OFD_SETLKW if lock.process == 0 => {
            (Holder::Description(descriptor.description), -1)
        }
        _ => return Err(Errno::Inval.into()),
    };
    let action = match (command, lock.kind) {
        _ if u32::from(lock.whence) > SEEK_END => Err(Errno::Inval),
        (F_GETLK | F_OFD_GETLK, F_RDLCK | F_WRLCK) => Ok(LockAction::Test),
        (F_GETLK | F_OFD_GETLK, _) => Err(Errno::Inval),
        (_, F_UNLCK) => Ok(LockAction::Release),
        (_, F_RDLCK) if !descriptor.readable => Err(Errno::Badf),
        (_, F_WRLCK) if !descriptor.writable => Err(Errno::Badf),
        (F_SETLK | F_OFD_SETLK, F_RDLCK | F_WRLCK) => Ok(LockAction::Try),
        (_, F_RDLCK | F_WRLCK) => Ok(LockAction::Await),
        _ => Err(Errno::Inval),
    };
    Ok(Locking {
        inode: descriptor.inode,
        holder,
        process,
        action: action?,
        exclusive: lock.kind == F_WRLCK,
        start: lock.start,
        length: lock.length,
        from_end: u32::from(lock.whence) == SEEK_END,
    })
}

/// Appends a `struct linux_dirent64`. `kind` has the bits of a mode that tell the type.
pub(in crate::calls) fn append_entry(
    to: &mut Vec<u8>,
    inode: u64,
    next: u64,
    kind: u32,
    name: &[u8],
) {
    const BEFORE_NAME: usize = 8 + 8 + 2 + 1;
    let (start, length) = (to.len(), (BEFORE_NAME + name.len() + 1).next_multiple_of(8));
    to.extend(inode.to_le_bytes());
    to.extend(next.to_le_bytes());
    to.extend((length as u16).to_le_bytes());
    to.push(((kind & S_IFMT) >> S_IFMT.trailing_zeros()) as u8);
    to.extend(name);
    to.resize(start + length, 0);
}
