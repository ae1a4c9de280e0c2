//! Netlib's LAPACK with its generators of test matrices, and LAPACKE, its interface for C.

use std::fs;

use anyhow::{Context, Result};

use super::catalog::{self, Catalog, Unit};
use super::library::{Language, Library};
use crate::cache::{self, Workshop};
use crate::process::text;
use crate::sources::LAPACK;
use crate::sysroot::{copy_tree, entries};

const FORTRAN_FOLDERS: [&str; 3] = ["SRC", "SRC/DEPRECATED", "TESTING/MATGEN"];
const C_FOLDERS: [&str; 2] = ["LAPACKE/src", "LAPACKE/utils"];
const MODULES: &[&str] = &["SRC/la_constants.f90", "SRC/la_xisnan.F90"];
const C_FLAGS: &[&str] = &["-ILAPACKE/include"];

/// A file has the routine of its own name. These are the others.
#[rustfmt::skip]
const OTHER_FORTRAN: &[(&str, &[&str])] = &[
    ("INSTALL/dlamch.f", &["dlamch_"]),
    ("INSTALL/slamch.f", &["slamch_"]),
    ("INSTALL/droundup_lwork.f", &["droundup_lwork_"]),
    ("INSTALL/sroundup_lwork.f", &["sroundup_lwork_"]),
    ("INSTALL/dsecnd_INT_CPU_TIME.f", &["dsecnd_"]),
    ("INSTALL/second_INT_CPU_TIME.f", &["second_"]),
    ("INSTALL/ilaver.f", &["ilaver_"]),
    ("SRC/la_xisnan.F90", &["_QMla_xisnanPdisnan", "_QMla_xisnanPsisnan"]),
];
#[rustfmt::skip]
const OTHER_C: &[(&str, &[&str])] = &[
    ("LAPACKE/src/lapacke_nancheck.c", &["LAPACKE_get_nancheck", "LAPACKE_set_nancheck"]),
    ("LAPACKE/utils/lapacke_make_complex_double.c", &["lapack_make_complex_double"]),
    ("LAPACKE/utils/lapacke_make_complex_float.c", &["lapack_make_complex_float"]),
];

/// Each has a second routine, which moves to another file, so that a program can replace the first alone.
const SPLIT: [(&str, &str); 2] = [
    ("INSTALL/dlamch.f", "SRC/dlamc3.f"),
    ("INSTALL/slamch.f", "SRC/slamc3.f"),
];
const END: &str = "\n      END\n";

/// The header that LAPACK's build makes, and the file that it copies unchanged for that.
pub const MANGLING: (&str, &str) = ("lapacke_mangling.h", "lapacke_mangling_with_flags.h.in");

pub fn libraries() -> Result<[Library; 2]> {
    let recipe = [LAPACK.digest, include_str!("lapack.rs")].map(str::as_bytes);
    let folder = cache::ensure(&cache::keyed_name("lapack", recipe), |workshop| {
        let source = LAPACK.unpacked()?;
        copy_tree(&source, &workshop.product(), &|_| true)?;
        let headers = workshop.product().join("LAPACKE/include");
        fs::copy(headers.join(MANGLING.1), headers.join(MANGLING.0))?;
        for (file, other) in SPLIT {
            let text = fs::read_to_string(source.join(file))?;
            let (first, second) = text.split_once(END).context("a routine has no end")?;
            workshop.write(file, [first, END].concat().as_bytes())?;
            workshop.write(other, second.as_bytes())?;
        }

        let fortran = list(workshop, &FORTRAN_FOLDERS, OTHER_FORTRAN, |name, ending| {
            ending.starts_with(['f', 'F']).then(|| format!("{name}_"))
        })?;
        catalog::write(workshop, "LAPACK", &fortran)?;
        let c = list(workshop, &C_FOLDERS, OTHER_C, |name, ending| {
            (ending == "c").then(|| name.replace("lapacke_", "LAPACKE_"))
        })?;
        catalog::write(workshop, "LAPACKE", &c)
    })?;
    Ok([
        Library::open("LAPACK", &folder, Language::Fortran(MODULES))?,
        Library::open("LAPACKE", &folder, Language::C(C_FLAGS))?,
    ])
}

/// `symbol` gives what a file defines, from its name and its ending.
fn list(
    workshop: &Workshop,
    folders: &[&str],
    others: &[(&str, &[&str])],
    symbol: impl Fn(&str, &str) -> Option<String>,
) -> Result<Catalog> {
    let (root, mut catalog) = (workshop.product(), catalog::of_files(others));
    for folder in folders {
        for path in entries(&root.join(folder))? {
            let source = text(path.strip_prefix(&root)?)?;
            let (unit, ending) = (
                Unit::of(source),
                source.rsplit_once('.').unwrap_or_default().1,
            );
            catalog.extend(symbol(&unit.name, ending).map(|symbol| (symbol, unit)));
        }
    }
    Ok(catalog)
}
