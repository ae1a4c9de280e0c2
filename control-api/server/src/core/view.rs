//! Jobs and hosts as users see them.

use rove_protocol::rest::{self, HostState, RequestKind};
use rove_units::{approximate_duration, count, format_duration};

use super::hosts::KnownHost;
use super::job::LivePart;
use super::setbacks::back_off;
use super::{Activity, Clock, GridView, Hosts, Job, Phase, Run};

pub fn job(job: &Job, hosts: &Hosts, clock: Clock) -> rest::Job {
    let (end, placement, mut reason) = (job.end(), job.placement(), reason(job));
    let run = (job.run()).filter(|_| !job.is_stranded() && !job.is_cancelling());
    let needed = run.into_iter().flat_map(Run::needed).map(|it| &it.host);
    let unreachable = needed.filter_map(|host| Some((hosts.lease_left(host, clock)?, host)));
    let unreachable = unreachable.min();
    if let Some((left, host)) = unreachable {
        let (left, point) = (format_duration(left), job.starting_point());
        reason = Some(format!(
            "{}host {host} is unreachable: unless it returns within {left}, the job is placed \
             anew from {point}",
            reason.map_or(String::new(), |reason| reason + "; ")
        ));
    }
    rest::Job {
        id: job.id,
        name: job.spec().name.clone().unwrap_or_default(),
        owner: job.submission.owner.clone(),
        array: job.array,
        state: job.state(),
        reason,
        requests: (RequestKind::ALL.into_iter())
            .filter(|kind| job.accepts(*kind))
            .collect(),
        lease_end: unreachable.and_then(|(left, _)| clock.now.checked_add(left).ok()),
        exit_code: end.map(|end| end.exit_code),
        cores: job.cores(),
        ranks: job.adapting_from.unwrap_or(job.world),
        malleable: job.submission.malleable,
        threads: job.shape.map(|shape| shape.threads),
        hosts: placement.iter().map(|share| share.host.clone()).collect(),
        placement,
        pinned_hosts: job.pinned.clone(),
        resized_cores: job.resized.map(|range| range.max),
        attempt: job.attempt,
        checkpoints: job.checkpoints,
        last_checkpoint: job.checkpoint_number().filter(|_| job.may_run_again()),
        resumable: job.is_resumable(),
        handed_in: end.is_some_and(|end| end.delivered),
        stored_bytes: job.stored_bytes(),
        events: job.events,
        usage: job.usage().clone(),
        submitted: job.submitted,
        started: job.started,
        ended: end.map(|end| end.time),
        spec: job.spec().clone(),
    }
}

pub fn why_it_waits(job: &Job) -> String {
    let obstacle = (job.live.obstacle.as_deref()).unwrap_or("it has just been queued");
    match (&job.displaced, &job.setbacks.last_cause) {
        (Some(it), _) if it.is_outranked => {
            let reason = &it.reason;
            format!("it resumes by itself, having made way because {reason}; {obstacle}")
        }
        (_, Some(cause)) if job.backs_off() => format!(
            "it is tried again after a pause of {}, since {} in a row have failed; the last: {cause}",
            approximate_duration(back_off(job.id, job.setbacks.in_a_row).as_secs_f64()),
            count(job.setbacks.in_a_row, "attempt"),
        ),
        _ if job.live.least_rank_memory.is_some() => {
            format!("it was killed for want of memory, and waits for a larger host: {obstacle}")
        }
        _ => obstacle.into(),
    }
}

pub fn reason(job: &Job) -> Option<String> {
    let (run, activity) = match &job.phase {
        Phase::Waiting => return Some(why_it_waits(job)),
        Phase::Suspended => {
            let cause = job.suspended_for.as_deref();
            return Some(cause.unwrap_or("suspended by request").into());
        }
        Phase::Ended(end) => return end.reason.clone(),
        Phase::Placed { run, activity } => (run, activity),
    };
    Some(match activity {
        Activity::Running if job.is_stopping() => "stopping on its hosts".into(),
        Activity::Running if run.started => {
            // All parts wait for the home's disk, which has the files, so the home is named first.
            let waits = |it: &LivePart| it.report.is_some_and(|it| it.status.waits_for_disk);
            if let Some(host) = job.parts().find(waits).map(|it| &it.part.host) {
                return Some(format!("waiting for room on the disk of host {host}"));
            }
            let ranks = job.adapting_from.map(|_| count(job.world, "rank"))?;
            format!("waiting for the program to adapt to {ranks}")
        }
        Activity::Running | Activity::Arriving { .. } => format!("starting on {}", run.place()),
        Activity::Stranded { host } => match &job.live.obstacle {
            Some(obstacle) => format!("host {host} was lost, and {obstacle}"),
            None => format!("host {host} was lost"),
        },
        Activity::Suspending => match &job.displaced {
            Some(it) if it.is_outranked => format!("saving, to be suspended: {}", it.reason),
            Some(it) => format!("saving, to wait for room elsewhere: {}", it.reason),
            None => "saving, to be suspended".into(),
        },
        Activity::Halting(halt) => match &halt.trouble {
            Some(trouble) => format!("{}; it waits to be saved: {trouble}", halt.reason),
            None => format!("saving, to stop: {}", halt.reason),
        },
        Activity::Copying(it) => format!("running on, while it is copied to {}", it.target.place()),
        Activity::Saving(it) => format!("saving, to move to {}", it.target.place()),
        Activity::Loading(it) => format!("loading on {}", it.target.place()),
        Activity::Cancelling => "being cancelled".into(),
    })
}

pub fn host(grid: GridView, host: &KnownHost) -> rest::Host {
    let (hello, capacity) = (&host.hello, grid.capacity(host));
    // A job that could go on there if a lost host returned is not on it.
    let (capacity, jobs) = match grid.hosts.is_lost(&hello.name) {
        true => (capacity.idle(), Vec::new()),
        false => (capacity, grid.jobs.index().on_host(&hello.name).collect()),
    };
    rest::Host {
        name: hello.name.clone(),
        arch: hello.arch.clone(),
        site: hello.site.clone(),
        state: match (host.state(), capacity.closed) {
            (HostState::Up, Some(_)) if jobs.is_empty() => HostState::Drained,
            (HostState::Up, Some(_)) => HostState::Draining,
            (HostState::Up, None) if capacity.fault.is_some() => HostState::Closed,
            (state, _) => state,
        },
        reason: why_it_takes_no_jobs(grid, host),
        drain_requested: grid.hosts.drained().contains(&hello.name),
        speed: hello.speed,
        reservation_end: host.reservation_end,
        link: host.measured,
        cores: hello.cores,
        free_cores: capacity.free_cores,
        memory_bytes: hello.memory_bytes,
        free_memory_bytes: capacity.free_memory,
        job_disk_bytes: hello.job_disk_bytes,
        admins_only: hello.admins_only,
        jobs,
    }
}

fn why_it_takes_no_jobs(grid: GridView, host: &KnownHost) -> Option<String> {
    let name = &host.hello.name;
    if let Some(left) = grid.hosts.lease_left(name, grid.clock).map(format_duration) {
        return Some(format!("it is lost unless its agent returns within {left}"));
    }
    let is_stuck = |job: &&Job| job.failed_try().is_some_and(|it| it.stops > 0);
    Some(match (host.state(), grid.hosts.closure(host)) {
        (HostState::Left, _) => "its agent was stopped".into(),
        (HostState::Lost, _) => "its agent is no longer heard from".into(),
        (_, Some(closure)) => match grid.jobs.on_host(name).find(is_stuck).map(|job| job.id) {
            Some(id) => format!("it {closure}, but job {id} could not be saved: see its events"),
            None => format!("it {closure}"),
        },
        (_, None) => host.fault()?.into(),
    })
}
