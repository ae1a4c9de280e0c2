//! `rove setup`, `rove cc`, `rove c++`, `rove fc`, `strip`, and `rove cargo` with the linker that it gives to rustc.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use rove_toolchain::{BlasPrefix, Language, Rejected};

use crate::terminal;

#[derive(clap::Args)]
pub struct SetupArgs {
    /// Leave the C++ library until `rove c++` needs it
    #[arg(long)]
    c_only: bool,
    /// Also set up Fortran, which is otherwise left until `rove fc` needs it
    #[arg(long, conflicts_with_all = ["c_only", "cmake", "bin"])]
    fortran: bool,
    /// Build nothing; print the path of a toolchain file for `cmake --toolchain`
    #[arg(long, conflicts_with = "c_only")]
    cmake: bool,
    /// Build nothing; print a folder for the PATH, with mpicc, mpicxx, mpifort, mpirun, rove-cc and the like
    #[arg(long, conflicts_with_all = ["c_only", "cmake"])]
    bin: bool,
    /// Build nothing; print a folder for PKG_CONFIG_PATH, which describes the BLAS and LAPACK
    #[arg(long, conflicts_with_all = ["c_only", "fortran", "cmake", "bin"])]
    pkg_config: bool,
}

impl SetupArgs {
    pub fn run(self) -> Result<ExitCode> {
        if self.pkg_config {
            println!("{}", BlasPrefix::ensure()?.packages().display());
            return Ok(ExitCode::SUCCESS);
        }
        if self.cmake || self.bin {
            let commands = rove_toolchain::commands(&std::env::current_exe()?)?;
            let path = match self.cmake {
                true => commands.cmake_toolchain_file,
                false => commands.folder,
            };
            println!("{}", path.display());
            return Ok(ExitCode::SUCCESS);
        }
        let found = rove_toolchain::setup(match self {
            SetupArgs { c_only: true, .. } => Language::C,
            SetupArgs { fortran: true, .. } => Language::Fortran,
            _ => Language::Cxx,
        })?;
        println!("compiler     {}", found.clang.display());
        println!("linker       {}", found.linker.display());
        println!("sysroot      {}", found.sysroot.display());
        if let Some(library) = found.cxx_library {
            println!("C++ library  {}", library.display());
        }
        if let Some((flang, library)) = found.flang.zip(found.fortran_library) {
            println!("flang        {}", flang.display());
            println!("its library  {}", library.display());
        }
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct CompileArgs {
    /// Sources, objects and the compiler's flags
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

impl CompileArgs {
    pub fn run(self, language: Language) -> Result<ExitCode> {
        exit_code(rove_toolchain::compile(language, self.arguments))
    }
}

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct CargoArgs {
    /// Cargo's command and its arguments, as in `build --release`
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

impl CargoArgs {
    pub fn run(self) -> Result<ExitCode> {
        let built = rove_toolchain::cargo(&std::env::current_exe()?, &self.arguments);
        exit_code(built.map(|modules| {
            for module in modules {
                eprintln!("rove: built {}", terminal::line(&module.to_string_lossy()));
            }
        }))
    }
}

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct LinkArgs {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<String>,
}

impl LinkArgs {
    pub fn run(self) -> Result<ExitCode> {
        exit_code(rove_toolchain::link_rust(self.arguments))
    }
}

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct StripArgs {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

impl StripArgs {
    pub fn run(self) -> Result<ExitCode> {
        exit_code(rove_toolchain::strip(&self.arguments))
    }
}

fn exit_code(result: Result<()>) -> Result<ExitCode> {
    match result {
        Ok(()) => Ok(ExitCode::SUCCESS),
        Err(error) => Ok(error.downcast::<Rejected>()?.exit_code.into()),
    }
}
