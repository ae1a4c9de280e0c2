//! A loaded job, from its first command to its end.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{fs, io};

use anyhow::{Context, Result};
use rove_checkpoint::Directory;
use rove_checkpoint::Error::{ManifestInvalid, SpecialFile, TooLarge};
use rove_engine::{Error, Event, Job, Outcome, RankStatus, Status};
use rove_protocol::link::{self, Commit, Finish};
use rove_protocol::rest::{Progress, Usage};

use super::tell;
use crate::folder::Folder;
use crate::limits::{GUEST_REQUEST_PATIENCE, LEAST_LOAD_WINDOW, STATUS_PERIOD};
use crate::pipe::{Command, News, Start};

pub fn run(job: &Arc<Job>, start: &Start, directory: Directory) -> Result<Outcome> {
    let commands = listen(job.clone());
    tell(&News::Ready)?;
    let first = job.status();
    let mut session = Session {
        every: job.settings().every,
        saved_at: Some(first.running_time),
        first,
        job,
        folder: &start.folder,
        time_limit: start.assignment.spec.time,
        is_whole: start.assignment.parts.len() == 1,
        is_halted: false,
        directory,
    };
    session.run(&commands)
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

struct Session<'a> {
    job: &'a Job,
    folder: &'a Folder,
    directory: Directory,
    every: Option<Duration>,
    time_limit: Option<Duration>,
    /// All the job's ranks are here.
    is_whole: bool,
    /// It has reached a limit, and waits for the server to have it saved.
    is_halted: bool,
    /// The running time of the last checkpoint. None once the agent knows that the next is due.
    saved_at: Option<Duration>,
    /// As the job was loaded.
    first: Status,
}

impl Session<'_> {
    fn run(&mut self, commands: &mpsc::Receiver<Command>) -> Result<Outcome> {
        // A status means that the guest has started, so there is none until then.
        for command in commands {
            self.obey(command)?;
            if matches!(command, Command::Run | Command::Cancel) {
                break;
            }
        }
        loop {
            let status = self.job.status();
            let time_left = (self.time_limit).map(|it| it.saturating_sub(status.running_time));
            if time_left == Some(Duration::ZERO) {
                self.halt();
            }
            tell(&News::Status(self.describe(&status)))?;
            if let Ok(command) = commands.try_recv() {
                self.obey(command)?;
                continue;
            }
            let due_at = self.saved_at.zip(self.every).map(|(at, every)| at + every);
            let patience = match due_at.map(|at| at.saturating_sub(status.running_time)) {
                Some(Duration::ZERO) => {
                    self.ask_for_checkpoint()?;
                    STATUS_PERIOD
                }
                left => left.unwrap_or(STATUS_PERIOD).min(STATUS_PERIOD),
            };
            let until_limit = time_left.filter(|left| !left.is_zero());
            match self.job.wait(patience.min(until_limit.unwrap_or(patience))) {
                Some(Event::Ended(outcome)) => return Ok(outcome),
                Some(Event::CheckpointRequested) => self.serve_guest_request(commands)?,
                Some(Event::Warning(message)) => tell(&News::Warning(message))?,
                None => {}
            }
        }
    }

    /// A job on one host stops by itself, even while the server is away. Several hosts must all
    /// pause together, so they wait for the server's word.
    fn halt(&mut self) {
        if self.is_whole && !std::mem::replace(&mut self.is_halted, true) {
            self.job.pause();
        }
    }

    fn resume(&self) {
        if !self.is_halted {
            self.job.resume();
        }
    }

    fn describe(&self, now: &Status) -> link::Status {
        let window = now.running_time.saturating_sub(self.first.running_time);
        let load = |(now, first): (&RankStatus, &RankStatus)| {
            (
                now.rank,
                now.busy.saturating_sub(first.busy).div_duration_f32(window),
            )
        };
        let (ranks, resident_bytes) = (now.ranks.iter().zip(&self.first.ranks), resident_bytes());
        link::Status {
            cores: now.cores,
            usage: usage(now),
            loads: ranks
                .filter(|_| window >= LEAST_LOAD_WINDOW)
                .map(load)
                .collect(),
            is_adapting: now.changing_world,
            data_bytes: resident_bytes.unwrap_or(now.memory_bytes),
            resident_bytes,
            files_bytes: None,
            waits_for_disk: now.waits_for_disk,
        }
    }

    fn ask_for_checkpoint(&mut self) -> Result<()> {
        self.saved_at
            .take()
            .map_or(Ok(()), |_| tell(&News::CheckpointDue))
    }

    /// The guest goes on at the next `wait`, so the checkpoint is taken before that. If the last one
    /// is still being sent, it is taken later instead: the guest must not wait for the server.
    fn serve_guest_request(&mut self, commands: &mpsc::Receiver<Command>) -> Result<()> {
        self.ask_for_checkpoint()?;
        while self.saved_at.is_none()
            && let Ok(command) = commands.recv_timeout(GUEST_REQUEST_PATIENCE)
        {
            self.obey(command)?;
        }
        Ok(())
    }

    fn obey(&mut self, command: Command) -> Result<()> {
        match command {
            Command::Run => self.resume(),
            Command::Halt => self.halt(),
            Command::Resize(cores) => self.job.resize(cores).context("cannot resize")?,
            Command::Save { hold } => self.save(hold)?,
            Command::Cancel => {}
        }
        Ok(())
    }

    fn save(&mut self, hold: bool) -> Result<()> {
        let draft = self.job.copy_ahead(&self.directory, &|| false);
        let stopped = Instant::now();
        if !self.job.pause() {
            return Ok(());
        }
        if hold {
            tell(&News::Stopped)?;
        }
        let status = self.job.status();
        let captured = draft.capture();
        if !hold {
            self.resume();
        }
        let pause_seconds = stopped.elapsed().as_secs_f64();
        self.saved_at = Some(status.running_time);
        let handed_over = captured.map_err(anyhow::Error::from).and_then(|captured| {
            let hot_bytes = captured.hot_bytes;
            let (mut manifest, _) = captured.commit()?;
            manifest.settings.time_limit = self.time_limit;
            fs::write(self.folder.manifest(), manifest.to_bytes())
                .context("cannot write the manifest")?;
            Ok(Commit {
                usage: usage(&status),
                hot_bytes,
                pause_seconds,
                ..Commit::default()
            })
        });
        tell(&match handed_over {
            Ok(commit) => News::Saved(commit),
            Err(error) => News::SaveFailed {
                reason: format!("{error:#}"),
                is_lasting: matches!(
                    error.downcast_ref(),
                    Some(Error::Checkpoint(
                        TooLarge { .. } | ManifestInvalid(_) | SpecialFile(_)
                    ))
                ),
            },
        })
    }
}

/// The memory that this process has touched, which for stacks is far less than their size.
fn resident_bytes() -> Option<u64> {
    let text = fs::read_to_string("/proc/self/statm").ok()?;
    let mut pages = text.split(' ').skip(1).map(str::parse::<u64>);
    let (resident, of_files) = (pages.next()?.ok()?, pages.next()?.ok()?);
    Some(resident.saturating_sub(of_files) * rustix::param::page_size() as u64)
}

pub fn usage(status: &Status) -> Usage {
    Usage {
        running_seconds: status.running_time.as_secs_f64(),
        memory_bytes: status.memory_bytes,
        in_parallel_region: status.in_parallel_region,
        progress: status.progress.as_ref().map(|progress| Progress {
            done: progress.done,
            total: progress.total,
            seconds_left: progress.seconds_left,
        }),
    }
}
