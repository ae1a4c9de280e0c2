//! Compiles a preprocessed and rewritten copy of a source that flang refuses or gets wrong.

use std::fs;
use std::process::{Output, Stdio};

use anyhow::Result;

use super::{Compiler, copyin, legacy};
use crate::command_line::Source;
use crate::process;

/// A preprocessed copy of the source, if flang's `refusal` names idioms that can be rewritten.
pub fn without_old_idioms(
    compiler: &Compiler,
    refusal: &Output,
    arguments: &[&str],
) -> Result<Option<Source>> {
    let complaints = legacy::complaints(&String::from_utf8_lossy(&refusal.stderr));
    if complaints.is_empty() {
        return Ok(None);
    }
    let mut text = legacy::Text::new(&preprocessed(compiler)?);
    let mut has_changed = false;
    loop {
        let copy = copy_with(compiler, &text.unmarked())?;
        let output = (compiler.for_copy(&copy, "none")).try_flang(arguments, Stdio::inherit)?;
        if !text.mend(&String::from_utf8_lossy(&output.stderr)) {
            break;
        }
        has_changed = true;
    }
    if has_changed && !compiler.flags.front_end.iter().any(|it| it == "-w") {
        complaints.iter().for_each(|line| eprintln!("{line}"));
    }
    has_changed
        .then(|| copy_with(compiler, &text.marked()))
        .transpose()
}

/// Runs flang again if the source needs that. The warnings have come from it as it was written.
pub fn compile_with_split_lists(compiler: &Compiler, arguments: &[&str]) -> Result<()> {
    let Some(text) = copyin::split_lists(&preprocessed(compiler)?) else {
        return Ok(());
    };
    let copy = copy_with(compiler, &text)?;
    let compiler = compiler.for_copy(&copy, copyin::COLUMNS);
    compiler
        .run_flang(&[arguments, &["-w"]].concat(), Stdio::inherit)
        .map(drop)
}

fn preprocessed(compiler: &Compiler) -> Result<Vec<u8>> {
    compiler.run_flang(
        &["-E", "-w", "-Xflang", "-fpreprocess-include-lines"],
        Stdio::piped,
    )
}

/// A source of the same name and language, in a folder of its own.
fn copy_with(Compiler { build, source, .. }: &Compiler, text: &[u8]) -> Result<Source> {
    let folder = tempfile::tempdir_in(&build.scratch)?.keep();
    let path = folder.join(build.path_of(source).file_name().unwrap_or_default());
    fs::write(&path, text)?;
    Ok(Source {
        path: process::text(&path)?.into(),
        language: source.language.clone(),
    })
}
