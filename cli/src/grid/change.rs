//! The commands that change a job, and wait for the event that tells how it turned out.

use anyhow::{Result, bail};
use rove_client::Events;
use rove_protocol::rest::{Accepted, EventKind, JobState, Migrate, Resize};
use serde::Serialize;

use super::report::{JobArgs, get_job};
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
    #[command(flatten)]
    change: Args,
}

enum Verdict {
    Done,
    Failed,
    /// A step that the user should hear of.
    Underway,
    NotYet,
}

impl Args {
    /// `judge` sees each later event, and the request's offset. The job's end settles any request.
    async fn ask(
        self,
        action: &str,
        body: impl Serialize,
        mut judge: impl FnMut(&EventKind, u64) -> Verdict,
    ) -> Result<()> {
        let JobArgs { job: id, common } = self.target;
        let client = common.server.client()?;
        let accepted: Accepted = client.post(&format!("/jobs/{id}/{action}"), &body).await?;
        if self.no_wait {
            if common.json {
                terminal::print_json(&accepted)?;
            }
            return Ok(());
        }
        let mut events = Events::follow(&client, id, accepted.request);
        while let Some(event) = events.next().await? {
            let message = terminal::lines(&event.message);
            match judge(&event.kind, accepted.request) {
                Verdict::Done if common.json => {
                    return Ok(terminal::print_json(&get_job(&client, id).await?)?);
                }
                Verdict::Done => {
                    eprintln!("rove: job {id}: {message}");
                    return Ok(());
                }
                Verdict::Failed => bail!("cannot {action} job {id}: {message}"),
                Verdict::Underway if !common.json => eprintln!("rove: job {id}: {message}"),
                Verdict::Underway | Verdict::NotYet => {}
            }
        }
        bail!(
            "cannot {action} job {id}: it ended first ({})",
            get_job(&client, id).await?.state
        )
    }

    pub async fn cancel(self) -> Result<()> {
        let judge = |event: &EventKind, _| match event {
            EventKind::Ended {
                state: JobState::Cancelled,
                ..
            } => Verdict::Done,
            _ => Verdict::NotYet,
        };
        self.ask("cancel", (), judge).await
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
            EventKind::Suspended => Verdict::Done,
            _ => saving_failed(event, mine),
        };
        self.ask("suspend", (), judge).await
    }
}

fn saving_failed(event: &EventKind, mine: u64) -> Verdict {
    match *event {
        EventKind::CheckpointFailed { request } if request >= mine => Verdict::Failed,
        EventKind::Interrupted => Verdict::Failed,
        _ => Verdict::NotYet,
    }
}

pub async fn resume(target: JobArgs) -> Result<()> {
    let judge = |event: &EventKind, _| match event {
        EventKind::Resumed => Verdict::Done,
        _ => Verdict::NotYet,
    };
    let no_wait = false;
    Args { no_wait, target }.ask("resume", (), judge).await
}

impl MigrateArgs {
    pub async fn run(self) -> Result<()> {
        let judge = |event: &EventKind, _| match event {
            EventKind::Migrated { .. } => Verdict::Done,
            EventKind::MigrationFailed => Verdict::Failed,
            _ => Verdict::NotYet,
        };
        self.change
            .ask("migrate", Migrate { to: self.to }, judge)
            .await
    }
}

impl ResizeArgs {
    pub async fn run(self) -> Result<()> {
        let Self {
            cores,
            ranks,
            change,
        } = self;
        let body = Resize { cores, ranks };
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
            EventKind::Migrated { .. } | EventKind::Suspended => Verdict::Done,
            _ => Verdict::NotYet,
        };
        change.ask("resize", body, judge).await
    }
}
