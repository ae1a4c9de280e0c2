//! The folder of commands for the PATH, and the CMake toolchain file that uses them.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::cache;
use crate::process::{quoted, text};
use crate::toolchain::Toolchain;

const CMAKE_FILES: [(&str, &str); 2] = [
    ("rove.cmake", include_str!("../cmake/rove.cmake")),
    (
        "Platform/Rove.cmake",
        include_str!("../cmake/Platform/Rove.cmake"),
    ),
];

/// Each subcommand of `rove`, and its names. `strip` leaves the host's files to the host's `strip`.
const OF_ROVE: [(&str, &[&str]); 5] = [
    ("cc", &["rove-cc", "mpicc"]),
    ("c++", &["rove-c++", "mpicxx", "mpic++", "mpiCC"]),
    ("mpirun", &["mpirun", "mpiexec"]),
    ("exec", &["rove-exec"]),
    ("strip", &["rove-strip", "strip"]),
];
const OF_LLVM: [&str; 3] = ["ar", "ranlib", "nm"];

/// Without them, a build would find the host's and mix its objects with ours.
const FORTRAN: [&str; 3] = ["mpifort", "mpif90", "mpif77"];
const NO_FORTRAN: &str = "#!/bin/sh
echo \"rove: error: ${0##*/}: Fortran is not supported, only C and C++\" >&2
exit 1
";

pub struct Commands {
    pub folder: PathBuf,
    pub cmake_toolchain_file: PathBuf,
}

/// The commands that use the `rove` binary at `rove`.
pub fn commands(rove: &Path) -> Result<Commands> {
    let toolchain = Toolchain::find()?;
    let script = |program: &Path, word: &str| {
        let program = quoted(text(program)?);
        anyhow::Ok(format!("#!/bin/sh\nexec {program} {word} \"$@\"\n"))
    };
    let mut files = Vec::from(CMAKE_FILES.map(|(name, text)| (name.to_owned(), text.to_owned())));
    for (subcommand, names) in OF_ROVE {
        let script = script(rove, subcommand)?;
        files.extend((names.iter()).map(|name| (format!("bin/{name}"), script.clone())));
    }
    for name in OF_LLVM {
        let tool = toolchain.tool(&format!("llvm-{name}"));
        files.push((format!("bin/rove-{name}"), script(&tool, "")?));
    }
    files.extend(FORTRAN.map(|name| (format!("bin/{name}"), NO_FORTRAN.into())));

    let contents = files.iter().flat_map(|(name, text)| [name, text]);
    let name = cache::keyed_name("commands", contents.map(String::as_bytes));
    let root = cache::ensure(&name, |workshop| {
        (files.iter()).try_for_each(|(name, text)| workshop.write(name, text.as_bytes()))
    })?;
    Ok(Commands {
        folder: root.join("bin"),
        cmake_toolchain_file: root.join(CMAKE_FILES[0].0),
    })
}
