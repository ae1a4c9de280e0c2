//! `rove profile` and `rove predict`.

mod prediction;
mod report;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use rove_profile::predict::GridHost;
use rove_profile::{Question, Report, Summary, predict};
use rove_protocol::JobId;
use rove_units::{count, parse_count, parse_factor, parse_latency, parse_rate};

use crate::Usage;
use crate::grid::block_on;
use crate::grid::connection::ServerFlag;
use crate::terminal::{self, print, print_json};

/// Prose is wrapped at this column.
const WIDTH: usize = 100;
const LABEL_WIDTH: usize = 26;

#[derive(clap::Args)]
pub struct ProfileArgs {
    /// What `rove run --profile` wrote, or a job's id
    #[arg(value_name = "FILE|JOB")]
    source: PathBuf,
    /// Print the API's own JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: ServerFlag,
}

#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "What is not given stays as it was in the profiled run."
)]
pub struct PredictArgs {
    /// What `rove run --profile` wrote, or a job's id. To extrapolate, give several with different
    /// numbers of ranks
    #[arg(value_name = "FILE|JOB", required = true)]
    sources: Vec<PathBuf>,
    /// Cores for the whole job
    #[arg(short, long, value_name = "N", value_parser = parse_count)]
    cores: Option<u32>,
    /// MPI ranks (-np is accepted)
    #[arg(short = 'n', long, value_name = "N", value_parser = parse_count)]
    ranks: Option<u32>,
    /// OpenMP threads in each rank [default: more than were profiled only if the cores need it]
    #[arg(long, value_name = "N", value_parser = parse_count)]
    threads: Option<u32>,
    /// Hosts to spread the ranks over
    #[arg(long, value_name = "N", value_parser = parse_count)]
    hosts: Option<u32>,
    /// How many times as fast the cores are
    #[arg(long, value_name = "X", value_parser = parse_factor)]
    speed: Option<f64>,
    /// One way between hosts, such as 50us
    #[arg(long, value_name = "DURATION", value_parser = parse_latency)]
    latency: Option<f64>,
    /// What a host can send to others in a second, such as 1GiB
    #[arg(long, value_name = "SIZE", value_parser = parse_rate)]
    bandwidth: Option<f64>,
    /// The latency between the ranks of one host
    #[arg(long, value_name = "DURATION", value_parser = parse_latency)]
    local_latency: Option<f64>,
    /// The bandwidth between the ranks of one host
    #[arg(long, value_name = "SIZE", value_parser = parse_rate)]
    local_bandwidth: Option<f64>,
    /// Take this site's hosts, with their measured speeds and links
    #[arg(long, value_name = "NAME")]
    site: Option<String>,
    /// Print the API's own JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: ServerFlag,
}

/// A question without an answer is a mistake on the command line.
fn blame(error: rove_profile::Error) -> anyhow::Error {
    match error {
        rove_profile::Error::OutOfRange { field, rule } => {
            Usage(format!("--{} must be {rule}", field.replace('_', "-"))).into()
        }
        rove_profile::Error::Question { reason, .. } => Usage(reason).into(),
        error => error.into(),
    }
}

/// A number is a job's id, unless a file has that name.
fn job_id(source: &Path) -> Option<JobId> {
    source.to_str()?.parse().ok().filter(|_| !source.is_file())
}

fn get<T: serde::de::DeserializeOwned>(server: &ServerFlag, path: &str) -> Result<T> {
    block_on(async { Ok(server.client()?.get(path).await?) })
}

fn read(source: &Path, server: &ServerFlag) -> Result<Summary> {
    let summary = match job_id(source) {
        Some(id) => {
            let json: Box<serde_json::value::RawValue> =
                get(server, &format!("/jobs/{id}/summary"))?;
            Summary::from_json(json.get().as_bytes())
        }
        None => Summary::read(source),
    };
    summary.with_context(|| source.display().to_string())
}

impl ProfileArgs {
    pub fn run(self) -> Result<ExitCode> {
        let report: Report = match job_id(&self.source) {
            Some(id) => get(&self.server, &format!("/jobs/{id}/profile"))?,
            None => Report::of(&read(&self.source, &self.server)?, &[])
                .with_context(|| self.source.display().to_string())?,
        };
        match self.json {
            true => print_json(&report)?,
            false => report::show(&report)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl PredictArgs {
    pub fn run(self) -> Result<ExitCode> {
        let mut question = Question {
            cores: self.cores,
            ranks: self.ranks,
            threads: self.threads,
            hosts: self.hosts,
            speed: self.speed,
            latency_seconds: self.latency,
            bytes_per_second: self.bandwidth,
            local_latency_seconds: self.local_latency,
            local_bytes_per_second: self.local_bandwidth,
            site: self.site,
            grid: Vec::new(),
        };
        question.check().map_err(blame)?;
        let summaries = self.sources.iter().map(|source| read(source, &self.server));
        let summaries: Vec<Summary> = summaries.collect::<Result<_>>()?;
        if question.site.is_some() || self.sources.iter().any(|it| job_id(it).is_some()) {
            question.grid = get::<Vec<GridHost>>(&self.server, "/hosts")?;
        }
        let prediction = predict(&summaries, &question).map_err(blame)?;
        match self.json {
            true => print_json(&prediction)?,
            false => prediction::show(&prediction)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn describe_setting(ranks: u32, threads: u32, cores: u32, hosts: u32) -> String {
    let (ranks, threads) = (count(ranks, "rank"), count(threads, "thread"));
    let (cores, hosts) = (count(cores, "core"), count(hosts, "host"));
    format!("{ranks} of {threads}, on {cores} of {hosts}")
}

/// Prints a heading and its sentences, if there are any.
fn print_list(heading: &str, sentences: &[impl AsRef<str>]) -> Result<()> {
    if !sentences.is_empty() {
        print(&format!("\n{heading}"))?;
    }
    for sentence in sentences {
        let mut line = String::from("-");
        for word in terminal::line(sentence.as_ref()).split(' ') {
            if line.len() > 1 && line.chars().count() + word.chars().count() >= WIDTH {
                print(&std::mem::replace(&mut line, " ".into()))?;
            }
            line = format!("{line} {word}");
        }
        print(&line)?;
    }
    Ok(())
}
