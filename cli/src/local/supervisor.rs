//! Runs a loaded job until it ends or is stopped, and takes its checkpoints.

use std::process::ExitCode;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use rove_checkpoint::{Committed, Directory, Manifest};
use rove_engine::{Captured, Error, Event, Job, Outcome};

use super::folder::Folder;
use super::records::Records;
use super::retry::Retry;
use super::signals::{GLANCE, Requests};
use super::workspace::Workspace;
use super::{limits, say};
use crate::EXIT_FAILURE;

/// Stopped with a checkpoint: `EX_TEMPFAIL`, which asks to be tried again.
pub const EXIT_STOPPED: u8 = 75;
/// The longest wait for the job, after which the requests are looked at in any case.
const TICK: Duration = Duration::from_millis(200);

/// Runs `load`, which may compile for minutes, but gives up on it as soon as it is unwanted.
pub fn load_unless<T: Send + 'static>(
    is_unwanted: impl Fn() -> bool,
    load: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<Option<T>> {
    let (sender, receiver) = mpsc::channel();
    let loader = std::thread::Builder::new()
        .name("load".into())
        .stack_size(8 << 20);
    loader.spawn(move || sender.send(load()))?;
    while !is_unwanted() {
        match receiver.recv_timeout(GLANCE) {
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

type Saved = Result<(Manifest, Committed), Error>;

enum End {
    Stopped,
    Finished(Outcome),
}

/// Its durations are all points in the job's running time.
pub struct Supervisor {
    job: Arc<Job>,
    /// `None` if the job is never to be saved.
    folder: Option<Folder>,
    requests: Arc<Requests>,
    every: Option<Duration>,
    periodic_at: Option<Duration>,
    stop_at: Option<Duration>,
    /// While the job is to stop, and could not yet be saved.
    retry: Option<Retry>,
    failure_reported: Option<Instant>,
}

impl Supervisor {
    pub fn new(
        job: Job,
        folder: Option<Folder>,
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
            folder,
            retry: None,
            failure_reported: None,
        }
    }

    pub fn run(mut self, mut workspace: Workspace, records: &Records) -> Result<ExitCode> {
        records.begin(&self.job);
        let End::Finished(outcome) = self.supervise() else {
            records.write(&self.job);
            return Ok(EXIT_STOPPED.into());
        };
        let mut is_saved = false;
        match &outcome {
            Outcome::Exited(_) => {}
            Outcome::Cancelled => say("the job was cancelled"),
            Outcome::TimeLimit => {
                say("the job reached its time limit");
                self.retry = None;
                is_saved = self.save_at_the_limit(&mut workspace);
            }
            Outcome::Trapped(cause) | Outcome::Failed(cause) | Outcome::Disconnected(cause) => {
                say(cause)
            }
        }
        let delivered = self.deliver(&mut workspace, outcome != Outcome::Cancelled);
        let is_recorded = records.write(&self.job);
        if let Some(folder) = self.folder.take().filter(|_| !is_saved) {
            let has_succeeded = outcome == Outcome::Exited(0) && delivered.is_ok();
            match folder.own_with_work() {
                Some(path) if !has_succeeded || workspace.make_durable().is_err() => {
                    say(format_args!(
                        "the job's last checkpoint stays in {path:?}, for `rove restore`"
                    ));
                }
                _ => folder.remove_own(),
            }
        }
        delivered.map_err(|cause| workspace.keep(cause))?;
        Ok(match outcome.exit_code() {
            0 if !is_recorded => EXIT_FAILURE.into(),
            code => code.into(),
        })
    }

    /// The job exists only in this process now, so this waits for room as long as it takes.
    fn save_at_the_limit(&mut self, workspace: &mut Workspace) -> bool {
        loop {
            match self.save(Reason::TimeLimit) {
                Ok(is_saved) => return is_saved,
                Err(cause) if !may_pass(&cause) => return false,
                Err(_) => {}
            }
            if self.retry.is_none() {
                // The files may be going to another disk, and need not wait.
                let _ = workspace.deliver(&self.job);
            }
            let retry = self.retry.insert(Retry::after(self.retry));
            if !retry.wait(|| self.requests.take_interrupt()) {
                return false;
            }
        }
    }

    fn deliver(&self, workspace: &mut Workspace, waits_for_room: bool) -> Result<()> {
        let mut retry = None;
        loop {
            let Err(cause) = workspace.deliver(&self.job) else {
                return Ok(());
            };
            if !waits_for_room
                || !(cause.downcast_ref()).is_some_and(rove_checkpoint::Error::lacks_room)
            {
                return Err(cause);
            }
            if retry.is_none() {
                say(format_args!("{cause}; waiting for room, until Ctrl-C"));
            }
            let retry = retry.insert(Retry::after(retry));
            if !retry.wait(|| self.requests.take_either()) {
                return Err(cause);
            }
        }
    }

    fn supervise(&mut self) -> End {
        let mut guest_asked = false;
        loop {
            if !self.is_named() && self.requests.take_interrupt() {
                return End::Finished(self.cancel());
            }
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

    /// Whether the user chose the folder. Only then do Ctrl-C and the guest's requests save the job.
    fn is_named(&self) -> bool {
        self.folder.as_ref().is_some_and(Folder::is_named)
    }

    /// One checkpoint serves all the reasons that there are, so this gives the weightiest.
    fn due(&mut self, guest_asked: bool) -> Option<Reason> {
        let now = self.job.status().running_time;
        let period_over = self.periodic_at.is_some_and(|time| time <= now);
        let stop_time = self.stop_at.take_if(|time| *time <= now).is_some();
        let interrupted = self.is_named() && self.requests.take_interrupt();
        let retry_time = self.retry.is_some_and(|retry| retry.is_due());
        let stop = self.requests.take_stop() || interrupted || stop_time || retry_time;
        let reasons = [
            (stop, Reason::Stop),
            (self.requests.take_checkpoint(), Reason::Signal),
            (guest_asked && self.is_named(), Reason::Guest),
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
        if self.folder.is_none() {
            if reason == Reason::Signal {
                say("SIGUSR1 is ignored, since the job was started with --no-checkpoint");
            }
            return (reason == Reason::Stop).then(|| End::Finished(self.cancel()));
        }
        let saved = self.save(reason);
        if reason != Reason::Stop {
            return None;
        }
        let retry = self.retry.take();
        match saved {
            Ok(is_saved) => is_saved.then_some(End::Stopped),
            Err(cause) if self.gives_up_on(&cause) => Some(End::Finished(self.cancel())),
            Err(_) => {
                self.retry = Some(Retry::after(retry));
                None
            }
        }
    }

    /// A job that can be saved nowhere must still end when it is told to.
    fn gives_up_on(&self, cause: &Error) -> bool {
        let has_no_folder = (self.folder.as_ref()).is_none_or(|it| it.directory().is_none());
        has_no_folder && !may_pass(cause)
    }

    /// Checkpoints the job, and tells the user. Gives false if it has no folder or has just ended.
    fn save(&mut self, reason: Reason) -> Result<bool, Error> {
        let Some(prepared) = self.folder.as_mut().map(Folder::prepare) else {
            return Ok(false);
        };
        let saved = match self.folder.as_ref().and_then(Folder::directory) {
            Some(directory) => self.save_in(directory, reason),
            None => prepared.err().map(|cause| Err(cause.into())),
        };
        let Some(saved) = saved else {
            return Ok(false);
        };
        let now = match &saved {
            Ok((manifest, _)) => manifest.running_time,
            Err(_) => self.job.status().running_time,
        };
        self.periodic_at = self.every.map(|every| now.saturating_add(every));
        let (manifest, committed) = saved.inspect_err(|it| self.report_failure(reason, it))?;
        self.report_success(reason, &manifest, committed);
        Ok(true)
    }

    fn save_in(&self, directory: &Directory, reason: Reason) -> Option<Saved> {
        match reason {
            Reason::Stop => self.job.pause().then(|| self.job.checkpoint(directory)),
            Reason::TimeLimit => Some(self.job.checkpoint(directory)),
            _ => self.minding_the_stop(|| self.save_in_background(directory, reason)),
        }
    }

    fn save_in_background(&self, directory: &Directory, reason: Reason) -> Option<Saved> {
        let is_ending =
            || self.requests.has_either() || self.time_to_stop() == Some(Duration::ZERO);
        let enough = || reason == Reason::Guest || is_ending();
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

    fn report_success(&mut self, reason: Reason, manifest: &Manifest, committed: Committed) {
        let recovered = self.failure_reported.take().is_some();
        let advice = match reason {
            Reason::Guest | Reason::Periodic if !recovered => return,
            Reason::Guest | Reason::Periodic | Reason::Signal => "",
            Reason::Stop => "; go on with `rove restore`",
            Reason::TimeLimit => "; go on with `rove restore` and a longer --time",
        };
        if let Some(directory) = self.folder.as_ref().and_then(Folder::directory) {
            let (path, time) = (
                directory.path(),
                rove_units::approximate_duration(manifest.running_time.as_secs_f64()),
            );
            let sequence = committed.sequence;
            say(format_args!(
                "saved checkpoint {sequence} in {path:?} after {time}{advice}"
            ));
        }
        if reason != Reason::Signal && manifest.stdin.is_none() && crate::stdin::has_waiting_data()
        {
            say(
                "the checkpoint lacks what the job has not yet read of the pipe on its standard \
                 input; `rove restore` needs that rest on its own",
            );
        }
    }

    fn report_failure(&mut self, reason: Reason, cause: &Error) {
        let just_told = |at: Instant| at.elapsed() < limits::FAILURE_REPORT_INTERVAL;
        let is_routine = matches!(reason, Reason::Guest | Reason::Periodic) || self.retry.is_some();
        let consequence = match reason {
            Reason::Stop if self.gives_up_on(cause) => "",
            Reason::TimeLimit if !may_pass(cause) => "",
            _ if is_routine && self.failure_reported.is_some_and(just_told) => return,
            Reason::Guest | Reason::Periodic | Reason::Signal => ", and the job goes on",
            Reason::Stop => ", so the job goes on until it can be saved",
            Reason::TimeLimit => ", and is tried again until Ctrl-C",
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

/// Room may be made, and on a busy machine the threads of an ended job may be slow to stop.
fn may_pass(cause: &Error) -> bool {
    match cause {
        Error::Checkpoint(cause) => cause.lacks_room(),
        cause => matches!(cause, Error::NotPaused),
    }
}
