//! What becomes of the flags that C has too, when the source is Fortran.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Flang, library};
use crate::command_line::CommandLine;
use crate::flags::matches;

/// Of the flags that C has too, these are for clang's optimizer alone.
#[rustfmt::skip]
const FOR_BACK_END: &[&str] = &[
    "-funroll-loops", "-fno-unroll-loops", "-fvectorize", "-fno-vectorize", "-fslp-vectorize", "-fno-slp-vectorize",
    "-Rpass*",
];

/// These, which flang would refuse, change nothing that a Fortran program computes.
#[rustfmt::skip]
const WITHOUT_EFFECT: &[&str] = &[
    "-pipe", "-pthread", "-std=*", "-traditional*", "-Wall", "-Wextra", "-W", "-Wa,*", "-Werror=*", "-Wno-error*",
    "-fdiagnostics-*", "-fno-diagnostics-*", "-fmessage-length=*", "-fmax-errors=*", "-ffp-contract=*",
    "-fomit-frame-pointer", "-fno-omit-frame-pointer", "-fstrict-aliasing", "-fno-strict-aliasing",
    "-fstack-protector*", "-fno-stack-protector", "-fstack-check*", "-fvisibility*", "-fno-semantic-interposition",
    "-ffile-prefix-map=*", "-fdebug-prefix-map=*", "-fmacro-prefix-map=*", "-ffunction-sections",
    "-fdata-sections", "-finline*", "-fno-inline*", "-foptimize-sibling-calls", "-fno-optimize-sibling-calls",
    "-fasynchronous-unwind-tables", "-fno-asynchronous-unwind-tables", "-funwind-tables", "-fno-unwind-tables",
    "-fmath-errno", "-fno-math-errno", "-ftrapping-math", "-fno-trapping-math", "-fsignaling-nans", "-frounding-math",
    "-ffloat-store", "-fexcess-precision=*", "-funsafe-math-optimizations", "-fno-unsafe-math-optimizations",
    "-fassociative-math", "-fno-associative-math", "-ffinite-math-only", "-fno-finite-math-only",
    "-fcx-limited-range", "-fschedule-insns*", "-fno-schedule-insns*", "-frename-registers", "-funswitch-loops",
    "-fno-lto", "-fno-pic", "-fno-PIC", "-fno-pie", "-fno-PIE",
];

/// They are shared out among flang, clang and the search path.
#[derive(Clone)]
pub struct SharedFlags {
    pub front_end: Vec<String>,
    pub back_end: Vec<String>,
    /// Where `USE` and `INCLUDE` look, in order.
    pub folders: Vec<PathBuf>,
}

impl SharedFlags {
    pub fn of(line: &CommandLine, flang: &Flang) -> Result<SharedFlags> {
        let (mut front_end, mut back_end) = (Vec::new(), Vec::new());
        let (mut folders, mut last_folders) = (Vec::new(), Vec::new());
        let (mut level, mut has_lines) = ("0", false);
        let mut words = line.flags.iter();
        while let Some(flag) = words.next() {
            let is_among = |patterns: &[&str]| patterns.iter().any(|it| matches(it, flag));
            match flag.as_str() {
                "-D" | "-U" => front_end.extend(words.next().map(|name| format!("{flag}{name}"))),
                "-mllvm" => back_end.extend(words.next().map(|option| format!("-mllvm={option}"))),
                "-idirafter" => last_folders.extend(words.next().map(PathBuf::from)),
                _ if let Some(folder) =
                    flag.strip_prefix("-I").or(flag.strip_prefix("-isystem")) =>
                {
                    match has_gfortrans_mpi(Path::new(folder)) {
                        true => last_folders.push(folder.into()),
                        false => folders.push(folder.into()),
                    }
                }
                _ if let Some(named) = flag.strip_prefix("-O") => {
                    back_end.push(flag.clone());
                    level = match named {
                        "" | "g" => "1",
                        "s" | "z" => "2",
                        _ => named,
                    };
                }
                _ if flag.starts_with("-g") => has_lines = flag != "-g0",
                _ if flag.starts_with("-Wp,") => {
                    front_end.extend(flag.split(',').skip(1).map(String::from))
                }
                _ if is_among(FOR_BACK_END) => back_end.push(flag.clone()),
                _ if is_among(WITHOUT_EFFECT) => {}
                _ => front_end.push(flag.clone()),
            }
        }
        front_end.push(format!("-O{level}"));
        // A backtrace is all that reads debug information.
        front_end.extend(has_lines.then(|| "-gline-tables-only".into()));

        folders.extend(line.fortran.module_folder.iter().map(PathBuf::from));
        for library in library::built_in() {
            folders.push(library.include_folder(flang)?);
        }
        folders.extend(last_folders);
        Ok(SharedFlags {
            front_end,
            back_end,
            folders,
        })
    }

    pub fn has_openmp(&self) -> bool {
        let mut flags = self.front_end.iter().rev();
        let last = flags.find(|it| *it == "-fopenmp" || *it == "-fno-openmp");
        last.is_some_and(|it| it == "-fopenmp")
    }
}

/// Makefiles name such folders, and Rove's own modules must be found first. gfortran compresses its modules.
fn has_gfortrans_mpi(folder: &Path) -> bool {
    const GZIP: [u8; 2] = [0x1f, 0x8b];
    let mut start = [0; 2];
    let read = File::open(folder.join("mpi.mod")).and_then(|mut it| it.read_exact(&mut start));
    read.is_ok() && start == GZIP
}
