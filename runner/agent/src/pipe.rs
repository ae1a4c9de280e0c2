//! Between a supervisor and its runner: JSON lines on the runner's stdin and stdout.

use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, Result, anyhow};
use rove_protocol::link::{Brief, Finish};
use rove_protocol::rest::Usage;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdin, ChildStdout};

use crate::folder::Folder;

/// The first line that a runner reads.
#[derive(Debug, Serialize, Deserialize)]
pub struct Start {
    pub folder: Folder,
    /// None to restore the folder's checkpoint.
    pub brief: Option<Brief>,
    pub cores: u32,
    pub code_cache: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Command {
    Run,
    Resize(u32),
    /// Takes a checkpoint, and then stands still if `hold`.
    Save {
        hold: bool,
    },
    Cancel,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum News {
    /// Loaded, and waiting for `Run`.
    Ready,
    /// Sent regularly once the guest has started.
    Status {
        cores: u32,
        usage: Usage,
    },
    /// The period has passed, or the guest asks.
    CheckpointDue,
    Saved(Usage),
    SaveFailed(String),
    Warning(String),
    Ended(Finish),
    /// Another host, or another try, may do better.
    Broken(String),
}

pub fn line(message: &impl Serialize) -> Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

/// The supervisor's end.
pub struct Runner {
    child: Child,
    commands: ChildStdin,
    news: Lines<BufReader<ChildStdout>>,
}

impl Runner {
    pub fn spawn() -> Result<Self> {
        // This very program, even if its file has been replaced by a later release.
        let mut child = tokio::process::Command::new("/proc/self/exe")
            .arg0("rove")
            .arg("runner")
            .env_remove("ROVE_TOKEN")
            // Ctrl-C is for the agent, and must not look like a crash of its runners.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .context("cannot start a runner")?;
        let (commands, news) = (child.stdin.take().zip(child.stdout.take())).context("no pipes")?;
        let news = BufReader::new(news).lines();
        Ok(Self {
            child,
            commands,
            news,
        })
    }

    pub async fn send(&mut self, message: &impl Serialize) -> Result<()> {
        // A runner that has gone has left its last news, or its exit status, for `next`.
        let _ = self.commands.write_all(&line(message)?).await;
        Ok(())
    }

    /// Can be cancelled without losing anything.
    pub async fn next(&mut self) -> Result<News> {
        match self.news.next_line().await? {
            Some(line) if let Ok(news) = serde_json::from_str(&line) => Ok(news),
            _ => {
                let _ = self.child.start_kill();
                Err(anyhow!("its runner died ({})", self.child.wait().await?))
            }
        }
    }

    pub async fn kill(&mut self) {
        // It fails only if the runner has gone already.
        let _ = self.child.kill().await;
    }
}
