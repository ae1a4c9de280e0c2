//! Finds an LLVM of the right release, or fetches one.

use std::env::consts::ARCH;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::cache::{self, Workshop};
use crate::conda;
use crate::process::{find_on_path, setting};

pub const LLVM_VERSION: u32 = rove_llvm::VERSION;

const SETTING: &str = "ROVE_LLVM";

const TOOLS: [&str; 8] = [
    "clang",
    "wasm-ld",
    "llvm-ar",
    "llvm-cxxfilt",
    "llvm-nm",
    "llvm-objcopy",
    "llvm-ranlib",
    "llvm-strip",
];

/// The folder that holds LLVM's tools under their plain names. Finding one starts no program.
pub fn tools() -> Result<PathBuf> {
    if let Some(prefix) = setting(SETTING) {
        let bin = std::path::absolute(&prefix)?.join("bin");
        check(&bin).with_context(|| format!("{SETTING} must name a whole LLVM {LLVM_VERSION}"))?;
        return Ok(bin);
    }
    let installed = [&format!("clang-{LLVM_VERSION}"), "clang"]
        .into_iter()
        .filter_map(|name| {
            Some(
                fs::canonicalize(find_on_path(name)?)
                    .ok()?
                    .parent()?
                    .to_owned(),
            )
        })
        .find(|bin| check(bin).is_ok());
    installed.map_or_else(fetch, Ok)
}

fn check(bin: &Path) -> Result<()> {
    for tool in TOOLS {
        ensure!(bin.join(tool).is_file(), "{} has no {tool}", bin.display());
    }
    // Clang keeps its own headers in a folder that is named after its release.
    let has_headers = |lib| {
        bin.join(format!("../{lib}/clang/{LLVM_VERSION}/include"))
            .is_dir()
    };
    ensure!(
        ["lib", "lib64"].into_iter().any(has_headers),
        "the clang in {} is of another release",
        bin.display()
    );
    library(bin).map(drop)
}

/// The shared library that the tools in `bin` are built on.
pub fn library(bin: &Path) -> Result<PathBuf> {
    rove_llvm::library_of(bin)
        .with_context(|| format!("the clang in {} has no libLLVM", bin.display()))
}

fn fetch() -> Result<PathBuf> {
    let v = LLVM_VERSION;
    let name = format!("llvm-{v}-{ARCH}");
    let entry = cache::ensure(&name, install).with_context(|| {
        format!("cannot fetch LLVM {v} (you can also install clang, lld and llvm {v}, or name their prefix in {SETTING})")
    })?;
    Ok(entry.join("bin"))
}

fn install(workshop: &Workshop) -> Result<()> {
    let v = LLVM_VERSION;
    eprintln!(
        "rove: the PATH has no clang {v} with lld and LLVM's tools; fetching them, once (170 MB)"
    );
    let (micromamba, prefix) = (conda::micromamba()?, workshop.product());
    let packages = [
        format!("clang-{v}"),
        format!("lld={v}"),
        format!("llvm-tools={v}"),
    ];
    conda::install(
        workshop,
        "install its packages",
        &micromamba,
        &prefix,
        &packages,
    )?;
    // The package that has the plain name would also bring a toolchain for the host.
    symlink(format!("clang-{v}"), prefix.join("bin/clang"))?;
    check(&prefix.join("bin"))
}
