//! `rove fc`.
//!
//! Flang cannot generate code for WebAssembly. So it is aimed at aarch64 Linux, whose types are laid out as a
//! guest's are, and stops at unoptimized IR. The IR step gives that the guest's ABI, and clang does the rest.
//! The result is an ordinary object, which any of the drivers can link.

mod cmake;
mod compile;
mod copies;
mod copyin;
mod dependencies;
mod flang;
mod legacy;
mod library;
mod locals;
mod omp_lib;
mod options;
mod quad;
mod shared_flags;
mod source;
pub mod synonyms;

use std::path::PathBuf;

use anyhow::Result;
use include_dir::{Dir, include_dir};
use rove_llvm::Module;
use serde::{Deserialize, Serialize};

use crate::object;
use crate::runtime::Runtime;
use crate::sysroot::flang_rt;
use crate::toolchain::Toolchain;

pub use compile::Compiler;
pub use flang::{Flang, installed_flang};
pub use library::Library;
pub use options::Options;
pub use source::language_of;

static SOURCES: Dir = include_dir!("$CARGO_MANIFEST_DIR/../fortran");

/// The files in one folder of `guest-sdk/fortran`, by their paths from there, in the order of their names.
pub fn embedded(folder: &str) -> Vec<(PathBuf, Vec<u8>)> {
    let mut folders = vec![
        SOURCES
            .get_dir(folder)
            .expect("guest-sdk/fortran has the folder"),
    ];
    let mut files = Vec::new();
    while let Some(next) = folders.pop() {
        folders.extend(next.dirs());
        let paths = next
            .files()
            .map(|it| (it.path().iter().skip(1).collect(), it));
        files.extend(paths.map(|(path, file)| (path, file.contents().to_vec())));
    }
    files.sort();
    files
}

/// The libraries that an object must be linked with. Each from Fortran says so in a section, so that no link needs
/// a flag, and a link of C alone builds none of them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Needs {
    /// The library of flang alone, which is all that our own Fortran calls.
    Runtime,
    /// Also the code of the built-in modules.
    Modules,
}

impl Needs {
    const SECTION: &str = "rove.fortran";

    fn record(self, module: &Module) -> Result<()> {
        object::add_records(module, Self::SECTION, &[self])
    }

    /// `None` for an object of another language, and for what is no object, which the linker will judge.
    pub fn of(object: &[u8]) -> Option<Needs> {
        object::records(object, Self::SECTION).ok()?.pop()
    }

    /// In link order. They are built if this is their first use.
    pub fn archives(self, toolchain: &Toolchain, runtime: &Runtime) -> Result<Vec<PathBuf>> {
        let mut archives = Vec::new();
        if self == Needs::Modules {
            let flang = Flang::ensure(toolchain)?;
            for library in library::built_in() {
                archives.extend(library.archives(&flang, runtime)?);
            }
            archives.push(flang.archive());
        }
        archives.push(flang_rt::ensure(toolchain)?.archive);
        Ok(archives)
    }
}
