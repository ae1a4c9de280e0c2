//! Why a module cannot run, and what to do about it.

use crate::{Site, limits};

/// A module that Rove does not run. The message gives the cause and the cure.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the file is empty; pass a module built with `rove cc`")]
    Empty,
    #[error("this is not a WebAssembly module; build the program with `rove cc`")]
    NotWasm,
    #[error("this is WebAssembly text; convert it to a binary with `wasm-tools parse`")]
    Text,
    #[error("this is a native executable ({0}); rebuild the program with `rove cc`")]
    Native(&'static str),
    #[error(
        "this is a WebAssembly component; build a core module for wasm32-wasip1 or \
         wasm32-wasip1-threads instead of wasm32-wasip2"
    )]
    Component,
    #[error("this is an object file; link it with `rove cc`")]
    ObjectFile,
    #[error("the module is cut short, at {0} bytes; copy or build it again")]
    CutShort(usize),
    #[error("the module is invalid at byte {offset}: {message}; copy or build it again")]
    Invalid { message: String, offset: usize },
    #[error("the module uses {feature}, which Rove does not support; {cure}")]
    Feature {
        feature: &'static str,
        cure: &'static str,
    },
    #[error(
        "the module exports no `_start` function; link it as a command with a `main`, \
         not as a library or reactor"
    )]
    NoStart,
    #[error(
        "the export `{name}` must have the type {expected}; link the module with its C library"
    )]
    EntryType {
        name: &'static str,
        expected: &'static str,
    },
    #[error(
        "the module imports the {kind} {module:?}.{name:?}, but only functions and a memory can \
         be imported; link it statically, without -shared or -pie"
    )]
    Import {
        kind: &'static str,
        module: String,
        name: String,
    },
    #[error(
        "function {function} changes a table with `{instruction}`, which a checkpoint cannot \
         capture; link statically, and keep function pointers in memory"
    )]
    TableMutation {
        function: u32,
        instruction: &'static str,
    },
    #[error(
        "{place} holds a reference ({ty}), which a checkpoint cannot capture; use table indices, \
         as C function pointers do"
    )]
    Reference { place: String, ty: String },
    #[error(
        "function {function} holds an exception of tag {tag} as an exnref, and its payload is \
         over {} bytes; throw a pointer to the payload instead",
        limits::MAX_HELD_PAYLOAD_BYTES
    )]
    LargeException { function: u32, tag: u32 },
    #[error(
        "the module has over {} mutable globals; keep the data in memory instead",
        limits::MAX_MUTABLE_GLOBALS
    )]
    TooManyGlobals,
    #[error("the module's initial memory is larger than a process can map; link it with less")]
    TooMuchMemory,
    #[error(
        "function {function} is too large to be made pausable (over {limit} {what}); build with \
         -O1 or higher, or split the function"
    )]
    FunctionTooLarge {
        function: u32,
        what: &'static str,
        limit: usize,
    },
    #[error(
        "the checkpoint has a frame at {0}, where this module cannot pause; it is damaged, or \
         belongs to another module"
    )]
    UnknownSite(Site),
}

impl From<wasmparser::BinaryReaderError> for Refusal {
    fn from(error: wasmparser::BinaryReaderError) -> Refusal {
        Refusal::Invalid {
            // The message may quote names from the module.
            message: error.message().replace(char::is_control, " "),
            offset: error.offset(),
        }
    }
}
