//! wasi-libc with threads, which Rust's standard library for WebAssembly is written against.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{assignment, copy_tree, entry_name};
use crate::cache;
use crate::process::find_on_path;
use crate::rust::TARGET;
use crate::sources::WASI_LIBC;
use crate::toolchain::Toolchain;

/// The first makes `printf` and `scanf` take a `long double`, so it comes before the library itself.
pub const ARCHIVES: &[&str] = &[
    "lib/wasm32-wasip1-threads/libc-printscan-long-double.a",
    "lib/wasm32-wasip1-threads/libc.a",
    "lib/wasm32-wasip1-threads/libsetjmp.a",
    "lib/wasm32-wasip1-threads/libwasi-emulated-mman.a",
    "lib/wasm32-wasip1-threads/libwasi-emulated-process-clocks.a",
    "lib/wasm32-wasip1-threads/libwasi-emulated-signal.a",
];

/// All paths are relative, because neither make nor its scripts can take one with spaces.
const SETTINGS: [&str; 4] = [
    "CURDIR=.",
    "THREAD_MODEL=posix",
    "SYSROOT=../product",
    "EXTRA_CFLAGS=-O2 -DNDEBUG -w",
];

/// Returns the sysroot.
pub fn ensure(toolchain: &Toolchain) -> Result<PathBuf> {
    cache::ensure(&entry_name("wasi-libc", &WASI_LIBC, SETTINGS), |workshop| {
        let make =
            find_on_path("make").context("the C library of Rust jobs needs `make`: install it")?;
        eprintln!("rove: building the C library for Rust guests, once (about a minute)");
        let source = workshop.directory().join("source");
        workshop.step("copy", || {
            copy_tree(&WASI_LIBC.unpacked()?, &source, &|_| true)
        })?;
        workshop.write("licenses/wasi-libc.txt", &fs::read(source.join("LICENSE"))?)?;

        // The makefile writes archives in several steps, so those of an earlier try may be partial.
        let libraries = workshop.product().join("lib");
        let startup_files = format!("build/{TARGET}/copy-startup-files.stamp");
        if libraries.exists() {
            fs::remove_dir_all(&libraries)?;
        }
        if source.join(&startup_files).exists() {
            fs::remove_file(source.join(&startup_files))?;
        }

        // Not the default goal: it ends by comparing symbol lists, which differ with a newer clang.
        let mut command = workshop.command(&make);
        command
            .current_dir(&source)
            .env("WASI_LIBC", ".")
            .arg(format!("-j{}", std::thread::available_parallelism()?))
            .arg(assignment("CC", &toolchain.tool("clang")))
            .arg(assignment("AR", &toolchain.tool("llvm-ar")))
            .arg(assignment("NM", &toolchain.tool("llvm-nm")))
            .arg(format!("TARGET_TRIPLE={TARGET}"))
            .args(SETTINGS)
            .args(["libc", &startup_files]);
        workshop.run("build wasi-libc", &mut command)
    })
}
