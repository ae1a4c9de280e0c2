//! Takes one of the user's sources through the IR step.

use std::fs;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, Command, Stdio};

use anyhow::{Context, Result};
use rove_llvm::Module;

use super::{BACK_END, FRONT_END, edit};
use crate::process;
use crate::toolchain::Toolchain;

/// How all bitcode begins.
const MAGIC: &[u8] = b"BC\xc0\xde";

/// Two commands of clang with the same flags. Only the front end has an input, and only the back end an
/// output.
pub struct Pipeline {
    pub front_end: Command,
    pub back_end: Command,
    /// The flags let the program test `errno` after a mathematical function.
    pub math_errno: bool,
}

impl Pipeline {
    /// Starting clang and loading LLVM take longer than a small file does. So both happen while the front
    /// end runs, and the back end then waits for its input. `examine` sees the IR before any edit.
    pub fn run(
        mut self,
        toolchain: &Toolchain,
        scratch: &Path,
        examine: impl FnOnce(&Module) -> Result<()>,
    ) -> Result<()> {
        let bitcode = scratch.join("front-end.bc");
        // Its complaints of the flags would repeat those of a front end that fails.
        let mut messages = tempfile::tempfile_in(scratch)?;
        self.front_end.args(FRONT_END).arg("-o").arg(&bitcode);
        self.back_end.args(BACK_END).arg("-");
        self.back_end.stdin(Stdio::piped());
        self.back_end.stderr(messages.try_clone()?);

        let mut back_end = process::start(&mut self.back_end)?;
        let mut input = back_end.stdin.take().context("clang has no input")?;
        // If we are killed, it must not take an empty input for an empty program.
        feed(&mut input, MAGIC);
        let edited = process::start(&mut self.front_end).and_then(|mut front_end| {
            let llvm = toolchain.llvm();
            process::check(front_end.wait()?)?;
            let module = Module::parse(llvm?, &fs::read(&bitcode)?)?;
            examine(&module)?;
            edit(module, self.math_errno)
        });
        let edited = edited.inspect_err(|_| stop(&mut back_end))?;
        feed(&mut input, &edited[MAGIC.len()..]);
        drop(input);

        let (status, mut text) = (back_end.wait()?, Vec::new());
        messages.rewind()?;
        messages.read_to_end(&mut text)?;
        io::stderr().write_all(&text)?;
        process::check(status)
    }
}

/// This fails only if clang has ended, and then its status and messages say why.
fn feed(input: &mut ChildStdin, bytes: &[u8]) {
    input.write_all(bytes).ok();
}

fn stop(child: &mut Child) {
    child.kill().and_then(|()| child.wait()).ok();
}
