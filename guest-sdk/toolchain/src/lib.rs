//! Finds or builds the guest toolchain, and drives it.
//!
//! [`compile`] is `rove cc`, and [`setup`] is `rove setup`. Both build what is missing, once, in
//! [`cache_dir`].

mod cache;
mod cmake;
mod command_line;
mod conda;
mod diagnosis;
mod dispatcher;
mod driver;
mod flags;
mod headers;
mod limits;
mod link;
mod llvm;
mod module;
mod object;
mod process;
mod regions;
mod response_file;
mod runtime;
mod rust;
pub mod sources;
mod sysroot;
mod target;
mod toolchain;
mod undeclared;
mod untied;

pub use cache::cache_dir;
pub use cmake::cmake_toolchain_file;
pub use conda::micromamba;
pub use driver::compile;
pub use process::Rejected;
pub use rust::{TARGET, cargo, link_rust};
pub use toolchain::{Installation, setup};

/// Which driver the user called: `rove cc` or `rove c++`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
}
