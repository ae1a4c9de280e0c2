//! The compiler, and the libraries that Rove builds with it.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use rove_llvm::Llvm;

use crate::blas::BlasPrefix;
use crate::runtime::Runtime;
pub use crate::sysroot::libstdcxx::CxxLibrary;
use crate::sysroot::{flang_rt, libstdcxx};
use crate::target::Target;
use crate::{Language, fortran, llvm};

pub struct Toolchain {
    bin: PathBuf,
}

impl Toolchain {
    /// Fetches LLVM if this machine has none. Otherwise it starts no program.
    pub fn find() -> Result<Toolchain> {
        Ok(Toolchain {
            bin: llvm::tools()?,
        })
    }

    pub fn tool(&self, name: &str) -> PathBuf {
        self.bin.join(name)
    }

    /// Loads the library that belongs to this clang.
    pub fn llvm(&self) -> Result<Llvm> {
        Llvm::load(&llvm::library(&self.bin)?)
    }

    pub fn clang(&self, target: Target) -> Command {
        let mut command = Command::new(self.tool("clang"));
        command.arg(format!("--target={}", target.triple()));
        command
    }

    /// A C++ symbol as the programmer wrote it, or unchanged if that cannot be told.
    pub fn demangle(&self, symbol: &str) -> String {
        let demangled = || {
            Command::new(self.tool("llvm-cxxfilt"))
                .args(["--no-params", symbol])
                .output()
        };
        match symbol.starts_with("_Z").then(demangled) {
            Some(Ok(output)) if output.status.success() => {
                String::from_utf8_lossy(&output.stdout).trim().into()
            }
            _ => symbol.into(),
        }
    }

    /// Builds the C++ library if this is its first use.
    pub fn cxx_library(&self) -> Result<CxxLibrary> {
        libstdcxx::ensure(self)
    }
}

/// What [`setup`] found or built.
#[derive(Debug)]
pub struct Installation {
    pub clang: PathBuf,
    pub linker: PathBuf,
    /// The C library's `include` and `lib` folders are in it.
    pub sysroot: PathBuf,
    /// The folder of libstdc++, if C++ was asked for.
    pub cxx_library: Option<PathBuf>,
    /// If Fortran was asked for.
    pub flang: Option<PathBuf>,
    /// The folder of flang-rt, likewise.
    pub fortran_library: Option<PathBuf>,
}

/// Finds or builds everything that `language` needs. Fortran includes C++, and that includes C.
pub fn setup(language: Language) -> Result<Installation> {
    let toolchain = Toolchain::find()?;
    let runtime = Runtime::ensure(&toolchain, Target::Linux64)?;
    BlasPrefix::ensure()?;
    let cxx_library = match language {
        Language::C => None,
        Language::Cxx | Language::Fortran => Some(toolchain.cxx_library()?.folder),
    };
    let (mut flang, mut fortran_library) = (None, None);
    if language == Language::Fortran {
        fortran::Needs::Modules.archives(&toolchain, &runtime)?;
        flang = Some(fortran::installed_flang(&toolchain)?);
        fortran_library = Some(flang_rt::ensure(&toolchain)?.folder);
    }
    Ok(Installation {
        clang: toolchain.tool("clang"),
        linker: toolchain.tool("wasm-ld"),
        sysroot: runtime.sysroot,
        cxx_library,
        flang,
        fortran_library,
    })
}
