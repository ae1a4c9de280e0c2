//! `rove ls`, `status`, `wait` and `hosts`.

use std::collections::HashSet;
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use comfy_table::Table;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use rove_client::{Client, Events};
use rove_protocol::rest::{Event, EventKind, Host, Job, Progress};
use rove_protocol::{JobId, Share, approximate_size, format_duration, name_ranks};

use super::connection::ServerFlag;
use crate::terminal::{self, print, print_json};

const EVENTS_IN_A_STATUS: u64 = 10;

#[derive(clap::Args)]
pub struct ListArgs {
    /// Print the API's own JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub server: ServerFlag,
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

pub async fn jobs(args: ListArgs) -> Result<()> {
    let jobs: Vec<Job> = args.server.client()?.get("/jobs").await?;
    if args.json {
        return Ok(print_json(&jobs)?);
    }
    let rows = jobs.iter().map(|job| {
        let reason = job
            .reason
            .as_deref()
            .and_then(|reason| reason.lines().next());
        [
            job.id.to_string(),
            job.name.clone(),
            job.state.to_string(),
            job.hosts.join(","),
            job.ranks.to_string(),
            job.cores.to_string(),
            seconds(job.usage.running_seconds),
            reason.unwrap_or_default().into(),
        ]
    });
    print_table(
        [
            "ID", "NAME", "STATE", "HOSTS", "RANKS", "CORES", "TIME", "REASON",
        ],
        rows,
    )
}

pub async fn hosts(args: ListArgs) -> Result<()> {
    let hosts: Vec<Host> = args.server.client()?.get("/hosts").await?;
    if args.json {
        return Ok(print_json(&hosts)?);
    }
    let rows = hosts.into_iter().map(|host| {
        let jobs: Vec<_> = host.jobs.iter().map(JobId::to_string).collect();
        let [free, all] = [host.free_memory_bytes, host.memory_bytes].map(approximate_size);
        [
            host.name,
            host.state.to_string(),
            host.arch,
            host.site,
            format!("{} of {}", host.free_cores, host.cores),
            format!("{free} of {all}"),
            jobs.join(","),
        ]
    });
    print_table(
        [
            "NAME",
            "STATE",
            "ARCH",
            "SITE",
            "FREE CORES",
            "FREE MEMORY",
            "JOBS",
        ],
        rows,
    )
}

pub fn print_table<const N: usize>(
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Result<()> {
    let mut table = Table::new();
    table
        .load_preset(comfy_table::presets::NOTHING)
        .set_header(header);
    table.add_rows(rows.map(|row| row.map(|cell| terminal::line(&cell))));
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    Ok(print(&table.trim_fmt())?)
}

pub async fn status(args: JobArgs) -> Result<()> {
    let client = args.common.server.client()?;
    let job = get_job(&client, args.job).await?;
    if args.common.json {
        return Ok(print_json(&job)?);
    }
    let offset = job.events.saturating_sub(EVENTS_IN_A_STATUS);
    let events: Vec<Event> = client
        .get(&format!("/jobs/{}/events?offset={offset}", job.id))
        .await?;
    for (label, value) in facts(&job) {
        let value = terminal::lines(&value).replace('\n', &format!("\n{:13}", ""));
        print(&format!("{label:13}{value}"))?;
    }
    print("")?;
    for event in events {
        let message = event.message.lines().next().unwrap_or_default();
        print(&format!(
            "{}  {}",
            local_time(event.time),
            terminal::line(message)
        ))?;
    }
    Ok(())
}

fn facts(job: &Job) -> impl Iterator<Item = (&str, String)> {
    let usage = &job.usage;
    let is_placed = job.cores > 0;
    let is_spread = job.ranks > 1 || job.placement.len() > 1;
    let region = if is_placed && usage.in_parallel_region {
        ", in a parallel region"
    } else {
        ""
    };
    let progress = usage.progress.as_ref().filter(|_| !job.state.has_ended());
    let facts = [
        (
            "job",
            Some(format!("{} ({})", job.id, terminal::line(&job.name))),
        ),
        ("state", Some(format!("{}{region}", job.state))),
        ("reason", job.reason.clone()),
        ("exit code", job.exit_code.map(|code| code.to_string())),
        ("progress", progress.map(describe_progress)),
        ("host", job.hosts.first().map(|_| job.hosts.join(","))),
        ("ranks", is_spread.then(|| describe_ranks(job))),
        ("cores", is_placed.then(|| job.cores.to_string())),
        ("threads", job.threads.map(|threads| threads.to_string())),
        (
            "memory",
            (usage.memory_bytes > 0).then(|| approximate_size(usage.memory_bytes)),
        ),
        ("running time", Some(seconds(usage.running_seconds))),
        ("attempt", Some(job.attempt.to_string())),
        ("checkpoints", Some(job.checkpoints.to_string())),
        ("submitted", Some(local_time(job.submitted))),
    ];
    facts
        .into_iter()
        .filter_map(|(label, value)| Some((label, value?)))
}

/// Their number, and a line for each host.
fn describe_ranks(job: &Job) -> String {
    let line = |Share { host, cores, ranks }: &Share| {
        let plural = if *cores == 1 { "" } else { "s" };
        format!(
            "\nhost {host}: {} on {cores} core{plural}",
            name_ranks(ranks)
        )
    };
    job.ranks.to_string() + &job.placement.iter().map(line).collect::<String>()
}

fn describe_progress(progress: &Progress) -> String {
    let Progress { done, total, .. } = *progress;
    let mut text = format!("{done} of {total}");
    if total > 0 {
        text += &format!(" ({}%)", u128::from(done) * 100 / u128::from(total));
    }
    if let Some(left) = progress.seconds_left {
        text += &format!(", about {} left", seconds(left));
    }
    text
}

fn seconds(seconds: f64) -> String {
    if seconds < 60.0 {
        return format!("{seconds:.1}s");
    }
    format_duration(Duration::from_secs(seconds as u64))
}

fn local_time(time: Timestamp) -> String {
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

pub async fn wait(args: JobArgs) -> Result<ExitCode> {
    let client = args.common.server.client()?;
    watch(&client, &get_job(&client, args.job).await?, "").await?;
    let job = get_job(&client, args.job).await?;
    if args.common.json {
        print_json(&job)?;
    } else if let Some(reason) = &job.reason {
        eprintln!(
            "rove: job {} {}: {}",
            job.id,
            job.state,
            terminal::lines(reason)
        );
    }
    Ok(job
        .exit_code
        .context("the server gave no exit code")?
        .into())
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
