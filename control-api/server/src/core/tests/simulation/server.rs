//! The core's owner, its routes for agents, and what outlives a crash.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;
use jiff::Timestamp;
use rove_checkpoint::Digest;
use rove_protocol::link::{Commit, Origin, Round, RunId, ToAgent, ToServer};
use rove_protocol::rest::Stream;
use rove_protocol::{Attempt, Code, JobId, Problem};
use rove_status::Usage;

use super::checks::Record;
use super::network::{Answer, Assignment, Call};
use super::program::State;
use super::{Chance, Fault, LEASE, TICK, World, now, struck, tell};
use crate::core::{Core, Job, JobRecord, Ledger, LinkId, Phase, SavedRank};

#[derive(Default, Clone)]
pub struct Log {
    pub lines: Vec<u64>,
    /// So many outlive a loss of power.
    synced: usize,
}

#[derive(Default)]
pub struct Disk {
    pub jobs: BTreeMap<JobId, String>,
    /// What each of those was written from.
    pub records: BTreeMap<JobId, JobRecord>,
    pub ledger: Ledger,
    pub logs: BTreeMap<(JobId, u32), Log>,
    /// By the round's serial, and then by part.
    parts: BTreeMap<(JobId, Attempt, u64), BTreeMap<usize, Commit>>,
    checkpoints: BTreeMap<Digest, State>,
    damaged: BTreeSet<Digest>,
    is_away_until: Duration,
    is_full_until: Duration,
    /// In lines.
    log_limit: u64,
}

impl Disk {
    fn logs_of(&mut self, id: JobId) -> impl Iterator<Item = (&(JobId, u32), &mut Log)> {
        self.logs.range_mut((id, 0)..=(id, u32::MAX))
    }

    /// Syncs a job's logs, and refuses if they are shorter than these.
    fn sync<'a>(
        &mut self,
        id: JobId,
        mut printed: impl Iterator<Item = (u32, &'a Vec<u64>)>,
    ) -> Result<(), Problem> {
        (self.logs_of(id)).for_each(|(_, log)| log.synced = log.lines.len());
        let length = |rank| self.logs.get(&(id, rank)).map_or(0, |log| log.lines.len());
        match printed.all(|(rank, lines)| lines.len() <= length(rank)) {
            true => Ok(()),
            false => Err(Code::Incomplete.because("its output is not stored")),
        }
    }
}

pub struct Server {
    core: Option<Core>,
    restarts: Duration,
    pub disk: Disk,
    pub record: Record,
}

/// It has ended as its program does.
pub fn has_its_result(job: &Job) -> bool {
    matches!(&job.phase, Phase::Ended(end) if matches!(end.exit_code, 0 | 3))
}

fn timestamp() -> Timestamp {
    Timestamp::UNIX_EPOCH + now()
}

impl Server {
    pub fn new(rng: &mut Rng, can_lose_work: bool) -> Self {
        Self {
            core: None,
            restarts: Duration::ZERO,
            disk: Disk {
                log_limit: [30, 100, u64::MAX, u64::MAX][rng.usize(0..4)],
                ..Disk::default()
            },
            record: Record::new(can_lose_work),
        }
    }

    pub fn core(&self) -> Option<&Core> {
        self.core.as_ref()
    }

    pub fn is_idle(&self) -> bool {
        (self.core()).is_some_and(|core| core.jobs().iter().all(has_its_result))
    }

    pub fn describe(&self) -> String {
        let jobs = self.core.iter().flat_map(|core| core.jobs().iter());
        let left = jobs.filter(|job| !has_its_result(job));
        let lines = left.map(|job| {
            format!(
                "\njob {} {}: {:?}",
                job.id,
                job.state(),
                crate::core::view::reason(job)
            )
        });
        lines.collect()
    }

    pub fn crash(&mut self, world: &mut World) {
        if self.core.take().is_none() {
            return;
        }
        let has_power = world.rng.bool();
        struck("server dies", format_args!("it has power: {has_power}"));
        world.network.server_is_down(has_power);
        for log in self.disk.logs.values_mut().filter(|_| !has_power) {
            log.lines.truncate(log.synced);
        }
        self.restarts = now() + world.rng.seconds(0..5 * LEASE.as_secs());
    }

    pub fn lose_the_store(&mut self, time: Duration) {
        struck("store away", format_args!("for {time:?}"));
        self.disk.is_away_until = now() + time;
    }

    pub fn fill_the_store(&mut self, time: Duration) {
        struck("store full", format_args!("for {time:?}"));
        self.disk.is_full_until = now() + time;
    }

    /// Only one of each job. If that is its first, there is none to go back to.
    pub fn damage_a_checkpoint(&mut self, rng: &mut Rng) {
        let jobs: Vec<&Job> = self
            .core
            .iter()
            .flat_map(|core| core.jobs().iter())
            .collect();
        if let Some(job) = rng.choice(jobs)
            && let Some(newest) = &job.checkpoint
            && self.record.damaged_jobs.insert(job.id)
        {
            let (number, id) = (newest.number, job.id);
            struck("checkpoint rots", format_args!("{number} of job {id}"));
            self.disk.damaged.insert(newest.manifest);
        }
    }

    pub fn tick(&mut self, world: &mut World) {
        if self.core.is_none() && self.restarts <= now() {
            tell(format_args!("the server starts"));
            let read = |(id, json): (&JobId, &String)| (*id, serde_json::from_str(json).unwrap());
            self.disk.records = self.disk.jobs.iter().map(read).collect();
            let records = self.disk.records.values().cloned().collect();
            let ledger = self.disk.ledger.clone();
            self.core = Some(Core::new(records, ledger, LEASE, timestamp()));
            self.record.note_outside_change();
        }
        if self.core.is_none() {
            return world.network.server_is_down(true);
        }
        self.call(world, |core, _| {
            core.advance(TICK, timestamp());
            core.expire();
        });
        while let Some((link, host, message)) = world.network.next_for_server() {
            self.hear(world, link, &host, message);
        }
        while let Some(request) = world.network.next_request() {
            let (run, call) = (request.run, &request.call);
            // An agent repeats a request that is answered with `unavailable`, as if it were lost.
            if now() < self.disk.is_away_until && !matches!(call, Call::Group | Call::Notice(_)) {
                continue;
            }
            if let Some(answer) = self.call(world, |core, disk| serve(core, disk, run, call)) {
                world.network.answer(&request, answer);
            }
        }
        if let Some(core) = &self.core {
            super::checks::is_stored(core, &self.disk);
        }
    }

    fn hear(&mut self, world: &mut World, number: u64, host: &str, message: Option<ToServer>) {
        let link = LinkId(number);
        if !matches!(message, Some(ToServer::Reports(_))) {
            self.record.note_outside_change();
        }
        let mut reply = None;
        let mut goes_on = true;
        let heard = self.call(world, |core, _| match message {
            Some(ToServer::Hello(hello)) => {
                let refusal = core.connect(link, hello).err();
                goes_on = refusal.is_none();
                reply = refusal.or(Some(ToAgent::Welcome { lease: LEASE }));
            }
            Some(message) => {
                reply = matches!(message, ToServer::Reports(_)).then_some(ToAgent::Heard);
                core.receive(host, link, message);
            }
            None => {
                core.disconnect(host, link);
                goes_on = false;
            }
        });
        if let (Some(()), Some(reply)) = (heard, reply) {
            world.network.send_down(number, reply);
        }
        if !goes_on {
            world.network.server_hangs_up(number, true);
        }
    }

    /// Gives the work's result if the server lives to answer.
    pub fn call<T>(
        &mut self,
        world: &mut World,
        work: impl FnOnce(&mut Core, &mut Disk) -> T,
    ) -> Option<T> {
        let result = work(self.core.as_mut()?, &mut self.disk);
        let effects = self.core.as_mut()?.settle();
        let occasions = match (effects.writes.cuts.len(), effects.writes.changed.len()) {
            (0, 0) => u32::MAX,
            (0, _) => 200,
            _ => 12,
        };
        if world.fails(Fault::ServerDies, occasions) {
            self.crash(world);
        }
        let core = self.core.as_ref()?;
        // All this is one transaction.
        for (id, cut) in &effects.writes.cuts {
            for ((_, rank), log) in self.disk.logs_of(*id) {
                let length = cut.lengths.get(*rank as usize).map_or(0, |it| it[0]);
                log.lines.truncate(length as usize);
                log.synced = log.synced.min(log.lines.len());
            }
        }
        for id in &effects.writes.changed {
            let record = core.job(*id).unwrap().record();
            let json = serde_json::to_string(record).unwrap();
            self.disk.records.insert(*id, record.clone());
            self.disk.jobs.insert(*id, json);
        }
        for id in &effects.writes.removed {
            self.disk.jobs.remove(id);
            self.disk.records.remove(id);
        }
        if let Some(ledger) = &effects.ledger {
            self.disk.ledger = ledger.clone();
        }
        self.record.note(core, &effects, &self.disk);
        if world.fails(Fault::ServerDies, occasions) {
            self.crash(world);
            return None;
        }
        for (link, orders) in effects.outbox.orders {
            world.network.send_down(link.0, ToAgent::Orders(orders));
        }
        for (link, message) in effects.outbox.messages {
            world.network.send_down(link.0, message);
        }
        for link in effects.outbox.hang_ups {
            world.network.server_hangs_up(link.0, true);
        }
        Some(result)
    }
}

fn serve(core: &mut Core, disk: &mut Disk, run: RunId, call: &Call) -> Result<Answer, Problem> {
    let (id, attempt) = (run.job, run.attempt);
    match call {
        Call::Assignment => {
            let (job, ordered) = core.jobs().reader(id, attempt)?;
            return Ok(Answer::Assignment(Assignment {
                world: ordered.world,
                parts: ordered.parts.iter().map(|it| it.ranks.clone()).collect(),
                reserved_bytes: job.spec().memory.unwrap_or(0),
                time_limit: job.spec().time,
            }));
        }
        Call::Group => {
            let (job, ordered) = core.jobs().reader(id, attempt)?;
            let is_gathered = ordered.number == run.number && job.group(ordered).is_some();
            return Ok(Answer::Whether(is_gathered));
        }
        Call::Fetch(number) => return fetch(core, disk, run, *number),
        Call::Append(pieces) => {
            core.jobs().writer(id, attempt)?;
            let append = |(rank, offset, lines): &(u32, usize, Vec<u64>)| {
                let log = &mut disk.logs.entry((id, *rank)).or_default().lines;
                let known = log.len().checked_sub(*offset);
                log.extend(lines.iter().skip(known.unwrap_or(usize::MAX)));
                known.is_some()
            };
            let follows_on = pieces.iter().all(append);
            let length = disk
                .logs_of(id)
                .map(|(_, log)| log.lines.len() as u64)
                .sum();
            core.enforce_log_limit(id, Stream::Stdout, length, disk.log_limit);
            return Ok(Answer::Whether(follows_on));
        }
        Call::Commit(..) if now() < disk.is_full_until => {
            return Err(Code::DiskFull.because("the server's disk is full"));
        }
        Call::Commit(part, state) => commit(core, disk, run, part, state)?,
        Call::Notice(notice) => core.notice(id, attempt, notice.clone())?,
        Call::Finish(part, finish, printed) => {
            core.jobs().writer(id, attempt)?;
            disk.sync(id, printed.iter().map(|(rank, lines)| (*rank, lines)))?;
            super::checks::logs_are(disk, id, printed);
            core.finish((id, attempt), *part, finish.clone())?;
        }
    }
    Ok(Answer::Done)
}

fn fetch(core: &mut Core, disk: &Disk, run: RunId, number: u64) -> Result<Answer, Problem> {
    let (job, ordered) = core.jobs().reader(run.job, run.attempt)?;
    let mut kept = (job.checkpoint.iter().chain(&job.fallback)).chain(&ordered.precopy.preview);
    let Some(checkpoint) = kept.find(|it| it.number == number) else {
        let is_awaited = ordered.number == run.number
            && !ordered.started
            && ordered.origin(run.attempt != job.attempt) == Origin::Checkpoint(number);
        assert!(
            !is_awaited,
            "{run} needs checkpoint {number}, which is gone"
        );
        return Err(Code::NoSuchFile.because("the checkpoint is not kept"));
    };
    if disk.damaged.contains(&checkpoint.manifest) {
        let _ = core.fall_back(run.job, run.attempt, "it is damaged");
        return Err(Code::BadRequest.because("the checkpoint is damaged"));
    }
    let state = disk.checkpoints[&checkpoint.manifest].clone();
    Ok(Answer::Checkpoint(state))
}

fn commit(
    core: &mut Core,
    disk: &mut Disk,
    run: RunId,
    part: &Commit,
    state: &State,
) -> Result<(), Problem> {
    let (id, attempt) = (run.job, run.attempt);
    let placed = core.jobs().writer(id, attempt)?.placed();
    let count = placed.map_or(0, |(run, _)| run.parts.len());
    let round = (id, attempt, part.round.serial);
    let parts = disk.parts.entry(round).or_default();
    parts.insert(part.part, part.clone());
    if parts.len() < count {
        return Ok(());
    }
    let whole = Commit {
        round: Round {
            hold: parts.values().all(|it| it.round.hold),
            ..part.round
        },
        usage: Usage::of_parts(parts.values().map(|it| &it.usage)),
        bytes_sent: parts.values().map(|it| it.bytes_sent).sum(),
        ..Commit::default()
    };
    disk.sync(id, (0..).zip(&state.logs))?;
    let digest = Digest::of(format!("{round:?}").as_bytes());
    disk.checkpoints.insert(digest, state.clone());
    let rank = |(rank, log): (u32, &Vec<u64>)| SavedRank {
        output: [log.len() as u64, 0],
        has_exited: rank >= state.living_ranks(),
    };
    let ranks = (0..).zip(&state.logs).map(rank).collect();
    core.commit((id, attempt), &whole, digest, ranks)
}
