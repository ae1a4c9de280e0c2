//! Finds or builds the guest toolchain, and drives it.
//!
//! [`compile`] is `rove cc`, and [`setup`] is `rove setup`. Both build what is missing, once, in
//! [`cache_dir`].

mod archive;
mod blas;
mod cache;
mod command_line;
mod commands;
mod common;
mod conda;
mod diagnosis;
mod dispatcher;
mod driver;
mod flags;
mod fortran;
mod headers;
mod ir;
mod launcher;
mod limits;
mod link;
mod llvm;
mod module;
mod mpi;
mod object;
mod probes;
mod process;
mod prototypes;
mod questions;
mod regions;
mod response_file;
mod runtime;
mod rust;
pub mod sources;
mod strip;
mod symbols;
mod sysroot;
mod target;
mod toolchain;
mod untied;
mod x86;

pub use blas::BlasPrefix;
pub use cache::cache_dir;
pub use commands::{Commands, commands};
pub use conda::micromamba;
pub use driver::compile;
pub use process::Rejected;
pub use rust::{TARGET, cargo, link_rust};
pub use strip::strip;
pub use toolchain::{Installation, setup};

/// Which driver the user called: `rove cc`, `rove c++` or `rove fc`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
    Fortran,
}
