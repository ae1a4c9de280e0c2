//! `rove setup`, `rove cc` and `rove c++`.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use rove_toolchain::{Language, Rejected};

#[derive(clap::Args)]
pub struct SetupArgs {
    /// Leave the C++ library until `rove c++` needs it
    #[arg(long)]
    c_only: bool,
    /// Build nothing; print the path of a toolchain file for `cmake --toolchain`
    #[arg(long, conflicts_with = "c_only")]
    cmake: bool,
}

impl SetupArgs {
    pub fn run(self) -> Result<ExitCode> {
        if self.cmake {
            let file = rove_toolchain::cmake_toolchain_file(&std::env::current_exe()?)?;
            println!("{}", file.display());
            return Ok(ExitCode::SUCCESS);
        }
        let found = rove_toolchain::setup(if self.c_only {
            Language::C
        } else {
            Language::Cxx
        })?;
        println!("compiler     {}", found.clang.display());
        println!("linker       {}", found.linker.display());
        println!("sysroot      {}", found.sysroot.display());
        if let Some(library) = found.cxx_library {
            println!("C++ library  {}", library.display());
        }
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct CompileArgs {
    /// Sources, objects and clang's flags
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

impl CompileArgs {
    pub fn run(self, language: Language) -> Result<ExitCode> {
        match rove_toolchain::compile(language, self.arguments) {
            Ok(()) => Ok(ExitCode::SUCCESS),
            Err(error) => Ok(error.downcast::<Rejected>()?.exit_code.into()),
        }
    }
}
