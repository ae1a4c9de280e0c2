//! Runs a loaded job until it ends or is stopped, and takes its checkpoints.

use std::process::ExitCode;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use rove_checkpoint::{Committed, Directory, Manifest};
use rove_engine::{Captured, Event, Job, Outcome};

use super::records::Records;
use super::signals::Requests;
use super::workspace::Workspace;
use super::{limits, rounded, say};
use crate::EXIT_FAILURE;

/// Stopped with a checkpoint: `EX_TEMPFAIL`, which asks to be tried again.
pub const EXIT_STOPPED: u8 = 75;
/// The longest wait for the job, after which the requests are looked at in any case.
const TICK: Duration = Duration::from_millis(200);

/// Runs `load`, which may compile for minutes, but gives up on it as soon as a stop is requested.
pub fn unless_stopped<T: Send + 'static>(
    requests: &Requests,
    load: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<Option<T>> {
    let (sender, receiver) = mpsc::channel();
    let loader = std::thread::Builder::new()
        .name("load".into())
        .stack_size(8 << 20);
    loader.spawn(move || sender.send(load()))?;
    while !requests.take_stop() {
        match receiver.recv_timeout(Duration::from_millis(20)) {
            Ok(loaded) => return loaded.map(Some),
            Err(mpsc::RecvTimeoutError::Timeout) => {}
            Err(mpsc::RecvTimeoutError::Disconnected) => return Err(anyhow!("loading failed")),
        }
    }
    Ok(None)
}

/// Why a checkpoint is taken.
#[derive(Clone, Copy, PartialEq)]
enum Reason {
    Stop,
    TimeLimit,
    Signal,
    /// This and the next are taken in silence.
    Guest,
    Periodic,
}

type Saved = Result<(Manifest, Committed), rove_engine::Error>;

enum End {
    Stopped,
    Finished(Outcome),
}

/// Its times are all points in the job's running time.
pub struct Supervisor {
    job: Arc<Job>,
    directory: Option<Directory>,
    requests: Arc<Requests>,
    every: Option<Duration>,
    periodic_at: Option<Duration>,
    stop_at: Option<Duration>,
    failure_reported: Option<Instant>,
}

impl Supervisor {
    pub fn new(
        job: Job,
        directory: Option<Directory>,
        requests: Arc<Requests>,
        stop_after: Option<Duration>,
    ) -> Supervisor {
        let (settings, now) = (job.settings(), job.status().running_time);
        let job = Arc::new(job);
        let waiting = job.clone();
        requests.on_request(move || waiting.interrupt());
        Supervisor {
            job,
            requests,
            every: settings.every,
            periodic_at: settings.every.map(|every| now.saturating_add(every)),
            stop_at: stop_after.map(|after| now.saturating_add(after)),
            directory,
            failure_reported: None,
        }
    }

    pub fn run(mut self, workspace: Workspace, records: &Records) -> Result<ExitCode> {
        records.begin(&self.job);
        let End::Finished(outcome) = self.supervise() else {
            records.write(&self.job);
            return Ok(EXIT_STOPPED.into());
        };
        match &outcome {
            Outcome::Exited(_) => {}
            Outcome::Cancelled => say("the job was cancelled"),
            Outcome::TimeLimit => {
                say("the job reached its time limit");
                self.save(Reason::TimeLimit);
            }
            Outcome::Trapped(cause) | Outcome::Failed(cause) | Outcome::Disconnected(cause) => {
                say(cause)
            }
        }
        let delivered = workspace.deliver(&self.job);
        let is_recorded = records.write(&self.job);
        delivered?;
        Ok(match outcome.exit_code() {
            0 if !is_recorded => EXIT_FAILURE.into(),
            code => code.into(),
        })
    }

    fn supervise(&mut self) -> End {
        let mut guest_asked = false;
        loop {
            if let Some(reason) = self.due(std::mem::take(&mut guest_asked))
                && let Some(end) = self.act(reason)
            {
                return end;
            }
            // Only here, so that a signal that came during loading finds no guest code run.
            self.job.resume();
            match self.job.wait(self.time_to_next()) {
                Some(Event::Ended(outcome)) => return End::Finished(outcome),
                Some(Event::CheckpointRequested) => guest_asked = true,
                Some(Event::Warning(warning)) => say(warning),
                None => {}
            }
        }
    }

    /// One checkpoint serves all the reasons that there are, so this gives the weightiest.
    fn due(&mut self, guest_asked: bool) -> Option<Reason> {
        let now = self.job.status().running_time;
        let period_over = self.periodic_at.is_some_and(|time| time <= now);
        let stop_time = self.stop_at.take_if(|time| *time <= now).is_some();
        let reasons = [
            (self.requests.take_stop() || stop_time, Reason::Stop),
            (self.requests.take_checkpoint(), Reason::Signal),
            (guest_asked, Reason::Guest),
            (period_over, Reason::Periodic),
        ];
        reasons
            .into_iter()
            .find_map(|(due, reason)| due.then_some(reason))
    }

    fn time_to_next(&self) -> Duration {
        let now = self.job.status().running_time;
        let times = [self.periodic_at, self.stop_at].into_iter().flatten();
        times
            .map(|time| time.saturating_sub(now))
            .fold(TICK, Duration::min)
    }

    /// May leave the job paused.
    fn act(&mut self, reason: Reason) -> Option<End> {
        if self.directory.is_none() {
            if reason == Reason::Signal {
                say("SIGUSR1 is ignored, since the job was started without --checkpoint");
            }
            return (reason == Reason::Stop).then(|| End::Finished(self.cancel()));
        }
        let saved = self.save(reason);
        (saved && reason == Reason::Stop).then_some(End::Stopped)
    }

    /// Checkpoints the job, if it has a folder and has not just ended, and tells the user.
    fn save(&mut self, reason: Reason) -> bool {
        let Some(directory) = &self.directory else {
            return false;
        };
        let saved = match reason {
            Reason::Stop => self.job.pause().then(|| self.job.checkpoint(directory)),
            Reason::TimeLimit => Some(self.job.checkpoint(directory)),
            _ => self.minding_the_stop(|| self.save_in_background(directory, reason)),
        };
        let Some(saved) = saved else {
            return false;
        };
        let now = match &saved {
            Ok((manifest, _)) => manifest.running_time,
            Err(_) => self.job.status().running_time,
        };
        self.periodic_at = self.every.map(|every| now.saturating_add(every));
        let sequence = match saved {
            Ok((_, committed)) => committed.sequence,
            Err(cause) => {
                self.report_failure(reason, &cause);
                return false;
            }
        };
        let recovered = self.failure_reported.take().is_some();
        let advice = match reason {
            Reason::Guest | Reason::Periodic if !recovered => return true,
            Reason::Guest | Reason::Periodic | Reason::Signal => "",
            Reason::Stop => "; go on with `rove restore`",
            Reason::TimeLimit => "; go on with `rove restore` and a longer --time",
        };
        let (path, time) = (directory.path(), rounded(now));
        say(format_args!(
            "saved checkpoint {sequence} in {path:?} after {time}{advice}"
        ));
        true
    }

    fn save_in_background(&self, directory: &Directory, reason: Reason) -> Option<Saved> {
        let enough = || reason == Reason::Guest || self.time_to_stop() == Some(Duration::ZERO);
        let draft = self.job.copy_ahead(directory, &enough);
        let captured = self.job.pause().then(|| draft.capture())?;
        if self.time_to_stop() != Some(Duration::ZERO) {
            self.job.resume();
        }
        Some(captured.and_then(Captured::commit))
    }

    fn time_to_stop(&self) -> Option<Duration> {
        Some(self.stop_at?.saturating_sub(self.job.status().running_time))
    }

    /// Keeps the job from running past `--stop-after` while `work` takes its time.
    fn minding_the_stop<T>(&self, work: impl FnOnce() -> T) -> T {
        let (working, done) = mpsc::channel::<()>();
        let mind = move || {
            while let Some(left) = self.time_to_stop() {
                if left.is_zero() {
                    self.job.pause();
                }
                let patience = left.max(Duration::from_millis(1));
                if done.recv_timeout(patience) != Err(mpsc::RecvTimeoutError::Timeout) {
                    break;
                }
            }
        };
        std::thread::scope(|scope| {
            let _working = working;
            scope.spawn(mind);
            work()
        })
    }

    fn report_failure(&mut self, reason: Reason, cause: &rove_engine::Error) {
        let just_told = |at: Instant| at.elapsed() < limits::FAILURE_REPORT_INTERVAL;
        let consequence = match reason {
            Reason::Guest | Reason::Periodic if self.failure_reported.is_some_and(just_told) => {
                return;
            }
            Reason::Guest | Reason::Periodic | Reason::Signal => ", and the job goes on",
            Reason::Stop => ", so the job goes on until SIGTERM tries again",
            Reason::TimeLimit => "",
        };
        say(format_args!("a checkpoint failed{consequence}: {cause}"));
        self.failure_reported = Some(Instant::now());
    }

    /// The job may have ended by itself a moment before.
    fn cancel(&self) -> Outcome {
        self.job.cancel();
        let start = Instant::now();
        while start.elapsed() < limits::CANCEL_PATIENCE {
            if let Some(Event::Ended(outcome)) = self.job.wait(TICK) {
                return outcome;
            }
        }
        Outcome::Cancelled
    }
}
