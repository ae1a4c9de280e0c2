//! What a system's packages of the BLAS and LAPACK would install, for compilers and build systems to find.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::lapack::MANGLING;
use super::{OF_BLAS, OF_LAPACK};
use crate::cache::{self, Workshop};
use crate::sources::{LAPACK, OPENBLAS, Source};

/// Each library is this archive without members, in whose place a link takes the routines that it needs.
pub const EMPTY: &[u8] = &object::archive::MAGIC;

#[rustfmt::skip]
const LAPACKE_HEADERS: [&str; 4] = ["lapack.h", "lapacke.h", "lapacke_config.h", "lapacke_utils.h"];

pub struct BlasPrefix {
    pub folder: PathBuf,
}

impl BlasPrefix {
    /// Fetches the sources at its first use, but compiles nothing.
    pub fn ensure() -> Result<BlasPrefix> {
        let names = format!("{OF_BLAS:?} {OF_LAPACK:?}");
        let recipe = [
            OPENBLAS.digest,
            LAPACK.digest,
            &names,
            include_str!("prefix.rs"),
        ];
        let name = cache::keyed_name("blas-prefix", recipe.map(str::as_bytes));
        let folder = cache::ensure(&name, |workshop| {
            write_headers(workshop)?;
            write_libraries(workshop)
        })?;
        Ok(BlasPrefix { folder })
    }

    pub fn headers(&self) -> PathBuf {
        self.folder.join("include")
    }

    pub fn libraries(&self) -> PathBuf {
        self.folder.join("lib")
    }

    /// For `PKG_CONFIG_PATH`.
    pub fn packages(&self) -> PathBuf {
        self.libraries().join("pkgconfig")
    }
}

fn write_libraries(workshop: &Workshop) -> Result<()> {
    for name in OF_BLAS.into_iter().chain(OF_LAPACK) {
        let version = version(if name == "openblas" {
            &OPENBLAS
        } else {
            &LAPACK
        });
        let package = format!(
            "Name: {name}\nDescription: Built into Rove\nVersion: {version}\nLibs: -L${{pcfiledir}}/.. -l{name}\n"
        );
        workshop.write(format!("lib/pkgconfig/{name}.pc"), package.as_bytes())?;
        workshop.write(format!("lib/lib{name}.a"), EMPTY)?;
    }
    for (name, source) in [("openblas", &OPENBLAS), ("lapack", &LAPACK)] {
        let licence = fs::read(source.unpacked()?.join("LICENSE"))?;
        workshop.write(format!("licenses/{name}.txt"), &licence)?;
    }
    Ok(())
}

fn version(source: &Source) -> &str {
    source.name.rsplit('-').next().unwrap_or_default()
}

/// Those of OpenBLAS are what its `make install` makes.
fn write_headers(workshop: &Workshop) -> Result<()> {
    let (openblas, lapacke) = (
        OPENBLAS.unpacked()?,
        LAPACK.unpacked()?.join("LAPACKE/include"),
    );
    let read = |folder: &Path, name: &str| fs::read_to_string(folder.join(name));
    let configuration = format!(
        "#pragma once\n#define OPENBLAS_NEEDBUNDERSCORE 1\n#define OPENBLAS_VERSION \" OpenBLAS {} \"\n{}",
        version(&OPENBLAS),
        read(&openblas, "openblas_config_template.h")?
    );
    let prototypes = read(&openblas, "common_interface.h")?;
    let mut headers = vec![
        ("openblas_config.h", configuration),
        (
            "cblas.h",
            read(&openblas, "cblas.h")?.replace("common.h", "openblas_config.h"),
        ),
        (
            "f77blas.h",
            format!("#pragma once\n#include \"openblas_config.h\"\n{prototypes}"),
        ),
        (MANGLING.0, read(&lapacke, MANGLING.1)?),
    ];
    for name in LAPACKE_HEADERS {
        headers.push((name, read(&lapacke, name)?));
    }
    for (name, text) in headers {
        workshop.write(format!("include/{name}"), text.as_bytes())?;
        // Some systems have them in this folder, and programs name it.
        let link = format!("#include \"../{name}\"\n");
        workshop.write(format!("include/openblas/{name}"), link.as_bytes())?;
    }
    Ok(())
}
