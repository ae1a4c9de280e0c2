//! A library whose routines are compiled into the cache as links need them.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::catalog::{self, Catalog, Unit};
use crate::cache::{self, Workshop};
use crate::driver::Build;
use crate::ir::{self, batch::Batch};
use crate::{flags, fortran};

/// How many C files go to the back end together. A link needs only a few at a time, and all cores must have work.
const FILES_IN_A_BATCH: usize = 4;

pub enum Language {
    /// With these flags, whose paths are within the library's folder.
    C(&'static [&'static str]),
    /// With the sources of the modules that its free-form files use.
    Fortran(&'static [&'static str]),
}

pub struct Library {
    name: &'static str,
    /// An entry of the cache, with the sources.
    folder: PathBuf,
    language: Language,
    catalog: Catalog,
    is_announced: bool,
}

const OPTIMIZATION: &str = "-O2";

impl Library {
    pub fn open(name: &'static str, folder: &Path, language: Language) -> Result<Library> {
        Ok(Library {
            name,
            folder: folder.into(),
            language,
            catalog: catalog::read(folder, name)?,
            is_announced: false,
        })
    }

    pub fn defines(&self, symbol: &str) -> bool {
        self.catalog.contains_key(symbol)
    }

    /// The objects that define `symbols`. Only a call for some of a Fortran library's needs flang.
    pub fn objects(&mut self, build: &Build, symbols: &[String]) -> Result<Vec<PathBuf>> {
        if symbols.is_empty() {
            return Ok(Vec::new());
        }
        let units: BTreeSet<_> = symbols.iter().map(|it| self.catalog[it].clone()).collect();
        match self.language {
            Language::C(own) => {
                let flags = c_flags(build, own);
                let recipe = format!("{:?} {flags:?}", build.runtime.sysroot.file_name());
                self.ensure(&recipe, &units, |library, workshop, units| {
                    library.compile_c(build, &flags, workshop, units)
                })
            }
            Language::Fortran(modules) => {
                let flang = fortran::Flang::ensure(&build.toolchain)?;
                let recipe = format!("{} {OPTIMIZATION}", flang.recipe());
                self.ensure(&recipe, &units, |library, workshop, units| {
                    library.compile_fortran(&flang, modules, workshop, units)
                })
            }
        }
    }

    /// `recipe` is all but the sources that decides what `compile` makes.
    fn ensure(
        &mut self,
        recipe: &str,
        units: &BTreeSet<Unit>,
        compile: impl FnOnce(&Self, &Workshop, Vec<&Unit>) -> Result<()>,
    ) -> Result<Vec<PathBuf>> {
        let sources = self.folder.file_name().unwrap_or_default();
        let prefix = format!("{}-objects", self.name.to_lowercase());
        let name = cache::keyed_name(&prefix, [sources.as_encoded_bytes(), recipe.as_bytes()]);
        let store = cache::path_of(&name)?;
        let missing = || Vec::from_iter(units.iter().filter(|it| !object(&store, it).exists()));
        if !missing().is_empty() {
            if !std::mem::replace(&mut self.is_announced, true) {
                eprintln!(
                    "rove: compiling the routines of {} that this program needs, once (seconds, or minutes for hundreds)",
                    self.name
                );
            }
            // Another link may make some of them while this one waits for the lock.
            cache::grow(&name, |workshop| compile(self, workshop, missing()))?;
        }
        Ok(units.iter().map(|unit| object(&store, unit)).collect())
    }

    fn compile_c(
        &self,
        build: &Build,
        flags: &[String],
        workshop: &Workshop,
        units: Vec<&Unit>,
    ) -> Result<()> {
        let bitcode = |unit: &&Unit| workshop.directory().join(format!("{}.bc", unit.name));
        let front_end = |unit: &&Unit| {
            let mut command = workshop.command(&build.toolchain.tool("clang"));
            command.current_dir(&self.folder).args(flags);
            command.arg("--sysroot").arg(&build.runtime.sysroot);
            command.arg("-isystem").arg(&build.runtime.headers);
            command.args(&unit.flags).args(ir::FRONT_END);
            command.arg(&unit.source).arg("-o").arg(bitcode(unit));
            command
        };
        let task = format!("compile {}", self.name);
        workshop.run_all(&task, units.iter().map(front_end).collect())?;
        let batches = units.chunks(FILES_IN_A_BATCH).map(|units| Batch {
            flags: flags.iter().map(OsString::from).collect(),
            bitcode: units.iter().map(bitcode).collect(),
        });
        let made = ir::batch::compile(workshop, &build.toolchain, &task, &Vec::from_iter(batches))?;
        for (unit, path) in units.iter().zip(made) {
            fs::rename(path, object(&workshop.product(), unit))?;
        }
        Ok(())
    }

    fn compile_fortran(
        &self,
        flang: &fortran::Flang,
        modules: &[&str],
        workshop: &Workshop,
        units: Vec<&Unit>,
    ) -> Result<()> {
        let compile = |unit: &Unit| {
            let made = object(workshop.directory(), unit);
            flang.compile(
                workshop,
                &self.folder.join(&unit.source),
                &made,
                &[OPTIMIZATION],
            )?;
            anyhow::Ok(made)
        };
        if units.iter().any(|unit| unit.source.ends_with("90")) {
            for module in modules {
                compile(&Unit::of(module))?;
            }
        }
        workshop.for_each(units, |unit| {
            Ok(fs::rename(
                compile(unit)?,
                object(&workshop.product(), unit),
            )?)
        })
    }
}

fn object(folder: &Path, unit: &Unit) -> PathBuf {
    folder.join(format!("{}.o", unit.name))
}

fn c_flags(build: &Build, own: &[&str]) -> Vec<String> {
    let target = build.line.target;
    let triple = format!("--target={}", target.triple());
    let start = [triple.as_str(), OPTIMIZATION, "-w"];
    let all = [&start, flags::CODE_GENERATION, target.flags(), own].concat();
    all.into_iter().map(String::from).collect()
}
