//! Calls on the table of descriptors, and those that move bytes. A direct run shares them.

use rove_abi::files::linux::*;
use rove_abi::files::{FilePiece, PollRequest, Streams};
use rove_abi::wasi::{Descriptors, Errno, Fdflags};
use rove_abi::{Address, Host, Ptr};

use super::{STATUS_FLAGS, USUAL_UMASK, status_flags};
use crate::calls::Call;
use crate::descriptor::{Descriptor, Object};
use crate::limits;
use crate::outcome::{Outcome, Result};
use crate::saved::Device;
use crate::volume::{measure_pieces, write_each};

impl Streams for Call<'_> {
    fn readv(&mut self, fd: u32, list: Address, count: usize, offset: i64) -> Result<i64> {
        Ok(self.read(fd, list.cast(), count, offset.try_into().ok())? as i64)
    }

    fn writev(&mut self, fd: u32, list: Address, count: usize, offset: i64) -> Result<i64> {
        Ok(self.write(fd, list.cast(), count, offset.try_into().ok())? as i64)
    }

    fn write_pieces(
        &mut self,
        fd: u32,
        base: u64,
        packed: Address,
        pieces: Ptr<FilePiece>,
        count: usize,
    ) -> Result<i64> {
        let descriptor = self.descriptor(fd)?;
        if !descriptor.writable {
            return Err(Errno::Badf.into());
        } else if count > limits::PIECES || descriptor.flags().contains(Fdflags::APPEND) {
            return Err(Errno::Inval.into());
        }
        let pieces = self.memory.array(pieces, count)?;
        let pieces: Vec<_> = pieces.iter().collect::<Result<_, _>>()?;
        let packed = self.span(packed, measure_pieces(base, &pieces)?.0)?;
        match &descriptor.object {
            Object::File(_) => {
                self.volume
                    .write_pieces(self.writer(&descriptor), base, pieces, packed)?
            }
            Object::Direct(direct) => {
                write_each(&direct.file, base, &pieces, packed.into())
                    .map_err(Outcome::as_it_is)?;
            }
            Object::Device(Device::Null | Device::Zero | Device::Random) => {}
            Object::Device(Device::Full) => return Err(rustix::io::Errno::NOSPC.into()),
            Object::Device(_) | Object::Folder(_) | Object::Pipe => return Err(Errno::Spipe.into()),
        }
        Ok(0)
    }

    fn close(&mut self, fd: u32) -> Result<i64> {
        self.fd_close(fd).map(|_| 0)
    }

    fn dup3(&mut self, fd: u32, to: u32, flags: u32) -> Result<i64> {
        if fd == to || flags & !O_CLOEXEC != 0 {
            return Err(Errno::Inval.into());
        }
        if self.state.closing.is_none() {
            let mut table = self.wasi.table.write();
            let descriptor = table.get(fd)?;
            if to >= table.limit {
                return Err(Errno::Badf.into());
            }
            let replaced = table.place(to, descriptor);
            drop(table);
            self.begin_closing(replaced);
        }
        self.finish_closing().map(|_| self.opened(to, flags))
    }

    fn fcntl(&mut self, fd: u32, command: u32, argument: u32) -> Result<i64> {
        let (descriptor, table) = (self.descriptor(fd)?, &self.wasi.table);
        match (command, &descriptor.object) {
            (F_DUPFD | F_DUPFD_CLOEXEC, _) if argument >= table.read().limit => {
                Err(Errno::Inval.into())
            }
            (F_DUPFD, _) => Ok(self.duplicate(fd, argument)?.into()),
            (F_DUPFD_CLOEXEC, _) => Ok(self.opened(self.duplicate(fd, argument)?, O_CLOEXEC)),
            (F_GETFD, _) => Ok(table.read().close_on_exec.contains(&fd).into()),
            (F_SETFD, _) => {
                (table.write()).set_close_on_exec(fd, argument & FD_CLOEXEC != 0);
                Ok(0)
            }
            (F_GETFL, Object::Direct(direct)) => Ok(direct.flags()?.into()),
            (F_SETFL, Object::Direct(direct)) => direct.set_flags(argument).map(|()| 0),
            (F_GETFL, _) => Ok(open_flags(&descriptor).into()),
            (F_SETFL, _) => {
                let fixed = descriptor.flags() & (Fdflags::DSYNC | Fdflags::SYNC);
                descriptor.set_flags(fixed | status_flags(argument & (O_APPEND | O_NONBLOCK)));
                Ok(0)
            }
            _ => Err(Errno::Inval.into()),
        }
    }

    fn pipe2(&mut self, ends: Ptr<u32>, flags: u32) -> Result<i64> {
        if flags & !(O_CLOEXEC | O_NONBLOCK) != 0 {
            return Err(Errno::Inval.into());
        }
        let mut table = self.wasi.table.write();
        let reader = table.lowest_free(0)?;
        let numbers = [reader, table.lowest_free(reader + 1)?];
        let inode = table.new_description();
        for (index, number) in numbers.into_iter().enumerate() {
            self.memory.write(ends.at(index, self.width()), number)?;
            let end = Descriptor::new(Object::Pipe, inode, number == reader, number != reader);
            end.set_flags(status_flags(flags));
            self.wasi.pipes.lock().open(&end);
            table.place(number, end);
            table.set_close_on_exec(number, flags & O_CLOEXEC != 0);
        }
        Ok(0)
    }

    fn poll(&mut self, requests: Ptr<PollRequest>, count: usize, timeout_ns: i64) -> Result<i64> {
        self.poll_descriptors(requests, count, timeout_ns.try_into().unwrap_or(u64::MAX))
    }

    fn umask(&mut self, mask: u32) -> Result<i64> {
        let earlier = self.wasi.umask.lock().replace(mask & 0o777);
        Ok(earlier.unwrap_or(USUAL_UMASK).into())
    }
}

fn open_flags(descriptor: &Descriptor) -> u32 {
    let access = match (descriptor.readable, descriptor.writable) {
        (true, true) => O_RDWR,
        (true, false) => 0,
        (false, true) => O_WRONLY,
        (false, false) => return O_PATH,
    };
    let size = match descriptor.object {
        Object::Pipe => 0,
        _ => O_LARGEFILE,
    };
    let kept = (STATUS_FLAGS.iter()).filter(|&&(_, flag)| descriptor.flags().contains(flag));
    kept.fold(access | size, |all, (flag, _)| all | flag)
}
