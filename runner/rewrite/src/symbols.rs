//! The index spaces of the rewritten module.
//!
//! Types, tables, tags, globals and segments keep their indices, and ours come after them. Defined
//! functions move up to make room for our imports.

use std::collections::HashMap;

use rove_abi::float::exposes_environment;
use rove_abi::threads::Instructions;
use wasm_encoder::{BlockType, ValType};

use crate::memory::Memory;
use crate::module::{Module, Signature};
use crate::shortcuts::{self, Callees};
use crate::{Addressing, ValueType, stack};

pub const GUEST_MEMORY: u32 = 0;
pub const CONTROL_MEMORY: u32 = 1;

/// In the order of [`Instructions`].
#[derive(Clone, Copy)]
pub enum AddedImport {
    Wait32,
    Wait64,
    Notify,
    Grow,
}

/// The functions that every rewritten module has. `runtime` writes them.
#[derive(Clone, Copy, Debug)]
pub enum Helper {
    RunMain,
    RunThread,
    Resume,
    SaveGlobals,
    LoadGlobals,
    Copy,
    Fill,
    Throw,
    Deliver,
    Reenter,
    KindOf,
    CallAdapted,
}

#[derive(Clone, Copy)]
pub enum AddedGlobal {
    StackLow,
    StackHigh,
    /// While unwinding, where the next frame goes. Otherwise 0.
    Cursor,
    /// While resuming, where the frame lies.
    Frame,
    /// An exception on its way to the next held frame that catches. Only modules with tags have it.
    Thrown,
}

impl Helper {
    pub const ALL: [Helper; 12] = [
        Self::RunMain,
        Self::RunThread,
        Self::Resume,
        Self::SaveGlobals,
        Self::LoadGlobals,
        Self::Copy,
        Self::Fill,
        Self::Throw,
        Self::Deliver,
        Self::Reenter,
        Self::KindOf,
        Self::CallAdapted,
    ];
}

pub type FunctionType = (Vec<ValType>, Vec<ValType>);

pub struct Symbols {
    /// The original types, lowered, and then ours.
    pub types: Vec<FunctionType>,
    type_indices: HashMap<FunctionType, u32>,
    /// The imports that may block, and so are called through a function with a frame.
    pub wrapped_imports: Vec<u32>,
    pub memory: Memory,
    pub stack_pointer: Option<u32>,
    /// The global that gets a [closure](rove_abi::closure) when it is called.
    pub closure: Option<u32>,
    pub has_guard: bool,
    /// The module can see floating-point flags, or change the rounding mode.
    pub tracks_float: bool,
    pub callees: HashMap<Signature, Callees>,
    imports: u32,
    functions: u32,
    globals: u32,
    segments: u32,
    adapters: u32,
}

impl Symbols {
    pub fn new(module: &Module, sites: &[Vec<usize>], addressing: Addressing) -> Symbols {
        let imports = module.imports.len() as u32;
        let types = (module.signatures.iter()).map(|ty| (lower(&ty.params), lower(&ty.results)));
        let mut symbols = Symbols {
            type_indices: types.clone().zip(0..).collect(),
            types: types.collect(),
            wrapped_imports: ((0..imports).filter(|&it| !sites[it as usize].is_empty())).collect(),
            memory: Memory::of(module, addressing),
            stack_pointer: stack::pointer(module),
            closure: module.closure_global(),
            tracks_float: (module.imports.iter()).any(|it| exposes_environment(&it.name)),
            has_guard: stack::has_guard(module),
            callees: shortcuts::callees_by_type(module),
            imports,
            functions: module.bodies.len() as u32,
            globals: module.globals.len() as u32,
            segments: module.data.len() as u32,
            adapters: module.mismatches.calls.len() as u32,
        };
        let results = module.signatures.iter().map(|ty| ty.results.as_slice());
        let payloads = (0..module.tags.len() as u32).map(|tag| module.payload(tag));
        for types in results.chain(payloads).filter(|types| types.len() > 1) {
            symbols.add_type((Vec::new(), lower(types)));
        }
        symbols
    }

    pub fn add_type(&mut self, ty: FunctionType) -> u32 {
        *self.type_indices.entry(ty).or_insert_with_key(|ty| {
            self.types.push(ty.clone());
            self.types.len() as u32 - 1
        })
    }

    /// The type of a block without parameters that yields an original type's results, or a payload.
    pub fn yielding(&self, results: &[ValueType]) -> BlockType {
        match results {
            [] => BlockType::Empty,
            [ty] => BlockType::Result(ty.lowered()),
            _ => BlockType::FunctionType(self.type_indices[&(Vec::new(), lower(results))]),
        }
    }

    /// What a call of an original function calls.
    pub fn function(&self, original: u32) -> u32 {
        let added = Instructions.len() as u32;
        match self.wrapped_imports.binary_search(&original) {
            Ok(wrapper) => self.functions + added + wrapper as u32,
            Err(_) if original < self.imports => original,
            Err(_) => original + added,
        }
    }

    pub fn import(&self, import: AddedImport) -> u32 {
        self.imports + import as u32
    }

    pub fn first_defined(&self) -> u32 {
        self.imports + Instructions.len() as u32
    }

    pub fn helper(&self, helper: Helper) -> u32 {
        let before = Instructions.len() + self.wrapped_imports.len();
        self.functions + before as u32 + helper as u32
    }

    /// The adapters follow the helpers, in the order of [`crate::mismatch::Mismatches::calls`].
    pub fn adapter(&self, position: usize) -> u32 {
        self.helper(Helper::RunMain) + (Helper::ALL.len() + position) as u32
    }

    /// The functions among which [`Helper::Reenter`] shares its work come last.
    pub fn reenter_part(&self, part: u32) -> u32 {
        self.adapter(0) + self.adapters + part
    }

    pub fn global(&self, global: AddedGlobal) -> u32 {
        self.globals + global as u32
    }

    /// Stands in for active segments in `memory.init`, since they count as dropped.
    pub fn empty_segment(&self) -> u32 {
        self.segments
    }
}

pub fn lower(types: &[ValueType]) -> Vec<ValType> {
    types.iter().map(|ty| ty.lowered()).collect()
}
