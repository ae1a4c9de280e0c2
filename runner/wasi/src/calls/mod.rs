//! What each function of WASI preview 1 does, as methods of [`Call`].

mod buffers;
mod descriptors;
mod metadata;
mod paths;
mod process;
mod time;
mod transfer;

use std::cell::UnsafeCell;
use std::sync::Arc;

pub(crate) use buffers::Buffers;
pub(crate) use time::since_1970;

use crate::abi::types::Fd;
use crate::abi::{GuestMemory, GuestPtr, Stop};
use crate::descriptor::{Content, Descriptor, Device, Object, OpenFile};
use crate::stdio::Input;
use crate::{Outcome, Progress, Volume, Wasi};

type Result<T> = std::result::Result<T, Stop>;

/// One call by one thread.
pub(crate) struct Call<'a> {
    wasi: &'a Wasi,
    volume: &'a Volume,
    cells: &'a [UnsafeCell<u8>],
    memory: GuestMemory<'a>,
    pub(crate) progress: Option<Progress>,
}

impl<'a> Call<'a> {
    pub(crate) fn new(
        wasi: &'a Wasi,
        cells: &'a [UnsafeCell<u8>],
        progress: Option<Progress>,
    ) -> Self {
        let memory = GuestMemory::Shared(cells);
        Call {
            wasi,
            volume: &wasi.volume,
            cells,
            memory,
            progress,
        }
    }

    fn descriptor(&self, fd: Fd) -> Result<Arc<Descriptor>> {
        Ok(self.wasi.table.read().get(fd.into())?)
    }

    /// The file behind a descriptor that has offsets. Standard input may be one.
    fn seekable<'b>(&self, descriptor: &'b Descriptor) -> Option<&'b OpenFile>
    where
        'a: 'b,
    {
        match (&descriptor.object, &self.wasi.stdin) {
            (Object::File(open), _) | (Object::Device(Device::Stdin), Input::File(open)) => {
                Some(open)
            }
            _ => None,
        }
    }

    fn size(&self, open: &OpenFile) -> Result<u64> {
        match &open.content {
            Content::Volume { inode, .. } => Ok(self.volume.stat(*inode)?.size),
            Content::Stdin(file) => Ok(file.metadata()?.len()),
        }
    }

    fn now(&self) -> u64 {
        (self.wasi.monotonic_ns)()
    }

    fn retry_after(&self, delay_ns: u64) -> Stop {
        let at_ns = self.now().saturating_add(delay_ns);
        Stop(Outcome::Retry { at_ns })
    }

    /// Copies as much of `bytes` as fits `capacity`, and says how much that is.
    fn give(&mut self, bytes: &[u8], buffer: GuestPtr<u8>, capacity: u32) -> Result<u32> {
        let bytes = &bytes[..bytes.len().min(capacity as usize)];
        let length = bytes.len() as u32;
        self.memory
            .copy_from_slice(bytes, buffer.as_array(length))?;
        Ok(length)
    }
}
