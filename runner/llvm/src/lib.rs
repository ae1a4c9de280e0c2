//! Loads LLVM's library at run time, and reads and edits IR through its C API.
//!
//! Nothing links LLVM, so a host that only runs jobs needs none.
//!
//! That API has two hazards: a pointer to something that was freed, and one to a value of another class
//! than the function expects. So every handle borrows its [`Module`], nothing is freed except through a
//! `&mut Module`, and only a checked cast gives a handle of a narrower class. IR that is wrong in other
//! ways is found by the verifier, before it is written.

mod attributes;
mod builder;
mod constant;
mod global;
mod instruction;
mod library;
mod module;
mod types;
mod value;

pub use attributes::{Attributes, Place};
pub use builder::{Builder, Operation};
pub use global::{Function, Global, Linkage, Variable};
pub use instruction::{Block, Call, Instruction, Opcode};
pub use library::{Llvm, VERSION, library_of};
pub use module::Module;
pub use types::{Kind, Signature, Type};
pub use value::Value;
