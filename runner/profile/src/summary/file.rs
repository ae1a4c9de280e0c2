//! A summary as JSON. Reading trusts nothing in it.

use super::{Rank, Summary, limits, listed_as};
use serde::Deserialize;
use std::io::Read;
use std::path::Path;

pub const FORMAT: &str = "rove-summary";
/// It rises when a field changes its meaning. A new field needs only a default.
pub const VERSION: u32 = 1;

/// No time is longer, which keeps sums and squares of them finite.
const LONGEST_SECONDS: f64 = 1e15;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the profile cannot be read: {0}")]
    Unreadable(std::io::Error),
    #[error("the profile is empty; `rove run --profile FILE` writes one when its job stops")]
    Empty,
    #[error("this is not a profile; `rove run --profile FILE` writes one")]
    Foreign,
    #[error("the profile is longer than {} MiB, which none of Rove's is", limits::BYTES >> 20)]
    TooLong,
    #[error(
        "the profile has version {0}, and this release reads up to version {VERSION}; upgrade Rove"
    )]
    Newer(u64),
    #[error("the profile is damaged: {0}; copy it again, or run the job again")]
    Damaged(String),
    #[error("the profiles to join are of different programs")]
    OtherPrograms,
}

/// What every version has.
#[derive(Deserialize)]
struct Heading {
    format: Option<String>,
    version: Option<u64>,
}

impl Summary {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(limits::BYTES + 1).read_to_end(&mut bytes))
            .map_err(Error::Unreadable)?;
        Self::from_json(&bytes)
    }

    pub fn from_json(bytes: &[u8]) -> Result<Self, Error> {
        let damaged = |error: serde_json::Error| Error::Damaged(error.to_string());
        match bytes.trim_ascii_start().first() {
            _ if bytes.len() as u64 > limits::BYTES => return Err(Error::TooLong),
            None => return Err(Error::Empty),
            Some(b'{') => {}
            Some(_) => return Err(Error::Foreign),
        }
        let heading: Heading = serde_json::from_slice(bytes).map_err(damaged)?;
        if heading.format.as_deref() != Some(FORMAT) {
            return Err(Error::Foreign);
        }
        if let Some(version) = heading.version.filter(|&version| version > VERSION.into()) {
            return Err(Error::Newer(version));
        }
        let summary: Self = serde_json::from_slice(bytes).map_err(damaged)?;
        summary.check().map_err(Error::Damaged)?;
        Ok(summary)
    }

    pub fn to_json(&self) -> Vec<u8> {
        let mut bytes = serde_json::to_vec(self).expect("a summary has no maps");
        bytes.push(b'\n');
        bytes
    }

    fn check(&self) -> Result<(), String> {
        ensure(self.version > 0, "its version is 0")?;
        ensure(is_time(self.seconds), "its running time is out of range")?;
        ensure(
            (1..=limits::RANKS).contains(&self.world_size)
                && (1..=limits::TEAM).contains(&self.threads),
            "its number of ranks or threads is out of range",
        )?;
        ensure(!self.ranks.is_empty(), "it has no ranks")?;
        ensure(
            self.ranks.is_sorted_by(|a, b| a.rank < b.rank),
            "its ranks are repeated or out of order",
        )?;
        ensure(!self.hosts.is_empty(), "it has no hosts")?;
        for host in &self.hosts {
            ensure(
                (1..=limits::TEAM).contains(&host.cores)
                    && (host.speed).is_none_or(|speed| speed > 0.0 && is_time(speed)),
                "a host's cores or speed are out of range",
            )?;
            ensure(
                host.ranks.iter().all(|&rank| self.rank(rank).is_some()),
                "a host has a rank that is not listed",
            )?;
        }
        self.ranks.iter().try_for_each(|rank| {
            (rank.check()).map_err(|cause| format!("in rank {}, {cause}", rank.rank))
        })
    }
}

impl Rank {
    fn check(&self) -> Result<(), String> {
        ensure(self.rank < limits::RANKS, "the number is out of range")?;
        ensure(self.times().all(is_time), "a time is out of range")?;
        ensure(
            self.regions.iter().all(|region| {
                (1..=limits::TEAM).contains(&region.team)
                    && region.threads.len() >= region.team as usize
            }),
            "a region has no team, or lacks some of its threads",
        )?;
        let mut flows = self.mpi.sent.iter().chain(&self.mpi.accessed);
        ensure(
            flows.all(|flow| {
                flow.to.is_none_or(|to| to < limits::RANKS)
                    && flow.messages >= flow.blocking.max(flow.replies).max(1)
            }),
            "a partner or a count of messages is out of range",
        )?;
        ensure(
            self.mpi.collectives.iter().all(|collective| {
                (1..=limits::RANKS).contains(&collective.size)
                    && listed_as(collective.kind) == collective.kind
                    && collective.first < limits::RANKS
                    && collective.stride.unsigned_abs() < limits::RANKS
                    && collective.calls >= collective.nonblocking.max(1)
            }),
            "a collective's kind, communicator or count is out of range",
        )
    }

    fn times(&self) -> impl Iterator<Item = f64> {
        let regions = self.regions.iter().flat_map(|region| {
            let loops = region.loops.iter().map(|loops| loops.seconds);
            loops.chain([
                region.seconds,
                region.serial_before,
                region.critical_path,
                region.task_seconds,
                region.single_seconds,
                region.critical_seconds,
            ])
        });
        let mpi = &self.mpi;
        (self.parallel_times().chain([self.serial]))
            .flat_map(|times| times.fields())
            .chain(regions)
            .chain(mpi.calls.iter().flat_map(|it| [it.busy, it.waiting]))
            .chain(mpi.collectives.iter().flat_map(|it| [it.busy, it.waiting]))
            .chain([mpi.bursts.seconds, mpi.bursts.deviation])
            .chain(mpi.bursts.course.iter().copied())
            .chain(self.stays.iter().map(|stay| stay.seconds))
    }
}

fn is_time(seconds: f64) -> bool {
    (0.0..=LONGEST_SECONDS).contains(&seconds)
}

fn ensure(holds: bool, otherwise: &str) -> Result<(), String> {
    holds.then_some(()).ok_or_else(|| otherwise.into())
}
