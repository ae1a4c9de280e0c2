//! Runs a loaded job until it ends or is stopped, and takes its checkpoints.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rove_checkpoint::Directory;
use rove_engine::{Draft, Error, Event, Job, Outcome};

use crate::limits::{CANCEL_PATIENCE, GUEST_REQUEST_PATIENCE, LAST_LINES_PATIENCE, STATUS_PERIOD};
use crate::retry::Retry;
use crate::{Command, Owner, Reason, Report, Saved};

/// How a job can be saved, which decides what its limits do.
#[derive(Clone, Copy, PartialEq)]
pub enum Saving {
    /// Its time limit ends it.
    Never,
    /// All its ranks are here. At a limit it stands still by itself, even while its owner is away.
    Alone,
    /// All parts must pause together, so at a limit it runs on until its owner has it saved.
    WithOtherParts,
}

pub enum End {
    /// With a checkpoint, for a [`Reason::Stop`].
    Stopped,
    Finished(Outcome),
}

pub struct Supervisor<'a> {
    job: &'a Job,
    owner: &'a mut dyn Owner,
    saving: Saving,
    every: Option<Duration>,
    /// This and the next two are points in the job's running time.
    period_ends: Option<Duration>,
    stop_at: Option<Duration>,
    time_limit: Option<Duration>,
    /// It has been told to run, and has not been held since.
    is_released: bool,
    /// It never runs again. A job at its time limit is halted too.
    is_halted: bool,
    is_at_time_limit: bool,
    /// A thread has asked for a checkpoint, and goes on at the next [`Job::wait`].
    guest_waits: bool,
    /// Of a save that is to end the supervisor.
    retry: Retry,
}

impl<'a> Supervisor<'a> {
    /// The job is paused, and stays so until [`Command::Run`].
    pub fn new(
        job: &'a Job,
        owner: &'a mut dyn Owner,
        saving: Saving,
        stop_after: Option<Duration>,
    ) -> Self {
        let (settings, now) = (job.settings(), job.running_time());
        Supervisor {
            job,
            owner,
            saving,
            every: settings.every,
            period_ends: settings.every.map(|every| now.saturating_add(every)),
            stop_at: stop_after.map(|after| now.saturating_add(after)),
            time_limit: (settings.time_limit).filter(|_| saving != Saving::WithOtherParts),
            is_released: false,
            is_halted: false,
            is_at_time_limit: false,
            guest_waits: false,
            retry: Retry::new(),
        }
    }

    pub fn run(mut self) -> Result<End> {
        loop {
            self.report_due_saves()?;
            while let Some(command) = self.next_command()? {
                if let Some(end) = self.obey(command)? {
                    return Ok(end);
                }
            }
            if let Some(outcome) = self.wait()? {
                return Ok(End::Finished(outcome));
            }
        }
    }

    fn report_due_saves(&mut self) -> Result<()> {
        let now = self.job.running_time();
        if self.period_ends.take_if(|end| *end <= now).is_some() {
            self.owner.hear(Report::SaveIsDue(Reason::Period))?;
        }
        // For a job at its time limit, its owner makes that the reason.
        if self.retry.take_due() {
            self.owner.hear(Report::SaveIsDue(Reason::Stop))?;
        }
        Ok(())
    }

    fn next_command(&mut self) -> Result<Option<Command>> {
        self.apply_limits()?;
        self.owner.hear(Report::Status(self.job.status()))?;
        Ok(self.owner.command(match self.guest_waits {
            true => GUEST_REQUEST_PATIENCE,
            false => Duration::ZERO,
        }))
    }

    fn apply_limits(&mut self) -> Result<()> {
        let now = self.job.running_time();
        if self.stop_at.take_if(|time| *time <= now).is_some() {
            self.owner.hear(Report::SaveIsDue(Reason::Stop))?;
        }
        if self.time_limit.take_if(|time| *time <= now).is_some() {
            self.is_at_time_limit = true;
            if self.saving == Saving::Never {
                self.job.end_at_time_limit();
            } else if self.halt() {
                self.owner.hear(Report::SaveIsDue(Reason::TimeLimit))?;
            }
        }
        Ok(())
    }

    fn obey(&mut self, command: Command) -> Result<Option<End>> {
        match command {
            Command::Run => {
                self.is_released = true;
                self.resume();
            }
            Command::Resize(cores) => self.job.resize(cores).context("cannot resize")?,
            Command::Save(reason) => return self.save(reason),
            Command::Halt => _ = self.halt(),
            Command::Cancel => return self.cancel().map(Some),
        }
        Ok(None)
    }

    /// Gives the outcome if the job has ended.
    fn wait(&mut self) -> Result<Option<Outcome>> {
        let (now, runs) = (self.job.running_time(), self.is_released && !self.is_halted);
        let next = [self.period_ends, self.deadline()].into_iter().flatten();
        let left = next.filter(|_| runs).map(|time| time.saturating_sub(now));
        let patience = left.fold(STATUS_PERIOD, Duration::min);
        self.guest_waits = false;
        match self.job.wait(patience) {
            Some(Event::Ended(outcome)) => return Ok(Some(outcome)),
            Some(Event::CheckpointRequested) => {
                self.guest_waits = true;
                self.owner.hear(Report::SaveIsDue(Reason::Guest))?;
            }
            Some(Event::Warning(warning)) => self.owner.hear(Report::Warning(warning))?,
            None => {}
        }
        Ok(None)
    }

    /// The running time past which the job must not run.
    fn deadline(&self) -> Option<Duration> {
        self.stop_at.into_iter().chain(self.time_limit).min()
    }

    fn may_run(&self) -> bool {
        self.is_released
            && !self.is_halted
            && self
                .deadline()
                .is_none_or(|time| self.job.running_time() < time)
    }

    fn resume(&self) {
        if self.may_run() {
            self.job.resume();
        }
    }

    /// Gives whether the job stands still now, which it does not if it has ended or has other parts.
    fn halt(&mut self) -> bool {
        self.is_halted = self.saving == Saving::Alone;
        self.is_halted && self.job.pause()
    }

    /// The job may have ended by itself a moment before.
    fn cancel(&mut self) -> Result<End> {
        if self.is_at_time_limit {
            self.job.end_at_time_limit();
        }
        self.job.cancel();
        let start = Instant::now();
        while start.elapsed() < CANCEL_PATIENCE {
            match self.job.wait(STATUS_PERIOD) {
                Some(Event::Ended(outcome)) => return Ok(End::Finished(outcome)),
                Some(Event::Warning(warning)) => self.owner.hear(Report::Warning(warning))?,
                _ => {}
            }
        }
        Ok(End::Finished(Outcome::Cancelled))
    }

    fn save(&mut self, reason: Reason) -> Result<Option<End>> {
        self.guest_waits = false;
        let Some(result) = self.checkpoint(reason)? else {
            return Ok(None);
        };
        let saved_at = match &result {
            Ok(saved) => saved.manifest.running_time,
            Err(_) => self.job.running_time(),
        };
        self.period_ends = self.every.map(|every| saved_at.saturating_add(every));
        match result {
            Ok(saved) => self.owner.hear(Report::Saved(reason, &saved))?,
            Err(cause) => return self.save_failed(reason, &cause),
        }
        Ok(match reason {
            Reason::Stop => Some(End::Stopped),
            Reason::TimeLimit => Some(End::Finished(Outcome::TimeLimit)),
            _ => None,
        })
    }

    fn save_failed(&mut self, reason: Reason, cause: &Error) -> Result<Option<End>> {
        self.owner.hear(Report::SaveFailed(reason, cause))?;
        match reason {
            Reason::TimeLimit if cause.is_lasting() => return self.cancel().map(Some),
            // A job that goes on may yet remove what cannot be saved.
            Reason::Stop | Reason::TimeLimit => {
                self.retry.schedule();
                self.resume();
            }
            _ => {}
        }
        Ok(None)
    }

    /// `None` if the job has ended instead.
    fn checkpoint(&mut self, reason: Reason) -> Result<Option<Result<Saved, Error>>> {
        if reason >= Reason::Stop && !self.job.pause() {
            return Ok(None);
        }
        // Before the checkpoint, so that a restore does not show these lines again. Those that a
        // stalled reader does not take are saved with the job.
        if reason == Reason::TimeLimit {
            self.job.show_last_lines(LAST_LINES_PATIENCE);
        }
        let directory = match self.owner.directory() {
            Ok(directory) => directory,
            Err(cause) => return Ok(Some(Err(cause))),
        };
        let (job, deadline) = (self.job, self.deadline());
        keeping_deadline(job, deadline, || {
            let draft = self.copy_ahead(&directory, reason);
            let paused_at = Instant::now();
            if !job.pause() {
                return Ok(None);
            }
            if reason == Reason::Hold {
                self.is_released = false;
                self.owner.hear(Report::Held)?;
            }
            let (usage, captured) = (job.status().usage, draft.capture());
            if reason < Reason::Hold {
                self.resume();
            }
            let pause = paused_at.elapsed();
            Ok(Some(captured.and_then(|captured| {
                let hot_bytes = captured.hot_bytes;
                let (manifest, committed) = captured.commit()?;
                Ok(Saved {
                    manifest,
                    sequence: committed.sequence,
                    usage,
                    pause,
                    hot_bytes,
                })
            })))
        })
    }

    /// Copying ahead shortens the pause, but gains nothing for a job that waits for the checkpoint.
    fn copy_ahead<'d>(&self, directory: &'d Directory, reason: Reason) -> Draft<'d>
    where
        'a: 'd,
    {
        let is_awaited = reason == Reason::Guest || reason >= Reason::Stop;
        let enough = || is_awaited || !self.may_run() || self.owner.is_impatient();
        self.job.copy_ahead(directory, &enough)
    }
}

/// Pauses the job at its `deadline`, if `work` takes that long.
fn keeping_deadline<T>(job: &Job, deadline: Option<Duration>, work: impl FnOnce() -> T) -> T {
    let Some(deadline) = deadline else {
        return work();
    };
    let (working, done) = mpsc::channel::<()>();
    let watch = move || {
        loop {
            let left = deadline.saturating_sub(job.running_time());
            if left.is_zero() {
                job.pause();
            }
            let patience = left.max(Duration::from_millis(1));
            if done.recv_timeout(patience) != Err(mpsc::RecvTimeoutError::Timeout) {
                break;
            }
        }
    };
    std::thread::scope(|scope| {
        let _working = working;
        scope.spawn(watch);
        work()
    })
}
