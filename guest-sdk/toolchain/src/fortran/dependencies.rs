//! The `-M` family, which flang lacks. The rules are gfortran's: a source's object and module files depend on the
//! source, on what it includes, and on the files of the modules that it uses.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Compiler;
use crate::cache::cache_dir;

/// The modules that come with the compiler. They have no file that a makefile should name.
#[rustfmt::skip]
const INTRINSIC: &[&str] = &[
    "iso_c_binding", "iso_fortran_env", "ieee_arithmetic", "ieee_exceptions", "ieee_features", "omp_lib",
    "omp_lib_kinds",
];

/// Writes the file that `-MD` or `-MMD` asks for, if one of them is there.
pub fn write_beside(compiler: &Compiler) -> Result<()> {
    if !compiler.has_output_flag("-MD") && !compiler.has_output_flag("-MMD") {
        return Ok(());
    }
    let object = compiler.build.line.output.clone();
    let object = object.unwrap_or_else(|| format!("{}.o", compiler.source.stem()));
    write_rule(
        compiler,
        &object,
        &Path::new(&object).with_extension("d").to_string_lossy(),
    )
}

/// Writes the rule to `file`, unless `-MF` names another.
pub fn write(compiler: &Compiler, file: &str) -> Result<()> {
    write_rule(compiler, &format!("{}.o", compiler.source.stem()), file)
}

fn write_rule(compiler: &Compiler, object: &str, file: &str) -> Result<()> {
    let found = Names::in_text(&compiler.ask_front_end(&["-E", "-fpreprocess-include-lines"])?);
    let options = &compiler.build.line.fortran;
    let written = |module| {
        Path::new(options.module_folder.as_deref().unwrap_or("")).join(format!("{module}.mod"))
    };

    let mut targets = values(compiler, "-MT");
    targets.extend(values(compiler, "-MQ").iter().map(escaped));
    if targets.is_empty() {
        targets.push(escaped(object));
    }
    targets.extend(found.defined.iter().map(written).map(escaped));

    let mut needed = included_files(compiler)?;
    for module in found.used.iter().filter(|it| !found.defined.contains(it)) {
        let folders = [Path::new("")]
            .into_iter()
            .chain(compiler.flags.folders.iter().map(PathBuf::as_path));
        let file = folders
            .map(|it| it.join(format!("{module}.mod")))
            .find(|it| it.is_file());
        // One that is not there yet will come from another source of the same build.
        needed.extend(
            file.or_else(|| (!INTRINSIC.contains(&module.as_str())).then(|| written(module))),
        );
    }
    // Rove's own files move whenever it changes.
    let cache = cache_dir()?;
    let needed = Vec::from_iter(
        needed
            .iter()
            .filter(|it| !it.starts_with(&cache))
            .map(escaped),
    );

    let mut rule = format!("{}: {}", targets.join(" "), escaped(&compiler.source.path));
    rule.extend(needed.iter().map(|path| format!(" \\\n {path}")));
    rule.push('\n');
    if compiler.has_output_flag("-MP") {
        rule.extend(needed.iter().map(|path| format!("{path}:\n")));
    }
    match values(compiler, "-MF").last().map_or(file, String::as_str) {
        "-" => print!("{rule}"),
        file => fs::write(file, rule).with_context(|| format!("cannot write {file}"))?,
    }
    Ok(())
}

/// `-E` would not name a header that has only macros.
fn included_files(compiler: &Compiler) -> Result<Vec<PathBuf>> {
    let origins = compiler.ask_front_end(&["-fdebug-dump-provenance"])?;
    let files = origins
        .lines()
        .filter_map(|line| line.split_once(") -> file ")?.1.rsplit_once(" replaces ["));
    let mut paths = Vec::new();
    files.for_each(|(path, _)| add(&mut paths, path.trim_start_matches("./")));
    Ok(paths.into_iter().map(PathBuf::from).collect())
}

/// Each may be joined to the flag, or follow it.
fn values(compiler: &Compiler, flag: &str) -> Vec<String> {
    let (mut words, mut values) = (compiler.build.line.output_flags.iter(), Vec::new());
    while let Some(word) = words.next() {
        match word.strip_prefix(flag) {
            Some("") => values.extend(words.next().cloned()),
            joined => values.extend(joined.map(String::from)),
        }
    }
    values
}

/// As make reads it.
fn escaped(path: impl AsRef<Path>) -> String {
    let text = path.as_ref().to_string_lossy();
    text.replace('$', "$$")
        .replace('#', "\\#")
        .replace(' ', "\\ ")
}

/// The modules of a source, each once. A submodule is named as its file is, `ancestor-name`.
#[derive(Debug, Default, PartialEq)]
struct Names {
    defined: Vec<String>,
    used: Vec<String>,
}

impl Names {
    /// Reads what flang's `-E` prints. That has no comments, and is valid in both source forms.
    fn in_text(text: &str) -> Names {
        let (mut names, mut statement) = (Names::default(), String::new());
        for line in text.lines().filter(|it| !it.starts_with("#line ")) {
            let line = line.trim();
            statement += line.trim_matches('&');
            if !line.ends_with('&') {
                statement.split(';').for_each(|it| names.note(it));
                statement.clear();
            }
        }
        names
    }

    /// Blanks mean nothing in fixed form, so a statement is known by its other characters.
    fn note(&mut self, statement: &str) {
        let words = Vec::from_iter(statement.split_whitespace());
        let text = words.concat().to_ascii_lowercase();
        let is_name = |it: &str| {
            !it.is_empty()
                && it
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "_$".contains(c))
        };
        if let Some(name) = text.strip_prefix("module") {
            let is_procedure = ["procedure", "subroutine", "function"]
                .iter()
                .any(|it| name.starts_with(it));
            if is_name(name) && (words.len() == 2 || !is_procedure) {
                add(&mut self.defined, name);
            }
        } else if let Some((parent, name)) = text
            .strip_prefix("submodule(")
            .and_then(|it| it.split_once(')'))
        {
            if is_name(name) {
                let ancestor = parent.split(':').next().unwrap_or_default();
                add(&mut self.defined, &format!("{ancestor}-{name}"));
                add(&mut self.used, &parent.replace(':', "-"));
            }
        } else if let Some(rest) = text.strip_prefix("use") {
            let rest = rest
                .trim_start_matches(",non_intrinsic")
                .trim_start_matches("::");
            let name = rest.split(',').next().unwrap_or_default();
            if is_name(name) {
                add(&mut self.used, name);
            }
        }
    }
}

fn add(names: &mut Vec<String>, name: &str) {
    if !names.iter().any(|it| it == name) {
        names.push(name.into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_statements_about_modules_name_them() {
        let text = "#line \"./a.f90\" 1
            MODULE Functions; use, intrinsic :: iso_c_binding
            use, non_intrinsic :: kinds, only: a => b
            #line \"./b.h\" 1
            USEGR&
            &ID
            module procedure area
            MODULEPROCEDUREVOLUME
            useful = 1; user(1, 2) = 3; modulus = 4; module = 5
            submodule (shapes:plane) circles";
        let names = Names::in_text(&text.replace("            #", "#"));
        assert_eq!(names.defined, ["functions", "shapes-circles"]);
        assert_eq!(names.used, ["kinds", "grid", "shapes-plane"]);
    }
}
