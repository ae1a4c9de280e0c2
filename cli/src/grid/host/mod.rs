//! The commands that give a grid its hosts.

mod agent;
mod pool;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use rove_protocol::link::check_name;
use rove_settings::BadSetting;
use rove_settings::limits::{MAX_CORES, MIN_MEMORY};
use rove_units::format_size;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Offer this machine to a server
    Agent(Box<agent::AgentArgs>),
    /// Start agents on a cluster whenever there is work for them
    #[command(subcommand)]
    Pool(pool::Command),
    /// Run one job for the agent that started this process
    #[command(hide = true)]
    Runner,
    /// Compile one module for the agent that started this process
    #[command(hide = true)]
    RunnerCompile { folder: PathBuf },
    /// Tell the agent that started this process how far it can be confined
    #[command(hide = true)]
    RunnerTrial { folder: PathBuf },
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Agent(args) => args.run(),
            Self::Pool(pool::Command::Slurm(args)) => args.run(),
            Self::Runner => rove_agent::runner::serve(),
            Self::RunnerCompile { folder } => rove_agent::code::compile(&folder),
            Self::RunnerTrial { folder } => rove_agent::confine::try_out(&folder),
        }
    }
}

pub fn parse_name(text: &str) -> Result<String, BadSetting> {
    check_name(text).map(|()| text.into())
}

fn cores() -> clap::builder::RangedI64ValueParser<u32> {
    clap::value_parser!(u32).range(1..=i64::from(MAX_CORES))
}

fn parse_time(text: &str) -> Result<Duration> {
    let time = rove_units::parse_duration(text)?;
    ensure!(!time.is_zero(), "give a time above zero, such as 10m");
    Ok(time)
}

fn parse_room(text: &str) -> Result<u64> {
    let bytes = rove_units::parse_size(text)?;
    let least = format_size(MIN_MEMORY);
    ensure!(bytes >= MIN_MEMORY, "give at least {least}, such as 16G");
    Ok(bytes)
}
