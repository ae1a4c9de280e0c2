//! `rove cargo`, and the linker that it gives to rustc.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use rove_toolchain::Rejected;

use crate::terminal;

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

fn exit_code(result: Result<()>) -> Result<ExitCode> {
    match result {
        Ok(()) => Ok(ExitCode::SUCCESS),
        Err(error) => Ok(error.downcast::<Rejected>()?.exit_code.into()),
    }
}
