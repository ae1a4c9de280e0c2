//! What a guest and its host agree on: imports, structs, enums and constants.
//!
//! Each is written once, in a `describe!` block. The host's typed functions, its access to structs
//! at either pointer width, the C headers and the Rust SDK's bindings all follow from that. Modules
//! must run on every later release, so what is described never changes, and may only be added to.

#![forbid(unsafe_code)]

#[macro_use]
mod describe;
pub mod closure;
mod ids;
mod import;
pub mod launcher;
mod layout;
pub mod limits;
mod pointer;
mod value;

pub mod files;
pub mod float;
pub mod mpi;
pub mod openmp;
pub mod sdk;
pub mod threads;
pub mod wasi;

pub use describe::{Constant, Item};
pub use ids::{Rank, ThreadId};
pub use import::{Args, Function, Host, Import, ROVE, ValueType};
pub use layout::{Declaration, Field, Type, Width, offset};
pub use pointer::{Address, Ptr};
pub use value::{Never, Scalar, Unknown, Value};

#[cfg(test)]
mod tests;
