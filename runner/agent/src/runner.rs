//! The process that runs one job, on the commands of its agent.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, Result};
use rove_checkpoint::{Directory, Manifest};
use rove_engine::{Error, Event, Host, Job, Outcome, Status, Stdin};
use rove_protocol::archive;
use rove_protocol::link::{Brief, Finish, Part};
use rove_protocol::rest::{Progress, Stream, Usage};
use rustix::process::Signal;

use crate::folder::Folder;
use crate::limits::{GUEST_REQUEST_PATIENCE, STATUS_PERIOD};
use crate::pipe::{self, Command, News, Start};

/// The whole life of a runner process.
pub fn serve() -> Result<()> {
    // The end of stdin says the same, but only to a runner that is not stuck.
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    // It was started through /proc/self/exe, and would show as `exe`.
    rustix::thread::set_name(c"rove")?;
    let mut line = String::new();
    if io::stdin().read_line(&mut line)? == 0 {
        return Ok(());
    }
    let start = serde_json::from_str(&line).context("only an agent can start a runner")?;
    tell(&match run(start) {
        Ok(finish) => News::Ended(finish),
        Err(error) => News::Broken(format!("{error:#}")),
    })
}

fn tell(news: &News) -> Result<()> {
    Ok(io::stdout().write_all(&pipe::line(news)?)?)
}

fn run(start: Start) -> Result<Finish> {
    let folder = &start.folder;
    let directory = Directory::create(folder.checkpoint())?;
    let job = Arc::new(match &start.brief {
        Some(brief) => match load(&start, brief)? {
            Ok(job) => job,
            Err(trouble @ (Error::System { .. } | Error::Checkpoint(_))) => {
                return Err(trouble.into());
            }
            Err(refusal) => return Ok(Finish::failed(refusal.to_string())),
        },
        None => restore(&start, &directory).context("cannot restore the checkpoint")?,
    });
    let commands = listen(job.clone());
    tell(&News::Ready)?;
    let mut session = Session {
        every: job.settings().every,
        saved_at: Some(job.status().running_time),
        job: &job,
        folder,
        directory,
    };
    let outcome = session.run(&commands)?;
    let mut finish = match pack_outputs(&job, folder) {
        Ok(()) => finish(&outcome),
        Err(error) => {
            let _ = fs::remove_file(folder.outputs());
            Finish::failed(format!(
                "it ended ({outcome}), but its files cannot be packed: {error:#}"
            ))
        }
    };
    finish.usage = usage(&job.status());
    Ok(finish)
}

fn host(start: &Start, stdin: Stdin) -> Result<Host> {
    let spool = |stream| {
        File::options()
            .append(true)
            .open(start.folder.spool(stream))
    };
    let (stdout, stderr) = (spool(Stream::Stdout)?, spool(Stream::Stderr)?);
    Ok(Host {
        workdir: start.folder.work(),
        cores: start.cores,
        code_cache: start.code_cache.clone(),
        stdin,
        outputs: Box::new(move |_| {
            Ok([Box::new(stdout.try_clone()?), Box::new(stderr.try_clone()?)])
        }),
        group: None,
        terminal: [false; 2],
    })
}

fn load(start: &Start, brief: &Brief) -> Result<Result<Job, Error>> {
    let read = |part| fs::read(start.folder.part(part));
    let stdin = match brief.has_stdin {
        true => Stdin::Bytes(read(Part::Stdin)?),
        false => Stdin::Empty,
    };
    let mut settings = crate::settings(&brief.spec, brief.shape);
    settings.cores = start.cores;
    Ok(Job::load(
        read(Part::Module)?,
        settings,
        host(start, stdin)?,
    ))
}

fn restore(start: &Start, directory: &Directory) -> Result<Job> {
    let mut manifest = Manifest::from_bytes(&fs::read(start.folder.manifest())?)?;
    manifest.settings.cores = start.cores;
    Ok(Job::restore(
        directory,
        &manifest,
        host(start, Stdin::Empty)?,
    )?)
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
    /// The running time of the last checkpoint. None once the agent knows that the next is due.
    saved_at: Option<Duration>,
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
            let (cores, usage) = (status.cores, usage(&status));
            tell(&News::Status { cores, usage })?;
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
            match self.job.wait(patience) {
                Some(Event::Ended(outcome)) => return Ok(outcome),
                Some(Event::CheckpointRequested) => self.serve_guest_request(commands)?,
                Some(Event::Warning(message)) => tell(&News::Warning(message))?,
                None => {}
            }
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
            Command::Run => self.job.resume(),
            Command::Resize(cores) => self.job.resize(cores).context("cannot resize")?,
            Command::Save { hold } => self.save(hold)?,
            Command::Cancel => {}
        }
        Ok(())
    }

    fn save(&mut self, hold: bool) -> Result<()> {
        if !self.job.pause() {
            return Ok(());
        }
        let status = self.job.status();
        let saved = self.job.checkpoint(&self.directory);
        if !hold {
            self.job.resume();
        }
        self.saved_at = Some(status.running_time);
        let handed_over = saved
            .map_err(anyhow::Error::from)
            .and_then(|(manifest, _)| {
                fs::write(self.folder.manifest(), manifest.to_bytes())
                    .context("cannot write the manifest")
            });
        tell(&match handed_over {
            Ok(()) => News::Saved(usage(&status)),
            Err(error) => News::SaveFailed(format!("{error:#}")),
        })
    }
}

fn usage(status: &Status) -> Usage {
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

fn finish(outcome: &Outcome) -> Finish {
    match outcome {
        Outcome::Cancelled => Finish::cancelled(),
        _ => Finish {
            exit_code: outcome.exit_code(),
            cancelled: false,
            reason: (outcome.exit_code() != 0).then(|| outcome.to_string()),
            usage: Usage::default(),
        },
    }
}

fn pack_outputs(job: &Job, folder: &Folder) -> Result<()> {
    let work = folder.work();
    if let [first, more @ ..] = &rove_checkpoint::skipped_links(&work)?[..] {
        let others = match more.len() {
            0 => String::new(),
            count => format!(", nor are {count} more"),
        };
        tell(&News::Warning(format!(
            "the link {first:?} leads to no file of the work directory, and is not delivered{others}"
        )))?;
    }
    let changed = job.changed_files()?;
    if changed.is_empty() {
        return Ok(());
    }
    let files = changed.iter().map(|path| {
        let file = rove_checkpoint::open_output(&work, path).map_err(io::Error::other)?;
        Ok((path.as_path(), file))
    });
    Ok(archive::pack_files(
        files,
        BufWriter::new(File::create(folder.outputs())?),
    )?)
}
