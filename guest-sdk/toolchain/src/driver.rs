//! `rove cc` and `rove c++`: compiles each source on its own, finishes its object, and links.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::command_line::{CommandLine, Source, Stage};
use crate::process::{self, reject};
use crate::runtime::Runtime;
use crate::target::Target;
use crate::toolchain::{CxxLibrary, Toolchain};
use crate::{Language, common, flags, link, object, probes, questions, regions, untied, x86};

/// Does what `rove cc` or `rove c++` does with these arguments, setting the toolchain up if need be.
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
        return questions::answer(&toolchain, &line);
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
        let scratch = TempDir::with_prefix("rove-cc-").context("cannot make a temporary folder")?;
        let build = Build {
            toolchain,
            line,
            runtime,
            cxx_library,
            scratch,
        };
        if let Some(source) = build.line.sources().find(|source| source.path == "-") {
            // A source with parallel regions is read more than once.
            io::copy(&mut io::stdin(), &mut File::create(build.path_of(source))?)?;
        }
        Ok(build)
    }

    /// Where a source can be read, even if it came from stdin.
    fn path_of(&self, source: &Source) -> PathBuf {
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
        if line.stage == Stage::Object && !source.is_header() {
            let object = line
                .output
                .clone()
                .unwrap_or_else(|| format!("{}.o", source.stem()));
            return self.compile_object(source, Path::new(&object), &[]);
        }
        let output = line.output.iter().flat_map(|path| ["-o", path]);
        process::run(self.command(source)?.args(&line.output_flags).args(output))
    }

    fn compile_and_link(&self) -> Result<()> {
        let line = &self.line;
        let output = line.output.as_deref().unwrap_or("a.out");
        let mut objects = Vec::new();
        for (index, source) in line.sources().enumerate() {
            // Clang would name the dependency file, and its target, after our temporary object.
            let mut extra = vec!["-c".to_owned()];
            if line.has_output_flag("-MD") || line.has_output_flag("-MMD") {
                let target = line
                    .output
                    .clone()
                    .unwrap_or_else(|| format!("{}.o", source.stem()));
                if !line.has_output_flag("-MF") {
                    extra.push(format!(
                        "-MF{}",
                        Path::new(&target).with_extension("d").display()
                    ));
                }
                if !line.has_output_flag("-MT") && !line.has_output_flag("-MQ") {
                    extra.extend(["-MQ".to_owned(), target]);
                }
            }
            let folder = self.scratch.path().join(index.to_string());
            fs::create_dir(&folder)?;
            let object = folder.join(format!("{}.o", source.stem()));
            self.compile_object(source, &object, &extra)?;
            objects.push(object);
        }
        link::link(self, &objects, Path::new(output))
    }

    fn compile_object(&self, source: &Source, path: &Path, extra: &[String]) -> Result<()> {
        let mut command = self.command(source)?;
        command
            .args(&self.line.output_flags)
            .args(extra)
            .arg("-o")
            .arg(path);
        let preprocessed = self.preprocess(source)?;
        let with_calls = x86::cpuid::replace_assembly(&preprocessed);
        // Clang refuses x86's assembly as soon as it parses it.
        let last_step = with_calls.as_ref().map_or("-fsyntax-only", |_| "-E");
        let rewritten =
            untied::tie_tasks(with_calls.as_ref().unwrap_or(&preprocessed)).or(with_calls);
        let needs_ir = source.has_directives()
            && ((self.line.has_common && !source.is_cxx())
                || probes::may_probe_for_jumps(&self.path_of(source), &self.line.flags));
        if rewritten.is_none() && !needs_ir {
            process::run(&mut command)?;
            return self.finish_object(source, &preprocessed, &[], path);
        }
        // The warnings and the dependency file come from the source as it was written.
        process::run(command.args([last_step, "-Qunused-arguments"]))?;
        let copy =
            source.preprocessed_at(&self.scratch.path().join(format!("{}.i", source.stem())));
        let (source, text) = match &rewritten {
            Some(text) => fs::write(&copy.path, text).map(|()| (&copy, text))?,
            None => (source, &preprocessed),
        };
        if !needs_ir {
            process::run(self.command(source)?.args(["-w", "-c", "-o"]).arg(path))?;
            return self.finish_object(source, text, &[], path);
        }
        let commons = self.compile_through_ir(source, path)?;
        self.finish_object(source, text, &commons, path)
    }

    /// Mends what LLVM's back end cannot take. Returns the names of the common symbols.
    fn compile_through_ir(&self, source: &Source, path: &Path) -> Result<Vec<String>> {
        let ir_source = Source {
            path: process::text(&self.scratch.path().join("mended.ll"))?.into(),
            language: "ir".into(),
        };
        let mut command = self.command(source)?;
        command.args(self.line.has_common.then_some("-fcommon"));
        process::run(command.args(["-w", "-S", "-emit-llvm", "-o", &ir_source.path]))?;
        let (ir, commons) = common::weaken(&fs::read_to_string(&ir_source.path)?);
        fs::write(&ir_source.path, probes::hide_jumps(ir))?;

        let mut command = self.command(&ir_source)?;
        command.args(self.exception_flags(source));
        // It has been optimized already.
        command.args(["-Xclang", "-disable-llvm-passes", "-Qunused-arguments"]);
        process::run(command.args(["-w", "-c", "-o"]).arg(path))?;
        Ok(commons)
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

    fn finish_object(
        &self,
        source: &Source,
        preprocessed: &[u8],
        commons: &[String],
        path: &Path,
    ) -> Result<()> {
        if !path.is_file() {
            return Ok(()); // It went to stdout or /dev/null.
        }
        let finish = || {
            let mut bytes = fs::read(path)?;
            common::record(&mut bytes, commons)?;
            if object::has_parallel_region(&bytes)? && source.has_directives() {
                let regions = self.describe_regions(source, preprocessed)?;
                object::add_section(&mut bytes, regions::SECTION, regions.as_bytes());
            }
            anyhow::Ok(fs::write(path, bytes)?)
        };
        finish().with_context(|| {
            // `make` must not take an unfinished object for a good one.
            fs::remove_file(path).ok();
            format!("cannot finish the object {}", path.display())
        })
    }

    fn describe_regions(&self, source: &Source, preprocessed: &[u8]) -> Result<String> {
        let output = process::capture(
            self.command(source)?
                .args(flags::PLAIN_IR)
                .args(["-w", "-o", "-"]),
        )?;
        let [preprocessed, ir, messages] =
            [preprocessed, &output.stdout, &output.stderr].map(String::from_utf8_lossy);
        ensure!(
            output.status.success(),
            "cannot examine its regions: {messages}"
        );
        Ok(regions::describe(&preprocessed, &ir, &|symbol| {
            self.toolchain.demangle(symbol)
        })?)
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
        command
            .arg("-isystem")
            .arg(&self.runtime.headers)
            .arg("--end-no-unused-arguments");
        command
            .args(&self.line.flags)
            .args(["-x", &source.language, &source.path]);
        if source.path == "-" {
            command.stdin(File::open(self.path_of(source))?);
        }
        Ok(command)
    }
}
