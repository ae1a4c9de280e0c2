//! A job as users see it.

use rove_protocol::rest::{self, JobState, RequestKind};
use rove_units::format_duration;

use super::setbacks::back_off;
use super::{Activity, Core, Displacement, Job, Phase, Run, count};

impl Core {
    /// With what is known of the job's hosts.
    pub fn view(&self, job: &Job) -> rest::Job {
        let mut view = job.view();
        let run = job.runs().next();
        let run = run.filter(|_| !job.is_stranded() && !job.is_cancelling());
        let hosts = run.into_iter().flat_map(Run::needed).map(|it| &it.host);
        let unreachable = hosts.filter_map(|host| Some((self.lease_left(host)?, host)));
        if let Some((left, host)) = unreachable.min() {
            let notice = format!(
                "host {host} is unreachable: unless it returns within {}, the job is placed anew \
                 from {}",
                format_duration(left),
                job.starting_point()
            );
            view.reason = Some(match view.reason {
                Some(reason) => format!("{reason}; {notice}"),
                None => notice,
            });
            view.lease_end = self.now.checked_add(left).ok();
        }
        view
    }
}

impl Job {
    pub fn state(&self) -> JobState {
        match &self.phase {
            Phase::Waiting => {
                (self.displaced.as_ref()).map_or(JobState::Pending, Displacement::state)
            }
            Phase::Suspended => JobState::Suspended,
            Phase::Ended(end) => end.state,
            Phase::Placed { run, activity } => match activity {
                Activity::Copying(_)
                | Activity::Saving(_)
                | Activity::Loading(_)
                | Activity::Arriving { .. } => JobState::Migrating,
                Activity::Stranded { .. } => JobState::Pending,
                _ if run.started => JobState::Running,
                _ => JobState::Pending,
            },
        }
    }

    /// Where its next attempt would begin.
    pub(super) fn starting_point(&self) -> String {
        (self.checkpoint_number()).map_or("the beginning".into(), |it| format!("checkpoint {it}"))
    }

    pub(super) fn why_it_waits(&self) -> String {
        let obstacle = self
            .obstacle
            .as_deref()
            .unwrap_or("it has just been queued");
        let setbacks = &self.setbacks;
        match (&self.displaced, &setbacks.last_cause) {
            (Some(it), _) if it.is_outranked => {
                format!(
                    "it resumes by itself, having made way because {}; {obstacle}",
                    it.reason
                )
            }
            (_, Some(cause)) if self.backs_off() => format!(
                "it is tried again after a pause of {}, since {} in a row have failed; the last: \
                 {cause}",
                format_duration(back_off(setbacks.in_a_row)),
                count(setbacks.in_a_row, "attempt"),
            ),
            _ if setbacks.least_rank_memory.is_some() => {
                format!("it was killed for want of memory, and waits for a larger host: {obstacle}")
            }
            _ => obstacle.into(),
        }
    }

    pub fn reason(&self) -> Option<String> {
        let (run, activity) = match &self.phase {
            Phase::Waiting => return Some(self.why_it_waits()),
            Phase::Suspended => {
                let cause = self.suspended_for.as_deref();
                return Some(cause.unwrap_or("suspended by request").into());
            }
            Phase::Ended(end) => return end.reason.clone(),
            Phase::Placed { run, activity } => (run, activity),
        };
        Some(match activity {
            Activity::Running if run.is_stopping() => "stopping on its hosts".into(),
            Activity::Running if run.started => {
                if let Some(host) = run.full_disk() {
                    return Some(format!("waiting for room on the disk of host {host}"));
                }
                let ranks = self.adapting_from.map(|_| count(self.world, "rank"))?;
                format!("waiting for the program to adapt to {ranks}")
            }
            Activity::Running | Activity::Arriving { .. } => format!("starting on {}", run.place()),
            Activity::Stranded { host } => match &self.obstacle {
                Some(obstacle) => format!("host {host} was lost, and {obstacle}"),
                None => format!("host {host} was lost"),
            },
            Activity::Suspending => match &self.displaced {
                Some(it) if it.is_outranked => format!("saving, to be suspended: {}", it.reason),
                Some(it) => format!("saving, to wait for room elsewhere: {}", it.reason),
                None => "saving, to be suspended".into(),
            },
            Activity::Halting(halt) => match &halt.trouble {
                Some(trouble) => format!("{}; it waits to be saved: {trouble}", halt.reason),
                None => format!("saving, to stop: {}", halt.reason),
            },
            Activity::Copying(it) => {
                format!("running on, while it is copied to {}", it.target.place())
            }
            Activity::Saving(it) => format!("saving, to move to {}", it.target.place()),
            Activity::Loading(it) => format!("loading on {}", it.target.place()),
            Activity::Cancelling => "being cancelled".into(),
        })
    }

    /// What it has now.
    pub fn cores(&self) -> u32 {
        let run = self.runs().next().filter(|_| !self.wants_a_host());
        run.map_or(0, Run::cores)
    }

    /// Users get [`Core::view`].
    pub fn view(&self) -> rest::Job {
        let end = match &self.phase {
            Phase::Ended(end) => Some(end),
            _ => None,
        };
        let run = self.runs().next().filter(|_| !self.wants_a_host());
        let placement = (run.map(Run::shares))
            .or_else(|| Some(end?.placement.clone()))
            .unwrap_or_default();
        rest::Job {
            id: self.id,
            name: self.spec().name.clone().unwrap_or_default(),
            owner: self.submission.owner.clone(),
            array: self.array,
            state: self.state(),
            reason: self.reason(),
            requests: (RequestKind::ALL.into_iter())
                .filter(|kind| self.accepts(*kind))
                .collect(),
            lease_end: None,
            exit_code: end.map(|end| end.exit_code),
            cores: self.cores(),
            ranks: self.adapting_from.unwrap_or(self.world),
            malleable: self.submission.malleable,
            threads: self.shape.map(|shape| shape.threads),
            hosts: placement.iter().map(|share| share.host.clone()).collect(),
            placement,
            pinned_hosts: self.pinned.clone(),
            resized_cores: self.resized.map(|range| range.max),
            attempt: self.attempt,
            checkpoints: self.checkpoints,
            last_checkpoint: self.checkpoint_number().filter(|_| self.may_run_again()),
            resumable: self.is_resumable(),
            handed_in: end.is_some_and(|end| end.delivered),
            stored_bytes: self.stored_bytes,
            events: self.events,
            usage: self.usage.clone(),
            submitted: self.submitted,
            started: self.started,
            ended: end.map(|end| end.time),
            spec: self.spec().clone(),
        }
    }
}
