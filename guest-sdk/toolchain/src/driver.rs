//! `rove cc`, `rove c++` and `rove fc`: compiles each source on its own, finishes its object, and links.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::blas::BlasPrefix;
use crate::command_line::{CommandLine, Source, Stage};
use crate::process::{self, reject};
use crate::runtime::Runtime;
use crate::target::Target;
use crate::toolchain::{CxxLibrary, Toolchain};
use crate::{Language, flags, fortran, ir, link, probes, questions, regions, untied, x86};

/// The flags with which clang stops before it has IR.
const NO_CODE: &[&str] = &["-E", "-M", "-MM", "-fsyntax-only", "--analyze", "-###"];

/// The output flags that concern the second run of clang.
const BACK_END_OUTPUTS: &[&str] = &["-c", "-S", "-emit-llvm", "-fstack-usage", "-ftime-*"];

/// Does what `rove cc`, `rove c++` or `rove fc` does with these arguments, setting the toolchain up if need be.
///
/// Diagnostics go to stderr. If they explain the failure, the error is a [`crate::Rejected`].
pub fn compile(
    language: Language,
    arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> Result<()> {
    let text = |argument: &OsStr| match argument.to_str() {
        Some(text) => Ok(text.to_owned()),
        None => Err(reject(format!("the argument {argument:?} is not UTF-8"))),
    };
    let arguments = arguments
        .into_iter()
        .map(|a| text(a.as_ref()))
        .collect::<Result<Vec<_>>>()?;
    if let Some(answer) = questions::of_mpi_wrapper(language, &arguments)? {
        println!("{answer}");
        return Ok(());
    }
    let mut line = CommandLine::parse(language, arguments)?;
    let toolchain = Toolchain::find()?;
    if !line.has_inputs() {
        return questions::answer(language, &toolchain, &line);
    }
    if let Some(path) = line
        .files()
        .find(|path| *path != "-" && !Path::new(path).exists())
    {
        return Err(reject(format!("{path}: no such file")));
    }
    if let Some(output) = line
        .output
        .as_ref()
        .and_then(|path| fs::canonicalize(path).ok())
        .filter(|path| path.is_file())
        && let Some(input) = line
            .files()
            .find(|path| fs::canonicalize(path).is_ok_and(|path| path == output))
    {
        return Err(reject(format!(
            "the output would overwrite the input {input}"
        )));
    }
    if line.stage == Stage::Module && !line.links_cxx {
        line.links_cxx = link::shared::any_needs_cxx(&line)?;
    }
    Build::prepare(toolchain, line)?.run()
}

pub struct Build {
    pub toolchain: Toolchain,
    pub line: CommandLine,
    pub runtime: Runtime,
    pub cxx_library: Option<CxxLibrary>,
    pub blas_prefix: Option<BlasPrefix>,
    pub scratch: TempDir,
}

impl Build {
    fn prepare(toolchain: Toolchain, line: CommandLine) -> Result<Build> {
        let uses_openmp = line.flags.iter().any(|flag| flag == "-fopenmp");
        if line.target == Target::Wasi32 && (line.links_cxx || uses_openmp) {
            return Err(reject(
                "wasm32 is for the C code in Rust jobs, and has neither C++ nor OpenMP: leave --target out",
            ));
        }
        let runtime = Runtime::ensure(&toolchain, line.target)?;
        let cxx_library = line
            .links_cxx
            .then(|| toolchain.cxx_library())
            .transpose()?;
        let blas_prefix = (line.target == Target::Linux64)
            .then(BlasPrefix::ensure)
            .transpose()?;
        let scratch = TempDir::with_prefix("rove-cc-").context("cannot make a temporary folder")?;
        let build = Build {
            toolchain,
            line,
            runtime,
            cxx_library,
            blas_prefix,
            scratch,
        };
        if let Some(source) = build.line.sources().find(|source| source.path == "-") {
            // A source with parallel regions is read more than once.
            io::copy(&mut io::stdin(), &mut File::create(build.path_of(source))?)?;
        }
        Ok(build)
    }

    /// Where a source can be read, even if it came from stdin.
    pub fn path_of(&self, source: &Source) -> PathBuf {
        match source.path.as_str() {
            "-" => self.scratch.path().join("stdin"),
            path => path.into(),
        }
    }

    fn run(&self) -> Result<()> {
        let line = &self.line;
        let only_headers = line.sources().next().is_some()
            && line.sources().filter(|s| s.is_header()).count() == line.files().count();
        if line.stage == Stage::Module && !only_headers {
            return self.compile_and_link();
        }
        match line.sources().count() {
            0 => {
                return Err(reject(
                    "there is no source file to compile (-x c names a file's language)",
                ));
            }
            2.. if line.output.is_some() => {
                return Err(reject("-o names one file, but there are several sources"));
            }
            _ => {}
        }
        // Like any compiler, report the errors of all files.
        let outcomes: Vec<_> = line
            .sources()
            .map(|source| self.compile_alone(source))
            .collect();
        outcomes.into_iter().collect()
    }

    fn compile_alone(&self, source: &Source) -> Result<()> {
        let line = &self.line;
        let has = |flag| line.output_flags.iter().any(|it| it == flag);
        let ending = match (has("-S"), has("-emit-llvm")) {
            _ if source.is_header() || NO_CODE.iter().any(|flag| has(flag)) => None,
            (true, true) => Some("ll"),
            (true, false) => Some("s"),
            (false, true) => has("-c").then_some("bc"),
            (false, false) => Some("o"),
        };
        let Some(ending) = ending else {
            if source.is_fortran() {
                return fortran::Compiler::new(self, source)?.examine();
            }
            let output = line.output.iter().flat_map(|path| ["-o", path]);
            return process::run(self.command(source)?.args(&line.output_flags).args(output));
        };
        let output = (line.output.clone()).unwrap_or_else(|| format!("{}.{ending}", source.stem()));
        let output = Path::new(&output);
        self.compile_object(source, output).inspect_err(|_| {
            // `make` must not take an old or unfinished object for a good one.
            if output.is_file() {
                fs::remove_file(output).ok();
            }
        })
    }

    fn compile_and_link(&self) -> Result<()> {
        let line = &self.line;
        let output = line.output.as_deref().unwrap_or("a.out");
        let mut objects = Vec::new();
        for (index, source) in line.sources().enumerate() {
            let folder = self.scratch.path().join(index.to_string());
            fs::create_dir(&folder)?;
            let object = folder.join(format!("{}.o", source.stem()));
            self.compile_object(source, &object)?;
            objects.push(object);
        }
        link::link(self, &objects, Path::new(output))
    }

    /// With `-S` or `-emit-llvm`, what it writes is not an object yet.
    fn compile_object(&self, source: &Source, path: &Path) -> Result<()> {
        if source.is_fortran() {
            return fortran::Compiler::new(self, source)?.compile(path);
        }
        let output_flags = self.line.output_flags.iter();
        let mut as_written = self.command(source)?;
        as_written.args(self.dependency_flags(source));
        if source.language.starts_with("assembler") {
            let action = (self.line.stage == Stage::Module).then_some("-c");
            return process::run(
                as_written
                    .args(output_flags)
                    .args(action)
                    .arg("-o")
                    .arg(path),
            );
        }
        let (for_back_end, for_front_end): (Vec<_>, Vec<_>) = output_flags
            .partition(|flag| BACK_END_OUTPUTS.iter().any(|it| flags::matches(it, flag)));
        as_written.args(for_front_end);

        let preprocessed = self.preprocess(source)?;
        let with_calls = x86::cpuid::replace_assembly(&preprocessed);
        // Clang refuses x86's assembly as soon as it parses it.
        let last_step = with_calls.as_ref().map_or("-fsyntax-only", |_| "-E");
        let rewritten =
            untied::tie_tasks(with_calls.as_ref().unwrap_or(&preprocessed)).or(with_calls);
        let copy =
            source.preprocessed_at(&self.scratch.path().join(format!("{}.i", source.stem())));
        let (source, text, mut front_end) = match &rewritten {
            Some(text) => {
                // The warnings and the dependency file come from the source as it was written.
                process::run(as_written.args([last_step, "-Qunused-arguments", "-o", &copy.path]))?;
                fs::write(&copy.path, text)?;
                let mut front_end = self.command(&copy)?;
                front_end.arg("-w");
                (&copy, text, front_end)
            }
            None => (source, &preprocessed, as_written),
        };
        front_end.args(self.line.has_common.then_some("-fcommon"));
        let mut back_end = self.command_for(source);
        back_end.arg("-c").args(for_back_end).arg("-o").arg(path);
        let pipeline = ir::Pipeline {
            front_end,
            back_end,
            math_errno: self.has_math_errno(),
        };
        pipeline.run(&self.toolchain, self.scratch.path(), |module| {
            let demangle = |symbol: &str| self.toolchain.demangle(symbol);
            match source.has_directives() {
                true => regions::c::record(module, text, &demangle),
                false => Ok(()),
            }
        })
    }

    /// As with gcc, it has unless the last of these flags says otherwise.
    fn has_math_errno(&self) -> bool {
        let mut choices = self
            .line
            .flags
            .iter()
            .rev()
            .filter_map(|flag| match flag.as_str() {
                "-fmath-errno" | "-fno-fast-math" => Some(true),
                "-fno-math-errno" | "-ffast-math" => Some(false),
                _ => None,
            });
        self.line.target == Target::Linux64 && choices.next().unwrap_or(true)
    }

    /// Clang would name the dependency file, and its target, after a temporary file of ours.
    fn dependency_flags(&self, source: &Source) -> Vec<String> {
        let has = |prefixes: &[&str]| prefixes.iter().any(|it| self.line.has_output_flag(it));
        let output = self.line.output.clone();
        let target = output.unwrap_or_else(|| format!("{}.o", source.stem()));
        let mut flags = Vec::new();
        if has(&["-MD", "-MMD"]) && !has(&["-MF"]) {
            let file = Path::new(&target).with_extension("d");
            flags.push(format!("-MF{}", file.display()));
        }
        if has(&["-MD", "-MMD", "-Wp,-MD", "-Wp,-MMD"])
            && !has(&["-MT", "-MQ", "-Wp,-MT", "-Wp,-MQ"])
        {
            flags.extend(["-MQ".to_owned(), target]);
        }
        flags
    }

    /// The text in which to look for directives and for `cpuid`. It is empty without OpenMP or a flag for x86.
    fn preprocess(&self, source: &Source) -> Result<Vec<u8>> {
        let has_openmp = self.line.flags.iter().any(|flag| flag == "-fopenmp");
        if !source.has_directives() || !(has_openmp || self.line.x86_extensions.any()) {
            Ok(Vec::new())
        } else if source.language.ends_with("cpp-output") {
            Ok(fs::read(self.path_of(source))?)
        } else {
            // If this fails, so does the compiler, and says why.
            Ok(process::capture(self.command(source)?.arg("-E"))?.stdout)
        }
    }

    /// Clang with the target and its libraries.
    pub fn clang(&self) -> Command {
        let mut command = self.toolchain.clang(self.line.target);
        command.arg("--sysroot").arg(&self.runtime.sysroot);
        command
    }

    fn exception_flags(&self, source: &Source) -> &[&str] {
        let is_declined = self.line.flags.iter().any(|flag| flag == "-fno-exceptions");
        match source.is_cxx() && !is_declined {
            true => flags::EXCEPTIONS,
            false => &[],
        }
    }

    /// Clang with our flags, then the user's, and the source: all but what to make of it.
    fn command(&self, source: &Source) -> Result<Command> {
        let mut command = self.command_for(source);
        command.args(["-x", &source.language, &source.path]);
        if source.path == "-" {
            command.stdin(File::open(self.path_of(source))?);
        }
        Ok(command)
    }

    /// The same without the source itself.
    fn command_for(&self, source: &Source) -> Command {
        let mut command = self.clang();
        command.arg("--start-no-unused-arguments");
        command
            .args(flags::CODE_GENERATION)
            .args(self.line.target.flags())
            .args(self.line.x86_extensions.definitions())
            .args(flags::GCC_FLAGS)
            .args(probes::stub_macros())
            .args(self.exception_flags(source))
            .arg(flags::CYCLE_COUNTER)
            .arg(flags::TRACK_LOCATIONS);
        let has_flag = |pattern| (self.line.flags.iter()).any(|it| flags::matches(pattern, it));
        if has_flag("-fopenmp") && !has_flag("-fno-openmp") && !has_flag("-fopenmp-version=*") {
            command.args(flags::OPENMP_VERSION);
        }
        match &self.cxx_library {
            Some(library) if source.is_cxx() => {
                command
                    .args(["-D_GNU_SOURCE", "-nostdinc++", "-isystem"])
                    .arg(&library.headers);
            }
            _ => drop(command.args(flags::OLD_C)),
        }
        if let Some(prefix) = &self.blas_prefix {
            // The headers of a user's own BLAS come first, even with `-isystem`.
            command.arg("-idirafter").arg(prefix.headers());
        }
        command
            .arg("-isystem")
            .arg(&self.runtime.headers)
            .arg("--end-no-unused-arguments");
        command.args(&self.line.flags);
        command
    }
}
