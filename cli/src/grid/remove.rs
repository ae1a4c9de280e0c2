//! `rove rm`.

use anyhow::{Result, bail};
use rove_client::{Client, Error};
use rove_protocol::JobId;
use rove_protocol::rest::Job;

use super::report::ListArgs;
use super::target::Target;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The ids of jobs or arrays that have ended
    #[arg(value_name = "JOB", required = true)]
    ids: Vec<JobId>,
    #[command(flatten)]
    common: ListArgs,
}

impl Args {
    /// As with files, one that is refused does not keep the others.
    pub async fn run(self) -> Result<()> {
        let client = self.common.server.client()?;
        let (mut removed, mut refusals) = (Vec::new(), Vec::new());
        for id in self.ids {
            match remove(&client, id).await {
                Ok(jobs) => removed.extend(jobs),
                Err(error) if matches!(error.downcast_ref(), Some(Error::Refused(_))) => {
                    refusals.push(error.to_string());
                }
                Err(error) => return Err(error),
            }
        }
        if self.common.json {
            terminal::print_json(&removed)?;
        }
        refusals.dedup();
        if !refusals.is_empty() {
            bail!(refusals.join("\nrove: "));
        }
        Ok(())
    }
}

async fn remove(client: &Client, id: JobId) -> Result<Vec<Job>> {
    let target = Target::find(client, id).await?;
    let path = match target {
        Target::Job(_) => format!("/jobs/{id}"),
        Target::Array(_) => format!("/arrays/{id}"),
    };
    client.delete(&path).await?;
    Ok(target.jobs().to_vec())
}
