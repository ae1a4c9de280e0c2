//! Links objects into a module, and refuses one that would trap for a reason known now.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::command_line::Input;
use crate::driver::Build;
use crate::limits::STACK_BYTES;
use crate::module::{self, Module};
use crate::process::{self, reject, text};
use crate::{diagnosis, dispatcher, flags, regions, response_file};

/// Without this library printf and scanf abort on a `long double`. With it they convert every `double`
/// in software, which is slower, so it is linked only where it may be needed.
const LONG_DOUBLE: &str = "-lc-printscan-long-double";

/// `objects` are those of the command line's sources, in order.
pub fn link(build: &Build, objects: &[PathBuf], output: &Path) -> Result<()> {
    link_and_check(build, objects, output).inspect_err(|_| {
        if output.is_file() {
            fs::remove_file(output).ok();
        }
    })
}

fn link_and_check(build: &Build, objects: &[PathBuf], output: &Path) -> Result<()> {
    let (options, inputs, libraries) = (
        module_options(build),
        user_inputs(build, objects)?,
        libraries(build)?,
    );
    let link_with = |extra: &[String]| {
        run_linker(
            build,
            &[&options[..], &inputs, extra, &libraries].concat(),
            output,
        )
    };
    link_with(&[])?;
    if !output.is_file() {
        return Ok(());
    }
    let mut bytes = fs::read(output)?;
    let mut extra = Vec::new();
    // In this order: a `main` from an archive can bring in code that needs the others.
    for missing_part in [missing_main, missing_long_double, missing_dispatcher] {
        if let Some(argument) = missing_part(build, &bytes)? {
            extra.push(argument);
            link_with(&extra)?;
            bytes = fs::read(output)?;
        }
    }
    if let Some(function) = Module::parse(&bytes)?.wrongly_called_function()
        && !is_feature_probe(build)
    {
        return Err(reject(diagnosis::mismatch(function)));
    }
    module::skip_zeroing(&mut bytes)?;
    fs::write(output, bytes).with_context(|| format!("cannot write {}", output.display()))
}

/// The C library's reference to `main` is weak. A strong one finds a `main` in an archive, or the
/// runtime's caller of one with three parameters, or else is an error.
fn missing_main(_: &Build, bytes: &[u8]) -> Result<Option<String>> {
    Ok(Module::parse(bytes)?
        .lacks_main()
        .then(|| "-Wl,--undefined=__main_argc_argv".into()))
}

fn missing_long_double(build: &Build, bytes: &[u8]) -> Result<Option<String>> {
    let missing = build.cxx_library.is_none() && Module::parse(bytes)?.may_convert_long_double();
    Ok(missing.then(|| LONG_DOUBLE.into()))
}

fn missing_dispatcher(build: &Build, bytes: &[u8]) -> Result<Option<String>> {
    let Some(source) = dispatcher::wider_source(bytes)? else {
        return Ok(None);
    };
    let path = build.scratch.path().join("dispatcher.c");
    let object = path.with_extension("o");
    fs::write(&path, source)?;
    let mut command = build.clang();
    command
        .args(flags::CODE_GENERATION)
        .args(["-O1", "-c", "-o"]);
    process::run(command.arg(&object).arg(path))?;
    Ok(Some(text(&object)?.into()))
}

fn module_options(build: &Build) -> Vec<String> {
    let mut options = vec![
        "-pthread".to_owned(),
        "-Wl,--import-memory,--export-memory".to_owned(),
        // The engine applies the job's own limit.
        format!("-Wl,--max-memory={}", rove_abi::limits::NARROW_MEMORY_BYTES),
        // With the stack first, an overflow runs off the memory instead of into the data.
        format!("-Wl,--stack-first,-z,stack-size={STACK_BYTES}"),
        "-Wl,--export=__stack_low,--export=__stack_high".to_owned(),
        "-Wl,--wrap=sysconf,--wrap=malloc,--wrap=free,--wrap=calloc,--wrap=realloc".to_owned(),
        "-Wl,--wrap=aligned_alloc,--wrap=posix_memalign".to_owned(),
        // See libc/exit.c and libc/nan.c.
        "-Wl,--wrap=__stdio_exit,--wrap=__lockfile,--wrap=vfprintf".to_owned(),
        // Even with -s: backtraces and our own checks need the one, and the runtime the other.
        format!(
            "-Wl,--keep-section=name,--keep-section={}",
            regions::SECTION
        ),
    ];
    if build.has_exceptions() {
        // See cxx/uncaught.cc.
        let wrapped = [
            "__main_void",
            "__wasm_call_ctors",
            "_Unwind_RaiseException",
            "_ZSt9terminatev",
        ];
        options.extend(wrapped.map(|symbol| format!("-Wl,--wrap={symbol}")));
    }
    if !is_feature_probe(build) {
        // A signature mismatch is only a warning, and becomes a stub that traps.
        options.push("-Wl,--fatal-warnings".to_owned());
    }
    options
}

/// Autoconf and CMake test for a function by calling it as `char f(void)`, and never run the result.
fn is_feature_probe(build: &Build) -> bool {
    build
        .line
        .files()
        .filter_map(|path| Path::new(path).file_name()?.to_str())
        .any(|name| name.starts_with("conftest.") || name.starts_with("CheckFunctionExists."))
}

fn user_inputs(build: &Build, objects: &[PathBuf]) -> Result<Vec<String>> {
    let mut objects = objects.iter();
    let mut arguments = Vec::new();
    for input in &build.line.inputs {
        match input {
            Input::Source(_) => {
                arguments.push(text(objects.next().context("an object is missing")?)?.into())
            }
            Input::File(word) | Input::Option(word) => arguments.push(word.clone()),
            Input::Linker(options) => {
                let options = flags::portable_linker_options(options.clone());
                arguments.extend(
                    options
                        .into_iter()
                        .flat_map(|option| ["-Xlinker".to_owned(), option]),
                );
            }
        }
    }
    Ok(arguments)
}

/// The first library to define a symbol wins, and clang puts the C library last.
fn libraries(build: &Build) -> Result<Vec<String>> {
    let mut libraries = vec![text(&build.runtime.archive)?.to_owned()];
    if let Some(cxx) = &build.cxx_library {
        let unwinder = cxx.has_exceptions.then_some("libunwind.a");
        for name in ["libc++.a", "libc++abi.a"].into_iter().chain(unwinder) {
            libraries.push(text(&cxx.archives.join(name))?.into());
        }
        // Streams make their formats at run time.
        libraries.push(LONG_DOUBLE.to_owned());
    }
    let extras = ["setjmp", "wasi-emulated-signal"];
    libraries.extend(extras.map(|name| format!("-l{name}")));
    Ok(libraries)
}

fn run_linker(build: &Build, arguments: &[String], output: &Path) -> Result<()> {
    // The user's own response file may have been more than a command line can hold.
    let file = build.scratch.path().join("link.rsp");
    fs::write(&file, response_file::write(arguments))?;
    let mut command = build.clang();
    command.args(build.line.output_flags.iter().filter(|flag| *flag == "-v"));
    let result = process::capture(
        command
            .arg(format!("@{}", text(&file)?))
            .arg("-o")
            .arg(output),
    )?;
    io::stdout().write_all(&result.stdout)?;
    io::stderr().write_all(&result.stderr)?;
    if !result.status.success() {
        for note in diagnosis::explain_linker(&String::from_utf8_lossy(&result.stderr)) {
            eprintln!("rove: error: {note}");
        }
    }
    process::check(result.status)
}
