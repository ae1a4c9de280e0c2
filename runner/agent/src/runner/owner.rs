//! The owner of a job on a grid: its agent, at the other end of the pipe.

use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{fs, io};

use anyhow::{Result, bail};
use rove_checkpoint::Directory;
use rove_engine::{Error, Job, Outcome};
use rove_job::{Command, End, Owner, Reason, Report, Saved, Saving, Supervisor};
use rove_protocol::link::{Commit, Finish};

use super::tell;
use crate::folder::Folder;
use crate::pipe::{News, Start};

pub fn supervise(job: &Arc<Job>, start: &Start, directory: Directory) -> Result<Outcome> {
    let mut agent = Agent {
        commands: listen(job.clone()),
        folder: &start.folder,
        directory: Arc::new(directory),
        has_started: false,
    };
    let saving = match start.assignment.parts.len() {
        1 => Saving::Alone,
        _ => Saving::WithOtherParts,
    };
    tell(&News::Ready)?;
    match Supervisor::new(job, &mut agent, saving, None).run()? {
        End::Finished(outcome) => Ok(outcome),
        End::Stopped => bail!("its runner has stopped"),
    }
}

/// Reads commands on a thread of its own, so that a cancel gets through whatever the job does.
fn listen(job: Arc<Job>) -> mpsc::Receiver<Command> {
    let (sender, commands) = mpsc::channel();
    std::thread::spawn(move || {
        let lines = io::stdin().lines().map_while(Result::ok);
        for command in lines.map_while(|line| serde_json::from_str(&line).ok()) {
            if command == Command::Cancel {
                job.cancel();
            }
            let _ = sender.send(command);
            job.interrupt();
        }
        std::process::exit(Finish::FAILURE.into());
    });
    commands
}

struct Agent<'a> {
    commands: mpsc::Receiver<Command>,
    folder: &'a Folder,
    directory: Arc<Directory>,
    /// A status tells the server that the guest has started, so there is none until then.
    has_started: bool,
}

impl Owner for Agent<'_> {
    fn command(&mut self, patience: Duration) -> Option<Command> {
        let command = match self.has_started {
            true => self.commands.recv_timeout(patience).ok(),
            false => self.commands.recv().ok(),
        };
        self.has_started |= command == Some(Command::Run);
        command
    }

    fn hear(&mut self, report: Report) -> Result<()> {
        tell(&match report {
            Report::Status(_) if !self.has_started => return Ok(()),
            Report::Status(mut status) => {
                status.resident_bytes = resident_bytes();
                status.data_bytes = status.resident_bytes.unwrap_or(status.usage.memory_bytes);
                News::Status(status)
            }
            Report::Warning(warning) => News::Warning(warning),
            // The server sees that in the status. It calls the last checkpoint, and repeats the
            // call if that fails, which it can also do on its way to the store.
            Report::SaveIsDue(Reason::TimeLimit) => return Ok(()),
            Report::SaveIsDue(_) => News::CheckpointDue,
            Report::Held => News::Stopped,
            Report::Saved(_, saved) => self.hand_over(saved),
            Report::SaveFailed(_, cause) => News::SaveFailed {
                reason: cause.to_string(),
                is_lasting: cause.is_lasting(),
            },
        })
    }

    fn directory(&mut self) -> Result<Arc<Directory>, Error> {
        Ok(self.directory.clone())
    }
}

impl Agent<'_> {
    fn hand_over(&self, saved: &Saved) -> News {
        match fs::write(self.folder.manifest(), saved.manifest.to_bytes()) {
            Ok(()) => News::Saved(Commit {
                usage: saved.usage.clone(),
                hot_bytes: saved.hot_bytes,
                pause_seconds: saved.pause.as_secs_f64(),
                ..Commit::default()
            }),
            Err(cause) => News::SaveFailed {
                reason: format!("cannot write the manifest: {cause}"),
                is_lasting: false,
            },
        }
    }
}

/// The memory that this process has touched, which for stacks is far less than their size.
fn resident_bytes() -> Option<u64> {
    let text = fs::read_to_string("/proc/self/statm").ok()?;
    let mut pages = text.split(' ').skip(1).map(str::parse::<u64>);
    let (resident, of_files) = (pages.next()?.ok()?, pages.next()?.ok()?);
    Some(resident.saturating_sub(of_files) * rustix::param::page_size() as u64)
}
