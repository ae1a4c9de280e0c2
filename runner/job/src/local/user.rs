//! The owner of a local job: signals are its commands, and its reports are messages.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use rove_checkpoint::Directory;
use rove_engine::{Error, Job, Outcome};
use rove_units::approximate_duration;

use super::folder::Folder;
use super::signals::{CHECKPOINT, INTERRUPT, Requests, STOP};
use super::workspace::Workspace;
use super::{EXIT_FAILURE, EXIT_STOPPED, Options, Say, stdin};
use crate::limits::FAILURE_REPORT_INTERVAL;
use crate::{Command, End, Owner, Reason, Report, Saved, Saving, Supervisor};

const AT_TIME_LIMIT: &str = "the job reached its time limit";

/// Runs a loaded job, hands over what it leaves, and gives the exit code.
pub fn see_through(
    job: Job,
    folder: Option<Folder>,
    requests: Arc<Requests>,
    workspace: Workspace,
    options: &Options,
) -> Result<u8> {
    let job = Arc::new(job);
    let waiting = job.clone();
    requests.on_request(move || waiting.interrupt());
    let saving = folder.as_ref().map_or(Saving::Never, |_| Saving::Alone);
    let mut user = User {
        job: &job,
        folder,
        requests,
        workspace,
        say: options.say,
        due: None,
        has_started: false,
        is_at_time_limit: false,
        gives_up: false,
        failure_reported: None,
    };
    options.records.begin(&job);
    match Supervisor::new(&job, &mut user, saving, options.stop_after).run()? {
        End::Finished(outcome) => user.conclude(&outcome, options),
        End::Stopped => {
            options.records.write(&job, options.say);
            Ok(EXIT_STOPPED)
        }
    }
}

struct User<'a> {
    job: &'a Job,
    /// `None` if the job is never to be saved, or has been for the last time.
    folder: Option<Folder>,
    requests: Arc<Requests>,
    workspace: Workspace<'a>,
    say: Say,
    due: Option<Reason>,
    has_started: bool,
    is_at_time_limit: bool,
    /// The job is to end, and can be saved nowhere.
    gives_up: bool,
    failure_reported: Option<(Reason, Instant)>,
}

impl Owner for User<'_> {
    fn command(&mut self, _patience: Duration) -> Option<Command> {
        let (stop, interrupt) = (self.requests.take(STOP), self.requests.take(INTERRUPT));
        // Ctrl-C saves the job only in a folder that the user chose, and ends the tries at its limit.
        let cancels = interrupt
            && match self.is_at_time_limit {
                true => matches!(self.failure_reported, Some((Reason::TimeLimit, _))),
                false => !self.is_named(),
            };
        if cancels || self.gives_up || (stop && self.folder.is_none()) {
            return Some(Command::Cancel);
        }
        let stop = (stop || interrupt).then_some(Reason::Stop);
        let asked = self.requests.take(CHECKPOINT).then_some(Reason::Request);
        match self.due.take().max(asked).max(stop) {
            Some(_) if self.folder.is_none() => {
                (self.say)("SIGUSR1 is ignored, since the job was started with --no-checkpoint");
            }
            Some(_) if self.is_at_time_limit => return Some(Command::Save(Reason::TimeLimit)),
            Some(reason) => return Some(Command::Save(reason)),
            None => {}
        }
        // Only now, so that a signal that came during loading finds no guest code run.
        (!std::mem::replace(&mut self.has_started, true)).then_some(Command::Run)
    }

    fn hear(&mut self, report: Report) -> Result<()> {
        match report {
            Report::Status(_) | Report::Held => {}
            Report::Warning(warning) => (self.say)(&warning),
            // Only a folder that the user chose serves the guest's requests.
            Report::SaveIsDue(Reason::Guest) if !self.is_named() => {}
            Report::SaveIsDue(Reason::TimeLimit) => {
                (self.say)(AT_TIME_LIMIT);
                (self.is_at_time_limit, self.due) = (true, Some(Reason::TimeLimit));
            }
            Report::SaveIsDue(reason) => self.due = self.due.max(Some(reason)),
            Report::Saved(reason, saved) => self.tell_of_save(reason, saved),
            Report::SaveFailed(reason, cause) => self.hear_of_failure(reason, cause),
        }
        Ok(())
    }

    fn directory(&mut self) -> Result<Arc<Directory>, Error> {
        let folder = self.folder.as_mut();
        Ok(folder
            .expect("only a job with a folder is saved")
            .prepare()?)
    }

    fn is_impatient(&self) -> bool {
        self.requests.has(STOP | INTERRUPT)
    }
}

impl User<'_> {
    fn is_named(&self) -> bool {
        self.folder.as_ref().is_some_and(Folder::is_named)
    }

    fn tell_of_save(&mut self, reason: Reason, saved: &Saved) {
        let recovered = self.failure_reported.take().is_some();
        let advice = match reason {
            Reason::Period | Reason::Guest if !recovered => return,
            Reason::Stop => "; go on with `rove restore`",
            Reason::TimeLimit => "; go on with `rove restore` and a longer --time",
            _ => "",
        };
        if let Some(path) = self.folder.as_ref().and_then(Folder::path) {
            let time = approximate_duration(saved.manifest.running_time.as_secs_f64());
            let sequence = saved.sequence;
            (self.say)(&format!(
                "saved checkpoint {sequence} in {path:?} after {time}{advice}"
            ));
        }
        if reason != Reason::Request && saved.manifest.stdin.is_none() && stdin::has_waiting_data()
        {
            (self.say)(
                "the checkpoint lacks what the job has not yet read of the pipe on its standard \
                 input; `rove restore` needs that rest on its own",
            );
        }
        self.folder.take_if(|_| reason == Reason::TimeLimit);
    }

    fn hear_of_failure(&mut self, reason: Reason, cause: &Error) {
        // A job that can be saved nowhere must still end when it is to.
        let lacks_room = matches!(cause, Error::Checkpoint(cause) if cause.lacks_room());
        let has_folder = self.folder.as_ref().and_then(Folder::path).is_some();
        self.gives_up = reason >= Reason::Stop && !has_folder && !lacks_room;
        let is_repeat = self.failure_reported.is_some_and(|(before, at)| {
            let is_alike = reason <= Reason::Guest || reason == before;
            is_alike && reason != Reason::Request && at.elapsed() < FAILURE_REPORT_INTERVAL
        });
        let consequence = match reason {
            _ if self.gives_up => "",
            Reason::TimeLimit if cause.is_lasting() => "",
            _ if is_repeat => return,
            Reason::Stop => ", so the job goes on until it can be saved",
            Reason::TimeLimit => ", and is tried again until Ctrl-C",
            _ => ", and the job goes on",
        };
        (self.say)(&format!("a checkpoint failed{consequence}: {cause}"));
        self.failure_reported = Some((reason, Instant::now()));
        if reason == Reason::TimeLimit {
            // The files may be going to another disk, and need not wait.
            let _ = self.workspace.deliver(self.job);
        }
    }

    fn conclude(mut self, outcome: &Outcome, options: &Options) -> Result<u8> {
        match outcome {
            Outcome::Exited(_) => {}
            Outcome::Cancelled => (self.say)("the job was cancelled"),
            Outcome::TimeLimit if self.is_at_time_limit => {}
            Outcome::TimeLimit => (self.say)(AT_TIME_LIMIT),
            failure => (self.say)(&failure.to_string()),
        }
        let delivered = match outcome {
            Outcome::Cancelled => self.workspace.deliver(self.job),
            _ => (self.workspace).deliver_when_there_is_room(self.job, &self.requests),
        };
        let is_recorded = options.records.write(self.job, self.say);
        if let Some(folder) = self.folder {
            let has_succeeded = *outcome == Outcome::Exited(0) && delivered.is_ok();
            folder.close(|| has_succeeded && self.workspace.make_durable().is_ok());
        }
        delivered.map_err(|cause| self.workspace.keep(cause))?;
        Ok(match outcome.exit_code() {
            0 if !is_recorded => EXIT_FAILURE,
            code => code,
        })
    }
}
