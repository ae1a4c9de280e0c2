//! `rove run`, `rove restore`, `rove inspect` and `./app`: jobs on this machine.

pub mod direct;
mod inspect;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
pub use inspect::InspectArgs;
use rove_job::limits;
use rove_job::local::{self, Changes, Checkpoints, NewJob, Options, Records};
use rove_protocol::JobSpec;
use rove_settings::limits::{MAX_CORES, MAX_RANKS};
use rove_units::parse_duration;

use crate::job_flags::JobFlags;

#[derive(clap::Args)]
pub struct RunArgs {
    /// A WASI command module
    module: PathBuf,
    /// The program's arguments
    #[arg(last = true)]
    args: Vec<String>,
    /// Keep checkpoints in this new or empty folder; Ctrl-C then saves the job too [default: NAME.checkpoint, removed on success]
    #[arg(long, value_name = "DIR")]
    checkpoint: Option<PathBuf>,
    /// Never save the job: signals cancel it, and its time limit ends it for good
    #[arg(long, conflicts_with_all = ["checkpoint", "every", "stop_after"])]
    no_checkpoint: bool,
    #[command(flatten)]
    shared: SharedFlags,
    #[command(flatten)]
    job: JobFlags,
}

impl RunArgs {
    pub fn run(self) -> Result<ExitCode> {
        self.job.refuse_server_flags()?;
        let mut spec = self.job.to_spec(self.args)?;
        spec.name = Some(JobSpec::name_after(&self.module));
        let shape = spec.shape(local::available_cores())?;
        let job = NewJob {
            module: self.module,
            settings: spec.settings(shape, std::process::id().into()),
            inputs: self.job.inputs,
            stdin: self.job.stdin,
            checkpoints: match self.checkpoint {
                Some(path) => Checkpoints::In(path),
                None if self.no_checkpoint => Checkpoints::None,
                None => Checkpoints::Own,
            },
        };
        Ok(local::run(job, self.shared.into())?.into())
    }
}

#[derive(clap::Args)]
pub struct RestoreArgs {
    /// A checkpoint folder; later checkpoints go there too
    dir: PathBuf,
    /// Cores for the job [default: what it last had, at most this machine's]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=MAX_CORES.into()))]
    cores: Option<u32>,
    /// Change the number of ranks of a program that uses Elastic MPI [default: as before]
    #[arg(short = 'n', long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=MAX_RANKS.into()))]
    ranks: Option<u32>,
    /// Take periodic checkpoints [default: as before]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    every: Option<Duration>,
    /// A new limit on the job's whole running time [default: as before]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    time: Option<Duration>,
    #[command(flatten)]
    shared: SharedFlags,
}

impl RestoreArgs {
    pub fn run(self) -> Result<ExitCode> {
        let changes = Changes {
            cores: self.cores,
            ranks: self.ranks,
            every: self.every,
            time: self.time,
        };
        Ok(local::restore(&self.dir, changes, self.shared.into())?.into())
    }
}

/// The flags that `run` and `restore` share.
#[derive(clap::Args)]
struct SharedFlags {
    /// Where the files that the job made or changed go when it ends [default: NAME.out]
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Take a checkpoint and exit with 75 after this much running time
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    stop_after: Option<Duration>,
    /// Write a summary of where the time went, for `rove profile` and `rove predict`
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// Write a timeline: FILE.json for Perfetto, or FILE.prv (with .pcf and .row) for Paraver
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// End the timeline after this many events
    #[arg(
        long,
        value_name = "N",
        requires = "trace",
        default_value_t = limits::TRACE_EVENTS,
        value_parser = clap::value_parser!(u32).range(limits::TRACE_EVENTS_RANGE)
    )]
    trace_events: u32,
}

impl From<SharedFlags> for Options {
    fn from(flags: SharedFlags) -> Options {
        Options {
            output: flags.output,
            stop_after: flags.stop_after,
            records: Records {
                profile: flags.profile,
                trace: flags.trace,
                trace_events: flags.trace_events,
            },
            code_cache: code_cache(),
            say: crate::terminal::say,
        }
    }
}

pub fn code_cache() -> Option<PathBuf> {
    Some(rove_toolchain::cache_dir().ok()?.join("code"))
}
