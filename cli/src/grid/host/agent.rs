//! `rove agent`.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rove_agent::confine::{Mode, Rules};
use rove_agent::limits::{DEFAULT_COMPILE_TIME, DEFAULT_GRACE, DEFAULT_JOB_DISK, SPEEDS};
use rove_agent::pool::slurm::Allocation;
use rove_protocol::link::DEFAULT_SITE;
use rove_units::parse_duration;

use super::{cores, parse_name, parse_room, parse_time};
use crate::Usage;
use crate::grid::connection::{ServerFlag, data_home};
use crate::grid::services::LogFlags;

#[derive(clap::Args)]
pub struct AgentArgs {
    #[command(flatten)]
    server: ServerFlag,
    /// The host's name [default: the machine's, and in a Slurm job its id]
    #[arg(long, value_parser = parse_name)]
    name: Option<String>,
    /// Cores to offer [default: all that this process may use]
    #[arg(long, value_name = "N", value_parser = cores())]
    cores: Option<u32>,
    /// Memory to offer, such as 16G [default: the machine's, or the Slurm job's]
    #[arg(long, value_name = "SIZE", value_parser = parse_room)]
    memory: Option<u64>,
    /// The speed of a core, where 1 is the reference [default: measured]
    #[arg(long, env = "ROVE_SPEED", value_name = "X", value_parser = parse_speed)]
    speed: Option<f64>,
    /// Where other hosts of the site reach this one [default: its address towards the server]
    #[arg(long, value_name = "IP", value_parser = parse_address)]
    address: Option<IpAddr>,
    /// Do not encrypt the links between a job's hosts, if all of them are started so
    #[arg(long)]
    plaintext_links: bool,
    /// Hosts of one site can reach each other, and may share a job
    #[arg(long, default_value = DEFAULT_SITE, value_parser = parse_name)]
    site: String,
    /// The folder for running jobs [default: ~/.local/share/rove/agents/NAME; in a Slurm job, a
    /// temporary one]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Be gone after this long, and move the jobs away in time [default: the end of the Slurm job]
    #[arg(long, value_name = "DURATION", value_parser = parse_time)]
    until: Option<Duration>,
    /// Leave after this long without a job
    #[arg(long, value_name = "DURATION", value_parser = parse_time)]
    idle: Option<Duration>,
    /// How long jobs have to move away after SIGTERM
    #[arg(long, value_name = "DURATION", default_value = DEFAULT_GRACE, value_parser = parse_duration)]
    grace: Duration,
    /// The most that one job's files may take
    #[arg(long, value_name = "SIZE", default_value = DEFAULT_JOB_DISK, value_parser = parse_room)]
    job_disk: u64,
    /// The most processor time for compiling one module
    #[arg(long, value_name = "DURATION", default_value = DEFAULT_COMPILE_TIME, value_parser = parse_time)]
    compile_time: Duration,
    /// Whether to shut jobs in with Landlock and seccomp
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    confine: Confine,
    /// Run every user's jobs, and not only admins', even if the kernel cannot confine them
    #[arg(long)]
    trust_users: bool,
    /// Start runners through this command, such as an emulator with its flags
    #[arg(long, env = "ROVE_LAUNCHER", value_name = "COMMAND")]
    launcher: Option<String>,
    #[command(flatten)]
    log: LogFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Confine {
    /// Refuse to start without them
    Required,
    /// Where the kernel lacks one, run only admins' jobs
    Auto,
    /// Do without, for every user's jobs
    Off,
}

impl AgentArgs {
    pub fn run(self) -> Result<()> {
        let start = Instant::now();
        let slurm = Allocation::current();
        let name = match self.name {
            Some(name) => name,
            None => default_name(slurm.as_ref())?,
        };
        let client = self.server.agent_client()?;
        let available = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
        let granted = slurm.as_ref().and_then(|job| job.cores);
        let cores = (self.cores).unwrap_or(granted.unwrap_or(available).min(available));
        // A cluster's home folders are shared and slow, and nothing here outlives the agent.
        let scratch = (slurm.is_some() && self.data.is_none())
            .then(|| tempfile::TempDir::with_prefix("rove-agent-"))
            .transpose()
            .context("cannot make a temporary folder: set TMPDIR, or give --data")?;
        let launcher = self.launcher.unwrap_or_default();
        let mut config = rove_agent::Config {
            client,
            site: self.site,
            address: self.address,
            encrypts_links: !self.plaintext_links,
            cores,
            memory_bytes: (self.memory)
                .or(slurm.as_ref().and_then(|job| job.memory_bytes))
                .unwrap_or_else(rove_agent::host_memory_bytes),
            data: match (self.data, &scratch) {
                (Some(data), _) => data,
                (None, Some(scratch)) => scratch.path().into(),
                (None, None) => data_home()?.join("agents").join(&name),
            },
            code_cache: crate::local::code_cache(),
            speed: self.speed,
            reservation_end: self.until.map(|until| start + until),
            grace: self.grace,
            idle: self.idle,
            launcher: launcher.split_whitespace().map(String::from).collect(),
            rules: Rules {
                mode: match self.confine {
                    Confine::Required => Mode::Required,
                    Confine::Auto => Mode::Auto,
                    Confine::Off => Mode::Off,
                },
                disk_bytes: self.job_disk,
                compile_time: self.compile_time,
            },
            trusts_users: self.trust_users || matches!(self.confine, Confine::Off),
            name,
        };
        self.log.serve(async {
            if let Some(job) = slurm {
                let ends = config.reservation_end.into_iter().chain(job.end().await);
                config.reservation_end = ends.min();
            }
            rove_agent::serve(config).await
        })
    }
}

/// Several Slurm jobs may share a node.
fn default_name(slurm: Option<&Allocation>) -> Result<String, Usage> {
    let job = slurm.map(|job| format!("-{}", job.id)).unwrap_or_default();
    parse_name(&format!("{}{job}", rove_agent::host_name()))
        .map_err(|error| Usage(format!("{error}; give --name")))
}

fn parse_address(text: &str) -> Result<IpAddr, &'static str> {
    let address = text.parse().ok().filter(|it: &IpAddr| !it.is_unspecified());
    address.ok_or("give one IP address of this machine, without a port, such as 10.0.0.7")
}

fn parse_speed(text: &str) -> Result<f64, String> {
    let speed = text.trim().parse().ok().filter(|it| SPEEDS.contains(it));
    let (least, most) = SPEEDS.into_inner();
    speed.ok_or_else(|| format!("give a number from {least} to {most}, such as 1.5"))
}
