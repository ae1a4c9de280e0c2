//! Builds the libraries that come from other projects' sources, each into an entry of the cache.

mod builtins;
pub mod flang_rt;
pub mod libstdcxx;
mod math_errors;
mod musl;
mod wasi_libc;

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::cache::{self, Workshop};
use crate::ir::{self, batch::Batch};
use crate::llvm::LLVM_VERSION;
use crate::sources::Source;
use crate::target::Target;
use crate::toolchain::Toolchain;

pub use musl::{INTERNAL_HEADERS, system_calls};

/// The C library, which is built at its first use: its sysroot, and its archives in link order.
pub fn c_library(toolchain: &Toolchain, target: Target) -> Result<(PathBuf, Vec<PathBuf>)> {
    let (sysroot, archives) = match target {
        Target::Linux64 => (musl::ensure(toolchain)?, musl::ARCHIVES),
        Target::Wasi32 => (wasi_libc::ensure(toolchain)?, wasi_libc::ARCHIVES),
    };
    let archives = archives.iter().map(|name| sysroot.join(name));
    let archives = archives
        .chain([builtins::ensure(toolchain, target)?])
        .collect();
    Ok((sysroot, archives))
}

/// The name of an entry that is built from `source`. `recipe` is the other data that decides its
/// contents. When a change to the code alters them, the prefix must change.
fn entry_name(prefix: &str, source: &Source, recipe: impl std::fmt::Debug) -> String {
    let key = format!(
        "{LLVM_VERSION} {} {} {recipe:?}",
        ir::REVISION,
        source.digest
    );
    cache::keyed_name(prefix, [key.as_bytes()])
}

/// What a folder holds, in the order of the names.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn files_ending(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let mut paths = entries(folder)?;
    paths.retain(|path| path.extension() == Some(OsStr::new(extension)));
    Ok(paths)
}

/// Copies the files below `from` that `is_wanted`.
pub fn copy_tree(from: &Path, to: &Path, is_wanted: &impl Fn(&Path) -> bool) -> Result<()> {
    for path in entries(from)? {
        let copy = to.join(path.strip_prefix(from)?);
        if path.is_dir() {
            copy_tree(&path, &copy, is_wanted)?;
        } else if is_wanted(&path) {
            fs::create_dir_all(to)?;
            fs::copy(path, copy)?;
        }
    }
    Ok(())
}

/// Compiles groups of C files at once, each with flags of its own, and makes them the product's `archive`.
pub fn build_archive(
    workshop: &Workshop,
    toolchain: &Toolchain,
    archive: &str,
    groups: Vec<(Vec<OsString>, Vec<PathBuf>)>,
) -> Result<()> {
    let (mut commands, mut batches) = (Vec::new(), Vec::new());
    for (index, (flags, sources)) in groups.into_iter().enumerate() {
        // Clang names an object after its source, and two groups may have the same name.
        let folder = PathBuf::from(format!("objects/{index}"));
        fs::create_dir_all(workshop.directory().join(&folder))?;
        let names = sources.iter().flat_map(|source| source.file_name());
        let bitcode = Vec::from_iter(names.map(|name| folder.join(name).with_extension("bc")));
        let mut command = workshop.command(&toolchain.tool("clang"));
        command.current_dir(workshop.directory().join(folder));
        command.args(&flags).args(ir::FRONT_END).args(sources);
        commands.push(command);
        batches.push(Batch { flags, bitcode });
    }
    let task = format!("compile {archive}");
    workshop.run_all(&task, commands)?;
    let objects = ir::batch::compile(workshop, toolchain, &task, &batches)?;
    make_archive(workshop, toolchain, archive, &objects)
}

/// Makes objects in the workshop the product's `archive`.
pub fn make_archive(
    workshop: &Workshop,
    toolchain: &Toolchain,
    archive: &str,
    objects: &[PathBuf],
) -> Result<()> {
    // An archive begins with this line, and replacing it drops the members of an earlier try.
    workshop.write(archive, b"!<arch>\n")?;
    let mut command = workshop.command(&toolchain.tool("llvm-ar"));
    command.arg("qs").arg(workshop.product().join(archive));
    workshop.run(&format!("make {archive}"), command.args(objects))
}

fn assignment(name: &str, path: &Path) -> OsString {
    let mut text = OsString::from(format!("{name}="));
    text.push(path);
    text
}
