//! `-shared`. A guest is one module, so a shared library is an archive, and is linked into each program.
//!
//! It keeps what builds rely on in a shared library: it holds the libraries that it was linked with, all
//! its constructors run, and a C program can use one that is written in C++. The names of its members say
//! which have constructors, and whether it needs the C++ library.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::inputs::{self, Argument, Objects};
use crate::command_line::{CommandLine, Input};
use crate::driver::Build;
use crate::process::{self, reject, text};
use crate::symbols::Object;
use crate::{archive, diagnosis, response_file};

const HAS_CONSTRUCTORS: &str = "[constructors]";
const NEEDS_CXX: &str = "[c++]";

pub fn write(build: &Build, arguments: &[Argument], output: &Path) -> Result<()> {
    for argument in arguments.iter().filter(|it| it.file().is_none()) {
        if let Some(name) = argument.to_word()?.strip_prefix("-l") {
            return Err(reject(diagnosis::missing_library(name)));
        }
    }
    let objects = Objects::read(arguments)?;
    let library = build.scratch.path().join("library.a");
    let mut words = vec!["qcs".to_owned(), text(&library)?.into()];
    let mut seen = HashSet::new();
    for (number, member, is_own) in objects.members() {
        if !seen.insert(&member.bytes) {
            continue;
        }
        let mut name = member.name.clone();
        if is_own && Object::parse(&member.bytes).is_ok_and(|it| it.has_constructors) {
            name += HAS_CONSTRUCTORS;
        }
        if is_own && build.line.links_cxx {
            name += NEEDS_CXX;
        }
        let folder = build.scratch.path().join(format!("member-{number}"));
        fs::create_dir(&folder)?;
        fs::write(folder.join(&name), &member.bytes)?;
        words.push(text(&folder.join(name))?.into());
    }
    let file = build.scratch.path().join("archive.rsp");
    fs::write(&file, response_file::write(&words))?;
    process::run(Command::new(build.toolchain.tool("llvm-ar")).arg(format!("@{}", text(&file)?)))?;
    (fs::read(library).and_then(|bytes| fs::write(output, bytes)))
        .with_context(|| format!("cannot write {}", output.display()))
}

/// Whether it is named as `libx.so` and `libx.so.1.2` are.
pub fn is_library(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    (name.ends_with(".so") || name.contains(".so.")) && archive::is_archive(path)
}

pub fn any_needs_cxx(line: &CommandLine) -> Result<bool> {
    let paths = line.inputs.iter().filter_map(|input| match input {
        Input::File(path) => Some(path.into()),
        Input::Library(name) => inputs::find_library(line, name),
        Input::Source(_) | Input::Linker(_) => None,
    });
    for path in paths.filter(|path| is_library(path)) {
        if (archive::members(&path)?.iter()).any(|member| member.name.contains(NEEDS_CXX)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Takes each object with constructors once, though several libraries may hold it.
pub fn take_constructors(objects: &mut Objects) {
    let mut members: Vec<_> = objects.members().collect();
    members.sort_by_key(|&(_, _, is_taken)| !is_taken);
    let mut seen = HashSet::new();
    members.retain(|(_, it, _)| it.name.contains(HAS_CONSTRUCTORS) && seen.insert(&it.bytes));
    for number in Vec::from_iter(members.into_iter().map(|(number, ..)| number)) {
        objects.take(number);
    }
}
