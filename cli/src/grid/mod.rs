//! The commands of a grid: its two services, and their client.

mod change;
pub mod connection;
mod host;
mod output;
pub mod report;
mod server;
mod services;
mod storage;
mod submit;

use std::process::ExitCode;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run the server of a grid
    Server(server::ServerArgs),
    #[command(flatten)]
    Host(host::Command),
    /// Send a job to the server, and print its id
    Submit(Box<submit::Args>),
    /// List the jobs
    Ls(report::ListArgs),
    /// Show a job and its latest events
    Status(report::JobArgs),
    /// Print what a job has printed
    Logs(output::LogsArgs),
    /// Wait for a job's end, and exit with its code
    Wait(report::JobArgs),
    /// Download the files that a job made or changed
    Fetch(output::FetchArgs),
    /// End a job
    Cancel(change::Args),
    /// Store a checkpoint of a job, which runs on
    Checkpoint(change::Args),
    /// Store a checkpoint of a job, and take it off its host
    Suspend(change::Args),
    /// Let a suspended job run again
    Resume(report::JobArgs),
    /// Move a running job to another host
    Migrate(change::MigrateArgs),
    /// Change how many cores a job has
    Resize(change::ResizeArgs),
    /// List the hosts
    Hosts(report::ListArgs),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Server(args) => args.run()?,
            Self::Host(command) => command.run()?,
            Self::Submit(args) => block_on(args.run())?,
            Self::Ls(args) => block_on(report::jobs(args))?,
            Self::Status(args) => block_on(report::status(args))?,
            Self::Logs(args) => block_on(args.run())?,
            Self::Wait(args) => return block_on(report::wait(args)),
            Self::Fetch(args) => block_on(args.run())?,
            Self::Cancel(args) => block_on(args.cancel())?,
            Self::Checkpoint(args) => block_on(args.checkpoint())?,
            Self::Suspend(args) => block_on(args.suspend())?,
            Self::Resume(args) => block_on(change::resume(args))?,
            Self::Migrate(args) => block_on(args.run())?,
            Self::Resize(args) => block_on(args.run())?,
            Self::Hosts(args) => block_on(report::hosts(args))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

pub fn block_on<T>(command: impl Future<Output = Result<T>>) -> Result<T> {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().build()?.block_on(command)
}
