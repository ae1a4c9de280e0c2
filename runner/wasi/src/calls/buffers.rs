//! A guest's buffers, checked against its memory. Other threads may write them at any time, so
//! they are only ever touched through raw pointers: by the kernel, or by a plain copy.

use std::cell::UnsafeCell;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

use super::{Call, Result};
use crate::abi::GuestPtr;
use crate::abi::types::{Errno, Iovec};
use crate::limits;

/// None of them is empty.
#[derive(Clone)]
pub(crate) struct Buffers<'a>(Vec<&'a [UnsafeCell<u8>]>);

impl<'a> Call<'a> {
    pub(super) fn buffers(&self, list: GuestPtr<[Iovec]>) -> Result<Buffers<'a>> {
        if list.len() > limits::BUFFERS {
            return Err(Errno::Inval.into());
        }
        let mut buffers = Buffers(Vec::with_capacity(list.len() as usize));
        for entry in list.iter() {
            let Iovec { buf, buf_len } = self.memory.read(entry?)?;
            self.append_buffer(&mut buffers, buf, buf_len)?;
        }
        if buffers.len() > u32::MAX as usize {
            return Err(Errno::Inval.into());
        }
        Ok(buffers)
    }

    pub(super) fn buffer(&self, start: GuestPtr<u8>, length: u32) -> Result<Buffers<'a>> {
        let mut buffers = Buffers(Vec::new());
        self.append_buffer(&mut buffers, start, length)?;
        Ok(buffers)
    }

    fn append_buffer(
        &self,
        buffers: &mut Buffers<'a>,
        start: GuestPtr<u8>,
        length: u32,
    ) -> Result<()> {
        if length > 0 {
            // For shared memory this checks the range, and lends nothing.
            self.memory.as_slice(start.as_array(length))?;
            buffers
                .0
                .push(&self.cells[start.offset() as usize..][..length as usize]);
        }
        Ok(())
    }
}

fn pointer(cells: &[UnsafeCell<u8>]) -> *mut u8 {
    UnsafeCell::raw_get(cells.as_ptr())
}

impl<'a> Buffers<'a> {
    pub(crate) fn len(&self) -> usize {
        self.0.iter().map(|buffer| buffer.len()).sum()
    }

    /// Up to `most` bytes, after the first `skip`.
    pub(crate) fn slice(mut self, mut skip: usize, mut most: usize) -> Buffers<'a> {
        self.0.retain_mut(|buffer| {
            let skipped = skip.min(buffer.len());
            let taken = most.min(buffer.len() - skipped);
            *buffer = &buffer[skipped..][..taken];
            skip -= skipped;
            most -= taken;
            taken > 0
        });
        self
    }

    pub(crate) fn gather(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.len()];
        let mut done = 0;
        for buffer in &self.0 {
            let target = &mut bytes[done..][..buffer.len()];
            // SAFETY: both ranges have this length, and `target` is not in the guest's memory.
            unsafe { pointer(buffer).copy_to_nonoverlapping(target.as_mut_ptr(), target.len()) };
            done += buffer.len();
        }
        bytes
    }

    /// Fills the buffers with as much of `bytes` as fits, and says how much that is.
    pub(crate) fn scatter(&self, bytes: &[u8]) -> usize {
        let mut done = 0;
        for buffer in &self.0 {
            let count = buffer.len().min(bytes.len() - done);
            // SAFETY: both ranges hold `count` bytes, cells may be written through a shared
            // reference, and `bytes` is not in the guest's memory.
            unsafe { pointer(buffer).copy_from_nonoverlapping(bytes[done..].as_ptr(), count) };
            done += count;
        }
        done
    }

    pub(crate) fn read_from(&self, file: &File, offset: u64) -> io::Result<usize> {
        self.transfer(libc::preadv, file, offset)
    }

    pub(crate) fn write_to(&self, file: &File, offset: u64) -> io::Result<usize> {
        self.transfer(libc::pwritev, file, offset)
    }

    fn transfer(
        &self,
        call: unsafe extern "C" fn(i32, *const libc::iovec, i32, libc::off_t) -> isize,
        file: &File,
        offset: u64,
    ) -> io::Result<usize> {
        let offset = offset.try_into().map_err(|_| io::ErrorKind::InvalidInput)?;
        let vectors: Vec<libc::iovec> = (self.0.iter())
            .map(|buffer| libc::iovec {
                iov_base: pointer(buffer).cast(),
                iov_len: buffer.len(),
            })
            .collect();
        loop {
            // SAFETY: `call` is preadv or pwritev, and each vector covers cells that `self` borrows.
            let count = unsafe {
                call(
                    file.as_raw_fd(),
                    vectors.as_ptr(),
                    vectors.len() as i32,
                    offset,
                )
            };
            match usize::try_from(count).map_err(|_| io::Error::last_os_error()) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => return result,
            }
        }
    }
}
