//! What build systems ask a compiler, or an MPI library's wrapper of one, where clang's answer will not do.

use std::process::Command;

use anyhow::Result;

use crate::command_line::CommandLine;
use crate::process::{self, quoted, text};
use crate::toolchain::Toolchain;
use crate::{Language, fortran};

/// The answer, if the arguments have one of the questions that Open MPI's or MPICH's `mpicc` takes.
///
/// MPI is built into the compiler, so the flags that it needs are none.
pub fn of_mpi_wrapper(language: Language, arguments: &[String]) -> Result<Option<String>> {
    for (index, argument) in arguments.iter().enumerate() {
        let Some(question) = argument.strip_prefix("--").or(argument.strip_prefix('-')) else {
            continue;
        };
        let others = [&arguments[..index], &arguments[index + 1..]].concat();
        return Ok(Some(match question {
            "show" | "showme" | "compile-info" | "compile_info" | "link-info" | "link_info" => {
                command(language, &others)?
            }
            "showme:command" => command(language, &[])?,
            "showme:version" => format!("Rove {} (MPI 3.1)", env!("CARGO_PKG_VERSION")),
            "showme:compile" | "showme:link" | "showme:incdirs" | "showme:libdirs"
            | "showme:libs" => String::new(),
            _ => continue,
        }));
    }
    Ok(None)
}

fn command(language: Language, arguments: &[String]) -> Result<String> {
    let rove = std::env::current_exe()?;
    let subcommand = match language {
        Language::C => "cc",
        Language::Cxx => "c++",
        Language::Fortran => "fc",
    };
    let words = [text(&rove)?, subcommand].into_iter();
    let words = words.chain(arguments.iter().map(String::as_str));
    Ok(Vec::from_iter(words.map(quoted)).join(" "))
}

/// Answers a command line without inputs, or has the compiler name its mistake. Neither needs libraries.
pub fn answer(language: Language, toolchain: &Toolchain, line: &CommandLine) -> Result<()> {
    let is_for_linker = |option: &&String| ["--version", "-v", "--help"].contains(&&***option);
    if let Some(question) = line.linker_options().find(is_for_linker) {
        return process::run(Command::new(toolchain.tool("wasm-ld")).arg(question));
    }
    // Clang would name the host's, and libtool would then take that for ours.
    if (line.flags.iter()).any(|flag| flag.trim_start_matches('-') == "print-prog-name=ld") {
        let linker = crate::commands(&std::env::current_exe()?)?.linker;
        println!("{}", linker.display());
        return Ok(());
    }
    // Clang knows the target, and flang is who the others ask about.
    let is_about_target = |flag: &String| flag.contains("print-") || flag == "-dumpmachine";
    let mut compiler =
        match language == Language::Fortran && !line.flags.iter().any(is_about_target) {
            true => Command::new(fortran::installed_flang(toolchain)?),
            false => toolchain.clang(line.target),
        };
    process::run(compiler.args(&line.flags).args(&line.output_flags))
}
