//! The flags that `run` and `submit` share.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use rove_protocol::{CoreRange, JobSpec};
use rove_settings::{BadSetting, refuse};
use rove_units::{parse_duration, parse_size};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Job flags")]
pub struct JobFlags {
    /// MPI ranks (-np is accepted) [default: 1]
    #[arg(short = 'n', long, value_name = "N")]
    ranks: Option<u32>,
    /// Cores for the whole job, as N or MIN..MAX [default: ranks x threads, at most what is there]
    #[arg(short, long, value_name = "N")]
    cores: Option<CoreRange>,
    /// OpenMP threads in each rank [default: OMP_NUM_THREADS, or else the most cores / ranks]
    #[arg(long, value_name = "N")]
    threads: Option<u32>,
    /// Let OpenMP teams follow the cores, as --env OMP_DYNAMIC=true does
    #[arg(long)]
    elastic: bool,
    /// Limit on each rank's memory, such as 2G
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory: Option<u64>,
    /// Limit on running time, such as 2h
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    time: Option<Duration>,
    /// Set an environment variable; the caller's OMP_* variables, but for OMP_DYNAMIC, are passed on anyway
    #[arg(long, value_name = "K=V", value_parser = parse_variable)]
    env: Vec<(String, String)>,
    /// Copy a file or folder into the work directory
    #[arg(long = "input", value_name = "PATH")]
    pub inputs: Vec<PathBuf>,
    /// Read standard input from a file, or with `-` from a pipe, to its end
    #[arg(long, value_name = "FILE")]
    pub stdin: Option<PathBuf>,
    /// Take periodic checkpoints, such as 30s [default: 10m locally, 5m on a server]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    every: Option<Duration>,
    /// The job's name (server only) [default: the module's]
    #[arg(long)]
    name: Option<String>,
    /// Where the job starts (server only); name several, with commas between them, to spread its ranks
    #[arg(long, value_name = "HOST", value_delimiter = ',')]
    host: Vec<String>,
    /// Higher priorities start first, and suspend lower ones (server only) [default: 0]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    priority: Option<i32>,
    /// Submit one job for each index, such as 0-99, or 0-99%8 for at most 8 at once (server only)
    #[arg(long, value_name = "INDICES")]
    array: Option<String>,
}

impl JobFlags {
    /// The validated spec, with the caller's `OMP_*` variables beneath `--env`.
    pub fn to_spec(&self, args: Vec<String>) -> Result<JobSpec, BadSetting> {
        // Shell profiles set OMP_DYNAMIC for native runtimes, which seldom change a team for it.
        let inherited = std::env::vars_os()
            .filter_map(|(key, value)| Some((key.into_string().ok()?, value.into_string().ok()?)))
            .filter(|(key, _)| key.starts_with("OMP_") && key != "OMP_DYNAMIC");
        self.spec_over(inherited.collect(), args)
    }

    /// What the flags change of a saved job, which has its variables and files already.
    pub fn to_changes(&self, args: Vec<String>) -> Result<JobSpec, BadSetting> {
        let spec = self.spec_over(BTreeMap::new(), args)?;
        if !self.inputs.is_empty() {
            JobSpec::refuse_for_saved_job("input", "--input")?;
        }
        spec.check_for_saved_job()?;
        Ok(spec)
    }

    fn spec_over(
        &self,
        mut env: BTreeMap<String, String>,
        args: Vec<String>,
    ) -> Result<JobSpec, BadSetting> {
        env.extend(self.env.iter().cloned());
        let spec = JobSpec {
            name: self.name.clone(),
            args,
            env,
            ranks: self.ranks,
            cores: self.cores,
            threads: self.threads,
            elastic: self.elastic,
            memory: self.memory,
            time: self.time,
            every: self.every,
            host: self.host.iter().map(|name| name.trim().into()).collect(),
            priority: self.priority.unwrap_or(0),
            array: self.array.clone(),
        };
        spec.validate()?;
        Ok(spec)
    }

    /// For `rove run`, which has no server.
    pub fn refuse_server_flags(&self) -> Result<(), BadSetting> {
        let given = [
            ("name", self.name.is_some()),
            ("host", !self.host.is_empty()),
            ("priority", self.priority.is_some()),
            ("array", self.array.is_some()),
        ];
        match given.into_iter().find(|(_, given)| *given) {
            Some((flag, _)) => refuse(
                flag,
                format!("--{flag} needs a server: leave it out, or use `rove submit`"),
            ),
            None => Ok(()),
        }
    }
}

fn parse_variable(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((key, value)) if !key.is_empty() => Ok((key.into(), value.into())),
        _ => Err("write NAME=VALUE, such as OMP_SCHEDULE=dynamic"),
    }
}
