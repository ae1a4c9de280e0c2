//! The folder of commands for the PATH, and the CMake toolchain file that uses them.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::blas::BlasPrefix;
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
const OF_ROVE: [(&str, &[&str]); 6] = [
    ("cc", &["rove-cc", "mpicc"]),
    ("c++", &["rove-c++", "mpicxx", "mpic++", "mpiCC"]),
    ("fc", &["rove-fc", "mpifort", "mpif90", "mpif77"]),
    ("mpirun", &["mpirun", "mpiexec"]),
    ("exec", &["rove-exec"]),
    ("strip", &["rove-strip", "strip"]),
];
const OF_LLVM: [&str; 3] = ["ar", "ranlib", "nm"];

/// libtool asks the linker about itself. Only of one that says "GNU" does it check that it can make shared
/// libraries, and it then builds static ones. Their programs need no wrapper script, so `mpirun` can run them.
const LINKER: &str = "#!/bin/sh
[ \"$*\" != -v ] || exec echo 'LLD (compatible with GNU linkers)'
";

pub struct Commands {
    pub folder: PathBuf,
    pub linker: PathBuf,
    pub cmake_toolchain_file: PathBuf,
}

/// The commands that use the `rove` binary at `rove`.
pub fn commands(rove: &Path) -> Result<Commands> {
    let toolchain = Toolchain::find()?;
    let call = |program: &Path, word: &str| {
        anyhow::Ok(format!("exec {} {word} \"$@\"\n", quoted(text(program)?)))
    };
    let script = |program: &Path, word| anyhow::Ok(format!("#!/bin/sh\n{}", call(program, word)?));
    let blas = BlasPrefix::ensure()?.folder;
    let blas = text(&blas)?;
    let fill = |(name, text): (&str, &str)| (name.to_owned(), text.replace("@BLAS_PREFIX@", blas));
    let mut files = Vec::from(CMAKE_FILES.map(fill));
    for (subcommand, names) in OF_ROVE {
        let script = script(rove, subcommand)?;
        files.extend((names.iter()).map(|name| (format!("bin/{name}"), script.clone())));
    }
    for name in OF_LLVM {
        let tool = toolchain.tool(&format!("llvm-{name}"));
        files.push((format!("bin/rove-{name}"), script(&tool, "")?));
    }
    // Some probes run the first `nm` on the PATH on an object. This one reads the host's too.
    files.push(("bin/nm".into(), script(&toolchain.tool("llvm-nm"), "")?));
    let linker = LINKER.to_owned() + &call(&toolchain.tool("wasm-ld"), "")?;
    files.push(("ld".into(), linker));

    let contents = files.iter().flat_map(|(name, text)| [name, text]);
    let name = cache::keyed_name("commands", contents.map(String::as_bytes));
    let root = cache::ensure(&name, |workshop| {
        (files.iter()).try_for_each(|(name, text)| workshop.write(name, text.as_bytes()))
    })?;
    Ok(Commands {
        folder: root.join("bin"),
        linker: root.join("ld"),
        cmake_toolchain_file: root.join(CMAKE_FILES[0].0),
    })
}
