//! An id on the command line, which names a job or an array of them.

use anyhow::Result;
use reqwest::Method;
use rove_client::Client;
use rove_protocol::listing::JobQuery;
use rove_protocol::rest::Job;
use rove_protocol::{Code, JobId};

pub enum Target {
    Job(Box<Job>),
    /// It has at least one job.
    Array(Vec<Job>),
}

impl Target {
    pub async fn find(client: &Client, id: JobId) -> Result<Self> {
        let error = match client.get(&format!("/jobs/{id}")).await {
            Ok(job) => return Ok(Self::Job(job)),
            Err(error) if error.code() == Some(Code::NoSuchJob) => error,
            Err(error) => return Err(error.into()),
        };
        let query = JobQuery {
            array: Some(id),
            ..JobQuery::default()
        };
        match list_jobs(client, &query).await? {
            jobs if jobs.is_empty() => Err(error.into()),
            jobs => Ok(Self::Array(jobs)),
        }
    }

    pub fn jobs(&self) -> &[Job] {
        match self {
            Self::Job(job) => std::slice::from_ref(job),
            Self::Array(jobs) => jobs,
        }
    }
}

pub async fn list_jobs(client: &Client, query: &JobQuery) -> Result<Vec<Job>> {
    Ok(client
        .ask(client.api(Method::GET, "/jobs").query(query))
        .await?)
}

/// Such as "3 succeeded, 1 failed".
pub fn tally(jobs: &[Job]) -> String {
    let counts: rove_protocol::listing::JobCounts = jobs.iter().map(|job| job.state).collect();
    let present = counts
        .by_state()
        .into_iter()
        .filter(|(_, count)| *count > 0);
    let parts: Vec<String> = present
        .map(|(state, count)| format!("{count} {state}"))
        .collect();
    parts.join(", ")
}
