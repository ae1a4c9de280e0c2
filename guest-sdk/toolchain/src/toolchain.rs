//! The compiler, and the libraries that Rove builds with it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::Language;
use crate::process::{find_on_path, missing};
use crate::runtime::Runtime;
use crate::target::Target;

/// The builtins that we build come from this release, so the compiler must too.
pub const LLVM_VERSION: u32 = 22;

pub struct Toolchain {
    bin: PathBuf,
}

pub struct CxxLibrary {
    pub headers: PathBuf,
    pub archives: Vec<PathBuf>,
}

impl Toolchain {
    /// Builds nothing, and starts no program.
    pub fn find() -> Result<Toolchain> {
        let v = LLVM_VERSION;
        let clang = format!("clang-{v}");
        let everything = format!("{clang} lld-{v} llvm-{v}");
        let clang = find_on_path(&clang).with_context(|| missing(&clang, &everything))?;
        let bin = fs::canonicalize(clang)?
            .parent()
            .context("clang is not in a folder")?
            .to_owned();
        for (part, what, package) in [
            ("wasm-ld", "wasm-ld", format!("lld-{v}")),
            ("llvm-ar", "llvm-ar", format!("llvm-{v}")),
        ] {
            if !bin.join(part).is_file() {
                bail!(missing(what, &package));
            }
        }
        Ok(Toolchain { bin })
    }

    pub fn tool(&self, name: &str) -> PathBuf {
        self.bin.join(name)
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
        bail!("there is no C++ library for 64-bit guests")
    }
}

/// What [`setup`] found or built.
#[derive(Debug)]
pub struct Installation {
    pub clang: PathBuf,
    pub linker: PathBuf,
    /// The C library's `include` and `lib` folders are in it.
    pub sysroot: PathBuf,
    /// The folder of libc++, if C++ was asked for.
    pub cxx_library: Option<PathBuf>,
}

/// Finds or builds everything that `language` needs. C++ includes C.
pub fn setup(language: Language) -> Result<Installation> {
    let toolchain = Toolchain::find()?;
    let sysroot = Runtime::ensure(&toolchain, Target::Linux64)?.sysroot;
    let cxx_library = match language {
        Language::C => None,
        Language::Cxx => Some(toolchain.cxx_library()?.headers),
    };
    Ok(Installation {
        clang: toolchain.tool("clang"),
        linker: toolchain.tool("wasm-ld"),
        sysroot,
        cxx_library,
    })
}
