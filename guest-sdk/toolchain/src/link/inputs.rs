//! What the linker is given, and the objects in that, for when some must be changed.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};

use crate::archive::{self, Member};
use crate::command_line::{CommandLine, Input};
use crate::process::{reject, text};
use crate::symbols::{Edit, Object};
use crate::{blas, flags};

#[derive(Clone)]
pub enum Argument {
    /// An option of wasm-ld's, or its value.
    Word(String),
    /// An object or an archive.
    File(PathBuf),
}

/// The user's inputs, with libraries found. `objects` are those of the sources, in order.
pub fn resolve(line: &CommandLine, objects: &[PathBuf]) -> Result<Vec<Argument>> {
    let (mut objects, mut arguments) = (objects.iter(), Vec::new());
    for input in &line.inputs {
        match input {
            Input::Source(_) => {
                let object = objects.next().context("an object is missing")?;
                arguments.push(Argument::File(object.clone()));
            }
            Input::File(path) if !archive::is_native(Path::new(path)) => {
                arguments.push(Argument::File(path.into()));
            }
            Input::File(path) if blas::stood_for(Path::new(path)).is_some() => {
                arguments.push(Argument::File(path.into()));
            }
            // Meson and CMake name the host's libm or libmpi by its path.
            Input::File(path) if flags::is_built_in_library(Path::new(path)) => {}
            Input::File(path) => {
                return Err(reject(format!(
                    "{path} was built for another machine: clean the build, and compile it all with `rove cc`"
                )));
            }
            Input::Library(name) => arguments.push(match find_library(line, name) {
                Some(path) => Argument::File(path),
                None => Argument::Word(format!("-l{name}")),
            }),
            Input::Linker(options) => {
                let options = flags::portable_linker_options(options.clone());
                arguments.extend(options.into_iter().map(Argument::Word));
            }
        }
    }
    Ok(arguments)
}

/// As GNU ld does, it prefers a shared library, and passes over one for another machine.
pub fn find_library(line: &CommandLine, name: &str) -> Option<PathBuf> {
    let names = match name.strip_prefix(':') {
        Some(exact) => vec![exact.to_owned()],
        None => vec![format!("lib{name}.so"), format!("lib{name}.a")],
    };
    let variable = env::var_os("LIBRARY_PATH");
    let named = line.library_folders.iter().map(PathBuf::from);
    let folders = named.chain(variable.iter().flat_map(env::split_paths));
    let mut paths = folders.flat_map(|folder| names.iter().map(move |name| folder.join(name)));
    paths.find(|path| archive::is_archive(path) && !archive::holds_native(path))
}

/// The objects among a linker's arguments, which have numbers.
pub struct Objects {
    arguments: Vec<Argument>,
    entries: Vec<Entry>,
}

struct Entry {
    /// The number of the argument that it is, or is in.
    argument: usize,
    member: Member,
    /// Otherwise it is linked only if another needs it.
    is_taken: bool,
    is_changed: bool,
}

impl Objects {
    pub fn read(arguments: &[Argument]) -> Result<Objects> {
        let (mut entries, mut is_whole, mut is_library) = (Vec::new(), false, false);
        for (number, argument) in arguments.iter().enumerate() {
            match argument {
                Argument::Word(word) => match word.trim_start_matches('-') {
                    "whole-archive" => is_whole = true,
                    "no-whole-archive" => is_whole = false,
                    "start-lib" => is_library = true,
                    "end-lib" => is_library = false,
                    _ => {}
                },
                Argument::File(path) => {
                    let is_taken = match archive::is_archive(path) {
                        true => is_whole,
                        false => !is_library,
                    };
                    entries.extend(archive::members(path)?.into_iter().map(|member| Entry {
                        argument: number,
                        member,
                        is_taken,
                        is_changed: false,
                    }));
                }
            }
        }
        let arguments = arguments.to_vec();
        Ok(Objects { arguments, entries })
    }

    /// Each with its number, and whether it is linked even if no other needs it.
    pub fn members(&self) -> impl Iterator<Item = (usize, &Member, bool)> {
        let entries = self.entries.iter().enumerate();
        entries.map(|(number, entry)| (number, &entry.member, entry.is_taken))
    }

    /// In the order in which the linker prefers their definitions. It judges those that are left out here.
    pub fn parse(&self) -> Vec<(usize, Object<'_>)> {
        let mut members: Vec<_> = self.members().collect();
        members.sort_by_key(|&(_, _, is_taken)| !is_taken);
        (members.into_iter())
            .filter_map(|(number, member, _)| Some((number, Object::parse(&member.bytes).ok()?)))
            .collect()
    }

    /// Has an object linked even if no other needs it. Returns whether that is a change.
    pub fn take(&mut self, number: usize) -> bool {
        let entry = &mut self.entries[number];
        let is_change = !std::mem::replace(&mut entry.is_taken, true);
        entry.is_changed |= is_change;
        is_change
    }

    pub fn edit(&mut self, number: usize, edit: &Edit) -> Result<()> {
        let entry = &mut self.entries[number];
        (entry.member.bytes, entry.is_changed) = (edit.apply(&entry.member.bytes)?, true);
        Ok(())
    }

    /// The arguments, in which a file with a changed object has become its objects, written below `scratch`.
    pub fn write(&self, scratch: &Path) -> Result<Vec<Argument>> {
        let folder = tempfile::tempdir_in(scratch)?.keep();
        let mut arguments = Vec::new();
        let mut entries = self.entries.iter().enumerate().peekable();
        for (number, argument) in self.arguments.iter().enumerate() {
            let own = std::iter::from_fn(|| entries.next_if(|(_, it)| it.argument == number));
            let own: Vec<_> = own.collect();
            if let Argument::Word(word) = argument {
                // Each object gets its own below, since they cannot be nested.
                if !matches!(word.trim_start_matches('-'), "start-lib" | "end-lib") {
                    arguments.push(argument.clone());
                }
            } else if own.iter().any(|(_, entry)| entry.is_changed) {
                // A Rust library holds other files too.
                for (number, entry) in own.iter().filter(|it| it.1.member.is_wasm()) {
                    let path = folder.join(format!("{number}-{}", entry.member.name));
                    fs::write(&path, &entry.member.bytes)?;
                    arguments.extend(entry.as_arguments(Argument::File(path)));
                }
            } else if let [(_, entry)] = own[..]
                && !argument.file().is_some_and(archive::is_archive)
            {
                arguments.extend(entry.as_arguments(argument.clone()));
            } else {
                arguments.push(argument.clone());
            }
        }
        Ok(arguments)
    }
}

impl Entry {
    fn as_arguments(&self, file: Argument) -> Vec<Argument> {
        let [start, end] = ["--start-lib", "--end-lib"].map(|word| Argument::Word(word.into()));
        match self.is_taken {
            true => vec![file],
            false => vec![start, file, end],
        }
    }
}

impl Argument {
    pub fn to_word(&self) -> Result<String> {
        Ok(match self {
            Argument::Word(word) => word.clone(),
            Argument::File(path) => text(path)?.into(),
        })
    }

    pub fn file(&self) -> Option<&Path> {
        match self {
            Argument::Word(_) => None,
            Argument::File(path) => Some(path),
        }
    }
}
