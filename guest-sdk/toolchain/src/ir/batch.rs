//! Takes the many files of one of our own libraries through the IR step.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use rove_llvm::Module;

use super::{BACK_END, edit};
use crate::cache::Workshop;
use crate::toolchain::Toolchain;

/// How many files one clang is given: enough to hide its start, and few enough that all cores have work.
const FILES_IN_A_RUN: usize = 32;

/// Files in the workshop that clang has written with [`super::FRONT_END`].
pub struct Batch {
    /// Those that made them, or at least all that matter to the optimizer and the back end.
    pub flags: Vec<OsString>,
    pub bitcode: Vec<PathBuf>,
}

/// Returns the objects, which lie beside the files. `task` completes "failed to …".
pub fn compile(
    workshop: &Workshop,
    toolchain: &Toolchain,
    task: &str,
    batches: &[Batch],
) -> Result<Vec<PathBuf>> {
    let (llvm, mut commands) = (toolchain.llvm()?, Vec::new());
    for batch in batches {
        for file in &batch.bitcode {
            let path = workshop.directory().join(file);
            let edited = Module::parse(llvm, &fs::read(&path)?).and_then(|it| edit(it, false));
            fs::write(
                &path,
                edited.with_context(|| format!("failed to {task}: {}", file.display()))?,
            )?;
        }
        for files in batch.bitcode.chunks(FILES_IN_A_RUN) {
            let mut command = workshop.command(&toolchain.tool("clang"));
            // With -c the driver would start a process for each file. This way it names no output and
            // passes the other files on unseen, so one process compiles them all.
            command.args(&batch.flags).args(BACK_END).arg(&files[0]);
            command.args(["-fsyntax-only", "-Xclang", "-emit-obj"]);
            for file in &files[1..] {
                command.arg("-Xclang").arg(file);
            }
            commands.push(command);
        }
    }
    workshop.run_all(task, commands)?;
    let files = batches.iter().flat_map(|batch| &batch.bitcode);
    Ok(files.map(|file| file.with_extension("o")).collect())
}
