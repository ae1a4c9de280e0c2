//! The guest side of Rove (`guest-sdk/c`): embedded here, and compiled into the cache at first use.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use include_dir::{Dir, File, include_dir};

use crate::cache::{self, Workshop};
use crate::limits::BUILT_IN_REGION_ARGUMENTS;
use crate::toolchain::Toolchain;
use crate::{TARGET, dispatcher, flags};

static SOURCES: Dir = include_dir!("$CARGO_MANIFEST_DIR/../c");

pub struct Runtime {
    pub headers: PathBuf,
    pub archive: PathBuf,
}

impl Runtime {
    pub fn ensure(toolchain: &Toolchain, sysroot: &Path) -> Result<Runtime> {
        let dispatcher = dispatcher::source(0..=BUILT_IN_REGION_ARGUMENTS);
        let flags = [
            &["-O2", "-Wall"],
            flags::CODE_GENERATION,
            flags::LIBC_FEATURES,
        ]
        .concat();
        let clang = fs::metadata(toolchain.tool("clang"))?;
        let recipe = format!("{sysroot:?} {} {} {flags:?}", clang.size(), clang.mtime());
        let files = files(&SOURCES);
        let contents = files
            .iter()
            .flat_map(|file| [file.path().as_os_str().as_encoded_bytes(), file.contents()]);
        let name = cache::keyed_name(
            "runtime",
            contents.chain([recipe.as_bytes(), dispatcher.as_bytes()]),
        );

        let root = cache::ensure(&name, |workshop| {
            SOURCES.extract(workshop.product())?;
            let generated = Path::new("dispatcher.c");
            fs::write(workshop.product().join(generated), &dispatcher)?;
            let sources = files.iter().map(|file| file.path()).chain([generated]);
            build_archive(workshop, toolchain, sysroot, &flags, sources)
        })?;
        Ok(Runtime {
            headers: root.join("include"),
            archive: root.join("librove.a"),
        })
    }
}

fn files<'a>(directory: &'a Dir<'a>) -> Vec<&'a File<'a>> {
    directory
        .files()
        .chain(directory.dirs().flat_map(files))
        .collect()
}

fn build_archive<'a>(
    workshop: &Workshop,
    toolchain: &Toolchain,
    sysroot: &Path,
    flags: &[&str],
    sources: impl Iterator<Item = &'a Path>,
) -> Result<()> {
    let mut archive = workshop.command(&toolchain.tool("llvm-ar"));
    archive.args(["crs", "product/librove.a"]);
    for source in sources {
        let language_flags = match source.extension().and_then(|extension| extension.to_str()) {
            Some("c" | "s") => &[],
            Some("cc") => flags::EXCEPTIONS,
            _ => continue,
        };
        let object = format!("{}.o", source.display()).replace('/', "-");
        let mut command = workshop.command(&toolchain.tool("clang"));
        command
            .current_dir(workshop.product())
            .args([
                &format!("--target={TARGET}"),
                "-Qunused-arguments",
                "-isystem",
                "include",
                "--sysroot",
            ])
            .arg(sysroot)
            .args(flags)
            .args(language_flags)
            .arg("-c")
            .arg(source)
            .args(["-o", &format!("../{object}")]);
        workshop.run(
            &format!("compile Rove's {}", source.display()),
            &mut command,
        )?;
        archive.arg(object);
    }
    workshop.run("archive Rove's guest runtime", &mut archive)
}
