//! The toolchain file that makes CMake build with `rove cc` and test with `rove run`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::toolchain::Toolchain;
use crate::{cache, process};

const TOOLCHAIN_FILE: &str = include_str!("../cmake/rove.cmake");
const PLATFORM_FILE: &str = include_str!("../cmake/Platform/Rove.cmake");
const RUN_SCRIPT: &str = include_str!("../cmake/run.sh");
const MPIEXEC_SCRIPT: &str = include_str!("../cmake/mpiexec.sh");

/// The path of a CMake toolchain file that uses the `rove` binary at `rove`.
pub fn cmake_toolchain_file(rove: &Path) -> Result<PathBuf> {
    let toolchain = Toolchain::find()?;
    let mut text = TOOLCHAIN_FILE.to_owned();
    for (name, path) in [
        ("@ROVE@", rove),
        ("@AR@", &toolchain.tool("llvm-ar")),
        ("@RANLIB@", &toolchain.tool("llvm-ranlib")),
    ] {
        text = text.replace(name, &format!("[==[{}]==]", process::text(path)?));
    }
    let quoted = rove.to_string_lossy().replace('\'', r"'\''");
    let mpiexec = MPIEXEC_SCRIPT.replace("@ROVE@", &quoted);
    let files = [
        ("rove.cmake", &*text),
        ("Platform/Rove.cmake", PLATFORM_FILE),
        ("run.sh", RUN_SCRIPT),
        ("mpiexec", &mpiexec),
    ];
    let name = cache::keyed_name("cmake", files.map(|(_, contents)| contents.as_bytes()));
    let root = cache::ensure(&name, |workshop| {
        (files.iter()).try_for_each(|(name, text)| workshop.write(name, text.as_bytes()))
    })?;
    Ok(root.join("rove.cmake"))
}
