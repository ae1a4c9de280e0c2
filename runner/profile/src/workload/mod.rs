//! What a job has to do, apart from the machine that it was profiled on. Work is in seconds of a
//! core of speed 1.

mod team;
mod traffic;

use std::rc::Rc;

use crate::Error;
use crate::figures::{largest, ratio};
use crate::predict::machine::{Link, Machine};
use crate::summary::{Rank, Summary, Times};

pub use team::{Sizing, Team, main_loops};
pub use traffic::{CollectiveCalls, Flow};

#[derive(Clone, Debug, Default)]
pub struct Workload {
    pub ranks: Vec<RankWork>,
    pub flows: Vec<Flow>,
    pub collectives: Vec<CollectiveCalls>,
    /// How often the busiest rank has waited for point-to-point messages.
    pub rounds: f64,
    /// What it costs that the slowest rank changes over the run.
    pub shifting: f64,
}

#[derive(Clone, Debug, Default)]
pub struct RankWork {
    /// Useful work outside regions.
    pub serial: f64,
    /// Work in MPI calls beyond what their messages cost, such as packing.
    pub library: f64,
    /// These two take as long on any core.
    pub io: f64,
    pub asleep: f64,
    /// The ranks of an extrapolated job share the teams of a profiled one.
    pub teams: Rc<[Team]>,
    /// It multiplies the teams' useful work.
    pub team_scale: f64,
}

impl RankWork {
    pub fn parallel(&self) -> f64 {
        self.team_scale * self.teams.iter().map(Team::work).sum::<f64>()
    }

    pub fn useful(&self) -> f64 {
        self.serial + self.parallel()
    }

    fn of(rank: &Rank, summary: &Summary, machine: &Machine) -> Self {
        let speed = machine.host_of(rank.rank).speed;
        let regions = rank.regions.iter();
        let mut teams: Vec<Team> = regions
            .map(|it| Team::of_region(it, rank, summary))
            .collect();
        if !rank.own_threads.is_empty() {
            teams.push(Team::of_own_threads(&rank.own_threads));
        }
        let slept = |threads: &[Times]| largest(threads.iter().map(|times| times.asleep));
        let in_regions: f64 = rank.regions.iter().map(|it| slept(&it.threads)).sum();
        Self {
            serial: speed * rank.serial.useful,
            library: speed * (rank.total().mpi - message_seconds(rank, machine)).max(0.0),
            io: rank.serial.io,
            asleep: rank.serial.asleep + in_regions,
            teams: teams.into(),
            team_scale: speed,
        }
    }
}

/// The processor time that a replay on the profiled machine gives to a rank's messages, if it
/// receives as many as it sends.
fn message_seconds(rank: &Rank, machine: &Machine) -> f64 {
    let host = machine.host_of(rank.rank);
    let cost = |messages: u64, bytes: u64, remote: f64| {
        let within = Link::WITHIN.message_seconds() * messages as f64
            + bytes as f64 / Link::WITHIN.bytes_per_second;
        remote * Link::BETWEEN.message_seconds() * messages as f64 + (1.0 - remote) * within
    };
    let others = machine.placement.len() as f64 - 1.0;
    let elsewhere = ratio(others + 1.0 - f64::from(host.ranks), others, 0.0);
    let place = |rank: u32| machine.placement.get(rank as usize);
    let flows = rank.mpi.sent.iter().chain(&rank.mpi.accessed).map(|flow| {
        let is_remote = |to: u32| f64::from(place(to) != place(rank.rank));
        cost(
            flow.messages,
            flow.bytes,
            flow.to.map_or(elsewhere, is_remote),
        )
    });
    let collectives = rank.mpi.collectives.iter();
    (flows.chain(collectives.map(|it| cost(it.sent_messages, it.sent_bytes, elsewhere)))).sum()
}

impl Workload {
    /// `machine` is the one that the summary was taken on.
    pub fn of(summary: &Summary, machine: &Machine) -> Result<Self, Error> {
        if !summary.is_whole() {
            return Err(Error::Partial(summary.world_size));
        }
        if summary.seconds < 1e-9 {
            return Err(Error::NoTime);
        }
        let world = &summary.ranks[..summary.world_size as usize];
        let work = |rank: &Rank| RankWork::of(rank, summary, machine);
        let mut ranks: Vec<RankWork> = world.iter().map(work).collect();
        let mut weights = vec![1.0; world.len()];
        let mut shifting = shifting(world, machine);
        if has_adapted(summary) {
            // Totals over worlds of several sizes do not show the balance of the last one.
            let all: f64 = summary.ranks.iter().map(|it| it.total().useful).sum();
            for ((work, weight), rank) in ranks.iter_mut().zip(&mut weights).zip(world) {
                let scale = ratio(all / world.len() as f64, rank.total().useful, 1.0);
                work.serial *= scale;
                work.team_scale *= scale;
                let lifetime: f64 = rank.stays.iter().map(|stay| stay.seconds).sum();
                *weight = ratio(summary.seconds, lifetime, 1.0).clamp(1.0, 1e9);
            }
            shifting = 0.0;
        }
        let rounds = world.iter().zip(&weights);
        Ok(Self {
            ranks,
            flows: traffic::flows(world, &weights),
            collectives: traffic::collectives(world),
            rounds: largest(rounds.map(|(rank, weight)| weight * rank.mpi.rounds as f64)),
            shifting,
        })
    }

    /// A rank's sleep, serial work and own threads are taken to follow one another. If the run was
    /// `seconds` shorter than that allows, then so much of them went on side by side.
    pub fn overlap(&mut self, summary: &Summary, seconds: f64, speed: f64) {
        for (work, rank) in self.ranks.iter_mut().zip(&summary.ranks) {
            let slept = seconds.min(work.asleep);
            work.asleep -= slept;
            let beside = ((seconds - slept) * speed).min(work.serial);
            if !rank.own_threads.is_empty() && beside > 0.0 {
                let mut teams = work.teams.to_vec();
                let own = teams.last_mut().expect("its own threads are its last team");
                own.useful.insert(0, beside / work.team_scale);
                (work.serial, work.teams) = (work.serial - beside, teams.into());
            }
        }
    }

    pub fn useful(&self) -> f64 {
        self.ranks.iter().map(RankWork::useful).sum()
    }

    pub fn teams(&self) -> impl Iterator<Item = &Team> {
        self.ranks.iter().flat_map(|rank| rank.teams.iter())
    }

    /// Whether more threads would get any work.
    pub fn can_widen(&self) -> bool {
        self.teams().any(|team| team.sizing != Sizing::Fixed)
    }
}

/// Whether the job's number of ranks has changed.
pub fn has_adapted(summary: &Summary) -> bool {
    let mut stays = summary.ranks.iter().flat_map(|rank| &rank.stays);
    summary.ranks.len() > summary.world_size as usize
        || stays.any(|stay| stay.world_size != summary.world_size)
}

/// Ranks that go in step wait for the slowest of each stretch, and not for the slowest in all.
fn shifting(ranks: &[Rank], machine: &Machine) -> f64 {
    let first = &ranks[0].mpi.bursts;
    let is_in_step = |rank: &Rank| {
        let bursts = &rank.mpi.bursts;
        bursts.span == first.span && bursts.count.abs_diff(first.count) <= first.span / 8
    };
    if !ranks.iter().all(is_in_step) {
        return 0.0;
    }
    let work = |rank: &Rank, stretch: usize| {
        let seconds = rank.mpi.bursts.course.get(stretch).unwrap_or(&0.0);
        seconds * machine.host_of(rank.rank).speed
    };
    let stretches = 0..first.course.len().min(crate::summary::limits::COURSE);
    let slowest = |stretch: usize| largest(ranks.iter().map(|rank| work(rank, stretch)));
    let whole = |rank: &Rank| stretches.clone().map(|stretch| work(rank, stretch)).sum();
    (stretches.clone().map(slowest).sum::<f64>() - largest(ranks.iter().map(whole))).max(0.0)
}
