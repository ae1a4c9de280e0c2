//! Sorts a compiler's arguments into what to do, with which flags, to which files.

use std::path::Path;

use anyhow::Result;

use crate::flags::{self, Treatment};
use crate::process::reject;
use crate::target::Target;
use crate::x86::Extensions;
use crate::{Language, fortran, response_file};

/// Where the build ends. Of several, the earliest wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub enum Stage {
    /// Preprocessed text, dependencies, assembly, IR or a syntax check.
    BeforeObject,
    Object,
    #[default]
    Module,
}

#[derive(Debug, PartialEq)]
pub struct Source {
    /// `-` is stdin.
    pub path: String,
    /// As `-x` names it.
    pub language: String,
}

impl Source {
    pub fn is_cxx(&self) -> bool {
        self.language.starts_with("c++")
    }

    pub fn is_header(&self) -> bool {
        self.language.ends_with("-header")
    }

    /// Assembly and IR have lost their `#pragma` lines.
    pub fn has_directives(&self) -> bool {
        self.language.starts_with('c')
    }

    /// This source's preprocessed text, as a source of its own.
    pub fn preprocessed_at(&self, path: &Path) -> Source {
        let language = if self.is_cxx() {
            "c++-cpp-output"
        } else {
            "cpp-output"
        };
        Source {
            path: path.display().to_string(),
            language: language.into(),
        }
    }

    pub fn stem(&self) -> &str {
        Path::new(&self.path)
            .file_stem()
            .and_then(|stem| stem.to_str())
            .unwrap_or_default()
    }
}

/// What the linker gets, in the user's order.
#[derive(Debug, PartialEq)]
pub enum Input {
    Source(Source),
    /// An object or an archive.
    File(String),
    /// What follows `-l`.
    Library(String),
    /// Options for the linker itself.
    Linker(Vec<String>),
}

#[derive(Debug, Default)]
pub struct CommandLine {
    pub target: Target,
    pub stage: Stage,
    pub output: Option<String>,
    pub inputs: Vec<Input>,
    /// Flags that decide what a source file means and how it is compiled.
    pub flags: Vec<String>,
    /// Flags that choose or add outputs, which a look at the source must not repeat.
    pub output_flags: Vec<String>,
    pub library_folders: Vec<String>,
    pub links_cxx: bool,
    /// `-shared`.
    pub is_shared: bool,
    /// `-fcommon`. Clang gets it only for the step that can take it.
    pub has_common: bool,
    pub x86_extensions: Extensions,
    pub fortran: fortran::Options,
}

#[rustfmt::skip]
const FLAGS_WITH_VALUE: &[&str] = &[
    "-D", "-U", "-B", "-include", "-include-pch", "-imacros", "-iquote", "-idirafter",
    "-iprefix", "-iwithprefix", "-iwithprefixbefore", "-isysroot", "--sysroot", "-Xclang", "-mllvm",
    "-Xpreprocessor", "-Xassembler",
];
const OUTPUT_FLAGS_WITH_VALUE: &[&str] = &["-MF", "-MT", "-MQ", "-MJ", "--serialize-diagnostics"];
#[rustfmt::skip]
const OUTPUT_FLAG_PREFIXES: &[&str] = &[
    "-MD", "-MF", "-MG", "-MJ", "-MMD", "-MP", "-MQ", "-MT", "-MV", "-Wp,-M", "-save-temps", "-ftime-", "-fstack-usage",
];

impl CommandLine {
    pub fn parse(driver: Language, arguments: Vec<String>) -> Result<CommandLine> {
        let mut line = CommandLine {
            links_cxx: driver == Language::Cxx,
            ..Default::default()
        };
        let mut forced_language = None;
        let mut arguments = response_file::expand(arguments)?.into_iter();
        while let Some(argument) = arguments.next() {
            let mut value = || {
                arguments
                    .next()
                    .ok_or_else(|| reject(format!("{argument} needs a value")))
            };
            let flag = argument.as_str();
            if line.fortran.take(flag, &mut value)? {
                continue;
            }
            match flag {
                "-o" => line.output = Some(value()?),
                "-x" => forced_language = Some(value()?),
                "-Xlinker" => line.add_linker_options([value()?]),
                "-z" | "-u" => line.add_linker_options([linker_name(flag), value()?]),
                "-l" | "-L" | "-I" | "-isystem" => line.add_flag(format!("{flag}{}", value()?))?,
                "-target" => line.add_flag(format!("--target={}", value()?))?,
                // Tunes gcc's optimizer.
                "--param" => drop(value()?),
                _ if flag.starts_with("--param=") => {}
                _ if FLAGS_WITH_VALUE.contains(&flag) => line.flags.extend([flag.into(), value()?]),
                _ if OUTPUT_FLAGS_WITH_VALUE.contains(&flag) => {
                    line.output_flags.extend([flag.into(), value()?]);
                }
                _ if flag == "-" || !flag.starts_with('-') => {
                    line.add_file(argument.clone(), forced_language.as_deref(), driver)?;
                }
                _ if flags::treatment(flag) != Treatment::Keep => {
                    line.add_flag(argument.clone())?
                }
                _ if flag.starts_with("-o") => line.output = Some(flag[2..].into()),
                _ if flag.starts_with("-x") => forced_language = Some(flag[2..].into()),
                _ => line.add_flag(argument.clone())?,
            }
        }
        if line.target == Target::Wasi32 {
            // Its runtime has no intrinsics.
            line.x86_extensions = Extensions::default();
        }
        Ok(line)
    }

    fn add_flag(&mut self, flag: String) -> Result<()> {
        if let Some(triple) = flag.strip_prefix("--target=") {
            self.target = Target::named(triple).ok_or_else(|| {
                reject(format!(
                    "{flag}: guests are always built for WebAssembly: leave it out"
                ))
            })?;
            return Ok(());
        }
        self.x86_extensions.note(&flag);
        match flags::treatment(&flag) {
            Treatment::Keep => self.sort_flag(flag),
            Treatment::Drop => {}
            Treatment::Replace(others) => self.flags.extend(others.iter().map(|&f| f.into())),
            Treatment::Refuse(reason) => return Err(reject(format!("{flag}: {reason}"))),
        }
        Ok(())
    }

    fn sort_flag(&mut self, flag: String) {
        match flag.as_str() {
            "-c" => {
                if self.stage == Stage::Module {
                    self.stage = Stage::Object;
                }
                self.output_flags.push(flag);
            }
            "-E" | "-M" | "-MM" | "-S" | "-fsyntax-only" | "-emit-llvm" | "--analyze" | "-###" => {
                self.stage = Stage::BeforeObject;
                self.output_flags.push(flag);
            }
            "-shared" => self.is_shared = true,
            "-fcommon" | "-fno-common" => self.has_common = flag == "-fcommon",
            "-s" => self.add_linker_options(["--strip-all".into()]),
            "-v" | "-H" | "-P" => self.output_flags.push(flag),
            "-lstdc++" | "-lc++" | "-lc++abi" | "-lsupc++" | "-lstdc++fs" => self.links_cxx = true,
            f if OUTPUT_FLAG_PREFIXES.iter().any(|p| f.starts_with(p)) => {
                self.output_flags.push(flag)
            }
            f if f.starts_with("-Wl,") => {
                self.add_linker_options(f.split(',').skip(1).map(String::from))
            }
            f if let Some(name) = f.strip_prefix("-l") => {
                self.inputs.push(Input::Library(name.into()))
            }
            f if let Some(folder) = f.strip_prefix("-L") => {
                self.library_folders.push(folder.into())
            }
            f if let Some(folder) = f.strip_prefix("-I")
                && flags::has_hosts_mpi_header(Path::new(folder)) =>
            {
                self.flags.extend(["-idirafter".into(), folder.into()])
            }
            _ => self.flags.push(flag),
        }
    }

    /// Neighbours are joined, since an option and its value may come in separate `-Wl` flags.
    fn add_linker_options(&mut self, options: impl IntoIterator<Item = String>) {
        match self.inputs.last_mut() {
            Some(Input::Linker(earlier)) => earlier.extend(options),
            _ => self
                .inputs
                .push(Input::Linker(options.into_iter().collect())),
        }
    }

    fn add_file(&mut self, path: String, forced: Option<&str>, driver: Language) -> Result<()> {
        let extension = Path::new(&path)
            .extension()
            .and_then(|e| e.to_str())
            .unwrap_or_default();
        let own = |c, cxx| if driver == Language::Cxx { cxx } else { c };
        let language = match (forced, extension) {
            (Some(language), _) if language != "none" => language,
            _ if path == "-" && driver == Language::Fortran => "f95",
            _ if path == "-" => own("c", "c++"),
            (_, "c") => own("c", "c++"),
            (_, "h") => own("c-header", "c++-header"),
            (_, "i") => own("cpp-output", "c++-cpp-output"),
            (_, "cc" | "cp" | "cpp" | "cxx" | "c++" | "C" | "CC" | "CPP" | "CXX") => "c++",
            (_, "hh" | "hpp" | "hxx" | "H") => "c++-header",
            (_, "ii") => "c++-cpp-output",
            (_, "s") => "assembler",
            (_, "S") => "assembler-with-cpp",
            (_, "ll" | "bc") => "ir",
            _ if let Some(language) = fortran::language_of(extension) => language,
            (_, "cu" | "cuf" | "CUF") => {
                return Err(reject(format!(
                    "{path}: CUDA is not supported, only C, C++ and Fortran"
                )));
            }
            _ => {
                self.inputs.push(Input::File(path));
                return Ok(());
            }
        };
        let source = Source {
            path,
            language: language.into(),
        };
        self.links_cxx |= source.is_cxx();
        self.inputs.push(Input::Source(source));
        Ok(())
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.inputs.iter().filter_map(|input| match input {
            Input::Source(source) => Some(source),
            _ => None,
        })
    }

    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.inputs.iter().filter_map(|input| match input {
            Input::Source(Source { path, .. }) | Input::File(path) => Some(path.as_str()),
            _ => None,
        })
    }

    /// A library is enough: `main` may be in it.
    pub fn has_inputs(&self) -> bool {
        let is_library = |input: &Input| matches!(input, Input::Library(_));
        self.files().next().is_some() || self.inputs.iter().any(is_library)
    }

    pub fn linker_options(&self) -> impl Iterator<Item = &String> {
        self.inputs.iter().flat_map(|input| match input {
            Input::Linker(options) => &options[..],
            _ => &[],
        })
    }

    pub fn has_output_flag(&self, prefix: &str) -> bool {
        self.output_flags
            .iter()
            .any(|flag| flag.starts_with(prefix))
    }
}

fn linker_name(flag: &str) -> String {
    if flag == "-u" { "--undefined" } else { flag }.into()
}
