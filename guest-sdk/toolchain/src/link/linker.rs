//! One run of wasm-ld.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::process::{Command, ExitStatus};

use anyhow::Result;
use rove_abi::limits::{NARROW_MEMORY_BYTES, NULL_GUARD_BYTES};

use super::inputs::{Argument, Objects};
use crate::driver::Build;
use crate::fortran::Needs;
use crate::limits::STACK_BYTES;
use crate::process::{self, text};
use crate::target::Target;
use crate::{common, diagnosis, probes, prototypes, regions, response_file};

/// The most that wasm-ld takes for a 64-bit memory. The engine applies the job's own limit instead.
const DECLARED_MAXIMUM: u64 = 16 << 30;

pub struct Linked {
    /// Empty if the linker made none.
    pub module: Vec<u8>,
    pub stderr: String,
    stdout: Vec<u8>,
    status: ExitStatus,
}

/// It says nothing yet, since another run may follow.
pub fn run(build: &Build, inputs: &[Argument]) -> Result<Linked> {
    let output = build.scratch.path().join("module");
    let mut words = options(build)?;
    for input in inputs {
        words.push(input.to_word()?);
    }
    words.extend(["-o".into(), text(&output)?.into()]);
    // The user's own response file may have been more than a command line can hold.
    let file = build.scratch.path().join("link.rsp");
    fs::write(&file, response_file::write(&words))?;
    let linker = build.toolchain.tool("wasm-ld");
    if build.line.output_flags.iter().any(|flag| flag == "-v") {
        // Autoconf would take bare paths of the cache for libraries that Fortran needs, and keep them.
        let quoted = Vec::from_iter(words.iter().map(|word| format!("'{word}'")));
        eprintln!(" {} {}", linker.display(), quoted.join(" "));
    }
    let result = process::capture(Command::new(linker).arg(format!("@{}", text(&file)?)))?;
    let module = match fs::read(output) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        module => module?,
    };
    Ok(Linked {
        module,
        stderr: String::from_utf8_lossy(&result.stderr).into(),
        stdout: result.stdout,
        status: result.status,
    })
}

impl Linked {
    /// If the linker has failed, says why.
    pub fn check(self) -> Result<Linked> {
        if !self.status.success() {
            self.show_messages(false)?;
            for note in diagnosis::explain_linker(&self.stderr) {
                eprintln!("rove: error: {note}");
            }
        }
        process::check(self.status).map(|()| self)
    }

    /// Its warnings of wrong calls matter only if such a call is left in the module.
    pub fn show_messages(&self, with_wrong_calls: bool) -> Result<()> {
        io::stdout().write_all(&self.stdout)?;
        let mut is_shown = true;
        for line in self.stderr.lines() {
            if !line.is_empty() && !line.starts_with(">>>") {
                is_shown = with_wrong_calls || !line.contains("function signature mismatch");
            }
            if is_shown {
                eprintln!("{line}");
            }
        }
        Ok(())
    }
}

fn options(build: &Build) -> Result<Vec<String>> {
    let mut options = vec![
        "--shared-memory --import-memory --export-memory --error-limit=0".to_owned(),
        format!("-z stack-size={STACK_BYTES} --export=__stack_low --export=__stack_high"),
    ];
    // Even with -s: backtraces, the runtime and our own checks need them.
    let sections = [
        "name",
        regions::SECTION,
        common::SECTION,
        prototypes::SECTION,
    ];
    options.extend(sections.map(|name| format!("--keep-section={name}")));
    options.extend(match build.line.target {
        Target::Linux64 => vec![
            format!("-m wasm64 --max-memory={DECLARED_MAXIMUM}"),
            // The engine makes every access below the data trap.
            format!("--no-stack-first --global-base={NULL_GUARD_BYTES} --export=__global_base"),
            // A function's address must not be that of SIG_IGN or SIG_HOLD.
            "--table-base=3".to_owned(),
        ],
        Target::Wasi32 => vec![
            format!("-m wasm32 --max-memory={NARROW_MEMORY_BYTES}"),
            // With the stack first, an overflow runs off the memory instead of into the data.
            "--stack-first".to_owned(),
            // See guest-sdk/c/wasi.
            "--wrap=sysconf --wrap=malloc --wrap=free --wrap=calloc --wrap=realloc".to_owned(),
            "--wrap=aligned_alloc --wrap=posix_memalign".to_owned(),
            "--wrap=__stdio_exit --wrap=__lockfile".to_owned(),
        ],
    });
    if build.cxx_library.is_some() {
        // See cxx/uncaught.cc.
        let wrapped = ["__main_void", "__wasm_call_ctors"];
        options.extend(wrapped.map(|symbol| format!("--wrap={symbol}")));
    }
    options.extend(probes::linker_options(&build.line));
    let mut words = Vec::from_iter(options.join(" ").split(' ').map(String::from));
    words.extend((build.line.library_folders.iter()).map(|folder| format!("-L{folder}")));
    if let Some(prefix) = &build.blas_prefix {
        // CMake learns from `-v` where a compiler looks for libraries.
        words.push(format!("-L{}", text(&prefix.libraries())?));
    }
    if build.line.target == Target::Wasi32 {
        let folder = (build.runtime.sysroot.join("lib")).join(Target::Wasi32.triple());
        words.push(format!("-L{}", text(&folder)?));
        words.push(text(&folder.join("crt1-command.o"))?.into());
    }
    Ok(words)
}

/// What follows the user's `inputs`. The first library to define a symbol wins.
pub fn libraries(build: &Build, inputs: &[Argument]) -> Result<Vec<Argument>> {
    let objects = Objects::read(inputs)?;
    let needs = objects
        .members()
        .filter_map(|(_, it, _)| Needs::of(&it.bytes));
    let mut archives = match needs.max() {
        Some(needs) => needs.archives(&build.toolchain, &build.runtime)?,
        None => Vec::new(),
    };
    archives.push(build.runtime.archive.clone());
    archives.extend((build.cxx_library.iter()).flat_map(|cxx| cxx.archives.clone()));
    archives.extend_from_slice(&build.runtime.c_library);
    Ok(archives.into_iter().map(Argument::File).collect())
}
