//! `rove logs`.

use std::io::{self, ErrorKind, Write};

use anyhow::Result;
use rove_client::{Client, Error, Follower};
use rove_protocol::JobId;
use rove_protocol::rest::{Job, Stream};

use super::connection::ServerFlag;
use super::report::watch;
use super::target::Target;

const ROLLBACK_ADVICE: &str =
    ". What was shown is not repeated; if the job now prints something else, `rove logs` has that";

#[derive(clap::Args)]
pub struct LogsArgs {
    /// The id of a job, or of an array for one job's output after another's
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
        for job in Target::find(&client, self.job).await?.jobs() {
            match self.print(&client, job).await {
                Err(Error::Local(error)) if error.kind() == ErrorKind::BrokenPipe => break,
                result => result?,
            }
        }
        Ok(())
    }

    async fn print(&self, client: &Client, job: &Job) -> Result<(), Error> {
        let log = |stream| Follower::log(client, job.id, (stream, self.rank), self.follow);
        let (stdout, stderr) = (
            copy(log(Stream::Stdout), io::stdout()),
            copy(log(Stream::Stderr), io::stderr()),
        );
        if self.follow {
            tokio::try_join!(stdout, stderr, watch(client, job, ROLLBACK_ADVICE)).map(drop)
        } else {
            stdout.await.and(stderr.await)
        }
    }
}

async fn copy(mut log: Follower<'_>, mut to: impl Write) -> Result<(), Error> {
    while let Some(piece) = log.next().await? {
        to.write_all(&piece)?;
        to.flush()?;
    }
    Ok(())
}
