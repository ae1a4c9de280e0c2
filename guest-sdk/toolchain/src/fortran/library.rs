//! The modules and include files that every Fortran program can use, and the code behind them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Flang, language_of};
use crate::runtime::Runtime;
use crate::target::Target;
use crate::{cache, flags, sysroot};

const INCLUDE: &str = "include";
const ARCHIVE: &str = "library.a";

/// A file's path and its contents.
type File = (PathBuf, Vec<u8>);

pub struct Library {
    pub name: &'static str,
    /// Those below `include/` go on the include path. The other Fortran and C sources are compiled, in this order.
    pub files: Vec<File>,
    /// Whether `use, intrinsic` finds its modules.
    pub is_intrinsic: bool,
}

/// In link order.
pub fn built_in() -> Vec<Library> {
    vec![crate::mpi::fortran_library(), super::omp_lib::library()]
}

impl Library {
    /// The sources that are compiled with flang's own modules.
    pub(super) fn intrinsic_modules(&self) -> impl Iterator<Item = &File> {
        (self.files.iter()).filter(|(path, _)| self.is_intrinsic && is_fortran(path))
    }

    /// The folder of its modules and include files, which are built if this is their first use.
    pub(super) fn include_folder(&self, flang: &Flang) -> Result<PathBuf> {
        Ok(self.fortran_part(flang)?.join(INCLUDE))
    }

    pub(super) fn archives(&self, flang: &Flang, runtime: &Runtime) -> Result<[PathBuf; 2]> {
        let parts = [self.fortran_part(flang)?, self.c_part(flang, runtime)?];
        Ok(parts.map(|part| part.join(ARCHIVE)))
    }

    fn fortran_part(&self, flang: &Flang) -> Result<PathBuf> {
        let files = Vec::from_iter(self.files.iter().filter(|(path, _)| !is_c(path)));
        cache::ensure(
            &self.entry_name("modules", &files, &flang.recipe()),
            |workshop| {
                (files.iter()).try_for_each(|(path, contents)| workshop.write(path, contents))?;
                let paths = files.iter().map(|(path, _)| path);
                let sources = paths.filter(|path| !self.is_intrinsic && is_fortran(path));
                let sources = Vec::from_iter(sources.map(|path| workshop.product().join(path)));
                flang.build_modules(workshop, &sources, INCLUDE, ARCHIVE)
            },
        )
    }

    /// It sees the headers of Rove's runtime, also those beside its sources, such as `mpi/library.h`.
    fn c_part(&self, flang: &Flang, runtime: &Runtime) -> Result<PathBuf> {
        let (files, recipe) = (
            Vec::from_iter(&self.files),
            format!("{:?}", runtime.headers),
        );
        cache::ensure(&self.entry_name("code", &files, &recipe), |workshop| {
            (files.iter()).try_for_each(|(path, contents)| workshop.write(path, contents))?;
            let triple = format!("--target={}", Target::Linux64.triple());
            let words = [
                &[triple.as_str(), "-O2", "-Wall"],
                Target::Linux64.flags(),
                flags::CODE_GENERATION,
            ];
            let mut flags = Vec::from_iter(words.concat().into_iter().map(OsString::from));
            for (flag, folder) in [
                ("--sysroot", runtime.sysroot.clone()),
                ("-isystem", runtime.headers.clone()),
                ("-iquote", runtime.headers.join("..")),
            ] {
                flags.extend([flag.into(), folder.into()]);
            }
            let sources = files.iter().filter(|(path, _)| is_c(path));
            let groups =
                sources.map(|(path, _)| (flags.clone(), vec![workshop.product().join(path)]));
            sysroot::build_archive(workshop, flang.toolchain, ARCHIVE, groups.collect())
        })
    }

    fn entry_name(&self, part: &str, files: &[&File], recipe: &str) -> String {
        let contents = (files.iter())
            .flat_map(|(path, contents)| [path.as_os_str().as_encoded_bytes(), contents]);
        cache::keyed_name(
            &format!("fortran-{}-{part}", self.name),
            contents.chain([recipe.as_bytes()]),
        )
    }
}

fn is_fortran(path: &Path) -> bool {
    let suffix = path.extension().unwrap_or_default().to_string_lossy();
    language_of(&suffix).is_some() && !path.starts_with(INCLUDE)
}

fn is_c(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "c")
}
