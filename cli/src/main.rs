//! The `rove` command: arguments and output.

mod grid;
mod job_flags;
mod local;
mod profile;
mod terminal;
mod toolchain;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
use rove_job::local::EXIT_FAILURE;

const EXIT_USAGE: u8 = 2;

/// Runs OpenMP and MPI programs in WebAssembly, and checkpoints, moves and resizes them.
#[derive(Parser)]
#[command(name = "rove", version)]
enum Command {
    // On one machine.
    /// Run a module on this machine
    Run(Box<local::RunArgs>),
    /// Go on from a checkpoint
    Restore(local::RestoreArgs),
    /// Describe a module, or verify and describe a checkpoint
    Inspect(local::InspectArgs),
    /// Explain where a job's time goes, and how it would scale
    Profile(profile::ProfileArgs),
    /// Predict a job's time on other cores, hosts or links
    Predict(Box<profile::PredictArgs>),

    // The guest toolchain.
    /// Find or build the guest toolchain
    Setup(toolchain::SetupArgs),
    /// Compile and link C, with clang's flags
    Cc(toolchain::CompileArgs),
    /// Compile and link C++, with clang's flags
    #[command(name = "c++")]
    Cxx(toolchain::CompileArgs),
    /// Compile and link Fortran, with the flags of gfortran and flang
    Fc(toolchain::CompileArgs),
    /// Build a Rust job, with cargo's arguments
    Cargo(toolchain::CargoArgs),
    #[command(hide = true)]
    LinkRust(toolchain::LinkArgs),
    #[command(hide = true)]
    Strip(toolchain::StripArgs),

    // On a grid.
    #[command(flatten)]
    Grid(grid::Command),
}

impl Command {
    fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            // On one machine.
            Command::Run(args) => args.run(),
            Command::Restore(args) => args.run(),
            Command::Inspect(args) => args.run(),
            Command::Profile(args) => args.run(),
            Command::Predict(args) => args.run(),

            // The guest toolchain.
            Command::Setup(args) => args.run(),
            Command::Cc(args) => args.run(rove_toolchain::Language::C),
            Command::Cxx(args) => args.run(rove_toolchain::Language::Cxx),
            Command::Fc(args) => args.run(rove_toolchain::Language::Fortran),
            Command::Cargo(args) => args.run(),
            Command::LinkRust(args) => args.run(),
            Command::Strip(args) => args.run(),

            // On a grid.
            Command::Grid(command) => command.run(),
        }
    }
}

/// A mistake in the command line.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

/// The command line, with mpirun's `-np`, which clap cannot express, spelled as `--ranks`.
fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    let with_ranks = ["run", "restore", "submit", "predict"].map(OsString::from);
    if arguments.get(1).is_some_and(|it| with_ranks.contains(it)) {
        for argument in arguments
            .iter_mut()
            .take_while(|argument| *argument != "--")
        {
            if argument == "-np" {
                *argument = "--ranks".into();
            }
        }
    }
    arguments
}

/// Each thread that compiles or stores takes over a MiB, and more would not keep a disk busier.
/// The pool reads this variable when it is first used, which in a runner is after its confinement.
fn bound_helper_threads() {
    const VARIABLE: &str = "RAYON_NUM_THREADS";
    const MOST: usize = 16;
    let is_large = std::thread::available_parallelism().is_ok_and(|cores| cores.get() > MOST);
    if is_large && std::env::var_os(VARIABLE).is_none() {
        // SAFETY: no other thread exists yet.
        unsafe { std::env::set_var(VARIABLE, MOST.to_string()) };
    }
}

fn run() -> anyhow::Result<ExitCode> {
    // Launchers call these two, and a program must get its arguments untouched by clap.
    let mut words = std::env::args_os().skip(1);
    let direct = match words.next() {
        Some(word) if word == "exec" => local::direct::exec,
        Some(word) if word == "mpirun" => local::direct::mpirun,
        _ => {
            bound_helper_threads();
            return Command::parse_from(arguments()).run();
        }
    };
    // Taken first, so that the program does not see Rove's own variable.
    let call = local::direct::Call::of(words)?;
    bound_helper_threads();
    direct(call)
}

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        terminal::say(&format!("{error:#}"));
        let usage = error.is::<Usage>() || error.is::<rove_settings::BadSetting>();
        ExitCode::from(if usage { EXIT_USAGE } else { EXIT_FAILURE })
    })
}
