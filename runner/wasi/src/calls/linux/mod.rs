//! The file calls of Linux in a sandbox: on the work directory, devices and pipes.

mod names;
mod open_files;
mod poll;
mod streams;

pub(super) use open_files::{append_entry, lock_request};
use rove_abi::Ptr;
use rove_abi::files::linux::*;
use rove_abi::wasi::{Errno, Fdflags};

use super::Call;
use crate::limits;
use crate::outcome::Result;

/// The umask of a guest that has set none.
const USUAL_UMASK: u32 = 0o022;

/// The flags of `open` that a descriptor keeps.
const STATUS_FLAGS: [(u32, Fdflags); 4] = [
    (O_APPEND, Fdflags::APPEND),
    (O_NONBLOCK, Fdflags::NONBLOCK),
    (O_DSYNC, Fdflags::DSYNC),
    (O_SYNC, Fdflags::SYNC),
];

fn status_flags(flags: u32) -> Fdflags {
    let given = STATUS_FLAGS
        .iter()
        .filter(|(flag, _)| flags & flag == *flag);
    given.fold(Fdflags::default(), |all, &(_, flag)| all | flag)
}

impl Call<'_> {
    pub(super) fn linux_path(&self, path: Ptr<u8>) -> Result<Vec<u8>> {
        if path.is_null() {
            return Err(Errno::Fault.into());
        }
        let path = self.memory.c_string(path, limits::PATH_BYTES + 1)?;
        match path.len() {
            0 => Err(Errno::Noent.into()),
            1..=limits::PATH_BYTES => Ok(path),
            _ => Err(Errno::Nametoolong.into()),
        }
    }

    pub(super) fn current_umask(&self) -> u32 {
        self.wasi.umask.lock().unwrap_or(USUAL_UMASK)
    }

    /// Gives a descriptor a further number, the lowest that is free from `least` on.
    pub(super) fn duplicate(&self, fd: u32, least: u32) -> Result<u32> {
        let mut table = self.wasi.table.write();
        let (descriptor, number) = (table.get(fd)?, table.lowest_free(least)?);
        table.place(number, descriptor);
        Ok(number)
    }

    /// Ends a call that has made a descriptor with these flags of `open`.
    pub(super) fn opened(&self, number: u32, flags: u32) -> i64 {
        if flags & O_CLOEXEC != 0 {
            self.wasi.table.write().set_close_on_exec(number, true);
        }
        number.into()
    }
}
