//! `rove fetch`.

use std::fs::{self, File};
use std::io::BufReader;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use reqwest::{Method, Response};
use rove_archive::Unpacker;
use rove_client::Client;
use rove_protocol::JobId;
use rove_protocol::rest::{self, Checkpoint, Job, JobState};
use rove_protocol::storage::{CHECKPOINT_HEADER, list_of_files};
use tempfile::TempDir;

use super::progress::download;
use super::report::{JobArgs, get_job};
use super::target::Target;
use crate::terminal;
use rove_units::approximate_duration;

/// Where an archive is unpacked, within its temporary folder.
const TREE: &str = "tree";
/// The two blocks of zeros that end an archive.
const EMPTY_ARCHIVE_BYTES: u64 = 1024;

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
        if number.or(job.last_checkpoint).is_none() && job.state == JobState::Running {
            // Asking for a running job's files has it take a checkpoint.
            (client.send(client.api(Method::GET, &format!("/jobs/{id}/files")))).await?;
        }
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
    let age = |it: &Checkpoint| {
        Timestamp::now()
            .duration_since(it.time)
            .as_secs_f64()
            .max(0.0)
    };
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

/// Gives the number of the checkpoint that they come from too, unless they are a result. One
/// request gives all of it, since a job that runs would answer each differently.
async fn fetch_files(
    client: &Client,
    id: JobId,
    output: &Path,
) -> Result<(Vec<rest::File>, Option<u64>)> {
    let request = client.api(Method::GET, &format!("/jobs/{id}/files.tar"));
    let response = client.send(request).await?;
    let checkpoint = response.headers().get(CHECKPOINT_HEADER);
    let checkpoint = checkpoint.and_then(|it| it.to_str().ok()?.parse().ok());
    if response.content_length() == Some(EMPTY_ARCHIVE_BYTES) {
        return Ok((Vec::new(), checkpoint));
    }
    let fetched = async {
        fs::create_dir_all(output)?;
        let (aside, paths) = fetch_aside(client, response, output).await?;
        let (tree, mut files) = (aside.path().join(TREE), Vec::new());
        for path in &paths {
            files.push((
                path.as_os_str().as_bytes(),
                fs::metadata(tree.join(path))?.len(),
            ));
        }
        rove_checkpoint::export(&tree, &paths, output)?;
        anyhow::Ok(list_of_files(&files))
    };
    let fetched = fetched.await;
    let files = fetched.with_context(|| format!("cannot fetch the files into {output:?}"))?;
    Ok((files, checkpoint))
}

/// Takes the content of the archive's one folder. A checkpoint must not be mixed with another.
async fn fetch_folder(client: &Client, path: &str, output: &Path) -> Result<()> {
    let is_in_use = fs::read_dir(output).is_ok_and(|mut entries| entries.next().is_some());
    ensure!(
        !is_in_use,
        "it is not empty: name another folder with --output"
    );
    fs::create_dir_all(output)?;
    let directory = rove_checkpoint::Directory::open(output)?;
    directory.make_private();
    let response = client.send(client.api(Method::GET, path)).await?;
    let (aside, _) = fetch_aside(client, response, output).await?;
    let top = fs::read_dir(aside.path().join(TREE))?.next();
    for entry in fs::read_dir(top.context("the archive is empty")??.path())? {
        let entry = entry?;
        fs::rename(entry.path(), output.join(entry.file_name()))?;
    }
    directory.make_private();
    Ok(())
}

/// Unpacks an archive into a temporary folder within `output`, so that a bad or broken download
/// replaces nothing. Gives the archive's paths too.
async fn fetch_aside(
    client: &Client,
    response: Response,
    output: &Path,
) -> Result<(TempDir, Vec<PathBuf>)> {
    let aside = tempfile::Builder::new()
        .prefix(".rove-fetch")
        .tempdir_in(output)?;
    let archive = aside.path().join("archive");
    download(client, response, &archive).await?;
    let mut unpacker = Unpacker::new(&aside.path().join(TREE))?;
    unpacker.unpack(BufReader::new(File::open(&archive)?))?;
    fs::remove_file(archive)?;
    Ok((aside, unpacker.finish()?))
}
