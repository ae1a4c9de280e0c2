//! Finding and starting other programs.

use std::env;
use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output};

use anyhow::{Context, Result};

const SIGPIPE: i32 = 13;

/// The compiler or linker refused the program, and has said why on stderr.
#[derive(Debug)]
pub struct Rejected {
    pub exit_code: u8,
}

impl fmt::Display for Rejected {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the build failed; the compiler's messages are on stderr")
    }
}

impl std::error::Error for Rejected {}

/// Reports an error in the user's command or program the way a compiler does.
pub fn reject(message: impl fmt::Display) -> anyhow::Error {
    eprintln!("rove: error: {message}");
    Rejected { exit_code: 1 }.into()
}

pub fn check(status: ExitStatus) -> Result<()> {
    match status.code() {
        Some(0) => Ok(()),
        Some(code) => Err(Rejected {
            exit_code: code as u8,
        }
        .into()),
        // The reader of its output has had enough.
        None if status.signal() == Some(SIGPIPE) => Err(Rejected { exit_code: 1 }.into()),
        None => Err(reject(format!("the compiler was stopped ({status})"))),
    }
}

/// Runs a compiler that talks to the user itself.
pub fn run(command: &mut Command) -> Result<()> {
    check(command.status().with_context(|| cannot_start(command))?)
}

pub fn start(command: &mut Command) -> Result<Child> {
    command.spawn().with_context(|| cannot_start(command))
}

pub fn capture(command: &mut Command) -> Result<Output> {
    command.output().with_context(|| cannot_start(command))
}

fn cannot_start(command: &Command) -> String {
    format!("cannot start {}", command.get_program().display())
}

/// The value of an environment variable, unless it is empty.
pub fn setting(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn find_on_path(program: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?)
        .map(|directory| directory.join(program))
        .find(|path| path.is_file())
        .and_then(|path| std::path::absolute(path).ok())
}

/// A path, to be one of a program's words.
pub fn text(path: &Path) -> Result<&str> {
    path.to_str()
        .with_context(|| format!("the path {path:?} is not UTF-8"))
}

/// As one word of a shell's.
pub fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "+,-./:=_".contains(c);
    match !word.is_empty() && word.chars().all(is_plain) {
        true => word.into(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}
