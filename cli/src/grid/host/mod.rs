//! The commands that give a grid its hosts.

mod agent;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Offer this machine to a server
    Agent(agent::AgentArgs),
    /// Run one job for the agent that started this process
    #[command(hide = true)]
    Runner,
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Agent(args) => args.run(),
            Self::Runner => rove_agent::runner::serve(),
        }
    }
}
