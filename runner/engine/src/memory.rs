//! A rank's memory, and what its checkpoints have stored of it.

use crate::Error;
use parking_lot::Mutex;
use rove_abi::Width;
use rove_abi::limits::PAGE_BYTES;
use rove_backend::{Compiler, SharedMemory};
use rove_checkpoint::{Blob, Mirror, Writer};
use rove_memory::Memory;

/// Only modules with 32-bit pointers are accepted.
pub const WIDTH: Width = Width::Bits32;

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

    #[inline(always)]
    pub fn view(&self) -> Memory<'_> {
        Memory::new(self.shared.cells(), WIDTH)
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
