//! Rewrites a WebAssembly module so that it can pause, be saved as plain data, and go on.
//!
//! `docs/rewriter.md` describes sites, frames and the contract with the host.

#![forbid(unsafe_code)]

pub mod abi;
mod access;
mod addressing;
mod assemble;
mod body;
mod code;
mod control;
mod decode;
mod emit;
mod format;
mod frames;
mod image;
mod induction;
mod layout;
pub mod limits;
mod liveness;
mod module;
mod offsets;
mod plan;
mod refusal;
mod runtime;
mod shortcuts;
mod spin;
mod stack;
mod symbols;
mod value;

use std::ops::Range;

use rove_abi::{Address, Width};
use serde::{Deserialize, Serialize};

pub use addressing::Addressing;
pub use image::{Entry, Frame, Site, ThreadImage};
pub use layout::{FrameError, Layout};
use module::Module;
pub use refusal::Refusal;
pub use value::{Value, ValueType};

/// Rises whenever the output or its [`Layout`] changes, so it belongs in a code cache's key.
/// A [`ThreadImage`] does not depend on it.
pub const VERSION: u32 = 5;

/// What a host needs to know of a module before it rewrites it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModuleInfo {
    pub imports: Vec<Import>,
    /// Of its addresses, and so of the pointers that its imports take.
    pub width: Width,
    pub memory: MemoryLimits,
    /// Whether it leaves [`rove_abi::limits::NULL_GUARD_BYTES`] unused at address 0. The host may
    /// then unmap them: only the module's own loads and stores fault there, never a bulk instruction.
    pub null_guard: bool,
    /// Whether it exports `wasi_thread_start`.
    pub has_thread_entry: bool,
    /// The values that the main thread's stack pointer may take, `end` included, if known.
    pub main_stack: Option<Range<Address>>,
}

/// An imported function.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Import {
    pub module: String,
    pub name: String,
    pub params: Vec<ValueType>,
    pub results: Vec<ValueType>,
}

/// The guest's memory as declared, in pages of 64 KiB.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MemoryLimits {
    pub initial_pages: u64,
    pub maximum_pages: Option<u64>,
}

pub struct Options<'a> {
    /// Whether the import of this module and name may block, by setting [`abi::UNWINDING`].
    pub may_pause: &'a (dyn Fn(&str, &str) -> bool + Sync),
    /// Sites that a checkpoint needs, whether or not this rewriter would choose them.
    pub extra_sites: &'a [Site],
    /// Narrow needs an initial memory of at most 4 GiB, and wide needs a 64-bit module.
    pub addressing: Addressing,
}

pub struct Rewritten {
    pub wasm: Vec<u8>,
    pub layout: Layout,
}

/// Checks that a module can be made pausable, without doing so.
pub fn validate(wasm: &[u8]) -> Result<ModuleInfo, Refusal> {
    let module = Module::read(wasm)?;
    Ok(ModuleInfo {
        width: module.width,
        memory: module.memory,
        null_guard: stack::has_null_guard(&module),
        has_thread_entry: module.entries.thread.is_some(),
        main_stack: stack::main_stack(&module),
        imports: module.imports,
    })
}

/// Makes a module pausable.
pub fn rewrite(wasm: &[u8], options: &Options) -> Result<Rewritten, Refusal> {
    let module = Module::read(wasm)?;
    let sites = plan::sites(&module, options)?;
    assemble::module(&module, &sites)
}

/// Every site that [`Options::extra_sites`] may name.
pub fn possible_sites(wasm: &[u8]) -> Result<Vec<Site>, Refusal> {
    Ok(plan::possible_sites(&Module::read(wasm)?))
}
