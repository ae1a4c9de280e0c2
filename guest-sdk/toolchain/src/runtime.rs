//! The guest side of Rove (`guest-sdk/c`): embedded here, and compiled into the cache at first use.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use include_dir::{Dir, include_dir};

use crate::cache::{self, Workshop};
use crate::headers::generated_headers;
use crate::ir::{self, batch::Batch};
use crate::limits::BUILT_IN_REGION_ARGUMENTS;
use crate::sources::LLVM_PROJECT;
use crate::target::Target;
use crate::toolchain::Toolchain;
use crate::x86::simde;
use crate::{dispatcher, flags, mpi, process, sysroot};

static SOURCES: Dir = include_dir!("$CARGO_MANIFEST_DIR/../c");

/// The folders that belong to the C library, and so see musl's internal headers.
const LIBRARY_FOLDERS: [&str; 3] = ["glibc", "linux", "malloc"];

const ARCHIVE: &str = "librove.a";

/// A file's path and its contents.
type File = (PathBuf, Vec<u8>);

/// What every program for a target is compiled against and linked with.
pub struct Runtime {
    /// These come before the sysroot's.
    pub headers: PathBuf,
    pub sysroot: PathBuf,
    /// It overrides parts of the C library, so it is linked first.
    pub archive: PathBuf,
    pub c_library: Vec<PathBuf>,
}

impl Runtime {
    /// Builds the C library too, if this is its first use.
    pub fn ensure(toolchain: &Toolchain, target: Target) -> Result<Runtime> {
        let (sysroot, c_library) = sysroot::c_library(toolchain, target)?;
        let files = files(target);
        let flags = [&["-O2", "-Wall"], flags::CODE_GENERATION, target.flags()].concat();
        let borrowed = (simde::recipe(), LLVM_PROJECT.digest);
        let recipe = format!("{:?} {flags:?} {borrowed:?}", sysroot.file_name());
        let contents = (files.iter())
            .flat_map(|(path, contents)| [path.as_os_str().as_encoded_bytes(), contents]);
        let name = cache::keyed_name("runtime", contents.chain([recipe.as_bytes()]));

        let root = cache::ensure(&name, |workshop| {
            for (path, contents) in &files {
                workshop.write(path, contents)?;
            }
            if target == Target::Linux64 {
                simde::install(workshop, Path::new("include"))?;
                sysroot::flang_rt::install_binding_header(workshop, Path::new("include"))?;
            }
            let builder = Builder {
                workshop,
                toolchain,
                target,
                sysroot: &sysroot,
                flags: &flags,
            };
            builder.build(files.iter().map(|(path, _)| path.as_path()))
        })?;
        Ok(Runtime {
            headers: root.join("include"),
            archive: root.join(ARCHIVE),
            sysroot,
            c_library,
        })
    }
}

/// The files in and below one folder of `guest-sdk/c`.
pub fn embedded(folder: &str) -> Vec<File> {
    files_below(SOURCES.get_dir(folder).expect("guest-sdk/c has the folder"))
}

pub fn files_below(folder: &Dir) -> Vec<File> {
    let own = folder.files();
    own.map(|file| (file.path().into(), file.contents().into()))
        .chain(folder.dirs().flat_map(files_below))
        .collect()
}

fn files(target: Target) -> Vec<File> {
    let folders: &[&str] = match target {
        Target::Linux64 => &[
            "include", "cxx", "glibc", "linux", "malloc", "mpi", "openmp", "ubsan", "x86",
        ],
        Target::Wasi32 => &["include", "mpi", "wasi"],
    };
    let mut files: Vec<_> = folders.iter().copied().flat_map(embedded).collect();
    // MPI-IO stands on the file calls of Linux, and the Rust SDK does not offer it.
    files.retain(|(path, _)| target == Target::Linux64 || !path.starts_with("mpi/io"));
    for (path, _) in &mut files {
        // The headers that add to musl's and to clang's join the public ones.
        if let Ok(header) =
            (path.strip_prefix("glibc/include")).or(path.strip_prefix("x86/include"))
        {
            *path = Path::new("include").join(header);
        }
    }
    let headers = generated_headers().chain(mpi::headers());
    files.extend(headers.map(|(name, text)| (Path::new("include").join(name), text.into())));
    if target == Target::Linux64 {
        let dispatcher = dispatcher::source(0..=BUILT_IN_REGION_ARGUMENTS);
        files.push(("dispatcher.c".into(), dispatcher.into()));
    }
    files
}

struct Builder<'a> {
    workshop: &'a Workshop,
    toolchain: &'a Toolchain,
    target: Target,
    sysroot: &'a Path,
    flags: &'a [&'a str],
}

impl Builder<'_> {
    fn build<'a>(&self, files: impl Iterator<Item = &'a Path>) -> Result<()> {
        let is_source = |path: &&Path| {
            let extension = path.extension().and_then(|extension| extension.to_str());
            matches!(extension, Some("c" | "cc" | "s"))
        };
        let mut objects = self.compile(files.filter(is_source))?;
        if self.target == Target::Linux64 {
            objects.extend(self.absent_system_calls(&objects)?);
        }
        let mut archive = self.workshop.command(&self.toolchain.tool("llvm-ar"));
        archive
            .arg("crs")
            .arg(self.workshop.product().join(ARCHIVE));
        self.workshop
            .run("archive Rove's guest runtime", archive.args(objects))
    }

    /// Returns the objects, which lie in the workshop.
    fn compile<'a>(&self, sources: impl Iterator<Item = &'a Path>) -> Result<Vec<PathBuf>> {
        let task = "compile Rove's guest runtime";
        let (commands, outputs): (_, Vec<_>) = sources.map(|it| self.front_end(it)).unzip();
        self.workshop.run_all(task, commands)?;
        let (bitcode, assembled): (Vec<_>, _) =
            (outputs.into_iter()).partition(|path| path.extension().is_some_and(|it| it == "bc"));
        let is_of_mpi = |path: &&PathBuf| path.to_string_lossy().starts_with("mpi-");
        for file in bitcode.iter().filter(is_of_mpi) {
            let path = self.workshop.directory().join(file);
            let named = mpi::with_public_names(self.toolchain.llvm()?, &fs::read(&path)?)?;
            fs::write(path, named)?;
        }
        let triple = format!("--target={}", self.target.triple());
        let flags = [&[triple.as_str()], self.flags, flags::EXCEPTIONS].concat();
        let flags = flags.into_iter().map(Into::into).collect();
        let compiled = ir::batch::compile(
            self.workshop,
            self.toolchain,
            task,
            &[Batch { flags, bitcode }],
        )?;
        Ok([compiled, assembled].concat())
    }

    /// The command, and the file that it leaves in the workshop: bitcode, or an object for assembly.
    fn front_end(&self, source: &Path) -> (Command, PathBuf) {
        let (action, ending) = match source.extension().is_some_and(|it| it == "s") {
            true => (&["-c"][..], "o"),
            false => (ir::FRONT_END, "bc"),
        };
        let output = format!("{}.{ending}", source.display()).replace('/', "-");
        let mut command = self.workshop.command(&self.toolchain.tool("clang"));
        command
            .current_dir(self.workshop.product())
            .arg(format!("--target={}", self.target.triple()))
            .args(["-Qunused-arguments", "-isystem", "include", "--sysroot"])
            .arg(self.sysroot)
            .args(self.flags);
        if source.extension().is_some_and(|it| it == "cc") {
            command.args(flags::EXCEPTIONS);
        }
        if source.starts_with("mpi") {
            command.args(["-include", mpi::RENAMING_HEADER]);
        }
        if LIBRARY_FOLDERS.iter().any(|it| source.starts_with(it)) {
            command.args(["-D_GNU_SOURCE", "-fno-strict-aliasing", "-fmath-errno"]);
            for folder in sysroot::INTERNAL_HEADERS {
                command.arg("-isystem").arg(self.sysroot.join(folder));
            }
        }
        command
            .args(action)
            .arg(source)
            .args(["-o", &format!("../{output}")]);
        (command, output.into())
    }

    /// Makes an object in which each system call that `objects` lack fails with `ENOSYS`.
    fn absent_system_calls(&self, objects: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let mut list = self.workshop.command(&self.toolchain.tool("llvm-nm"));
        let listed = process::capture(list.args(["--defined-only", "-j"]).args(objects))?;
        process::check(listed.status)?;
        let listed = String::from_utf8(listed.stdout)?;
        let defined: HashSet<_> = listed.lines().collect();

        let mut text = "#include <errno.h>\n".to_owned();
        for name in sysroot::system_calls(self.sysroot)? {
            if !defined.contains(name.as_str()) {
                text += &format!(
                    "weak long {name}(long a, long b, long c, long d, long e, long f) {{ return -ENOSYS; }}\n"
                );
            }
        }
        let source = Path::new("linux/absent.c");
        self.workshop.write(source, text.as_bytes())?;
        self.compile([source].into_iter())
    }
}
