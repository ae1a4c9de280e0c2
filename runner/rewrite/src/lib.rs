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
mod integers;
mod layout;
pub mod limits;
mod liveness;
mod memory;
mod mismatch;
mod module;
mod narrowing;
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
use wasmparser::{Parser, Payload};

pub use addressing::Addressing;
pub use image::{Entry, Frame, Site, ThreadImage};
pub use layout::{FrameError, Layout};
use module::Module;
pub use refusal::Refusal;
pub use value::{Value, ValueType};

/// Rises whenever the output or its [`Layout`] changes, so it belongs in a code cache's key.
/// A [`ThreadImage`] does not depend on it.
pub const VERSION: u32 = 6;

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
    /// A 32-bit module is narrow anyway, and one whose initial memory is over 4 GiB is wide anyway.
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
    Ok(assemble::module(&module, &sites, options.addressing)?.0)
}

/// For each position of an instruction in the module that [`rewrite`] makes, the position in `wasm`
/// of the instruction that it stands for. The functions that rewriting adds stand for none.
pub fn locate(
    wasm: &[u8],
    options: &Options,
    positions: &[usize],
) -> Result<Vec<Option<usize>>, Refusal> {
    let module = Module::read(wasm)?;
    let sites = plan::sites(&module, options)?;
    let (rewritten, origins) = assemble::module(&module, &sites, options.addressing)?;
    let mut bodies = Vec::new();
    for payload in Parser::new(0).parse_all(&rewritten.wasm) {
        if let Payload::CodeSectionEntry(body) = payload? {
            bodies.push(body.range());
        }
    }
    let locate = |position: &usize| {
        let function = bodies.iter().position(|body| body.contains(position))?;
        let (origins, within) = (origins.get(function)?, position - bodies[function].start);
        let earlier = &origins[..origins.partition_point(|it| it.start as usize <= within)];
        let offset = earlier.last().map_or(0, |it| it.offset as usize);
        Some(module.bodies[module.imports.len() + function].start + offset)
    };
    Ok(positions.iter().map(locate).collect())
}

/// Every site that [`Options::extra_sites`] may name.
pub fn possible_sites(wasm: &[u8]) -> Result<Vec<Site>, Refusal> {
    Ok(plan::possible_sites(&Module::read(wasm)?))
}
