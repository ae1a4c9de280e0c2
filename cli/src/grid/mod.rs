//! The commands of a grid: its two services, and their client.

mod change;
mod completions;
pub mod connection;
mod drain;
mod fetch;
mod host;
mod list;
mod logs;
mod preview;

mod remove;
pub mod report;
mod server;
mod services;
mod storage;
mod stored;
mod submit;
mod target;
mod token;

use std::process::ExitCode;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run the server of a grid
    Server(Box<server::ServerArgs>),
    /// Check a module for the server that started this process
    #[command(hide = true)]
    CheckModule(server::CheckFlags),
    #[command(flatten)]
    Host(host::Command),
    /// Send a job or an array of jobs to the server, and print its id
    Submit(Box<submit::Args>),
    /// List the jobs
    Ls(list::LsArgs),
    /// Show a job and its latest events, or an array
    Status(report::JobArgs),
    /// Print what a job has printed
    Logs(logs::LogsArgs),
    /// Wait for the end of a job or an array, and exit with its code
    Wait(report::JobArgs),
    /// Download the files that a job made or changed, or a checkpoint
    Fetch(fetch::Args),
    /// End a job or an array, which keeps its last checkpoint
    Cancel(change::Args),
    /// Remove jobs or arrays that have ended, with their logs, files and checkpoints
    Rm(remove::Args),
    /// Show what each user stores, and the jobs that are set aside
    Storage(stored::Args),
    /// Store a checkpoint of a job, which runs on
    Checkpoint(change::Args),
    /// Store a checkpoint of a job, and take it off its host
    Suspend(change::Args),
    /// Let a suspended, failed or cancelled job go on from its last checkpoint
    Resume(change::ResumeArgs),
    /// Move a running job to another host
    Migrate(change::MigrateArgs),
    /// Change how many cores or ranks a job has
    Resize(change::ResizeArgs),
    /// List the hosts
    Hosts(report::ListArgs),
    /// Move a host's jobs away, and place none on it
    Drain(drain::DrainArgs),
    /// Let a drained host take jobs again
    Undrain(drain::HostArgs),
    /// Make, list and revoke tokens
    #[command(subcommand)]
    Token(token::Command),
    /// Print a script with which a shell completes these commands
    Completions(completions::Args),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Server(args) => args.run().map_err(storage::keep_down_if_superseded)?,
            Self::CheckModule(flags) => flags.run()?,
            Self::Host(command) => command.run()?,
            Self::Submit(args) => block_on(args.run())?,
            Self::Ls(args) => block_on(args.run())?,
            Self::Status(args) => block_on(report::status(args))?,
            Self::Logs(args) => block_on(args.run())?,
            Self::Wait(args) => return block_on(report::wait(args)),
            Self::Fetch(args) => block_on(args.run())?,
            Self::Cancel(args) => block_on(args.cancel())?,
            Self::Rm(args) => block_on(args.run())?,
            Self::Storage(args) => block_on(args.run())?,
            Self::Checkpoint(args) => block_on(args.checkpoint())?,
            Self::Suspend(args) => block_on(args.suspend())?,
            Self::Resume(args) => block_on(args.run())?,
            Self::Migrate(args) => block_on(args.run())?,
            Self::Resize(args) => block_on(args.run())?,
            Self::Hosts(args) => block_on(list::hosts(args))?,
            Self::Drain(args) => block_on(args.run())?,
            Self::Undrain(args) => block_on(args.undrain())?,
            Self::Token(command) => block_on(command.run())?,
            Self::Completions(args) => args.run()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

pub fn block_on<T>(command: impl Future<Output = Result<T>>) -> Result<T> {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().build()?.block_on(command)
}
