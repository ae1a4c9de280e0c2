//! Between a supervisor and its runner: JSON lines on the runner's stdin and stdout.

use std::ffi::OsString;
use std::net::{IpAddr, SocketAddr};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rove_job::limits::STATUS_PERIOD;
use rove_protocol::link::{Assignment, Commit, Finish};
use rove_status::Status;
use rove_units::format_duration;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Lines, Take};
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::time::{Interval, MissedTickBehavior};

use crate::breakdown::{Breakdown, OomWatch};
use crate::folder::Folder;

/// In one line. A runner is not trusted with the agent's memory.
const MAX_NEWS_BYTES: u64 = 16 << 20;

/// The first line that a runner reads. If the job has other parts, their group follows when it listens.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Start {
    pub folder: Folder,
    pub assignment: Assignment,
    /// From a checkpoint, so [`Step`]s follow.
    pub restores: bool,
    pub part: usize,
    /// The agent's name and speed, for summaries.
    pub host: String,
    pub speed: Option<f64>,
    /// Where it listens for other parts.
    pub address: IpAddr,
    pub cores: u32,
}

/// What a runner that has said [`News::Prepared`] is to do with the folder's manifest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Step {
    /// A later one will follow.
    Preload,
    Restore,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum News {
    /// Sent regularly, whatever the runner is busy with.
    Alive,
    /// It has compiled or preloaded, and waits for a [`Step`].
    Prepared,
    /// It waits to be told the group.
    Listening(SocketAddr),
    /// Loaded, and waiting for `Run`.
    Ready,
    /// Sent regularly once the guest has started.
    Status(Status),
    /// The period has passed, or the guest asks.
    CheckpointDue,
    /// For a checkpoint from which it is not to go on.
    Stopped,
    /// The manifest is in the folder, and the rest is for the agent to fill in.
    Saved(Commit),
    SaveFailed {
        reason: String,
        /// Another try would fail too.
        is_lasting: bool,
    },
    /// A newer summary is in the folder.
    Summarized,
    Warning(String),
    /// Before `Ended`: some of the files that the job has made or changed, with their modes.
    Outputs(Vec<(OsString, u32)>),
    Ended(Finish),
    /// Another host, or another try, may do better.
    Broken(Breakdown),
    /// Another part is gone.
    Disconnected(String),
}

pub fn line(message: &impl Serialize) -> Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

/// The supervisor's end.
pub struct Runner {
    child: Child,
    oom_watch: OomWatch,
    commands: ChildStdin,
    news: Lines<Take<BufReader<ChildStdout>>>,
    /// Silence is counted in ticks, so time in which the agent itself stood still does not count.
    ticks: Interval,
    silence: Duration,
    longest_silence: Duration,
}

impl Runner {
    pub fn start(mut command: tokio::process::Command, longest_silence: Duration) -> Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let oom_watch = OomWatch::new();
        let mut child = (command.kill_on_drop(true).spawn()).context("cannot start a runner")?;
        let (commands, news) = (child.stdin.take().zip(child.stdout.take())).context("no pipes")?;
        let news = BufReader::new(news).take(MAX_NEWS_BYTES).lines();
        let mut ticks = tokio::time::interval(STATUS_PERIOD);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Ok(Self {
            child,
            oom_watch,
            commands,
            news,
            ticks,
            silence: Duration::ZERO,
            longest_silence,
        })
    }

    pub async fn send(&mut self, message: &impl Serialize) -> Result<()> {
        // A runner that has gone has left its last news, or its exit status, for `next`.
        let _ = self.commands.write_all(&line(message)?).await;
        Ok(())
    }

    /// Can be cancelled without losing anything.
    pub async fn next(&mut self) -> Result<News> {
        loop {
            tokio::select! {
                biased;
                line = self.news.next_line() => {
                    self.silence = Duration::ZERO;
                    self.news.get_mut().set_limit(MAX_NEWS_BYTES);
                    match line?.and_then(|line| serde_json::from_str(&line).ok()) {
                        Some(News::Alive) => {}
                        Some(news) => return Ok(news),
                        None => break,
                    }
                }
                _ = self.ticks.tick() => {
                    self.silence += STATUS_PERIOD;
                    let limit = format_duration(self.longest_silence);
                    ensure!(self.silence <= self.longest_silence, "its runner was frozen for {limit}");
                }
            }
        }
        let _ = self.child.start_kill();
        let status = self.child.wait().await?;
        Err(self.oom_watch.examine("runner", status).into())
    }

    pub fn pid(&self) -> Option<u32> {
        self.child.id()
    }

    pub async fn kill(&mut self) {
        // It fails only if the runner has gone already.
        let _ = self.child.kill().await;
    }
}
