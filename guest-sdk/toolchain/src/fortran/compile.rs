//! Compiles one of the user's Fortran sources.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;

use super::flang::FRONT_END;
use super::{Flang, Needs, dependencies, library};
use crate::command_line::Source;
use crate::driver::Build;
use crate::flags::{self, matches};
use crate::ir;
use crate::process::{self, reject};
use crate::target::Target;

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

/// Flang's default is 3.1, and it then refuses what came later.
const OPENMP_VERSION: &str = "-fopenmp-version=51";

/// Flang says this of every file for any version but 3.1, even with `-w`.
const OPENMP_NOTICE: &str = "warning: OpenMP support for version ";
const UNKNOWN_WARNING: &str = "error: Unknown diagnostic option: ";

pub struct Compiler<'a> {
    pub(super) build: &'a Build,
    pub(super) source: &'a Source,
    flang: Flang<'a>,
    /// Where `USE` and `INCLUDE` look, in order.
    pub(super) folders: Vec<PathBuf>,
    front_end_flags: Vec<String>,
    back_end_flags: Vec<String>,
}

impl<'a> Compiler<'a> {
    pub fn new(build: &'a Build, source: &'a Source) -> Result<Compiler<'a>> {
        if build.line.target != Target::Linux64 {
            return Err(reject("wasm32 has no Fortran: leave --target out"));
        }
        for warning in &build.line.fortran.warnings {
            eprintln!("rove: warning: {warning}");
        }
        let mut compiler = Compiler {
            build,
            source,
            flang: Flang::ensure(&build.toolchain)?,
            folders: Vec::new(),
            front_end_flags: Vec::new(),
            back_end_flags: Vec::new(),
        };
        compiler.sort_flags()?;
        Ok(compiler)
    }

    /// Does what `-E`, `-M` or `-fsyntax-only` asks for.
    pub fn examine(&self) -> Result<()> {
        let line = &self.build.line;
        if self.has_output_flag("-M") || self.has_output_flag("-MM") {
            return dependencies::write(self, line.output.as_deref().unwrap_or("-"));
        }
        let actions = line
            .output_flags
            .iter()
            .filter(|it| *it == "-E" || *it == "-P" || *it == "-fsyntax-only" || *it == "-###");
        let output = line.output.iter().flat_map(|path| ["-o", path]);
        let arguments = Vec::from_iter(actions.map(String::as_str).chain(output));
        self.run_flang(&arguments, Stdio::inherit)?;
        dependencies::write_beside(self)
    }

    /// With `-S` or `-emit-llvm`, what it writes is not an object yet.
    pub fn compile(&self, path: &Path) -> Result<()> {
        let bitcode = self.build.scratch.path().join("fortran.bc");
        self.run_flang(
            &[FRONT_END, &["-o", process::text(&bitcode)?]].concat(),
            Stdio::inherit,
        )?;
        dependencies::write_beside(self)?;
        ir::retarget(&self.build.toolchain, &bitcode, &bitcode, |module| {
            (self.build.line.fortran.locals(self.has_openmp())).arrange(module);
            Needs::Modules.record(module)
        })?;

        let mut clang = self.build.toolchain.clang(Target::Linux64);
        clang
            .args(flags::CODE_GENERATION)
            .args(&self.back_end_flags);
        clang.args(
            ["-S", "-emit-llvm"]
                .into_iter()
                .filter(|it| self.has_output_flag(it)),
        );
        clang.args(["-Qunused-arguments", "-c"]).arg(bitcode);
        process::run(clang.arg("-o").arg(path))
    }

    pub(super) fn has_output_flag(&self, flag: &str) -> bool {
        self.build.line.output_flags.iter().any(|it| it == flag)
    }

    /// Shares out the flags that C has too.
    fn sort_flags(&mut self) -> Result<()> {
        let (mut level, mut has_lines, mut last_folders) = ("0", false, Vec::new());
        let (front_end, back_end) = (&mut self.front_end_flags, &mut self.back_end_flags);
        let mut words = self.build.line.flags.iter();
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
                        false => self.folders.push(folder.into()),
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

        (self.folders).extend(
            self.build
                .line
                .fortran
                .module_folder
                .iter()
                .map(PathBuf::from),
        );
        for library in library::built_in() {
            self.folders.push(library.include_folder(&self.flang)?);
        }
        self.folders.extend(last_folders);
        Ok(())
    }

    fn has_openmp(&self) -> bool {
        let mut flags = self.front_end_flags.iter().rev();
        flags
            .find(|it| *it == "-fopenmp" || *it == "-fno-openmp")
            .is_some_and(|it| it == "-fopenmp")
    }

    /// Flang refuses the names of gfortran's warnings, and is the only one that knows its own. So if it lists some
    /// as unknown, it runs again without those.
    pub(super) fn run_flang(
        &self,
        arguments: &[&str],
        stdout: impl Fn() -> Stdio,
    ) -> Result<Vec<u8>> {
        let mut flags = self.front_end_flags.clone();
        loop {
            let mut command = self.command(&flags)?;
            if self.has_output_flag("-v") {
                command.arg("-v");
            }
            let output = process::capture(command.args(arguments).stdout(stdout()))?;
            let messages = String::from_utf8_lossy(&output.stderr);
            let unknown = Vec::from_iter(
                messages
                    .lines()
                    .filter_map(|it| it.strip_prefix(UNKNOWN_WARNING)),
            );
            let count = flags.len();
            flags.retain(|flag| !unknown.contains(&flag.as_str()));
            if flags.len() == count {
                for line in messages.lines().filter(|it| !it.starts_with(OPENMP_NOTICE)) {
                    eprintln!("{line}");
                }
                return process::check(output.status).map(|()| output.stdout);
            }
        }
    }

    /// Flang with our flags, then the user's, and the source: all but what to make of it.
    fn command(&self, user_flags: &[String]) -> Result<Command> {
        let (options, source) = (&self.build.line.fortran, self.source);
        let mut command = self.flang.command();
        // With gfortran, .XOR. needs no flag.
        command.args(["-fxor-operator", flags::TRACK_LOCATIONS]);
        if self.has_openmp()
            && !user_flags
                .iter()
                .any(|it| it.starts_with("-fopenmp-version="))
        {
            command.arg(OPENMP_VERSION).args(flags::OPENMP_VERSION);
        }
        // As with gfortran, the size of an automatic array is not limited by the stack's.
        command.args(match options.has_stack_arrays() {
            true => &["-fstack-arrays"][..],
            false => &["-mmlir", "-fdynamic-heap-array"],
        });
        command.arg(
            match options.has_fixed_form.unwrap_or(source.has_fixed_form()) {
                true => "-ffixed-form",
                false => "-ffree-form",
            },
        );
        let is_preprocessed = source.asks_for_preprocessor() || self.has_output_flag("-E");
        command.arg(match options.is_preprocessed.unwrap_or(is_preprocessed) {
            true => "-cpp",
            false => "-nocpp",
        });
        command.args(
            options
                .module_folder
                .iter()
                .flat_map(|folder| ["-J", folder]),
        );
        for folder in &self.folders {
            command.arg("-I").arg(folder);
        }
        command.args(&options.flags).args(user_flags);
        command.args(["-x", "f95-cpp-input", &source.path]);
        if source.path == "-" {
            command.stdin(File::open(self.build.path_of(source))?);
        }
        Ok(command)
    }
}

/// Makefiles name such folders, and Rove's own modules must be found first. gfortran compresses its modules.
fn has_gfortrans_mpi(folder: &Path) -> bool {
    const GZIP: [u8; 2] = [0x1f, 0x8b];
    let mut start = [0; 2];
    let read: io::Result<()> =
        File::open(folder.join("mpi.mod")).and_then(|mut it| it.read_exact(&mut start));
    read.is_ok() && start == GZIP
}
