//! The linear memory that the instances of one rank share, as wasmtime sees it.
//!
//! Wasmtime gives a memory one index type for life. So the pages are Rove's own, and narrow and wide
//! code each get a wasmtime memory over them. Nothing is copied or moved when a rank changes form.

use crate::{Error, Program, host_error, limits};
use rove_abi::limits::{NARROW_MEMORY_BYTES, PAGE_BYTES};
use rove_memory::Reservation;
use std::cell::Cell;
use std::io;
use std::sync::Arc;
use wasm_encoder::{ExportKind, ExportSection, MemorySection};
use wasmtime::{Instance, LinearMemory, MemoryCreator, MemoryType, Module, Store};

thread_local! {
    /// The pages of the shared memory that this thread is having wasmtime create.
    static OFFERED: Cell<Option<Arc<Reservation>>> = const { Cell::new(None) };
}

/// Addresses for a memory of up to `most` bytes, which code of either form may run over.
pub fn reserve(most: u64, null_guard: u32) -> io::Result<Reservation> {
    let capacity = most.max(NARROW_MEMORY_BYTES) as usize;
    Reservation::new(capacity, limits::MARGIN_BYTES, null_guard as usize)
}

/// It serves one program, and knows only of the growth that goes through it.
#[derive(Clone)]
pub struct SharedMemory(pub(crate) wasmtime::SharedMemory);

impl SharedMemory {
    /// `pages` must come from [`reserve`].
    pub fn new<T>(program: &Program<T>, pages: &Arc<Reservation>) -> Result<Self, Error> {
        let module = &program.code.module;
        let imported = module.imports().find_map(|it| it.ty().memory().cloned());
        let imported = imported.expect("a rewritten module imports its memory");
        // Only a memory that a module defines comes from the `MemoryCreator`.
        let definer = defining_module(&imported, pages.span().len() as u64 / PAGE_BYTES);
        let definer = Module::from_binary(module.engine(), &definer).map_err(host_error)?;
        let mut store = Store::new(module.engine(), ());
        OFFERED.set(Some(Arc::clone(pages)));
        let instance = Instance::new(&mut store, &definer, &[]);
        OFFERED.take();
        let memory = (instance.map_err(host_error)?).get_shared_memory(&mut store, "");
        Ok(Self(memory.expect("the module exports it")))
    }

    /// By pages of 64 KiB.
    pub fn grow(&self, pages: u64) -> Result<(), Error> {
        // Wasmtime keeps the system's own error to itself.
        let refused = |_| Error::Host("the system has refused".into());
        self.0.grow(pages).map(drop).map_err(refused)
    }
}

fn defining_module(imported: &MemoryType, pages: u64) -> Vec<u8> {
    let (mut memories, mut exports) = (MemorySection::new(), ExportSection::new());
    memories.memory(wasm_encoder::MemoryType {
        minimum: pages,
        maximum: imported.maximum(),
        memory64: imported.is_64(),
        shared: true,
        page_size_log2: None,
    });
    exports.export("", ExportKind::Memory, 0);
    let mut module = wasm_encoder::Module::new();
    module.section(&memories).section(&exports);
    module.finish()
}

/// Gives a rank's memory its pages, and reserves new ones for what an instance has to itself.
pub(crate) struct Creator;

// SAFETY: a reservation has the capacity and the margin that compiled code relies on. One that is
// offered has been checked here, and the rest are made to measure.
unsafe impl MemoryCreator for Creator {
    fn new_memory(
        &self,
        _: MemoryType,
        length: usize,
        _: Option<usize>,
        reserved: Option<usize>,
        margin: usize,
    ) -> Result<Box<dyn LinearMemory>, String> {
        let capacity = reserved.unwrap_or(0).max(length);
        let own = || Reservation::new(capacity, margin, 0).map(Arc::new);
        let pages = (OFFERED.take().map_or_else(own, Ok)).map_err(|error| error.to_string())?;
        assert!(pages.capacity() >= capacity && margin <= limits::MARGIN_BYTES);
        pages.extend_to(length).map_err(|error| error.to_string())?;
        Ok(Box::new(Linear { pages, length }))
    }
}

struct Linear {
    pages: Arc<Reservation>,
    length: usize,
}

// SAFETY: the pages never move, and are accessible up to `length`. The rewriter keeps the
// instructions that wasmtime carries out in the host, such as `memory.copy`, out of a null guard.
unsafe impl LinearMemory for Linear {
    fn byte_size(&self) -> usize {
        self.length
    }

    fn byte_capacity(&self) -> usize {
        self.pages.capacity()
    }

    fn grow_to(&mut self, length: usize) -> wasmtime::Result<()> {
        self.pages.extend_to(length)?;
        self.length = length;
        Ok(())
    }

    fn as_ptr(&self) -> *mut u8 {
        self.pages.start()
    }
}
