//! Builds each program in this folder with the host's compiler and with Rove, and runs both. They
//! must print the same and end alike. A new C, C++ or Fortran file is a new test, unless it is named
//! `*.part.*`: such a file belongs to the program that has it among its flags.
//!
//! Each comment line `flags: …` in a program is one build, and each line `arguments: …` is one run of
//! every build. A line `inputs: …` names files of the host that both find in their folder. The
//! reference is x86-64 Linux with glibc 2.36. For Fortran it is gfortran, or the compiler in a line
//! `reference: …`.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::Path;

use libtest_mimic::{Arguments, Trial};
use rove_test_cli::toolchain::Folder;
use rove_test_support::{Finished, Running, finish, repository, wait_until};

const FOLDER: &str = "tests/native";
const FILE: &str = "program.wasm";
/// Programs print their own name, so the native build runs under the one that Rove gives a guest.
const NAME: &str = "program";

fn main() {
    let mut trials = Vec::new();
    for entry in fs::read_dir(repository(FOLDER)).unwrap() {
        let path = entry.unwrap().path();
        let compilers = match path.extension().and_then(OsStr::to_str) {
            Some("c") => ("gcc", "cc"),
            Some("cc") => ("g++", "c++"),
            Some("f" | "f90" | "F90") => ("gfortran", "fc"),
            _ => continue,
        };
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        if name.ends_with(".part") {
            continue;
        }
        trials.push(Trial::test(name, move || {
            compare(&path, compilers);
            Ok(())
        }));
    }
    trials.sort_by(|a, b| a.name().cmp(b.name()));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

/// What follows `NAME:` on each comment line that has it, or one empty text if none does.
fn directives<'a>(source: &'a str, name: &str) -> Vec<&'a str> {
    let comments =
        (source.lines()).filter_map(|it| it.strip_prefix("// ").or(it.strip_prefix("! ")));
    let found: Vec<_> = comments
        .filter_map(|it| it.strip_prefix(name)?.strip_prefix(':'))
        .collect();
    if found.is_empty() { vec![""] } else { found }
}

fn compare(path: &Path, (native_compiler, rove_compiler): (&str, &str)) {
    let source = fs::read_to_string(path).unwrap();
    let file = path.file_name().unwrap().to_str().unwrap();
    let native_compiler = match directives(&source, "reference")[0].trim() {
        "" => native_compiler,
        named => named,
    };
    for flags in directives(&source, "flags") {
        // Each has its own folder, since programs write files.
        let [native, guest] = [(); 2].map(|()| Folder::copy_of(FOLDER));
        let mut run = format!("run {FILE} --threads 2");
        for input in directives(&source, "inputs")[0].split_whitespace() {
            let name = input.rsplit('/').next().unwrap();
            for folder in [&native, &guest] {
                fs::copy(input, folder.path(name)).unwrap();
            }
            run += &format!(" --input {name}");
        }
        let words = format!("-O1 -ffp-contract=off {flags} {file} -o {FILE} -lm");
        finish(&mut native.command(native_compiler, &words)).succeeds();
        guest.rove(&format!("{rove_compiler} {words}")).succeeds();
        for arguments in directives(&source, "arguments") {
            let expected = run_natively(&native, arguments);
            let seen = guest.rove(&format!("{run} -- {arguments}"));
            assert_alike(&seen, expected, &format!("{words} --{arguments}"));
        }
    }
}

fn run_natively(folder: &Folder, arguments: &str) -> Running {
    let mut command = folder.command(folder.path(FILE), arguments);
    Running::start(command.arg0(NAME).env_clear())
}

fn assert_alike(seen: &Finished, mut native: Running, case: &str) {
    let code = wait_until("the native program to end", || native.code());
    let (stdout, stderr) = (native.stdout(), native.stderr());
    assert!(!stdout.is_empty(), "{case}: it shows nothing");
    // As a shell does, Rove gives 128 and the number of a fatal signal, and adds a report of it.
    let (code, own_stderr) = match code {
        0.. => (code, seen.stderr.as_str()),
        _ => (128 - code, seen.stderr.split("rove: ").next().unwrap()),
    };
    assert_eq!(seen.code, Some(code), "{case}: {}", seen.stderr);
    assert_same(&seen.stdout, &stdout, &format!("{case}: stdout"));
    assert_same(own_stderr, &stderr, &format!("{case}: stderr"));
}

#[track_caller]
fn assert_same(rove: &str, native: &str, stream: &str) {
    for (number, (ours, theirs)) in (1..).zip(rove.lines().zip(native.lines())) {
        assert_eq!(ours, theirs, "{stream}, line {number}, Rove on the left");
    }
    assert_eq!(rove, native, "{stream}, Rove on the left");
}
