//! `rove logs` and `rove fetch`.

use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use reqwest::Method;
use rove_client::{Client, Follower};
use rove_protocol::JobId;
use rove_protocol::archive::Unpacker;
use rove_protocol::rest::{self, Stream};

use super::connection::ServerFlag;
use super::report::{JobArgs, get_job, watch};
use crate::terminal;

const ROLLBACK_ADVICE: &str =
    ". What was shown is not repeated; if the job now prints something else, `rove logs` has that";

#[derive(clap::Args)]
pub struct LogsArgs {
    /// The job's id
    job: JobId,
    /// Go on until the job ends
    #[arg(short, long)]
    follow: bool,
    /// Show only this rank [default: all, by whole lines]
    #[arg(long, value_name = "N")]
    rank: Option<u32>,
    #[command(flatten)]
    server: ServerFlag,
}

impl LogsArgs {
    pub async fn run(self) -> Result<()> {
        let client = self.server.client()?;
        let job = get_job(&client, self.job).await?;
        let log = |stream| Follower::log(&client, job.id, (stream, self.rank), self.follow);
        let (stdout, stderr) = (
            copy(log(Stream::Stdout), io::stdout()),
            copy(log(Stream::Stderr), io::stderr()),
        );
        let copied = if self.follow {
            tokio::try_join!(stdout, stderr, watch(&client, &job, ROLLBACK_ADVICE)).map(drop)
        } else {
            async { stdout.await.and(stderr.await) }.await
        };
        match copied {
            Err(rove_client::Error::Local(error)) if error.kind() == ErrorKind::BrokenPipe => {
                Ok(())
            }
            result => Ok(result?),
        }
    }
}

async fn copy(mut log: Follower<'_>, mut to: impl Write) -> Result<(), rove_client::Error> {
    while let Some(piece) = log.next().await? {
        to.write_all(&piece)?;
        to.flush()?;
    }
    Ok(())
}

#[derive(clap::Args)]
pub struct FetchArgs {
    /// The folder for the files [default: NAME.out]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    target: JobArgs,
}

impl FetchArgs {
    pub async fn run(self) -> Result<()> {
        let JobArgs { job: id, common } = self.target;
        let client = common.server.client()?;
        let name = get_job(&client, id).await?.name;
        let files: Vec<rest::File> = client.get(&format!("/jobs/{id}/files")).await?;
        let output = self.output.unwrap_or_else(|| default_output(&name));
        if !files.is_empty() {
            let fetched = fetch(&client, id, &output).await;
            fetched.with_context(|| format!("cannot fetch the files into {output:?}"))?;
        }
        match files.len() {
            _ if common.json => terminal::print_json(&files)?,
            0 => eprintln!("rove: job {id} left no files"),
            1 => eprintln!("rove: fetched 1 file into {output:?}"),
            count => eprintln!("rove: fetched {count} files into {output:?}"),
        }
        Ok(())
    }
}

/// Whoever submitted the job chose its name, so it must not choose a path here.
fn default_output(name: &str) -> PathBuf {
    let name = name.replace(|c: char| c == '/' || c.is_control(), "_");
    format!("{name}.out").into()
}

/// Unpacks aside first, so that a bad or broken download replaces nothing.
async fn fetch(client: &Client, id: JobId, output: &Path) -> Result<()> {
    fs::create_dir_all(output)?;
    let aside = tempfile::Builder::new()
        .prefix(".rove-fetch")
        .tempdir_in(output)?;
    let (archive, tree) = (aside.path().join("archive"), aside.path().join("tree"));
    client
        .download(
            client.api(Method::GET, &format!("/jobs/{id}/files.tar")),
            &archive,
        )
        .await?;
    let mut unpacker = Unpacker::new(&tree)?;
    unpacker.unpack(BufReader::new(File::open(&archive)?))?;
    fs::remove_file(archive)?;
    Ok(rove_checkpoint::export(&tree, &unpacker.finish()?, output)?)
}
