//! `rove fetch`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use reqwest::Method;
use rove_client::{Client, fetch_checkpoint, fetch_files};
use rove_protocol::JobId;
use rove_protocol::rest::{self, Checkpoint, Job, JobState};
use rove_units::{approximate_duration, count};

use super::report::{JobArgs, get_job};
use super::target::Target;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The folder for the files; an array's jobs each get one in it [default: NAME.out, or NAME.checkpoint]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Download the newest checkpoint for `rove restore`, or with =N the one of that number
    #[arg(long, value_name = "N", require_equals = true)]
    checkpoint: Option<Option<u64>>,
    #[command(flatten)]
    target: JobArgs,
}

impl Args {
    pub async fn run(self) -> Result<()> {
        let client = self.target.common.server.client()?;
        if let Some(number) = self.checkpoint {
            return self.checkpoint(&client, number).await;
        }
        let id = self.target.job;
        let target = Target::find(&client, id).await?;
        let (output, files) = match &target {
            Target::Job(job) => {
                let output = self.output_for(&job.name, "out");
                let (files, checkpoint) = fetch_files(&client, id, &output).await?;
                explain_source(&client, id, checkpoint).await?;
                (output, files)
            }
            Target::Array(jobs) => {
                let name = jobs[0].name.rsplit_once('_').map_or("array", |it| it.0);
                let output = self.output_for(name, "out");
                let files = fetch_array(&client, id, jobs, &output).await?;
                (output, files)
            }
        };
        let has_ended = target.jobs().iter().all(|job| job.state.has_ended());
        match files.len() {
            _ if self.target.common.json => terminal::print_json(&files)?,
            0 if has_ended => eprintln!("rove: job {id} left no files"),
            0 => eprintln!("rove: job {id} has no files yet"),
            files => eprintln!("rove: fetched {} into {output:?}", count(files, "file")),
        }
        Ok(())
    }

    /// Whoever submitted the job chose its name, so it must not choose a path here.
    fn output_for(&self, name: &str, extension: &str) -> PathBuf {
        let name = name.replace(|c: char| c == '/' || c.is_control(), "_");
        (self.output.clone()).unwrap_or_else(|| format!("{name}.{extension}").into())
    }

    async fn checkpoint(&self, client: &Client, number: Option<u64>) -> Result<()> {
        let id = self.target.job;
        let job = get_job(client, id).await?;
        if number.or(job.last_checkpoint).is_none() && job.state == JobState::Running {
            // Asking for a running job's files has it take a checkpoint.
            (client.send(client.api(Method::GET, &format!("/jobs/{id}/files")))).await?;
        }
        let all: Vec<Checkpoint> = client.get(&format!("/jobs/{id}/checkpoints")).await?;
        let is_wanted = |it: &&Checkpoint| it.kept && number.is_none_or(|n| n == it.number);
        let checkpoint = all.iter().rfind(is_wanted);
        let checkpoint = checkpoint.with_context(|| explain_absence(&job, &all))?;
        let (number, output) = (checkpoint.number, self.output_for(&job.name, "checkpoint"));
        let fetched = fetch_checkpoint(client, id, number, &output).await;
        fetched.with_context(|| format!("cannot fetch checkpoint {number} into {output:?}"))?;
        if self.target.common.json {
            return Ok(terminal::print_json(checkpoint)?);
        }
        eprintln!("rove: fetched checkpoint {number} into {output:?}, for `rove restore`");
        Ok(())
    }
}

fn explain_absence(job: &Job, all: &[Checkpoint]) -> String {
    let kept = all.iter().filter(|checkpoint| checkpoint.kept);
    let kept: Vec<String> = kept.map(|it| it.number.to_string()).collect();
    let id = job.id;
    match job.state {
        _ if !kept.is_empty() => {
            let kept = kept.join(" and ");
            format!("of job {id}'s checkpoints, the server keeps only {kept}")
        }
        JobState::Succeeded => {
            format!(
                "job {id} has succeeded, so its checkpoints are gone: `rove fetch {id}` gives its files"
            )
        }
        state if state.has_ended() && !job.resumable => {
            format!("job {id} ended under an earlier release, which kept no checkpoints")
        }
        state if state.has_ended() => format!(
            "job {id} ended before its first checkpoint: `rove resume {id}` starts it again"
        ),
        state => format!("job {id} is {state}, and has no checkpoint yet"),
    }
}

/// Says so if the files are not a result. It goes to standard error, also beside JSON.
async fn explain_source(client: &Client, id: JobId, checkpoint: Option<u64>) -> Result<()> {
    let Some(number) = checkpoint else {
        return Ok(());
    };
    let all: Vec<Checkpoint> = client.get(&format!("/jobs/{id}/checkpoints")).await?;
    let age = |it: &Checkpoint| Timestamp::now().duration_since(it.time).as_secs_f64();
    let taken = all.iter().find(|it| it.number == number);
    let taken = taken.map_or(String::new(), |it| {
        format!(", taken {} ago", approximate_duration(age(it)))
    });
    eprintln!(
        "rove: job {id} has delivered no result: its files are those of checkpoint {number}{taken}"
    );
    Ok(())
}

/// Each job's files go into a folder that is named after its index.
async fn fetch_array(
    client: &Client,
    id: JobId,
    jobs: &[Job],
    output: &Path,
) -> Result<Vec<rest::File>> {
    let (mut all, mut unfinished) = (Vec::new(), 0);
    for job in jobs {
        let index = job.array.map_or(0, |array| array.index).to_string();
        let (files, checkpoint) = fetch_files(client, job.id, &output.join(&index)).await?;
        unfinished += usize::from(checkpoint.is_some() || !job.state.has_ended());
        for file in files {
            let path = format!("{index}/{}", file.path);
            all.push(rest::File { path, ..file });
        }
    }
    if unfinished > 0 {
        eprintln!(
            "rove: {unfinished} of the {} jobs of array {id} had delivered no result: \
             any files of theirs are those of their last checkpoints",
            jobs.len()
        );
    }
    Ok(all)
}
