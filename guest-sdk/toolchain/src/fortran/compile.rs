//! Compiles one of the user's Fortran sources.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;

use super::{Flang, Needs, cmake, copyin, dependencies, library, omp_lib, synonyms};
use crate::command_line::{Source, Stage};
use crate::driver::Build;
use crate::flags::{self, matches};
use crate::process::{self, reject};
use crate::target::Target;
use crate::{ir, response_file};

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

/// These write files that only clang can.
const UNKNOWN_OUTPUTS: &[&str] = &["-MJ*", "-Wp,-M*", "--analyze", "--serialize-diagnostics"];

/// Flang's default is 3.1, and it then refuses what came later.
const OPENMP_VERSION: &str = "-fopenmp-version=51";

/// Flang says the first of every file for any OpenMP but 3.1, even with `-w`, and the second of gfortran's warnings.
const NOTICES: [&str; 2] = ["warning: OpenMP support for version ", "[-Woption-ignored]"];

/// That is how the compressed module files of gfortran begin.
const FOREIGN_MODULE: &str = "': bad character (0x1f)";
const UNKNOWN_WARNING: &str = "error: Unknown diagnostic option: ";

#[derive(Clone)]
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
        let mut outputs = build.line.output_flags.iter();
        if let Some(flag) = outputs.find(|flag| UNKNOWN_OUTPUTS.iter().any(|it| matches(it, flag)))
        {
            return Err(reject(format!("{flag}: Fortran does not have this flag")));
        }
        if build.line.stage == Stage::Module && build.line.has_output_flag("-v") {
            // Autoconf looks here for the flags with which C must link Fortran, and warns if there are none.
            eprintln!("rove: Fortran is linked as if with -lflang_rt.runtime");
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
        let arguments = ["-c", "-emit-llvm", "-o", process::text(&bitcode)?];
        self.run_flang(&arguments, Stdio::inherit)?;
        dependencies::write_beside(self)?;
        if self.has_openmp() && copyin::may_be_in(&fs::read(&bitcode)?) {
            self.compile_with_split_lists(&arguments)?;
        }
        ir::retarget(&self.build.toolchain, &bitcode, &bitcode, |module| {
            (self.build.line.fortran.locals(self.has_openmp())).arrange(module);
            if (self.build.line.fortran.flags.iter()).any(|it| it == "-fno-underscoring") {
                omp_lib::restore_underscores(module);
            }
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

    /// Runs flang again if the source needs that. The warnings have come from it as it was written.
    fn compile_with_split_lists(&self, arguments: &[&str]) -> Result<()> {
        let preprocessed = self.run_flang(
            &["-E", "-w", "-Xflang", "-fpreprocess-include-lines"],
            Stdio::piped,
        )?;
        let Some(text) = copyin::split_lists(&preprocessed) else {
            return Ok(());
        };
        let name = Path::new(&self.source.path).file_name().unwrap_or_default();
        let path = self.build.scratch.path().join(name);
        fs::write(&path, text)?;
        let copy = Source {
            path: process::text(&path)?.into(),
            language: self.source.language.clone(),
        };
        let length = format!("-ffixed-line-length={}", copyin::COLUMNS);
        let arguments = [arguments, &["-w", &length]].concat();
        let compiler = Compiler {
            source: &copy,
            ..self.clone()
        };
        compiler.run_flang(&arguments, Stdio::inherit).map(drop)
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
    /// as unknown, it runs again without those. It also runs again for [`synonyms`].
    pub(super) fn run_flang(
        &self,
        arguments: &[&str],
        stdout: impl Fn() -> Stdio,
    ) -> Result<Vec<u8>> {
        let (mut flags, mut macros) = (self.front_end_flags.clone(), BTreeSet::new());
        loop {
            let mut command = self.command(&flags, &macros)?;
            let output = process::capture(command.args(arguments).stdout(stdout()))?;
            let messages = String::from_utf8_lossy(&output.stderr);
            let unknown = Vec::from_iter(
                messages
                    .lines()
                    .filter_map(|it| it.strip_prefix(UNKNOWN_WARNING)),
            );
            let counts = (flags.len(), macros.len());
            flags.retain(|flag| !unknown.contains(&flag.as_str()));
            if !output.status.success() {
                let text = fs::read(self.build.path_of(self.source))?;
                macros.extend(synonyms::definitions(&messages, &text));
            }
            if (flags.len(), macros.len()) == counts {
                show(&messages);
                return process::check(output.status).map(|()| output.stdout);
            }
        }
    }

    /// What flang's front end prints for `action`, which its driver has no flag for.
    pub(super) fn ask_front_end(&self, action: &[&str]) -> Result<String> {
        let flags = Vec::from_iter(
            self.front_end_flags
                .iter()
                .filter(|it| !it.starts_with("-W"))
                .cloned(),
        );
        let plan = process::capture(self.command(&flags, &BTreeSet::new())?.args(["-###", "-E"]))?;
        let messages = String::from_utf8_lossy(&plan.stderr);
        let mut words = response_file::words(messages.lines().last().unwrap_or_default());
        words.retain(|word| word != "-E");
        let output = match &words[..] {
            [program, rest @ ..] if plan.status.success() => process::capture(
                self.with_input(Command::new(program))?
                    .args(rest)
                    .args(action),
            )?,
            _ => plan.clone(),
        };
        if !output.status.success() {
            show(&String::from_utf8_lossy(&output.stderr));
        }
        process::check(output.status).map(|()| String::from_utf8_lossy(&output.stdout).into())
    }

    fn with_input(&self, mut command: Command) -> Result<Command> {
        if self.source.path == "-" {
            command.stdin(File::open(self.build.path_of(self.source))?);
        }
        Ok(command)
    }

    /// Flang with our flags, then the user's, and the source: all but what to make of it.
    fn command(&self, user_flags: &[String], macros: &BTreeSet<String>) -> Result<Command> {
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
        let is_preprocessed = options.is_preprocessed.unwrap_or(is_preprocessed);
        command
            .args(macros)
            .arg(match is_preprocessed || !macros.is_empty() {
                true => "-cpp",
                false => "-nocpp",
            });
        command.args(
            options
                .module_folder
                .iter()
                .flat_map(|folder| ["-J", folder]),
        );
        command.args(cmake::identity(Path::new(&source.path)));
        for folder in &self.folders {
            command.arg("-I").arg(folder);
        }
        // Our own macros must not wake the user's.
        let user_flags = (user_flags.iter()).filter(|it| is_preprocessed || !it.starts_with("-D"));
        command.args(&options.flags).args(user_flags);
        command.args(["-x", "f95-cpp-input", &source.path]);
        self.with_input(command)
    }
}

fn show(messages: &str) {
    if let Some(line) = messages.lines().find(|it| it.contains(FOREIGN_MODULE)) {
        // Flang would complain of each byte of the file.
        let (place, _) = line.rsplit_once(": ").unwrap_or_default();
        eprintln!(
            "{place}: it comes from another compiler: clean the build, and compile it all with `rove fc`"
        );
        return;
    }
    let lines = messages.lines();
    (lines.filter(|line| !NOTICES.iter().any(|it| line.contains(it))))
        .for_each(|line| eprintln!("{line}"));
}

/// Makefiles name such folders, and Rove's own modules must be found first. gfortran compresses its modules.
fn has_gfortrans_mpi(folder: &Path) -> bool {
    const GZIP: [u8; 2] = [0x1f, 0x8b];
    let mut start = [0; 2];
    let read: io::Result<()> =
        File::open(folder.join("mpi.mod")).and_then(|mut it| it.read_exact(&mut start));
    read.is_ok() && start == GZIP
}
