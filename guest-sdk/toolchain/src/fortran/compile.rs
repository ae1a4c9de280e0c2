//! Compiles one of the user's Fortran sources.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Output, Stdio};

use anyhow::Result;

use super::shared_flags::SharedFlags;
use super::{Flang, Needs, cmake, copies, copyin, dependencies, omp_lib, synonyms};
use crate::command_line::{Source, Stage};
use crate::driver::Build;
use crate::flags::{self, matches};
use crate::process::{self, reject};
use crate::target::Target;
use crate::{ir, response_file};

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
    pub(super) flags: SharedFlags,
    flang: Flang<'a>,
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
        let flang = Flang::ensure(&build.toolchain)?;
        let flags = SharedFlags::of(&build.line, &flang)?;
        Ok(Compiler {
            build,
            source,
            flags,
            flang,
        })
    }

    /// The same for a rewritten copy of the source, whose lines in fixed form have that `length`.
    pub(super) fn for_copy(&self, source: &'a Source, length: impl Display) -> Compiler<'a> {
        let mut compiler = Compiler {
            source,
            ..self.clone()
        };
        compiler
            .flags
            .front_end
            .push(format!("-ffixed-line-length={length}"));
        compiler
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
        self.compile_code(path)?;
        dependencies::write_beside(self)
    }

    fn compile_code(&self, path: &Path) -> Result<()> {
        let bitcode = self.build.scratch.path().join("fortran.bc");
        let arguments = ["-c", "-emit-llvm", "-o", process::text(&bitcode)?];
        let output = self.try_flang(&arguments, Stdio::inherit)?;
        if !output.status.success()
            && let Some(copy) = copies::without_old_idioms(self, &output, &arguments)?
        {
            return self.for_copy(&copy, "none").compile_code(path);
        }
        report(output)?;
        if self.flags.has_openmp() && copyin::may_be_in(&fs::read(&bitcode)?) {
            copies::compile_with_split_lists(self, &arguments)?;
        }
        ir::retarget(&self.build.toolchain, &bitcode, &bitcode, |module| {
            (self.build.line.fortran.locals(self.flags.has_openmp())).arrange(module);
            if (self.build.line.fortran.flags.iter()).any(|it| it == "-fno-underscoring") {
                omp_lib::restore_underscores(module);
            }
            Needs::Modules.record(module)
        })?;

        let mut clang = self.build.toolchain.clang(Target::Linux64);
        clang
            .args(flags::CODE_GENERATION)
            .args(&self.flags.back_end);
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

    pub(super) fn run_flang(
        &self,
        arguments: &[&str],
        stdout: impl Fn() -> Stdio,
    ) -> Result<Vec<u8>> {
        report(self.try_flang(arguments, stdout)?)
    }

    /// Flang refuses the names of gfortran's warnings, and is the only one that knows its own. So if it lists some
    /// as unknown, it runs again without those. It also runs again for [`synonyms`].
    pub(super) fn try_flang(
        &self,
        arguments: &[&str],
        stdout: impl Fn() -> Stdio,
    ) -> Result<Output> {
        let (mut flags, mut macros) = (self.flags.front_end.clone(), BTreeSet::new());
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
                return Ok(output);
            }
        }
    }

    /// What flang's front end prints for `action`, which its driver has no flag for.
    pub(super) fn ask_front_end(&self, action: &[&str]) -> Result<String> {
        let flags = Vec::from_iter(
            self.flags
                .front_end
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
            _ => plan,
        };
        // The compilation itself shows the warnings.
        let text = match output.status.success() {
            true => output.stdout,
            false => report(output)?,
        };
        Ok(String::from_utf8_lossy(&text).into())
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
        command.arg("-fxor-operator");
        command.args(self.flags.has_openmp().then_some(flags::TRACK_LOCATIONS));
        if self.flags.has_openmp()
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
        for folder in &self.flags.folders {
            command.arg("-I").arg(folder);
        }
        // Our own macros must not wake the user's.
        let user_flags = (user_flags.iter()).filter(|it| is_preprocessed || !it.starts_with("-D"));
        command.args(&options.flags).args(user_flags);
        command.args(["-x", "f95-cpp-input", &source.path]);
        self.with_input(command)
    }
}

/// Shows flang's messages, and returns what it has printed if it has succeeded.
fn report(output: Output) -> Result<Vec<u8>> {
    show(&String::from_utf8_lossy(&output.stderr));
    process::check(output.status).map(|()| output.stdout)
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
