//! Finds or fetches flang, and sets up Rove's own copy of it.
//!
//! Flang takes the intrinsic modules from a folder beside its program, and from nowhere else. Those that it comes
//! with have the kinds of the host, so the copy gets ones that are compiled for guests.

use std::env::consts::ARCH;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::locals::Locals;
use super::{Needs, library, quad};
use crate::cache::{self, Workshop};
use crate::llvm::LLVM_VERSION;
use crate::process::{self, find_on_path, text};
use crate::sources::LLVM_PROJECT;
use crate::sysroot::flang_rt;
use crate::target::Target;
use crate::toolchain::Toolchain;
use crate::{conda, flags, ir, sysroot};

const PROGRAM: &str = "bin/flang";
const MODULES: &str = "include/flang";
const ARCHIVE: &str = "libmodules.a";

/// An empty file that is there if this flang has `real(16)`.
const HAS_QUAD: &str = "has-real-16";

/// In the order in which they use one another. They have no code.
#[rustfmt::skip]
const INTRINSIC_MODULES: [&str; 9] = [
    "__fortran_builtins", "__fortran_type_info", "__fortran_ieee_exceptions", "ieee_arithmetic", "ieee_exceptions",
    "ieee_features", "iso_c_binding", KIND_ARRAYS, "iso_fortran_env",
];

/// This one has data.
const KIND_ARRAYS: &str = "iso_fortran_env_impl";

/// The machine whose IR [`ir::retarget`] takes.
const DONOR: &str = "aarch64-unknown-linux-gnu";

/// For everything that runs in a guest. Of the macros that name a machine, Fortran gets those that C has.
#[rustfmt::skip]
const GUEST: &[&str] = &[
    "-ffp-contract=off", "-U__aarch64__", "-U__aarch64", "-D__wasm__", "-D__wasm64__", "-D__unix__", "-D__LP64__",
];

/// Flang's own optimizer runs, and LLVM's waits until the IR is a guest's.
#[rustfmt::skip]
const NO_PASSES: &[&str] = &["-mllvm", "-opt-bisect-limit=0", "-mllvm", "-opt-bisect-verbose=false"];

#[derive(Clone)]
pub struct Flang<'a> {
    pub(super) toolchain: &'a Toolchain,
    folder: PathBuf,
}

impl<'a> Flang<'a> {
    /// Fetches flang, and builds its library and its modules, if this is their first use.
    pub fn ensure(toolchain: &'a Toolchain) -> Result<Flang<'a>> {
        let original = installed_flang(toolchain)?;
        let libraries = library::built_in();
        let modules = Vec::from_iter(libraries.iter().flat_map(|it| it.intrinsic_modules()));
        let file = fs::metadata(&original)?;
        let identity = (&original, file.size(), file.mtime());
        let sources = (LLVM_PROJECT.digest, ir::REVISION);
        let recipe = format!(
            "{:?}",
            (
                identity,
                sources,
                DONOR,
                GUEST,
                NO_PASSES,
                flags::CODE_GENERATION
            )
        );
        let contents = modules.iter().map(|(_, contents)| &contents[..]);
        let name = cache::keyed_name("fortran-compiler", contents.chain([recipe.as_bytes()]));

        let folder = cache::ensure(&name, |workshop| {
            let runtime = flang_rt::ensure(toolchain)?;
            copy(workshop, &original)?;
            let flang = Flang {
                toolchain,
                folder: workshop.product(),
            };
            let path_of = |name| runtime.modules.join(format!("{name}.f90"));
            flang.probe_for_quad(workshop)?;
            let mut command = flang.front_end(workshop);
            command.args(flang.module_flags(workshop, MODULES)?);
            command
                .arg("-fsyntax-only")
                .args(INTRINSIC_MODULES.map(path_of));
            workshop.run("compile the intrinsic modules", &mut command)?;

            let mut sources = vec![path_of(KIND_ARRAYS)];
            for (name, contents) in &modules {
                workshop.write(name, contents)?;
                sources.push(workshop.product().join(name));
            }
            flang.build_modules(workshop, &sources, MODULES, ARCHIVE)
        })?;
        Ok(Flang { toolchain, folder })
    }

    /// For the key of a cache entry that this flang compiles.
    pub fn recipe(&self) -> String {
        format!("{:?}", self.folder.file_name())
    }

    /// The code of the intrinsic modules.
    pub(super) fn archive(&self) -> PathBuf {
        self.folder.join(ARCHIVE)
    }

    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(self.folder.join(PROGRAM));
        command.args([
            &format!("--target={DONOR}"),
            "-fno-pic",
            "-Qunused-arguments",
        ]);
        command.args(GUEST).args(NO_PASSES);
        command
    }

    /// The same for our own sources. It spares the start of the driver, which takes as long as a small file does.
    fn front_end(&self, workshop: &Workshop) -> Command {
        let mut command = workshop.command(&self.folder.join(PROGRAM));
        command.args(["-fc1", "-triple", DONOR, "-mrelocation-model", "static"]);
        command.args(GUEST).args(NO_PASSES);
        command
    }

    /// Compiles a file of one of our own libraries, in the workshop. The `-O` among `flags` counts for clang too.
    pub fn compile(
        &self,
        workshop: &Workshop,
        source: &Path,
        object: &Path,
        flags: &[&str],
    ) -> Result<()> {
        let task = format!("compile {}", source.display());
        let object = workshop.directory().join(object);
        let bitcode = object.with_extension("bc");
        let mut front_end = self.front_end(workshop);
        front_end.arg("-emit-llvm-bc").args(flags);
        workshop.run(&task, front_end.arg(source).arg("-o").arg(&bitcode))?;
        ir::retarget(self.toolchain, &bitcode, &bitcode, |module| {
            Locals::REENTRANT.arrange(module);
            Needs::Runtime.record(module)
        })?;

        let mut back_end = workshop.command(&self.toolchain.tool("clang"));
        back_end.arg(format!("--target={}", Target::Linux64.triple()));
        back_end.args(flags::CODE_GENERATION);
        back_end.args(flags.iter().filter(|it| it.starts_with("-O")));
        workshop.run(&task, back_end.arg("-c").arg(bitcode).arg("-o").arg(object))
    }

    /// Compiles sources in order, into the product's folder of `modules` and its `archive`.
    pub(super) fn build_modules(
        &self,
        workshop: &Workshop,
        sources: &[PathBuf],
        modules: &str,
        archive: &str,
    ) -> Result<()> {
        let flags = self.module_flags(workshop, modules)?;
        let flags = Vec::from_iter(flags.iter().map(String::as_str));
        let mut objects = Vec::new();
        for source in sources {
            let object = Path::new(source.file_name().unwrap_or_default()).with_extension("o");
            self.compile(workshop, source, &object, &flags)?;
            objects.push(object);
        }
        sysroot::make_archive(workshop, self.toolchain, archive, &objects)
    }

    fn module_flags(&self, workshop: &Workshop, modules: &str) -> Result<Vec<String>> {
        let modules = workshop.product().join(modules);
        fs::create_dir_all(&modules)?;
        let mut flags = vec!["-O2", "-cpp", "-module-dir", text(&modules)?];
        flags.extend(
            self.folder
                .join(HAS_QUAD)
                .exists()
                .then_some("-DFLANG_SUPPORT_R16"),
        );
        Ok(flags.into_iter().map(String::from).collect())
    }

    fn probe_for_quad(&self, workshop: &Workshop) -> Result<()> {
        let probe = workshop.directory().join("probe.f90");
        fs::write(&probe, "print *, selected_real_kind(33)\nend\n")?;
        let output = process::capture(self.front_end(workshop).arg("-fdebug-unparse").arg(probe))?;
        match String::from_utf8_lossy(&output.stdout).contains("16_4") {
            true => workshop.write(HAS_QUAD, b""),
            false => Ok(()),
        }
    }
}

/// Fetches flang if this machine has none. Finding one starts no program: its release is in the file's own name.
pub fn installed_flang(toolchain: &Toolchain) -> Result<PathBuf> {
    let name = format!("flang-{LLVM_VERSION}");
    let places = [
        Some(toolchain.tool(&name)),
        find_on_path(&name),
        find_on_path("flang"),
    ];
    let mut files = places.into_iter().flatten().flat_map(fs::canonicalize);
    files
        .find(|file| file.ends_with(&name))
        .map_or_else(fetch, Ok)
}

fn fetch() -> Result<PathBuf> {
    let v = LLVM_VERSION;
    let install = |workshop: &Workshop| {
        eprintln!("rove: the PATH has no flang {v}; fetching it, once (280 MB)");
        let (micromamba, packages) = (conda::micromamba()?, [format!("flang={v}")]);
        conda::install(
            workshop,
            "install its packages",
            &micromamba,
            &workshop.product(),
            &packages,
        )
    };
    let entry = cache::ensure(&format!("llvm-flang-{v}-{ARCH}"), install).with_context(|| {
        format!("cannot fetch flang {v} (you can also install it: Debian's package is flang-{v})")
    })?;
    Ok(entry.join(format!("bin/flang-{v}")))
}

/// Copies the program, and links to the libraries that it looks for beside itself.
fn copy(workshop: &Workshop, original: &Path) -> Result<()> {
    // An earlier try may have left links.
    fs::remove_dir_all(workshop.product())?;
    let mut program = fs::read(original)?;
    quad::enable(&mut program);
    workshop.write(PROGRAM, &program)?;
    fs::set_permissions(
        workshop.product().join(PROGRAM),
        Permissions::from_mode(0o755),
    )?;

    let prefix = original.ancestors().nth(2).context("flang has no prefix")?;
    for folder in ["lib", "lib64"]
        .into_iter()
        .filter(|it| prefix.join(it).is_dir())
    {
        fs::create_dir(workshop.product().join(folder))?;
        for entry in fs::read_dir(prefix.join(folder))? {
            let (path, name) = entry.map(|it| (it.path(), it.file_name()))?;
            let (own, name) = (Path::new(folder).join(&name), name.to_string_lossy());
            if name.starts_with(&format!("{}.{LLVM_VERSION}", quad::LIBRARY)) {
                let mut library = fs::read(path)?;
                quad::enable(&mut library);
                workshop.write(own, &library)?;
            } else if name.contains(".so") {
                symlink(path, workshop.product().join(own))?;
            }
        }
    }
    Ok(())
}
