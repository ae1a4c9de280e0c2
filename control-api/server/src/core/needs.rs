//! What a job needs of hosts, from its spec and from what it has been seen to use.

use std::borrow::Cow;

use rove_planner::{Cores, Needs, Past};
use rove_protocol::limits::MAX_CORES;
use rove_protocol::{CoreRange, JobSpec, Share};

use super::{Job, Part};

impl Job {
    /// A job that is resized before it is first placed gets the threads that it would have got if it
    /// had been submitted with those cores.
    pub(super) fn spec_with(&self, resized: Option<CoreRange>) -> Cow<'_, JobSpec> {
        let mut spec = Cow::Borrowed(self.spec());
        if resized.is_some() {
            spec.to_mut().cores = resized;
        }
        spec
    }

    /// For a run with `world` ranks that follows the present one, or else the last checkpoint.
    pub fn past(&self, world: u32) -> Past<'_> {
        let parts = self.placed().into_iter().flat_map(|(run, _)| &run.parts);
        let shares: Vec<Share> = parts.map(Part::held).collect();
        let mut leaving: Vec<u32> = match self.wants_a_host() {
            true => (0..)
                .zip(self.saved_ranks())
                .filter_map(|(index, rank)| (!rank.has_exited).then_some(index))
                .collect(),
            false => shares.iter().flat_map(|it| it.ranks.clone()).collect(),
        };
        leaving.retain(|&rank| rank >= world);
        let loads = Some(&self.loads);
        Past {
            shares,
            loads,
            leaving,
        }
    }

    /// About what a checkpoint of it holds.
    pub fn size_bytes(&self) -> u64 {
        match self.placed().and_then(|(run, _)| run.statuses()) {
            Some(statuses) => {
                (statuses.iter()).fold(0, |sum, it| it.data_bytes.saturating_add(sum))
            }
            None => self.usage.memory_bytes,
        }
    }

    pub fn used_rank_memory(&self) -> u64 {
        let ranks = self.world.max(self.adapting_from.unwrap_or(0));
        let touched = self.resident_bytes.unwrap_or(u64::MAX);
        (self.usage.memory_bytes.min(touched)).div_ceil(ranks.into())
    }

    /// What each rank has reserved, or else is seen to use.
    pub fn rank_memory(&self) -> u64 {
        let known = (self.spec().memory).unwrap_or_else(|| self.used_rank_memory());
        known.max(self.setbacks.least_rank_memory.unwrap_or(0))
    }

    /// For a run with `world` ranks, and those that are leaving it.
    pub fn needs(&self, world: u32, past: &Past) -> Needs {
        let spec = self.spec();
        let threads = spec.asked_threads().ok().flatten();
        let cores = match (self.resized.or(spec.cores), self.shape, threads) {
            (Some(range), ..) => Cores::Within(range),
            (None, None, None) if world == 1 => Cores::WholeHost,
            (None, None, _) => Cores::AtMost(world * threads.unwrap_or(1)),
            // No number of cores was ever promised, so a job that has begun takes what there is.
            (None, Some(first), _) => Cores::Within(CoreRange {
                min: 1,
                max: world * threads.unwrap_or(first.cores.div_ceil(first.ranks)),
            }),
        };
        let first_shape = || self.spec_with(self.resized).shape(MAX_CORES).ok();
        let rank_cores = match self.shape.or_else(first_shape) {
            Some(shape) if !shape.elastic => shape.threads,
            _ => MAX_CORES,
        };
        let usable = world * rank_cores;
        Needs {
            cores: match cores {
                Cores::Within(CoreRange { min, max }) => Cores::Within(CoreRange {
                    min: min.min(usable),
                    max: max.min(usable),
                }),
                cores => cores,
            },
            ranks: world + past.leaving.len() as u32,
            rank_cores,
            rank_memory: self.rank_memory(),
            files_bytes: self.files_bytes,
            by_admin: self.submission.by_admin,
        }
    }
}
