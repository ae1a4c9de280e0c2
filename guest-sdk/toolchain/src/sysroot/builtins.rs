//! The functions that compiled code calls for what WebAssembly cannot do itself, such as 128-bit
//! arithmetic. They are compiler-rt's.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{build_archive, entry_name, files_ending};
use crate::sources::LLVM_PROJECT;
use crate::target::Target;
use crate::toolchain::Toolchain;
use crate::{cache, flags};

const ARCHIVE: &str = "libbuiltins.a";

const FLAGS: &[&str] = &["-O2", "-w", "-DNDEBUG", "-ffreestanding", "-nostdlibinc"];

/// Files with one of these in their names are for other processors or for operating systems, or the
/// runtime has their like.
#[rustfmt::skip]
const LEFT_OUT: &[&str] = &[
    "xf", "xc3", "bf", "apple_", "atomic", "clear_cache", "crt", "emutls", "enable_execute_stack", "eprintf",
    "gcc_personality", "os_version", "trampoline",
];

/// LLVM takes the result of a comparison as an `int`, and this file makes it a `long` unless it is told
/// that the processor is one of a few others. The macro has no other effect on it.
const COMPARISONS: (&str, &str) = ("comparetf2.c", "-D__arm64ec__");

/// How many files one clang is given, so that all cores have work.
const GROUP: usize = 16;

/// Returns the archive.
pub fn ensure(toolchain: &Toolchain, target: Target) -> Result<PathBuf> {
    let triple = format!("--target={}", target.triple());
    let flags = [&[triple.as_str()], FLAGS, flags::CODE_GENERATION].concat();
    let name = entry_name("builtins", &LLVM_PROJECT, (&flags, LEFT_OUT, COMPARISONS));
    let entry = cache::ensure(&name, |workshop| {
        let source = LLVM_PROJECT.unpacked()?.join("compiler-rt");
        let licence = fs::read(source.join("LICENSE.TXT"))?;
        workshop.write("licenses/compiler-rt.txt", &licence)?;

        let folder = source.join("lib/builtins");
        let (comparisons, definition) = COMPARISONS;
        let mut files = files_ending(&folder, "c")?;
        files.retain(|path| !is_left_out(path) && !path.ends_with(comparisons));
        let flags: Vec<OsString> = flags.iter().map(Into::into).collect();
        let mut groups: Vec<_> = (files.chunks(GROUP))
            .map(|files| (flags.clone(), files.to_vec()))
            .collect();
        groups.push((
            [flags, vec![definition.into()]].concat(),
            vec![folder.join(comparisons)],
        ));
        build_archive(workshop, toolchain, ARCHIVE, groups)
    })?;
    Ok(entry.join(ARCHIVE))
}

fn is_left_out(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    LEFT_OUT.iter().any(|part| name.contains(part))
}
