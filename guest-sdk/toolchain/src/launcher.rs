//! Writes a linked module, as a program that the system can run unless its name ends in `.wasm`.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, Result};

use crate::limits::INTERPRETER_LINE_BYTES;
use crate::process::{quoted, text};

pub fn write_program(path: &Path, module: &[u8]) -> Result<()> {
    let launcher = match path.extension() {
        Some(extension) if extension == "wasm" => String::new(),
        _ => launcher(text(&std::env::current_exe()?)?),
    };
    let write = || {
        // As with any linker, other names of the old file keep what they had.
        if path.is_file() {
            fs::remove_file(path)?;
        }
        let mut options = File::options();
        let mut file = (options.write(true).create(true).mode(0o777)).open(path)?;
        file.write_all(launcher.as_bytes())?;
        file.write_all(module)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// A shell changes the environment a little, so it is used only where the kernel needs it.
fn launcher(rove: &str) -> String {
    let line = format!("#!{rove} exec\n");
    if line.len() <= INTERPRETER_LINE_BYTES && !rove.contains(char::is_whitespace) {
        return line;
    }
    format!("#!/bin/sh\nexec {} exec \"$0\" \"$@\"\n", quoted(rove))
}
