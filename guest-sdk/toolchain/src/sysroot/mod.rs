//! Builds the C and C++ libraries, with threads, from Debian's source packages.
//!
//! The number in an entry's name rises whenever its recipe changes what it holds.

mod debian;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::cache::{self, Workshop};
use crate::process::require;
use crate::toolchain::{LLVM_VERSION, Toolchain};
use crate::{TARGET, flags};

pub fn libc(toolchain: &Toolchain) -> Result<PathBuf> {
    cache::ensure(&format!("sysroot-1-llvm{LLVM_VERSION}"), |workshop| {
        let make = require("make", "make")?;
        eprintln!("rove: building the C library for guests, once (about a minute)");
        let source = debian::unpack_source(workshop, "wasi-libc", &[])?;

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
        // All paths are relative, because neither make nor its scripts can take one with spaces.
        let mut command = workshop.command(&make);
        command
            .current_dir(&source)
            .env("WASI_LIBC", ".")
            .arg("CURDIR=.")
            .arg(format!("-j{}", std::thread::available_parallelism()?))
            .arg(assignment("CC", &toolchain.tool("clang")))
            .arg(assignment("AR", &toolchain.tool("llvm-ar")))
            .arg(assignment("NM", &toolchain.tool("llvm-nm")))
            .arg(format!("TARGET_TRIPLE={TARGET}"))
            .args([
                "THREAD_MODEL=posix",
                "SYSROOT=../product",
                "EXTRA_CFLAGS=-O2 -DNDEBUG -w",
            ])
            .args(["libc", &startup_files])
            .args(["m", "pthread"].map(|empty| format!("../product/lib/{TARGET}/lib{empty}.a")));
        workshop.run("build wasi-libc", &mut command)
    })
}

const LLVM_FOLDERS: [&str; 8] = [
    "cmake",
    "libc",
    "libcxx",
    "libcxxabi",
    "libunwind",
    "llvm/cmake",
    "llvm/utils/llvm-lit",
    "runtimes",
];

const LIBCXX_SETTINGS: &[&str] = &[
    "CMAKE_SYSTEM_NAME=Generic",
    "UNIX=ON",
    "CMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY",
    "CMAKE_BUILD_TYPE=Release",
    "CMAKE_CXX_FLAGS_RELEASE=-DNDEBUG",
    "LLVM_ENABLE_RUNTIMES=libcxx;libcxxabi",
    "LLVM_INCLUDE_DOCS=OFF",
    "LLVM_INCLUDE_TESTS=OFF",
    "LIBCXX_ABI_VERSION=2",
    "LIBCXX_ENABLE_FILESYSTEM=ON",
    "LIBCXX_ENABLE_SHARED=OFF",
    "LIBCXX_ENABLE_THREADS=ON",
    "LIBCXX_ENABLE_TIME_ZONE_DATABASE=OFF",
    "LIBCXX_HAS_MUSL_LIBC=OFF",
    "LIBCXX_HAS_PTHREAD_API=ON",
    "LIBCXX_INCLUDE_BENCHMARKS=OFF",
    "LIBCXX_INCLUDE_TESTS=OFF",
    "LIBCXX_INSTALL_MODULES=OFF",
    "LIBCXXABI_ENABLE_ASSERTIONS=OFF",
    "LIBCXXABI_ENABLE_SHARED=OFF",
    "LIBCXXABI_ENABLE_THREADS=ON",
    // CMake's checks link nothing here, so they would find every function.
    "LIBCXXABI_HAS_CXA_THREAD_ATEXIT_IMPL=OFF",
    "LIBCXXABI_HAS_PTHREAD_API=ON",
    "LIBCXXABI_INCLUDE_TESTS=OFF",
    "LIBCXXABI_USE_LLVM_UNWINDER=OFF",
    // Never built, but Ninja refuses two rules for one file.
    "LIBCXX_SHARED_OUTPUT_NAME=c++-shared",
    "LIBCXXABI_SHARED_OUTPUT_NAME=c++abi-shared",
];

pub fn libcxx(toolchain: &Toolchain, sysroot: &Path) -> Result<PathBuf> {
    cache::ensure(&format!("libcxx-1-llvm{LLVM_VERSION}"), |workshop| {
        let cmake = require("cmake", "cmake")?;
        let ninja = require("ninja", "ninja-build")?;
        eprintln!("rove: building the C++ library for guests, once (a few minutes)");
        let package = format!("llvm-toolchain-{LLVM_VERSION}");
        debian::unpack_source(workshop, &package, &LLVM_FOLDERS)?;

        let target = format!("--target={TARGET}");
        let flags = [
            &[&target, "-O2", "-w"],
            flags::CODE_GENERATION,
            flags::EXCEPTIONS,
        ]
        .concat();
        workshop.step("configure", || {
            let mut command = workshop.command(&cmake);
            command
                .args(["-G", "Ninja", "-S", "source/runtimes", "-B", "build"])
                .arg(assignment("-DCMAKE_INSTALL_PREFIX", &workshop.product()))
                .arg(assignment("-DCMAKE_SYSROOT", sysroot))
                .arg(assignment("-DCMAKE_C_COMPILER", &toolchain.tool("clang")))
                .arg(assignment("-DCMAKE_ASM_COMPILER", &toolchain.tool("clang")))
                .arg(assignment(
                    "-DCMAKE_CXX_COMPILER",
                    &toolchain.tool("clang++"),
                ))
                .arg(assignment("-DCMAKE_AR", &toolchain.tool("llvm-ar")))
                .arg(assignment("-DCMAKE_RANLIB", &toolchain.tool("llvm-ranlib")))
                .args(["C", "CXX"].map(|l| format!("-DCMAKE_{l}_FLAGS={}", flags.join(" "))))
                .args(LIBCXX_SETTINGS.iter().map(|setting| format!("-D{setting}")));
            workshop.run("configure libc++", &mut command)
        })?;
        workshop.run(
            "build libc++",
            workshop.command(&ninja).args(["-C", "build", "install"]),
        )?;
        unwinder(workshop, toolchain, sysroot, &flags)
    })
}

/// WebAssembly needs one file of libunwind, and the others do not compile for it.
fn unwinder(
    workshop: &Workshop,
    toolchain: &Toolchain,
    sysroot: &Path,
    flags: &[&str],
) -> Result<()> {
    let mut compile = workshop.command(&toolchain.tool("clang"));
    compile
        .args(flags)
        .arg(assignment("--sysroot", sysroot))
        .args([
            "-DNDEBUG",
            "-D_LIBUNWIND_HIDE_SYMBOLS",
            "-Isource/libunwind/include",
        ])
        .args(["-c", "source/libunwind/src/Unwind-wasm.c", "-o", "unwind.o"]);
    workshop.run("build the unwinder", &mut compile)?;
    let mut archive = workshop.command(&toolchain.tool("llvm-ar"));
    workshop.run(
        "archive the unwinder",
        archive.args(["crs", "product/lib/libunwind.a", "unwind.o"]),
    )
}

fn assignment(name: &str, path: &Path) -> std::ffi::OsString {
    let mut text = std::ffi::OsString::from(format!("{name}="));
    text.push(path);
    text
}
