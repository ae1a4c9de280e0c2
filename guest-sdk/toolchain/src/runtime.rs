//! The guest side of Rove (`guest-sdk/c`): embedded here, and compiled into the cache at first use.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use include_dir::{Dir, File, include_dir};

use crate::cache::{self, Workshop};
use crate::headers::generated_headers;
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
        let headers = generated_headers().map(|(name, text)| (format!("include/{name}"), text));
        let generated: Vec<_> = headers
            .chain([("dispatcher.c".into(), dispatcher)])
            .collect();
        let flags = [
            &["-O2", "-Wall"],
            flags::CODE_GENERATION,
            flags::LIBC_FEATURES,
        ]
        .concat();
        let clang = fs::metadata(toolchain.tool("clang"))?;
        let recipe = format!("{sysroot:?} {} {} {flags:?}", clang.size(), clang.mtime());
        let embedded = files(&SOURCES)
            .into_iter()
            .map(|file| (file.path(), file.contents()));
        let generated = generated
            .iter()
            .map(|(path, text)| (Path::new(path), text.as_bytes()));
        let files: Vec<_> = embedded.chain(generated).collect();
        let contents = files
            .iter()
            .flat_map(|&(path, contents)| [path.as_os_str().as_encoded_bytes(), contents]);
        let name = cache::keyed_name("runtime", contents.chain([recipe.as_bytes()]));

        let root = cache::ensure(&name, |workshop| {
            for (path, contents) in &files {
                workshop.write(path, contents)?;
            }
            let sources = files.iter().map(|&(path, _)| path);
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
