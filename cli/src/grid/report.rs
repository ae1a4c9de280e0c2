//! `rove status` and `rove wait`, and what the commands that report share.

use std::collections::HashSet;
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use comfy_table::Table;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use rove_client::{Client, Events};
use rove_protocol::link::Finish;
use rove_protocol::rest::{Event, EventKind, Job};
use rove_protocol::{JobId, Share, name_ranks};
use rove_status::Progress;
use rove_units::{approximate_duration, approximate_size, count, format_duration};
use serde::Serialize;

use super::connection::ServerFlag;
use super::list::print_jobs;
use super::target::{Target, tally};
use crate::terminal::{self, print, print_json};

const EVENTS_IN_A_STATUS: u64 = 10;
const FAILURES_OF_AN_ARRAY: usize = 10;

#[derive(clap::Args)]
pub struct ListArgs {
    /// Print the API's own JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub server: ServerFlag,
}

impl ListArgs {
    /// Prints `value` as JSON if that was asked for, and otherwise has `text` show it.
    pub fn show<T: Serialize>(&self, value: T, text: impl FnOnce(T) -> Result<()>) -> Result<()> {
        match self.json {
            true => Ok(print_json(&value)?),
            false => text(value),
        }
    }
}

#[derive(clap::Args)]
pub struct JobArgs {
    /// The job's id
    pub job: JobId,
    #[command(flatten)]
    pub common: ListArgs,
}

pub async fn get_job(client: &Client, id: JobId) -> Result<Job> {
    Ok(client.get(&format!("/jobs/{id}")).await?)
}

pub fn print_table<const N: usize>(
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Result<()> {
    print_rows(header.into(), rows.map(Vec::from))
}

pub fn print_rows(header: Vec<&str>, rows: impl Iterator<Item = Vec<String>>) -> Result<()> {
    let mut table = Table::new();
    table
        .load_preset(comfy_table::presets::NOTHING)
        .set_header(header);
    table.add_rows(rows.map(|row| row.into_iter().map(|cell| terminal::line(&cell))));
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    Ok(print(&table.trim_fmt())?)
}

pub async fn status(args: JobArgs) -> Result<()> {
    let client = args.common.server.client()?;
    let job = match Target::find(&client, args.job).await? {
        Target::Job(job) if args.common.json => return Ok(print_json(&job)?),
        Target::Job(job) => job,
        Target::Array(jobs) if args.common.json => return Ok(print_json(&jobs)?),
        Target::Array(jobs) => {
            print(&format!("array {}: {}\n", args.job, tally(&jobs)))?;
            return print_jobs(&jobs);
        }
    };
    let offset = job.events.saturating_sub(EVENTS_IN_A_STATUS);
    let events: Vec<Event> = client
        .get(&format!("/jobs/{}/events?offset={offset}", job.id))
        .await?;
    print_facts::<13>(facts(&job))?;
    print("")?;
    for event in events {
        let message = event.message.lines().next().unwrap_or_default();
        let (time, message) = (local_time(event.time), terminal::line(message));
        print(&format!("{time}  {message}"))?;
    }
    Ok(())
}

/// The labels are padded to `WIDTH`.
pub fn print_facts<const WIDTH: usize>(facts: Vec<(&str, String)>) -> Result<()> {
    for (label, value) in facts {
        let value = terminal::lines(&value).replace('\n', &format!("\n{:WIDTH$}", ""));
        print(&format!("{label:WIDTH$}{value}"))?;
    }
    Ok(())
}

fn facts(job: &Job) -> Vec<(&str, String)> {
    let (usage, mut facts) = (&job.usage, Vec::new());
    let mut add = |label, value: Option<String>| facts.extend(value.map(|it| (label, it)));
    let (id, name, state) = (job.id, terminal::line(&job.name), job.state);
    let is_placed = job.cores > 0;
    let region = (is_placed && usage.in_parallel_region).then_some(", in a parallel region");
    let progress = usage.progress.as_ref().filter(|_| !state.has_ended());
    let list = |hosts: &[String]| hosts.first().map(|_| hosts.join(","));
    add("job", Some(format!("{id} ({name})")));
    let array = job.array.map(|it| format!("{}, index {}", it.id, it.index));
    add("array", array);
    add("owner", Some(job.owner.clone()));
    add("state", Some(format!("{state}{}", region.unwrap_or(""))));
    add("reason", job.reason.clone());
    add("exit code", job.exit_code.map(|code| code.to_string()));
    add("progress", progress.map(describe_progress));
    add("host", list(&job.hosts));
    if !is_placed && !state.has_ended() {
        add("named hosts", list(&job.pinned_hosts));
        add("resized to", job.resized_cores.map(|it| count(it, "core")));
    }
    let is_spread = job.ranks > 1 || job.placement.len() > 1;
    add("ranks", is_spread.then(|| describe_ranks(job)));
    add("cores", is_placed.then(|| job.cores.to_string()));
    add("threads", job.threads.map(|threads| threads.to_string()));
    let memory = Some(usage.memory_bytes).filter(|&bytes| bytes > 0);
    add("memory", memory.map(approximate_size));
    let time = approximate_duration(usage.running_seconds);
    add("running time", Some(time));
    add("attempt", Some(job.attempt.to_string()));
    add("checkpoints", Some(job.checkpoints.to_string()));
    add("stored", Some(approximate_size(job.stored_bytes)));
    add("to go on", how_to_resume(job));
    add("submitted", Some(local_time(job.submitted)));
    facts
}

fn how_to_resume(job: &Job) -> Option<String> {
    let is_late = job.exit_code == Some(Finish::TIME_LIMIT) && job.spec.time.is_some();
    let flag = if is_late { " --time DURATION" } else { "" };
    let point = match job.last_checkpoint {
        Some(number) => format!("checkpoint {number}"),
        None => "its beginning".into(),
    };
    (job.resumable).then(|| format!("`rove resume {}{flag}` runs it from {point}", job.id))
}

/// Their number, and a line for each host.
fn describe_ranks(job: &Job) -> String {
    let line = |share| format!("\n{}", describe_share(share));
    job.ranks.to_string() + &job.placement.iter().map(line).collect::<String>()
}

pub fn describe_share(Share { host, cores, ranks }: &Share) -> String {
    let (ranks, cores) = (name_ranks(ranks), count(cores, "core"));
    format!("host {host}: {ranks} on {cores}")
}

fn describe_progress(progress: &Progress) -> String {
    let Progress { done, total, .. } = *progress;
    let mut text = format!("{done} of {total}");
    if total > 0 {
        text += &format!(" ({}%)", u128::from(done) * 100 / u128::from(total));
    }
    if let Some(left) = progress.seconds_left {
        let left = format_duration(Duration::from_secs(left.round() as u64));
        text += &format!(", about {left} left");
    }
    text
}

pub fn local_time(time: Timestamp) -> String {
    time.to_zoned(TimeZone::system())
        .strftime("%F %T")
        .to_string()
}

/// Returns when the job has ended. Shows all its warnings, and the mishaps that come from now on.
pub async fn watch(
    client: &Client,
    job: &Job,
    rollback_advice: &str,
) -> Result<(), rove_client::Error> {
    let mut events = Events::follow(client, job.id, 0);
    // Each attempt may warn of the same thing.
    let mut warnings = HashSet::new();
    while let Some(event) = events.next().await? {
        let advice = match event.kind {
            EventKind::Warning if warnings.insert(event.message.clone()) => "",
            _ if event.offset < job.events => continue,
            EventKind::Interrupted | EventKind::CheckpointFailed { .. } => "",
            EventKind::RolledBack { .. } => rollback_advice,
            _ => continue,
        };
        let message = terminal::line(&event.message);
        writeln!(io::stderr(), "rove: job {}: {message}{advice}", job.id)?;
    }
    Ok(())
}

/// For an array, the exit code is that of its first job that did not succeed.
pub async fn wait(args: JobArgs) -> Result<ExitCode> {
    let client = args.common.server.client()?;
    let target = Target::find(&client, args.job).await?;
    let mut ended = Vec::new();
    for job in target.jobs() {
        if job.state.has_ended() && matches!(target, Target::Array(_)) {
            ended.push(job.clone());
            continue;
        }
        watch(&client, job, "").await?;
        ended.push(client.get_again(&format!("/jobs/{}", job.id)).await?);
    }
    match target {
        Target::Job(_) if args.common.json => print_json(&ended[0])?,
        Target::Array(_) if args.common.json => print_json(&ended)?,
        Target::Job(_) => tell_failures(&ended),
        Target::Array(_) => {
            tell_failures(&ended);
            eprintln!("rove: array {}: {}", args.job, tally(&ended));
        }
    }
    let mut codes = ended.iter().map(|job| job.exit_code);
    let code = codes.find(|code| *code != Some(0)).unwrap_or(Some(0));
    Ok(code.context("the server gave no exit code")?.into())
}

fn tell_failures(jobs: &[Job]) {
    let reasons = (jobs.iter()).filter_map(|job| Some((job, job.reason.as_ref()?)));
    for (job, reason) in reasons.take(FAILURES_OF_AN_ARRAY) {
        let (id, state) = (job.id, job.state);
        eprintln!("rove: job {id} {state}: {}", terminal::lines(reason));
        if let Some(advice) = how_to_resume(job).filter(|_| job.last_checkpoint.is_some()) {
            eprintln!("rove: {advice}");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn progress_shows_the_time_left() {
        let describe = |done, total, seconds_left| {
            describe_progress(&Progress {
                done,
                total,
                seconds_left,
            })
        };
        assert_eq!(
            describe(25, 100, Some(90.4)),
            "25 of 100 (25%), about 1m30s left"
        );
        assert_eq!(
            describe(u64::MAX, u64::MAX, None).rsplit(' ').next(),
            Some("(100%)")
        );
        assert_eq!(describe(0, 0, None), "0 of 0");
    }
}
