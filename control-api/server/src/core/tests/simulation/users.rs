//! Users, who submit jobs and ask for anything at any moment. They ask for no job that the lasting
//! hosts could never run, and in the end they undo their drains, and resume every job
//! that has yet to reach its result.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use rove_protocol::JobSpec;
use rove_protocol::rest::Resume;
use serde_json::{Value, json};

use super::agent::{Host, JOB_DISK_BYTES, LEAST_CORES};
use super::program::Program;
use super::server::{Server, has_its_result};
use super::{Chance, STORM, World, now, tell};
use crate::core::{Job, Phase, Request, Submission};

/// Far more than a move takes here.
const LONGEST_DRAIN: Duration = Duration::from_secs(45);

pub struct Users {
    seconds_between_jobs: u64,
    seconds_between_requests: u64,
    /// Hosts that may be drained, with since when if that is sure.
    drained: BTreeMap<String, Option<Duration>>,
}

impl Users {
    pub fn new(rng: &mut Rng) -> Self {
        Self {
            seconds_between_jobs: rng.u64(20..90),
            seconds_between_requests: [2, 6, 30, 1000][rng.usize(0..4)],
            drained: BTreeMap::new(),
        }
    }

    pub fn act(&mut self, world: &mut World, server: &mut Server, hosts: &[Host]) {
        if server.core().is_none() {
            return;
        }
        for host in hosts.iter().filter(|_| !server.record.can_lose_work) {
            let since = self.drained.get(host.name()).copied().flatten();
            let is_late = since.is_some_and(|since| since + LONGEST_DRAIN < now());
            assert!(!is_late || !host.has_runs(), "{} never drains", host.name());
        }
        if now() >= STORM {
            return self.make_up(world, server);
        }
        if world.rng.once_in(self.seconds_between_jobs) || server.disk.jobs.is_empty() {
            submit(world, server);
        }
        if world.rng.once_in(self.seconds_between_requests) {
            server.record.note_outside_change();
            match world.rng.u32(0..12) {
                0 => self.drain_or_undrain(world, server, hosts),
                _ => self.ask(world, server, hosts),
            }
        }
    }

    fn drain_or_undrain(&mut self, world: &mut World, server: &mut Server, hosts: &[Host]) {
        let name = hosts[world.rng.usize(..hosts.len())].name();
        let since = self.drained.entry(name.into()).or_default();
        let drains = since.is_none();
        tell(format_args!("USER: host {name} is drained: {drains}"));
        let answer = server.call(world, |core, _| match drains {
            true => core.drain(name),
            false => core.undrain(name),
        });
        *since = (drains && matches!(answer, Some(Ok(())))).then(now);
    }

    fn ask(&mut self, world: &mut World, server: &mut Server, hosts: &[Host]) {
        let rng = &mut world.rng;
        let jobs: Vec<_> = server
            .core()
            .into_iter()
            .flat_map(|core| core.jobs().iter())
            .collect();
        let Some(job) = rng.choice(jobs) else { return };
        let id = job.id;
        if job.state().has_ended() && rng.u32(0..4) == 0 {
            tell(format_args!("USER: remove job {id}"));
            server.record.may_be_gone.insert(id);
            server.call(world, |core, _| core.remove(id).unwrap());
            return;
        }
        let request = match rng.u32(0..30) {
            _ if job.is_resumable() && rng.bool() => resume(job),
            0 => Request::Cancel,
            1..4 => Request::Checkpoint,
            4..6 => Request::Suspend,
            6..10 => Request::Resume(Resume::default()),
            10..16 if job.cores() == 0 => Request::Resize {
                cores: rng.u32(1..=LEAST_CORES),
            },
            10..16 => Request::Resize {
                cores: rng.u32(1..=8),
            },
            16..22 if job.submission.malleable => Request::Adapt {
                ranks: rng.u32(1..=6),
                cores: rng.bool().then(|| rng.u32(1..=4)),
            },
            _ => {
                // A job that has not started waits for the hosts that were named, however long.
                let will_do = |name: &String| job.started.is_some() || name == "a" || name == "b";
                let names = hosts.iter().map(|it| it.name().to_string()).filter(will_do);
                let count = rng.usize(1..=job.world.min(3) as usize);
                let to = rng.choose_multiple(names, count);
                Request::Migrate { to }
            }
        };
        if let Request::Cancel = request {
            server.record.may_be_cancelled.insert(id);
        }
        tell(format_args!("USER: job {id}: {request:?}"));
        server.call(world, |core, _| core.request(id, request));
    }

    fn make_up(&mut self, world: &mut World, server: &mut Server) {
        if !world.rng.once_in(5) {
            return;
        }
        for name in std::mem::take(&mut self.drained).into_keys() {
            server.record.note_outside_change();
            server.call(world, |core, _| core.undrain(&name));
        }
        let jobs = server
            .core()
            .into_iter()
            .flat_map(|core| core.jobs().iter());
        let waits = |job: &&Job| job.is_resumable() && job.phase != Phase::Waiting;
        let left = jobs.filter(waits).filter(|job| !has_its_result(job));
        for (id, request) in left.map(|job| (job.id, resume(job))).collect::<Vec<_>>() {
            server.record.note_outside_change();
            tell(format_args!("USER: job {id}: {request:?}"));
            server.call(world, |core, _| core.request(id, request).unwrap());
        }
    }
}

/// As the job's reason advises.
fn resume(job: &Job) -> Request {
    let saved = job.checkpoint.as_ref().map(|it| it.usage.running_seconds);
    let used = Duration::from_secs_f64(saved.unwrap_or(0.0));
    Request::Resume(Resume {
        time: (job.spec().time).map(|limit| limit.max(used * 2)),
        from_start: crate::core::view::reason(job).is_some_and(|it| it.contains("--from-start")),
    })
}

fn submit(world: &mut World, server: &mut Server) {
    let rng = &mut world.rng;
    let (json, malleable) = choose_spec(rng);
    let program = Program {
        work: rng.u32(5..600).into(),
        serial: [0.0, 0.02, 0.3][rng.usize(0..3)],
        rank_bytes: [1 << 20, 1 << 20, 200 << 20][rng.usize(0..3)],
        files_bytes: [0, 0, 0, 2 * JOB_DISK_BYTES][rng.usize(0..4)],
        exit_code: if rng.u32(0..10) == 0 { 3 } else { 0 },
        every: rng.seconds(5..90),
    };
    let is_profiled = rng.bool();
    tell(format_args!("USER: submit {json}, {}s", program.work));
    let spec: JobSpec = serde_json::from_value(json).unwrap();
    spec.validate().unwrap();
    let submission = Submission {
        spec,
        malleable,
        ..Submission::default()
    };
    let mut ids = Vec::new();
    let accepted = server.call(world, |core, _| {
        let first = core.submit(submission);
        ids.extend(
            core.jobs()
                .iter()
                .map(|job| job.id)
                .filter(|id| *id >= first),
        );
        for &id in ids.iter().filter(|_| is_profiled) {
            let curve = [1, 2, 4, 8, 16].map(|cores| (cores, program.speedup(cores)));
            core.set_scaling(id, curve.into());
        }
    });
    (world.programs.by_job).extend(ids.iter().map(|&id| (id, program)));
    if accepted.is_some() {
        server.record.accept(&ids);
    }
}

/// With whether the program is malleable.
fn choose_spec(rng: &mut Rng) -> (Value, bool) {
    let (ranks, threads) = (rng.u32(2..=6), rng.u32(1..=8));
    let mut spec = match rng.u32(0..10) {
        0 => json!({}),
        1 => json!({"threads": threads}),
        2 => json!({"threads": 8, "cores": threads, "memory": "3G"}),
        3 | 4 => json!({"cores": format!("1..{threads}")}),
        5 => json!({"cores": "2..16", "elastic": true}),
        6 => json!({"threads": 4, "cores": 1, "host": if rng.bool() { "a" } else { "b" }}),
        7 => json!({"ranks": ranks, "cores": 2, "host": ["a", "b"]}),
        8 => json!({"ranks": ranks, "cores": format!("1..{ranks}"), "memory": "1G"}),
        _ => json!({"ranks": ranks, "threads": rng.u32(1..=2)}),
    };
    spec["priority"] = [0, 0, 0, 5, -5][rng.usize(0..5)].into();
    if rng.u32(0..4) == 0 {
        spec["time"] = format!("{}s", rng.u32(5..60)).into();
    }
    if rng.u32(0..8) == 0 {
        spec["array"] = if rng.bool() { "1-3" } else { "0-3%2" }.into();
    }
    let malleable = spec.get("ranks").is_some() && rng.bool();
    (spec, malleable)
}
