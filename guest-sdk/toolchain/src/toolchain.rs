//! Which compiler and libraries to use: wasi-sdk's, or the system's clang with libraries of our own.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::process::{find_on_path, missing};
use crate::runtime::Runtime;
use crate::{Language, TARGET, sysroot};

/// The libc++ that we build comes from this release, so the compiler must too.
pub const LLVM_VERSION: u32 = 22;

pub struct Toolchain {
    bin: PathBuf,
    wasi_sdk: Option<PathBuf>,
}

/// Where the C++ library is, beyond what the sysroot tells clang.
pub struct CxxLibrary {
    pub headers: Option<PathBuf>,
    pub archives: PathBuf,
    pub has_exceptions: bool,
}

impl Toolchain {
    /// Builds nothing, and starts no program.
    pub fn find() -> Result<Toolchain> {
        let default = Path::new("/opt/wasi-sdk");
        match env::var_os("WASI_SDK_PATH") {
            Some(path) if path.is_empty() => Self::system(),
            Some(path) => Self::wasi_sdk(&std::path::absolute(path)?),
            None if default.is_dir() => Self::wasi_sdk(default),
            None => Self::system(),
        }
    }

    fn wasi_sdk(root: &Path) -> Result<Toolchain> {
        let libc = format!("share/wasi-sysroot/lib/{TARGET}/libc.a");
        for part in ["bin/clang", "bin/llvm-ar", &libc] {
            if !root.join(part).is_file() {
                bail!(
                    "the wasi-sdk at {} has no {part}: set WASI_SDK_PATH to a recent wasi-sdk, \
                     or to nothing to use the system's clang",
                    root.display()
                );
            }
        }
        Ok(Toolchain {
            bin: root.join("bin"),
            wasi_sdk: Some(root.to_owned()),
        })
    }

    fn system() -> Result<Toolchain> {
        let v = LLVM_VERSION;
        let builtins_package = format!("libclang-rt-{v}-dev-wasm32");
        let clang = format!("clang-{v}");
        let everything = format!("{clang} lld-{v} llvm-{v} {builtins_package}");
        let clang = find_on_path(&clang).with_context(|| missing(&clang, &everything))?;
        let bin = fs::canonicalize(clang)?
            .parent()
            .context("clang is not in a folder")?
            .to_owned();
        let builtins = format!("../lib/clang/{v}/lib/wasi/libclang_rt.builtins-wasm32.a");
        for (part, what, package) in [
            ("wasm-ld", "wasm-ld", format!("lld-{v}")),
            ("llvm-ar", "llvm-ar", format!("llvm-{v}")),
            (&builtins, "clang's WebAssembly runtime", builtins_package),
        ] {
            if !bin.join(part).is_file() {
                bail!(missing(what, &package));
            }
        }
        Ok(Toolchain {
            bin,
            wasi_sdk: None,
        })
    }

    pub fn tool(&self, name: &str) -> PathBuf {
        self.bin.join(name)
    }

    /// Clang, aimed at our target.
    pub fn clang(&self) -> Command {
        let mut command = Command::new(self.tool("clang"));
        command.arg(format!("--target={TARGET}"));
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

    /// Builds the C library if this is its first use.
    pub fn sysroot(&self) -> Result<PathBuf> {
        match &self.wasi_sdk {
            Some(root) => Ok(root.join("share/wasi-sysroot")),
            None => sysroot::libc(self),
        }
    }

    /// Builds the C++ library if this is its first use.
    pub fn cxx_library(&self) -> Result<CxxLibrary> {
        let sysroot = self.sysroot()?;
        if self.wasi_sdk.is_none() {
            let root = sysroot::libcxx(self, &sysroot)?;
            return Ok(CxxLibrary {
                headers: Some(root.join("include/c++/v1")),
                archives: root.join("lib"),
                has_exceptions: true,
            });
        }
        // Only a wasi-sdk with exceptions has the unwinder, in a folder of its own if it has both kinds.
        let plain = sysroot.join("lib").join(TARGET);
        let unwinding = [plain.join("eh"), plain.clone()]
            .into_iter()
            .find(|folder| folder.join("libunwind.a").is_file());
        Ok(CxxLibrary {
            headers: None,
            has_exceptions: unwinding.is_some(),
            archives: unwinding.unwrap_or(plain),
        })
    }
}

/// What [`setup`] found or built.
#[derive(Debug)]
pub struct Installation {
    pub clang: PathBuf,
    pub linker: PathBuf,
    /// In wasi-sdk's layout: the C library is in `lib/wasm32-wasip1-threads`.
    pub sysroot: PathBuf,
    /// The folder of libc++, if C++ was asked for.
    pub cxx_library: Option<PathBuf>,
}

/// Finds or builds everything that `language` needs. C++ includes C.
pub fn setup(language: Language) -> Result<Installation> {
    let toolchain = Toolchain::find()?;
    let sysroot = toolchain.sysroot()?;
    Runtime::ensure(&toolchain, &sysroot)?;
    let cxx_library = match language {
        Language::C => None,
        Language::Cxx => Some(toolchain.cxx_library()?.archives),
    };
    Ok(Installation {
        clang: toolchain.tool("clang"),
        linker: toolchain.tool("wasm-ld"),
        sysroot,
        cxx_library,
    })
}
