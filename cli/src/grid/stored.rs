//! `rove storage`.

use std::time::Duration;

use anyhow::Result;
use reqwest::Method;
use rove_client::Client;
use rove_protocol::JobId;
use rove_protocol::rest::Job;
use rove_protocol::storage::{SetAsideJob, Storage};
use rove_units::{approximate_size, format_duration};

use super::list::print_jobs;
use super::report::{ListArgs, print_table};
use crate::terminal::{print, print_json};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    common: ListArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make jobs again of those that are set aside; any that had not ended go on
    Recover(Choice),
    /// Remove all that the store has of jobs that are set aside
    Rm(Choice),
}

#[derive(clap::Args)]
struct Choice {
    /// The ids of jobs that are set aside
    #[arg(value_name = "JOB", required_unless_present = "all")]
    ids: Vec<JobId>,
    /// All of them
    #[arg(long, conflicts_with = "ids")]
    all: bool,
    #[command(flatten)]
    common: ListArgs,
}

impl Args {
    pub async fn run(self) -> Result<()> {
        match self.command {
            Some(Command::Recover(choice)) => choice.recover().await,
            Some(Command::Rm(choice)) => choice.remove().await,
            None => {
                let storage: Storage = self.common.server.client()?.get("/storage").await?;
                self.common.show(storage, print_storage)
            }
        }
    }
}

impl Choice {
    async fn ids(&self, client: &Client) -> Result<Vec<JobId>> {
        if !self.all {
            return Ok(self.ids.clone());
        }
        let storage: Storage = client.get("/storage").await?;
        Ok(storage.set_aside.iter().map(|job| job.id).collect())
    }

    async fn recover(self) -> Result<()> {
        let (client, mut jobs) = (self.common.server.client()?, Vec::<Job>::new());
        for id in self.ids(&client).await? {
            let request = client.api(Method::POST, &format!("/storage/set-aside/{id}/recover"));
            // It may have to fetch long logs from a bucket, so it has no time limit.
            jobs.push(client.json(request).await?);
        }
        self.common.show(&jobs[..], print_jobs)
    }

    async fn remove(self) -> Result<()> {
        let client = self.common.server.client()?;
        let ids = self.ids(&client).await?;
        for id in &ids {
            client.delete(&format!("/storage/set-aside/{id}")).await?;
        }
        if self.common.json {
            print_json(&ids)?;
        }
        Ok(())
    }
}

fn print_storage(mut storage: Storage) -> Result<()> {
    storage
        .users
        .sort_by_key(|user| std::cmp::Reverse(user.bytes));
    let users = storage.users.into_iter();
    let rows = users.map(|it| [it.name, it.jobs.to_string(), approximate_size(it.bytes)]);
    print_table(["USER", "JOBS", "STORED"], rows)?;
    let until = match storage.retention_seconds.map(Duration::try_from_secs_f64) {
        Some(retention) => format!("{} after its end", format_duration(retention?)),
        None => "`rove rm`".into(),
    };
    let all = approximate_size(storage.bytes);
    print(&format!("\n{all} in all. A job is kept until {until}."))?;
    if storage.set_aside.is_empty() {
        return Ok(());
    }
    print(
        "\nThe database has lost these jobs, which are set aside in the store. \
         Use `rove storage recover` or `rove storage rm`.",
    )?;
    let known = |text: Option<String>| text.unwrap_or_else(|| "?".into());
    let row = |job: SetAsideJob| {
        let state = job.state.map(|state| state.to_string());
        let [name, owner, state] = [job.name, job.owner, state].map(known);
        let (id, stored) = (job.id.to_string(), approximate_size(job.bytes));
        [id, name, owner, state, stored]
    };
    let rows = storage.set_aside.into_iter().map(row);
    print_table(["ID", "NAME", "OWNER", "STATE", "STORED"], rows)
}
