//! `rove pool`.

use std::path::{PathBuf, absolute};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Args, FromArgMatches};
use rove_agent::limits::{LONGEST_LOOK_AHEAD, MOST_POOL_AGENTS, SHORTEST_RESERVATION};
use rove_agent::pool::slurm::{self, Slurm};
use rove_protocol::link::DEFAULT_SITE;
use rove_protocol::rest::Offer;
use rove_units::{format_duration, format_size, parse_duration};

use super::agent::AgentArgs;
use super::{cores, parse_name, parse_room, parse_time};
use crate::Usage;
use crate::grid::connection::{ServerFlag, data_home};
use crate::grid::services::{LogFlags, stop_signal};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Submit agents as Slurm jobs
    Slurm(Box<SlurmArgs>),
}

#[derive(clap::Args)]
pub struct SlurmArgs {
    #[command(flatten)]
    server: ServerFlag,
    /// The site of its agents
    #[arg(long, default_value = DEFAULT_SITE, value_parser = parse_name)]
    site: String,
    /// The pool's name. Its hosts are NAME-ID, by their Slurm jobs [default: the site]
    #[arg(long, value_parser = parse_name)]
    name: Option<String>,
    /// Cores for each agent
    #[arg(long, value_name = "N", value_parser = cores())]
    cores: u32,
    /// Memory for each agent [default: what Slurm gives]
    #[arg(long, value_name = "SIZE", value_parser = parse_room)]
    memory: Option<u64>,
    /// The length of each reservation
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = parse_reservation)]
    time: Duration,
    /// The most agents at once, queued or running
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u32).range(1..=i64::from(MOST_POOL_AGENTS)))]
    max: u32,
    /// An agent leaves after this long without a job [default: 5m, or --ahead if that is longer]
    #[arg(long, value_name = "DURATION", value_parser = parse_time)]
    idle: Option<Duration>,
    /// Submit a successor this long before jobs must leave [default: a third of --time, at most 5m]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    ahead: Option<Duration>,
    /// Between looks at the server and at Slurm
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = parse_time)]
    poll: Duration,
    /// For the agents' token and logs, where the nodes see it [default: ~/.local/share/rove/pools/NAME]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Rove's path on the nodes [default: this program's]
    #[arg(long, value_name = "PATH")]
    program: Option<PathBuf>,
    /// One more word for `rove agent`, such as --agent-flag=--job-disk=100G; repeatable
    #[arg(long, value_name = "WORD", allow_hyphen_values = true)]
    agent_flag: Vec<String>,
    #[command(flatten)]
    log: LogFlags,
    /// Options for sbatch, such as the partition and the account
    #[arg(last = true, value_name = "SBATCH ARGS")]
    sbatch: Vec<String>,
}

impl SlurmArgs {
    pub fn run(self) -> Result<()> {
        slurm::check_options(&self.sbatch).map_err(|error| Usage(error.to_string()))?;
        let name = self.name.clone().unwrap_or_else(|| self.site.clone());
        let client = self.server.agent_client()?;
        let agent_flags = self.agent_flags(client.url())?;
        check_agent_flags(&name, &agent_flags)?;
        let data = absolute(match self.data {
            Some(data) => data,
            None => data_home()?.join("pools").join(&name),
        })?;
        let slurm = Slurm {
            job_name: slurm::job_name(&name, client.url()),
            cores: self.cores,
            memory_bytes: self.memory,
            time: self.time,
            folder: data.clone(),
            options: self.sbatch,
        };
        let ahead = (self.ahead).unwrap_or(LONGEST_LOOK_AHEAD.min(self.time / 3));
        let config = rove_agent::pool::Config {
            client,
            name,
            data,
            offer: Offer {
                site: Some(self.site),
                cores: self.cores,
                memory_bytes: self.memory,
                time_seconds: Some(self.time.as_secs()),
                ahead_seconds: ahead.as_secs(),
            },
            most: self.max as usize,
            period: self.poll,
            program: match self.program {
                Some(program) => absolute(program)?,
                None => std::env::current_exe().context("give --program")?,
            },
            agent_flags,
        };
        self.log.serve(async {
            tokio::select! {
                () = stop_signal()? => Ok(()),
                Err(error) = rove_agent::pool::serve(config, slurm) => Err(error),
            }
        })
    }

    fn agent_flags(&self, server: &str) -> Result<Vec<String>> {
        // A successor that starts early must still be there when the jobs come.
        let idle = (self.idle).unwrap_or(LONGEST_LOOK_AHEAD.max(self.ahead.unwrap_or_default()));
        let mut flags = vec![
            format!("--server={server}"),
            format!("--site={}", self.site),
            format!("--cores={}", self.cores),
            format!("--until={}", format_duration(self.time)),
            format!("--idle={}", format_duration(idle)),
        ];
        flags.extend((self.memory).map(|bytes| format!("--memory={}", format_size(bytes))));
        if let Some(ca) = self.server.ca() {
            flags.push(format!("--ca={}", absolute(ca)?.display()));
        }
        flags.extend(self.agent_flag.iter().cloned());
        Ok(flags)
    }
}

/// Here, rather than in a log after hours in the queue.
fn check_agent_flags(pool: &str, flags: &[String]) -> Result<(), Usage> {
    let longest_name = format!("--name={pool}-{}", u32::MAX);
    let agent = AgentArgs::augment_args(clap::Command::new("agent").no_binary_name(true));
    let matches = agent.try_get_matches_from([&longest_name].into_iter().chain(flags));
    let parsed = matches.and_then(|matches| AgentArgs::from_arg_matches(&matches));
    parsed.map(drop).map_err(|error| {
        let text = error.to_string();
        let cause = text.lines().next().unwrap_or_default();
        let cause = cause.trim_start_matches("error: ");
        Usage(format!("its agents could not start: {cause}"))
    })
}

fn parse_reservation(text: &str) -> Result<Duration> {
    let time = parse_duration(text)?;
    let least = format_duration(SHORTEST_RESERVATION);
    anyhow::ensure!(
        time >= SHORTEST_RESERVATION,
        "Slurm reserves at least {least}"
    );
    Ok(time)
}
