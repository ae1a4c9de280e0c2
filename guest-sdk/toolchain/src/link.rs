//! Links objects into a module, and refuses one that would trap for a reason known now.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Output;

use anyhow::{Context, Result};
use rove_abi::limits::{NARROW_MEMORY_BYTES, NULL_GUARD_BYTES};

use crate::command_line::Input;
use crate::driver::Build;
use crate::limits::STACK_BYTES;
use crate::module::{self, Module};
use crate::process::{self, reject, text};
use crate::target::Target;
use crate::{diagnosis, dispatcher, flags, regions, response_file};

/// The most that wasm-ld takes for a 64-bit memory. The engine applies the job's own limit instead.
const DECLARED_MAXIMUM: u64 = 16 << 30;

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
        let arguments = [&options[..], &inputs, extra, &libraries].concat();
        run_linker(build, &arguments, output)
    };
    let mut extra = Vec::new();
    let mut result = link_with(&extra)?;
    if let Some(source) = missing_locks(&String::from_utf8_lossy(&result.stderr)) {
        extra.push(compile(build, "locks.c", &source)?);
        result = link_with(&extra)?;
    }
    report(result)?;
    if !output.is_file() {
        return Ok(());
    }
    let mut bytes = fs::read(output)?;
    if let Some(source) = dispatcher::wider_source(&bytes)? {
        extra.push(compile(build, "dispatcher.c", &source)?);
        report(link_with(&extra)?)?;
        bytes = fs::read(output)?;
    }
    if let Some(function) = Module::parse(&bytes)?.wrongly_called_function()
        && !is_feature_probe(build)
    {
        return Err(reject(diagnosis::mismatch(function)));
    }
    module::skip_zeroing(&mut bytes)?;
    fs::write(output, bytes).with_context(|| format!("cannot write {}", output.display()))
}

/// Clang makes the lock of each name of a `critical` a common symbol, which WebAssembly lacks, so the
/// linker finds it undefined. This is C source that defines the ones that it complains of.
fn missing_locks(messages: &str) -> Option<String> {
    let undefined = messages
        .lines()
        .filter_map(|line| line.split_once("undefined symbol: "));
    let locks = undefined.filter(|(_, name)| name.starts_with(".gomp_critical_user_"));
    let names: BTreeSet<_> = locks.map(|(_, name)| name).collect();
    let define = |(number, name)| format!("long lock{number}[4] __asm__(\"{name}\");\n");
    (!names.is_empty()).then(|| names.into_iter().enumerate().map(define).collect())
}

/// Returns the object's path.
fn compile(build: &Build, name: &str, source: &str) -> Result<String> {
    let path = build.scratch.path().join(name);
    let object = path.with_extension("o");
    fs::write(&path, source)?;
    let mut command = build.clang();
    command
        .args(flags::CODE_GENERATION)
        .args(["-O1", "-c", "-o"]);
    process::run(command.arg(&object).arg(path))?;
    Ok(text(&object)?.into())
}

fn module_options(build: &Build) -> Vec<String> {
    let mut options = vec![
        "-pthread".to_owned(),
        "-Wl,--import-memory,--export-memory,--error-limit=0".to_owned(),
        format!("-Wl,-z,stack-size={STACK_BYTES}"),
        "-Wl,--export=__stack_low,--export=__stack_high".to_owned(),
        // Even with -s: backtraces and our own checks need the one, and the runtime the other.
        format!(
            "-Wl,--keep-section=name,--keep-section={}",
            regions::SECTION
        ),
    ];
    options.extend(match build.line.target {
        Target::Linux64 => vec![
            // The runtime has the entry point.
            "-nostdlib".to_owned(),
            format!("-Wl,--max-memory={DECLARED_MAXIMUM}"),
            // The engine makes every access below the data trap.
            format!("-Wl,--no-stack-first,--global-base={NULL_GUARD_BYTES},--export=__global_base"),
        ],
        Target::Wasi32 => vec![
            "-nodefaultlibs".to_owned(),
            format!("-Wl,--max-memory={}", NARROW_MEMORY_BYTES),
            // With the stack first, an overflow runs off the memory instead of into the data.
            "-Wl,--stack-first".to_owned(),
            // See guest-sdk/c/wasi.
            "-Wl,--wrap=sysconf,--wrap=malloc,--wrap=free,--wrap=calloc,--wrap=realloc".to_owned(),
            "-Wl,--wrap=aligned_alloc,--wrap=posix_memalign".to_owned(),
            "-Wl,--wrap=__stdio_exit,--wrap=__lockfile".to_owned(),
        ],
    });
    if build.cxx_library.is_some() {
        // See cxx/uncaught.cc.
        let wrapped = ["__main_void", "__wasm_call_ctors"];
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

/// The first library to define a symbol wins.
fn libraries(build: &Build) -> Result<Vec<String>> {
    let cxx = build.cxx_library.iter().flat_map(|cxx| &cxx.archives);
    let archives = [&build.runtime.archive].into_iter().chain(cxx);
    (archives.chain(&build.runtime.c_library))
        .map(|path| Ok(text(path)?.to_owned()))
        .collect()
}

fn run_linker(build: &Build, arguments: &[String], output: &Path) -> Result<Output> {
    // The user's own response file may have been more than a command line can hold.
    let file = build.scratch.path().join("link.rsp");
    fs::write(&file, response_file::write(arguments))?;
    let mut command = build.clang();
    command.args(build.line.output_flags.iter().filter(|flag| *flag == "-v"));
    process::capture(
        command
            .arg(format!("@{}", text(&file)?))
            .arg("-o")
            .arg(output),
    )
}

fn report(result: Output) -> Result<()> {
    io::stdout().write_all(&result.stdout)?;
    io::stderr().write_all(&result.stderr)?;
    if !result.status.success() {
        for note in diagnosis::explain_linker(&String::from_utf8_lossy(&result.stderr)) {
            eprintln!("rove: error: {note}");
        }
    }
    process::check(result.status)
}
