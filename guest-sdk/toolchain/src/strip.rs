//! `strip` for programs and libraries that `rove cc` made, which the host's own does not recognize.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use rove_abi::launcher;

use crate::toolchain::Toolchain;
use crate::{archive, process};

/// Removes debug information, whatever the flags ask for: the rest is needed to run or to link.
pub fn strip(arguments: &[OsString]) -> Result<()> {
    let (mut output, mut ours, mut others) = (None, Vec::new(), Vec::new());
    for (index, argument) in arguments.iter().enumerate() {
        let path = Path::new(argument);
        match index.checked_sub(1) {
            Some(before) if arguments[before] == "-o" => output = Some(path),
            _ if is_ours(path) => {
                ours.push(path);
                continue;
            }
            _ => {}
        }
        others.push(argument);
    }
    for path in &ours {
        strip_file(path, output.unwrap_or(path))
            .with_context(|| format!("cannot strip {}", path.display()))?;
    }
    let names_a_file = |word: &&OsString| !word.as_encoded_bytes().starts_with(b"-");
    if ours.is_empty() || (output.is_none() && others.iter().any(names_a_file)) {
        process::run(Command::new(hosts_strip()?).args(others))?;
    }
    Ok(())
}

fn is_ours(path: &Path) -> bool {
    let members = archive::members(path).unwrap_or_default();
    members.first().is_some_and(archive::Member::is_wasm)
}

fn strip_file(path: &Path, output: &Path) -> Result<()> {
    let bytes = fs::read(path)?;
    let (launcher, rest) = bytes.split_at(launcher::length(&bytes));
    let copy = tempfile::NamedTempFile::new()?;
    fs::write(&copy, rest)?;
    let mut command = Command::new(Toolchain::find()?.tool("llvm-strip"));
    process::run(command.arg("--strip-debug").arg(copy.path()))?;
    fs::write(output, [launcher, &fs::read(&copy)?].concat())?;
    Ok(fs::set_permissions(output, path.metadata()?.permissions())?)
}

/// The first on the PATH that is not one of our commands.
fn hosts_strip() -> Result<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .filter(|folder| !folder.join("rove-strip").exists())
        .map(|folder| folder.join("strip"))
        .find(|path| path.is_file())
        .context("there is no other `strip` on the PATH for the host's own files")
}
