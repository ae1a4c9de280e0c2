//! `rove drain` and `rove undrain`.

use std::time::Duration;

use anyhow::{Result, ensure};
use rove_client::Client;
use rove_protocol::link::check_name;
use rove_protocol::rest::Host;
use rove_protocol::{JobId, SpecError};

use super::report::{ListArgs, get_job};
use crate::terminal;

const POLL_PAUSE: Duration = Duration::from_millis(100);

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

fn parse_name(text: &str) -> Result<String, SpecError> {
    check_name(text).map(|()| text.into())
}

impl DrainArgs {
    pub async fn run(self) -> Result<()> {
        let HostArgs { host: name, common } = self.target;
        let client = common.server.client()?;
        let mut host: Host = client.post(&format!("/hosts/{name}/drain"), &()).await?;
        let leaving = host.jobs.clone();
        while !self.no_wait && !host.jobs.is_empty() {
            tokio::time::sleep(POLL_PAUSE).await;
            host = client.get_again(&format!("/hosts/{name}")).await?;
            ensure!(
                host.drain_requested,
                "host {name} was undrained before its jobs had left"
            );
        }
        if common.json {
            terminal::print_json(&host)?;
        } else if !self.no_wait {
            for job in leaving {
                tell_whereabouts(&client, job).await;
            }
            eprintln!("rove: host {name} has no jobs, and takes none until `rove undrain {name}`");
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
