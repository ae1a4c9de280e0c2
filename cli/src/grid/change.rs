//! The commands that change a job, and wait for the event that tells how it turned out.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use rove_client::{Client, Events};
use rove_protocol::arrays::{ArrayChange, Underway};
use rove_protocol::rest::{Accepted, DryRun, Event, EventKind, JobState, Migrate, Resize, Resume};
use rove_units::{approximate_duration, parse_duration};
use serde::Serialize;

use super::report::{JobArgs, get_job};
use super::target::{Target, tally};
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// Return once the server has accepted the request
    #[arg(long)]
    no_wait: bool,
    #[command(flatten)]
    target: JobArgs,
}

#[derive(clap::Args)]
pub struct MigrateArgs {
    /// The host to move to, or several with commas between them
    #[arg(long, value_name = "HOST", value_delimiter = ',', required = true)]
    to: Vec<String>,
    /// Change nothing, and print the expected effect
    #[arg(long, conflicts_with = "no_wait")]
    dry_run: bool,
    #[command(flatten)]
    change: Args,
}

#[derive(clap::Args)]
pub struct ResizeArgs {
    /// The new number of cores
    #[arg(short, long, value_name = "N", required_unless_present = "ranks", value_parser = clap::value_parser!(u32).range(1..))]
    cores: Option<u32>,
    /// The new number of ranks, for a program that uses Elastic MPI
    #[arg(short = 'n', long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    ranks: Option<u32>,
    /// Change nothing, and print the expected effect
    #[arg(long, conflicts_with = "no_wait")]
    dry_run: bool,
    #[command(flatten)]
    change: Args,
}

#[derive(clap::Args)]
pub struct ResumeArgs {
    /// A new limit on the job's whole running time, such as 48h
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    time: Option<Duration>,
    /// Give up its checkpoints, and run it from its beginning
    #[arg(long)]
    from_start: bool,
    #[command(flatten)]
    target: JobArgs,
}

enum Verdict {
    Done,
    Failed,
    /// A step that the user should hear of.
    Underway,
    NotYet,
}

/// Sees each event after a request, and the request's offset. The job's end settles any request.
trait Judge: FnMut(&EventKind, u64) -> Verdict {}
impl<F: FnMut(&EventKind, u64) -> Verdict> Judge for F {}

impl Args {
    async fn ask(self, action: &str, body: impl Serialize, judge: impl Judge) -> Result<()> {
        let JobArgs { job, common } = &self.target;
        let client = common.server.client()?;
        let accepted: Accepted = client.post(&format!("/jobs/{job}/{action}"), &body).await?;
        if self.no_wait {
            if common.json {
                terminal::print_json(&accepted)?;
            }
            return Ok(());
        }
        let (job, request) = (*job, accepted.request);
        self.settle(&client, action, Underway { job, request }, judge)
            .await?;
        if common.json {
            terminal::print_json(&get_job(&client, job).await?)?;
        }
        Ok(())
    }

    async fn ask_job_or_array(
        self,
        action: &str,
        body: impl Serialize,
        mut judge: impl Judge,
    ) -> Result<()> {
        let JobArgs { job: id, common } = &self.target;
        let client = common.server.client()?;
        if let Target::Job(_) = Target::find(&client, *id).await? {
            return self.ask(action, body, judge).await;
        }
        let change: ArrayChange = client
            .post(&format!("/arrays/{id}/{action}"), &body)
            .await?;
        let mut failures: Vec<String> = change.refused.into_iter().map(|it| it.detail).collect();
        for underway in change.underway.into_iter().filter(|_| !self.no_wait) {
            let job = underway.job;
            let settled = self.settle(&client, action, underway, &mut judge).await;
            // One that has ended meanwhile is left out, as it would have been a moment later.
            if let Err(failure) = settled
                && !get_job(&client, job).await?.state.has_ended()
            {
                failures.push(format!("{failure:#}"));
            }
        }
        let array = Target::find(&client, *id).await?;
        match common.json {
            true => terminal::print_json(&array.jobs())?,
            false => eprintln!("rove: array {id}: {}", tally(array.jobs())),
        }
        ensure!(failures.is_empty(), failures.join("\nrove: "));
        Ok(())
    }

    async fn settle(
        &self,
        client: &Client,
        action: &str,
        Underway { job: id, request }: Underway,
        mut judge: impl Judge,
    ) -> Result<()> {
        let mut events = Events::follow(client, id, request);
        while let Some(event) = events.next().await? {
            let verdict = judge(&event.kind, request);
            match verdict {
                Verdict::NotYet => {}
                Verdict::Failed => bail!("cannot {action} job {id}: {}", event.message),
                _ if self.target.common.json => {}
                _ => eprintln!("rove: job {id}: {}", describe(&event)),
            }
            if let Verdict::Done = verdict {
                return Ok(());
            }
        }
        let state = get_job(client, id).await?.state;
        bail!("cannot {action} job {id}: it ended first ({state})")
    }

    async fn preview(self, action: &str, body: impl Serialize) -> Result<()> {
        let JobArgs { job: id, common } = self.target;
        let path = format!("/jobs/{id}/{action}?dry_run=true");
        let dry_run: DryRun = common.server.client()?.post(&path, &body).await?;
        common.show(&dry_run, super::preview::print)
    }

    pub async fn cancel(self) -> Result<()> {
        let judge = |event: &EventKind, _| match event {
            EventKind::Ended {
                state: JobState::Cancelled,
                ..
            } => Verdict::Done,
            _ => Verdict::NotYet,
        };
        self.ask_job_or_array("cancel", (), judge).await
    }

    pub async fn checkpoint(self) -> Result<()> {
        let judge = |event: &EventKind, mine| match *event {
            EventKind::Checkpointed { request, .. } if request >= mine => Verdict::Done,
            _ => saving_failed(event, mine),
        };
        self.ask("checkpoint", (), judge).await
    }

    pub async fn suspend(self) -> Result<()> {
        let judge = |event: &EventKind, mine| match event {
            EventKind::Suspended { .. } => Verdict::Done,
            _ => saving_failed(event, mine),
        };
        self.ask_job_or_array("suspend", (), judge).await
    }
}

fn describe(event: &Event) -> String {
    let message = terminal::lines(&event.message);
    match event.kind {
        EventKind::Migrated {
            pause_seconds: Some(pause),
            ..
        } => format!(
            "{message}; it stood still for {}",
            approximate_duration(pause)
        ),
        _ => message,
    }
}

fn saving_failed(event: &EventKind, mine: u64) -> Verdict {
    match *event {
        EventKind::CheckpointFailed { request } if request >= mine => Verdict::Failed,
        EventKind::Interrupted => Verdict::Failed,
        _ => Verdict::NotYet,
    }
}

impl ResumeArgs {
    pub async fn run(self) -> Result<()> {
        let judge = |event: &EventKind, _| match event {
            EventKind::Resumed => Verdict::Done,
            _ => Verdict::NotYet,
        };
        let body = Resume {
            time: self.time,
            from_start: self.from_start,
        };
        let (no_wait, target) = (false, self.target);
        let change = Args { no_wait, target };
        change.ask_job_or_array("resume", body, judge).await
    }
}

impl MigrateArgs {
    pub async fn run(self) -> Result<()> {
        let judge = |event: &EventKind, _| match event {
            EventKind::Migrated { .. } | EventKind::Pinned { .. } => Verdict::Done,
            EventKind::MigrationFailed => Verdict::Failed,
            _ => Verdict::NotYet,
        };
        let body = Migrate { to: self.to };
        match self.dry_run {
            true => self.change.preview("migrate", body).await,
            false => self.change.ask("migrate", body, judge).await,
        }
    }
}

impl ResizeArgs {
    pub async fn run(self) -> Result<()> {
        let Self {
            cores,
            ranks,
            dry_run,
            change,
        } = self;
        let body = Resize { cores, ranks };
        if dry_run {
            return change.preview("resize", body).await;
        }
        if ranks.is_some() {
            let mut has_adapted = false;
            let judge = |event: &EventKind, _| match event {
                EventKind::Adapted { .. } => {
                    has_adapted = true;
                    Verdict::Underway
                }
                EventKind::Resized { .. } | EventKind::Placed { .. } if has_adapted => {
                    Verdict::Done
                }
                // Past the point of no return, the change outlives any interruption.
                EventKind::Migrated { .. } | EventKind::Interrupted => Verdict::Underway,
                EventKind::MigrationFailed => Verdict::Failed,
                _ => Verdict::NotYet,
            };
            return change.ask("resize", body, judge).await;
        }
        let judge = |event: &EventKind, _| match *event {
            EventKind::Resized { cores: now, .. } if Some(now) == cores => Verdict::Done,
            // Another number means that a later request has overtaken this one.
            EventKind::Resized { .. } | EventKind::Interrupted | EventKind::MigrationFailed => {
                Verdict::Failed
            }
            // It starts anew with the new number.
            EventKind::Migrated { .. } | EventKind::Suspended { .. } => Verdict::Done,
            _ => Verdict::NotYet,
        };
        change.ask("resize", body, judge).await
    }
}
