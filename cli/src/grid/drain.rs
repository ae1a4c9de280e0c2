//! `rove drain` and `rove undrain`.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rove_client::Client;
use rove_protocol::JobId;

use rove_protocol::rest::{Event, EventKind, Host};

use super::host::parse_name;
use super::report::{ListArgs, get_job};
use crate::terminal;

const POLL_PAUSE: Duration = Duration::from_millis(100);
const MOVES_TRIED: u32 = 3;

#[derive(clap::Args)]
pub struct HostArgs {
    /// The host's name
    #[arg(value_parser = parse_name)]
    host: String,
    #[command(flatten)]
    common: ListArgs,
}

#[derive(clap::Args)]
pub struct DrainArgs {
    /// Return once the server has accepted the request
    #[arg(long)]
    no_wait: bool,
    #[command(flatten)]
    target: HostArgs,
}

impl DrainArgs {
    pub async fn run(self) -> Result<()> {
        let HostArgs { host: name, common } = self.target;
        let client = common.server.client()?;
        let path = format!("/hosts/{name}");
        let mut leavers = Vec::new();
        for id in client.get::<Host>(&path).await?.jobs {
            leavers.push(Leaver::new(&client, id).await?);
        }
        let mut host: Host = client.post(&format!("{path}/drain"), &()).await?;
        while !self.no_wait && !host.jobs.is_empty() {
            for leaver in leavers.iter_mut().filter(|it| host.jobs.contains(&it.id)) {
                let checked = leaver.check(&client).await;
                checked.with_context(|| format!("host {name} is still draining"))?;
            }
            tokio::time::sleep(POLL_PAUSE).await;
            host = client.get_again(&path).await?;
            ensure!(
                host.drain_requested,
                "host {name} was undrained before its jobs had left"
            );
        }
        if common.json {
            terminal::print_json(&host)?;
        } else if !self.no_wait {
            for leaver in leavers {
                tell_whereabouts(&client, leaver.id).await;
            }
            eprintln!("rove: host {name} has no jobs, and takes none until `rove undrain {name}`");
        }
        Ok(())
    }
}

/// A job on the host.
struct Leaver {
    id: JobId,
    /// Of its next event.
    offset: u64,
    failed_moves: u32,
}

impl Leaver {
    async fn new(client: &Client, id: JobId) -> Result<Self> {
        let offset = get_job(client, id).await?.events;
        Ok(Self {
            id,
            offset,
            failed_moves: 0,
        })
    }

    /// Fails if the job cannot be saved, or its moves keep failing.
    async fn check(&mut self, client: &Client) -> Result<()> {
        let id = self.id;
        let path = format!("/jobs/{id}/events?offset={}", self.offset);
        for event in client.get_again::<Vec<Event>>(&path).await? {
            self.offset = event.offset + 1;
            let message = terminal::line(&event.message);
            match event.kind {
                EventKind::CheckpointFailed { .. } => bail!("job {id} cannot leave: {message}"),
                EventKind::MigrationFailed => {
                    self.failed_moves += 1;
                    ensure!(
                        self.failed_moves < MOVES_TRIED,
                        "job {id} cannot leave: {message}"
                    );
                    eprintln!("rove: job {id}: {message}");
                }
                _ => {}
            }
        }
        Ok(())
    }
}

async fn tell_whereabouts(client: &Client, id: JobId) {
    // Its owner may have removed it.
    if let Ok(job) = get_job(client, id).await {
        let detail = match job.reason {
            Some(reason) => format!(": {reason}"),
            None => format!(" on {}", job.hosts.join(",")),
        };
        eprintln!("rove: job {id}: {}{}", job.state, terminal::line(&detail));
    }
}

impl HostArgs {
    pub async fn undrain(self) -> Result<()> {
        let path = format!("/hosts/{}/undrain", self.host);
        let host: Host = self.common.server.client()?.post(&path, &()).await?;
        match &host.reason {
            _ if self.common.json => terminal::print_json(&host)?,
            Some(reason) => {
                let reason = terminal::line(reason);
                eprintln!(
                    "rove: host {} is undrained, but takes no jobs: {reason}",
                    self.host
                );
            }
            None => eprintln!("rove: host {} is {}", self.host, host.state),
        }
        Ok(())
    }
}
