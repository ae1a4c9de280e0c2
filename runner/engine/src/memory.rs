//! The one way to a guest's memory. Every access is checked against its present size.

use crate::Error;
use parking_lot::Mutex;
use rove_abi::Width;
use rove_abi::limits::PAGE_BYTES;
use rove_backend::{Compiler, SharedMemory};
use rove_checkpoint::{Blob, Mirror, Writer};
use rove_memory::Memory;
use std::cell::UnsafeCell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

/// An address that is out of bounds, or not aligned for an atomic access.
#[derive(Debug)]
pub struct BadAddress(pub u32);

pub struct GuestMemory {
    shared: SharedMemory,
    mirror: Mutex<Mirror>,
}

impl GuestMemory {
    pub fn new(compiler: &Compiler, pages: u32, most_pages: u32) -> Result<Self, Error> {
        let memory = SharedMemory::new(compiler, pages, most_pages);
        Ok(Self {
            shared: memory.map_err(Error::mapping("reserve the job's memory"))?,
            mirror: Mutex::default(),
        })
    }

    /// False if it is larger already, or cannot be so large.
    pub fn grow_to(&self, bytes: u64) -> bool {
        let pages = bytes.checked_sub(self.size()).map(|more| more / PAGE_BYTES);
        pages.is_some_and(|pages| matches!(self.shared.grow(pages), Ok(Some(_))))
    }

    /// `memory.grow`: the size before, in pages, or `None` past the maximum. An error is the host's.
    pub fn grow(&self, pages: u64) -> Result<Option<u64>, Error> {
        (self.shared.grow(pages)).map_err(Error::mapping("grow the job's memory"))
    }

    /// In bytes.
    pub fn size(&self) -> u64 {
        self.shared.cells().len() as u64
    }

    pub fn shared(&self) -> &SharedMemory {
        &self.shared
    }

    /// Only modules with 32-bit pointers are accepted.
    #[inline(always)]
    pub fn width(&self) -> Width {
        Width::Bits32
    }

    #[inline(always)]
    pub fn view(&self) -> Memory<'_> {
        Memory::new(self.cells(), self.width())
    }

    pub fn cells(&self) -> &[UnsafeCell<u8>] {
        self.shared.cells()
    }

    fn bytes(&self, address: u32, length: usize) -> Result<&[AtomicU8], BadAddress> {
        let cells = self
            .cells()
            .get(address as usize..)
            .and_then(|rest| rest.get(..length));
        let cells = cells.ok_or(BadAddress(address))?;
        // SAFETY: `AtomicU8` has the layout of `UnsafeCell<u8>`, and allows the guest's races.
        Ok(unsafe { std::slice::from_raw_parts(cells.as_ptr().cast(), length) })
    }

    /// `T` is an atomic integer.
    fn atomic<T>(&self, address: u32) -> Result<&T, BadAddress> {
        let pointer = self.bytes(address, size_of::<T>())?.as_ptr().cast::<T>();
        if !pointer.is_aligned() {
            return Err(BadAddress(address));
        }
        // SAFETY: it is in bounds and aligned, the memory never moves or shrinks, and every bit
        // pattern is a valid atomic integer.
        Ok(unsafe { &*pointer })
    }

    pub fn load_u32(&self, address: u32) -> Result<u32, BadAddress> {
        Ok(u32::from_le(
            self.atomic::<AtomicU32>(address)?.load(SeqCst),
        ))
    }

    pub fn load_u64(&self, address: u32) -> Result<u64, BadAddress> {
        Ok(u64::from_le(
            self.atomic::<AtomicU64>(address)?.load(SeqCst),
        ))
    }

    pub fn store_u64s(&self, address: u32, values: &[u64]) -> Result<(), BadAddress> {
        for (index, value) in (0..).zip(values) {
            let at = address.checked_add(8 * index).ok_or(BadAddress(address))?;
            self.atomic::<AtomicU64>(at)?.store(value.to_le(), Relaxed);
        }
        Ok(())
    }

    pub fn store_bytes(&self, address: u32, values: &[u8]) -> Result<(), BadAddress> {
        for (byte, &value) in self.bytes(address, values.len())?.iter().zip(values) {
            byte.store(value, Relaxed);
        }
        Ok(())
    }

    /// The bytes before the first NUL, or the first `most` if there is none among them.
    pub fn c_string(&self, address: u32, most: usize) -> Result<Vec<u8>, BadAddress> {
        let length = most.min(self.cells().len().saturating_sub(address as usize));
        let bytes = self
            .bytes(address, length)?
            .iter()
            .map(|byte| byte.load(Relaxed));
        Ok(bytes.take_while(|&byte| byte != 0).collect())
    }

    /// Stores what it can while threads run.
    pub fn copy_ahead(&self, writer: &Writer, enough: &dyn Fn() -> bool) -> Result<(), Error> {
        Ok((self.mirror.lock()).copy_ahead(writer, self.view().all().into(), enough)?)
    }

    /// Stores the rest, and also gives how many bytes that were. The threads must stand still.
    pub fn capture(&self, writer: &Writer) -> Result<(Blob, u64), Error> {
        Ok((self.mirror.lock()).capture(writer, self.view().all().into())?)
    }
}

impl rove_mpi::RankMemory for GuestMemory {
    fn view(&self) -> Memory<'_> {
        self.view()
    }
}
