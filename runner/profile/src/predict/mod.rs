//! Predictions for other machines.
//!
//! A summary becomes a [`Workload`](crate::workload::Workload), that becomes a synthetic trace, and
//! the trace is replayed on a model of the target.

mod agenda;
pub(crate) mod baseline;
mod bursts;
mod collectives;
mod curve;
mod extrapolate;
mod grid;
pub(crate) mod machine;
pub(crate) mod model;
mod network;
mod pattern;
mod question;
mod replay;
mod trace;
mod types;

use crate::error::{refuse, refuse_at};
use crate::figures::share;
use crate::summary::{Part, Summary};
use crate::{Error, limits};
use baseline::Baseline;
use extrapolate::extrapolate;
use model::{Model, THOROUGH};

pub use grid::GridHost;
pub use question::Question;
pub use types::*;

const NOT_MODELLED: [&str; 5] = [
    "Memory bandwidth and caches: work takes as long beside busy cores as beside idle ones.",
    "Other programs on the same cores or links, and any contention inside the network's switches.",
    "The order of the program's phases, and work that overlaps its own messages.",
    "Files: their calls take as long as they did, though ranks on other hosts forward them.",
    "Loading, checkpoints and moves.",
];

/// Several summaries are of one program with different numbers of ranks.
pub fn predict(summaries: &[Summary], question: &Question) -> Result<Prediction, Error> {
    question.check()?;
    let (nearest, mut model) = model_for(summaries, question)?;
    let machine = question.machine(&model)?;
    let outcome = model.run(&machine, THOROUGH)?;
    let seconds = outcome.seconds;
    let unshared = match outcome.is_crowded {
        true => seconds.min(model.run(&machine.unshared(), THOROUGH)?.seconds),
        false => seconds,
    };
    let compute_seconds = outcome.compute_seconds.min(unshared);
    let baseline = Baseline::of(nearest, &Model::of(nearest, &question.grid)?, THOROUGH)?;
    model.assumptions.extend(baseline.discrepancy.clone());
    let assumptions = question.assumptions(&model, &machine);
    model.assumptions.extend(assumptions);
    if question.site.is_some() && nearest.hosts.iter().any(|host| host.speed.is_none()) {
        model.assume("The profiled cores' speed is not known, and is taken to be 1.");
    }
    let link = machine.slowest_link();
    Ok(Prediction {
        seconds,
        profiled_seconds: nearest.seconds,
        speedup: nearest.seconds / seconds,
        baseline_seconds: baseline.seconds,
        baseline_speedup: baseline.seconds / seconds,
        discrepancy: baseline.discrepancy,
        finished: nearest.finished,
        parallel_efficiency: share(model.workload.useful(), machine.capacity() * seconds, 0.0),
        target: PredictedTarget {
            cores: machine.cores(),
            ranks: machine.placement.len() as u32,
            threads: machine.threads,
            hosts: machine.hosts.len() as u32,
            speed: machine.slowest_speed() / model.profiled.slowest_speed(),
            speed_factor: question.speed.unwrap_or(1.0),
            latency_seconds: link.latency_seconds,
            bytes_per_second: link.bytes_per_second,
            local_latency_seconds: machine.within.latency_seconds,
            local_bytes_per_second: machine.within.bytes_per_second,
            site: question.site.clone(),
        },
        time: PredictedTime {
            compute_seconds,
            communication_seconds: unshared - compute_seconds,
            core_wait_seconds: seconds - unshared,
        },
        messages: outcome.messages.round() as u64,
        bytes: outcome.bytes.round() as u64,
        bytes_between_hosts: outcome.bytes_between_hosts.round() as u64,
        assumptions: model.assumptions,
        not_modelled: NOT_MODELLED.map(String::from).into(),
    })
}

/// With the ranks that are asked for, or else the first summary's; and the summary nearest to it.
fn model_for<'a>(
    summaries: &'a [Summary],
    question: &Question,
) -> Result<(&'a Summary, Model), Error> {
    if !(1..=limits::PROFILES).contains(&summaries.len()) {
        return refuse(format!("give from 1 to {} profiles", limits::PROFILES));
    }
    let first = &summaries[0];
    if let Some(other) = (summaries.iter()).find(|it| it.program.digest != first.program.digest) {
        return refuse(format!(
            "the profiles are of different modules, {:?} and {:?}: profile one build each time",
            first.program.name, other.program.name
        ));
    }
    let world = question.ranks.unwrap_or(first.world_size);
    let distance = |it: &Summary| (f64::from(it.world_size) / f64::from(world)).ln().abs();
    let mut sorted: Vec<&Summary> = summaries.iter().collect();
    sorted.sort_by_key(|it| (distance(it).to_bits(), it.world_size));
    if let Some(pair) = sorted
        .windows(2)
        .find(|it| it[0].world_size == it[1].world_size)
    {
        return refuse(format!(
            "two of the profiles have the same number of ranks, {}: several profiles serve to \
             extrapolate, so each needs another",
            pair[0].world_size
        ));
    }
    let nearest = sorted[0];
    if nearest.world_size == world {
        return Ok((nearest, Model::of(nearest, &question.grid)?));
    }
    let is_mpi = |it: &Summary| it.world_size > 1 || !it.ranks[0].mpi.calls.is_empty();
    if !summaries.iter().any(is_mpi) {
        return refuse_at(
            "ranks",
            "the profiled run has one rank and passed no message, so nothing shows how ranks would \
             share its work: ask for more cores, or profile it with 2 ranks and with 4",
        );
    }
    let models = sorted.iter().map(|it| Model::of(it, &question.grid));
    let mut model = extrapolate(&models.collect::<Result<Vec<_>, _>>()?, world);
    if (summaries.iter()).any(|it| it.program.args != first.program.args) {
        model.assume("The profiles' arguments differ: the problem is taken to go on changing so.");
    }
    Ok((nearest, model))
}

/// A running job's speedup over one core, by cores, up to the most that it can use.
pub fn scaling(summary: &Summary, grid: &[GridHost]) -> Result<Vec<(u32, f64)>, Error> {
    let points = Model::of(summary, grid)?.running_curve()?;
    Ok(points.iter().map(|it| (it.cores, it.speedup)).collect())
}

/// What it would do to a running job to go from one placement to another.
pub fn effect(
    summary: &Summary,
    grid: &[GridHost],
    placements: [&[Part]; 2],
) -> Result<Effect, Error> {
    let world = |parts: &[Part]| parts.iter().flat_map(|it| &it.ranks).max().map(|it| it + 1);
    let [Some(old_world), Some(new_world)] = placements.map(world) else {
        return refuse("the job is on no host");
    };
    let now = Model::of(summary, grid)?;
    let mut then = match old_world == new_world {
        true => now.clone(),
        false => extrapolate(std::slice::from_ref(&now), new_world),
    };
    (then.assumptions).extend(Baseline::of(summary, &now, THOROUGH)?.discrepancy);
    let seconds = |model: &Model, parts: &[Part]| {
        let machine = grid::machine(parts, model.workload.ranks.len(), grid, &model.profiled);
        model.run(&machine, THOROUGH).map(|it| it.seconds)
    };
    let (seconds_now, seconds_then) = (
        seconds(&now, placements[0])?,
        seconds(&then, placements[1])?,
    );
    Ok(Effect {
        seconds_now,
        seconds_then,
        speedup: seconds_now / seconds_then,
        assumptions: then.assumptions,
    })
}
