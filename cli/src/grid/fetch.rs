//! `rove fetch`.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rove_client::Client;
use rove_protocol::JobId;
use rove_protocol::archive::Unpacker;
use rove_protocol::rest::{self, Checkpoint, Job};
use tempfile::TempDir;

use super::progress::download;
use super::report::{JobArgs, get_job};
use super::target::Target;
use crate::terminal;

/// Where an archive is unpacked, within its temporary folder.
const TREE: &str = "tree";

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
        let (output, files) = match Target::find(&client, id).await? {
            Target::Job(job) => {
                let output = self.output_for(&job.name, "out");
                let files = fetch_files(&client, id, &output).await?;
                (output, files)
            }
            Target::Array(jobs) => {
                let name = jobs[0].name.rsplit_once('_').map_or("array", |it| it.0);
                let output = self.output_for(name, "out");
                let files = fetch_array(&client, id, &jobs, &output).await?;
                (output, files)
            }
        };
        match files.len() {
            _ if self.target.common.json => terminal::print_json(&files)?,
            0 => eprintln!("rove: job {id} left no files"),
            1 => eprintln!("rove: fetched 1 file into {output:?}"),
            count => eprintln!("rove: fetched {count} files into {output:?}"),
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
        let all: Vec<Checkpoint> = client.get(&format!("/jobs/{id}/checkpoints")).await?;
        let is_wanted = |it: &&Checkpoint| it.kept && number.is_none_or(|n| n == it.number);
        let checkpoint = all.iter().rfind(is_wanted);
        let checkpoint = checkpoint.with_context(|| explain_absence(&job, &all))?;
        let (number, output) = (checkpoint.number, self.output_for(&job.name, "checkpoint"));
        let path = format!("/jobs/{id}/checkpoints/{number}");
        let fetched = fetch_folder(client, &path, &output).await;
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
    if job.state.has_ended() {
        format!("job {id} has ended, and so its checkpoints are gone")
    } else if kept.is_empty() {
        format!("job {id} has no checkpoint: take one with `rove checkpoint {id}`")
    } else {
        format!(
            "of job {id}'s checkpoints, the server keeps only {}",
            kept.join(" and ")
        )
    }
}

/// Each job's files go into a folder that is named after its index.
async fn fetch_array(
    client: &Client,
    id: JobId,
    jobs: &[Job],
    output: &Path,
) -> Result<Vec<rest::File>> {
    ensure!(
        jobs.iter().all(|job| job.state.has_ended()),
        "not all jobs of array {id} have ended: use `rove wait {id}` first, or fetch single jobs"
    );
    let mut all = Vec::new();
    for job in jobs {
        let index = job.array.map_or(0, |array| array.index).to_string();
        for file in fetch_files(client, job.id, &output.join(&index)).await? {
            let path = format!("{index}/{}", file.path);
            all.push(rest::File { path, ..file });
        }
    }
    Ok(all)
}

async fn fetch_files(client: &Client, id: JobId, output: &Path) -> Result<Vec<rest::File>> {
    let files: Vec<rest::File> = client.get(&format!("/jobs/{id}/files")).await?;
    if !files.is_empty() {
        let fetched = async {
            fs::create_dir_all(output)?;
            let (aside, paths) =
                fetch_aside(client, &format!("/jobs/{id}/files.tar"), output).await?;
            anyhow::Ok(rove_checkpoint::export(
                &aside.path().join(TREE),
                &paths,
                output,
            )?)
        };
        let fetched = fetched.await;
        fetched.with_context(|| format!("cannot fetch the files into {output:?}"))?;
    }
    Ok(files)
}

/// Takes the content of the archive's one folder. A checkpoint must not be mixed with another.
async fn fetch_folder(client: &Client, path: &str, output: &Path) -> Result<()> {
    let is_in_use = fs::read_dir(output).is_ok_and(|mut entries| entries.next().is_some());
    ensure!(
        !is_in_use,
        "it is not empty: name another folder with --output"
    );
    fs::create_dir_all(output)?;
    let (aside, _) = fetch_aside(client, path, output).await?;
    let top = fs::read_dir(aside.path().join(TREE))?.next();
    for entry in fs::read_dir(top.context("the archive is empty")??.path())? {
        let entry = entry?;
        fs::rename(entry.path(), output.join(entry.file_name()))?;
    }
    Ok(())
}

/// Unpacks an archive into a temporary folder within `output`, so that a bad or broken download
/// replaces nothing. Gives the archive's paths too.
async fn fetch_aside(
    client: &Client,
    path: &str,
    output: &Path,
) -> Result<(TempDir, Vec<PathBuf>)> {
    let aside = tempfile::Builder::new()
        .prefix(".rove-fetch")
        .tempdir_in(output)?;
    let archive = aside.path().join("archive");
    download(client, path, &archive).await?;
    let mut unpacker = Unpacker::new(&aside.path().join(TREE))?;
    unpacker.unpack(BufReader::new(File::open(&archive)?))?;
    fs::remove_file(archive)?;
    Ok((aside, unpacker.finish()?))
}
