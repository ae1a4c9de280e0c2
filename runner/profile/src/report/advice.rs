//! What to change, and what that could gain.

use super::regions::Findings;
use super::{Advice, AdviceKind, RegionReport, Report, SpeedupPoint};
use crate::figures::{balance, largest, mean, ratio, share};
use crate::predict::model::Model;
use crate::summary::{Loops, Schedule};
use rove_units::{approximate_duration, count, percent};

/// Smaller gains are not worth a user's time, and are within a profile's noise.
const LEAST_GAIN: f64 = 0.03;
/// An efficiency from here on is good.
const GOOD: f64 = 0.9;
/// On a busy machine, chance alone makes equal threads wait for each other this much.
const NOISE: f64 = 0.2;
/// More cores are worth having while they are used this well.
const WORTHWHILE: f64 = 0.7;
/// Below this mean size, messages cost latency rather than bandwidth.
const SMALL_MESSAGE_BYTES: f64 = 16384.0;
/// A dynamic schedule with this many chunks for each thread balances well and costs little.
const CHUNKS_A_THREAD: u64 = 16;
const MOST_PIECES: usize = 10;

/// The largest gain first.
pub fn all(report: &Report, regions: &[Findings], model: &Model) -> Vec<Advice> {
    let seconds = report.unshared_seconds;
    let mut all = Vec::new();
    for (index, region) in regions.iter().enumerate() {
        let found = [
            unbalanced_region(region, seconds),
            overhead(region, seconds),
        ];
        all.extend(found.into_iter().flatten().map(|advice| Advice {
            region: Some(index),
            ..advice
        }));
    }
    all.extend(unbalanced_ranks(model, seconds));
    all.extend(serial_part(report, model));
    all.extend(communication(report, model));
    all.extend(cores(report));
    all.sort_by(|a, b| b.gain.total_cmp(&a.gain));
    all.truncate(MOST_PIECES);
    all
}

fn advise(kind: AdviceKind, gain: f64, message: String) -> Option<Advice> {
    (gain >= LEAST_GAIN).then_some(Advice {
        kind,
        region: None,
        gain,
        message,
    })
}

impl RegionReport {
    /// `solve (cg.c:53)`, or as much of that as is known.
    pub fn title(&self) -> String {
        let file = self.file.as_ref().and_then(|it| it.rsplit('/').next());
        match (file, self.line) {
            (Some(file), Some(line)) => format!("{} ({file}:{line})", self.name),
            (Some(file), None) => format!("{} ({file})", self.name),
            (None, _) => self.name.clone(),
        }
    }
}

/// `cure` would save `saved` of the run's `seconds`.
fn advise_saving(kind: AdviceKind, cure: String, saved: f64, seconds: f64) -> Option<Advice> {
    let gain = share(saved, seconds, 0.0);
    let (time, part) = (approximate_duration(saved), percent(gain));
    let message = format!("{cure} would save up to {time}, or {part} of the run.");
    advise(kind, gain, message)
}

fn unbalanced_region(region: &Findings, seconds: f64) -> Option<Advice> {
    if region.even >= GOOD * region.span {
        return None;
    }
    let (title, team) = (region.report.title(), region.team as u64);
    let idle = region.span - region.even;
    let uneven = format!(
        "its slowest thread works {:.2} times as long as the mean",
        ratio(region.span, region.even, 1.0)
    );
    let iterations = |loops: Loops| loops.iterations / loops.runs.max(1);
    let is_rust = (region.report.file.as_ref()).is_some_and(|file| file.ends_with(".rs"));
    let mut saved = idle;
    let cause = match region.loops {
        _ if region.critical >= GOOD * region.span => format!(
            "The threads of {title} queue for critical sections, which take {}. A reduction, an \
             atomic or private copies",
            approximate_duration(region.critical)
        ),
        _ if 2.0 * region.single * (1.0 - 1.0 / team as f64) > idle => format!(
            "In {title}, one thread works for {} in single or master blocks while the others \
             wait. Sharing that work",
            approximate_duration(region.single)
        ),
        _ if region.report.load_balance >= GOOD && idle < NOISE * region.span => return None,
        Some(loops) if loops.schedule == Schedule::Static && region.sections > 0 => {
            let (what, cure) = match region.sections < loops.runs {
                true => (" and static loops", " or a dynamic schedule,"),
                false => ("", ""),
            };
            format!(
                "The sections{what} in {title} are unbalanced: {uneven}. Splitting the longest \
                 section, so that all {team} threads have like shares,{cure}"
            )
        }
        _ if region.report.load_balance >= GOOD => format!(
            "The threads of {title} have equal work in all, but from one barrier to the next \
             {uneven}. A dynamic schedule, or fewer barriers,"
        ),
        // The Rust SDK has no `collapse`, and runs its sections as a loop too.
        Some(loops) if iterations(loops) < 2 * team && is_rust => format!(
            "The work in {title} is unbalanced: it has {} for {team} threads, and {uneven}. More \
             and smaller pieces",
            count(iterations(loops), "piece")
        ),
        Some(loops) if iterations(loops) < 2 * team => format!(
            "The loop in {title} is unbalanced: it has {} for {team} threads, and {uneven}. More \
             and smaller iterations, as by collapse,",
            count(iterations(loops), "iteration")
        ),
        Some(loops) if loops.schedule == Schedule::Static => {
            saved = region.span - region.best;
            format!(
                "The static loop in {title} is unbalanced: {uneven}. schedule(dynamic, {})",
                (iterations(loops) / (CHUNKS_A_THREAD * team)).max(1)
            )
        }
        Some(_) => format!(
            "The loop in {title} is unbalanced despite its schedule: {uneven}. Smaller chunks, or \
             the longest iterations first,"
        ),
        None => format!(
            "The work in {title} is unbalanced: {uneven}. Dividing it evenly, as a loop with a \
             dynamic schedule does,"
        ),
    };
    advise_saving(AdviceKind::UnbalancedRegion, cause, saved, seconds)
}

fn overhead(region: &Findings, seconds: f64) -> Option<Advice> {
    let is_dealt = |loops: &Loops| loops.schedule != Schedule::Static;
    let chunks = region.loops.filter(is_dealt).map_or(0, |it| it.chunks) as f64;
    let (work, tasks) = (region.even * region.team as f64, region.tasks as f64);
    let (each, piece, cure) = match region.intervals * region.team as f64 {
        shares if tasks > shares.max(chunks) => (work / tasks, "task", "Larger tasks"),
        shares if chunks > 2.0 * shares => (work / chunks, "chunk", "Larger chunks"),
        shares => (
            ratio(work, shares, 0.0),
            "fork or barrier",
            "Fewer of those, as by nowait,",
        ),
    };
    let message = format!(
        "The runtime takes {} of the busy time in {}, whose threads work for {} with each {piece}. \
         {cure}",
        percent(region.report.overhead_fraction),
        region.report.title(),
        approximate_duration(each),
    );
    advise_saving(
        AdviceKind::RuntimeOverhead,
        message,
        region.overhead,
        seconds,
    )
    .filter(|_| region.report.overhead_fraction > 1.0 - GOOD)
}

fn unbalanced_ranks(model: &Model, seconds: f64) -> Option<Advice> {
    let ranks = (0..).zip(&model.workload.ranks);
    let useful = ranks.map(|(rank, work)| work.useful() / model.profiled.host_of(rank).speed);
    let useful: Vec<f64> = useful.collect();
    let (most, usual) = (
        largest(useful.iter().copied()),
        mean(useful.iter().copied()),
    );
    let rank = useful.iter().position(|&it| it >= most)?;
    let saved = (1.0 - balance(&useful)) * seconds.min(most);
    let message = format!(
        "The ranks are unbalanced: rank {rank} works for {}, and the mean rank for {}. Dividing \
         the work evenly",
        approximate_duration(most),
        approximate_duration(usual),
    );
    advise_saving(AdviceKind::UnbalancedRanks, message, saved, seconds)
        .filter(|_| balance(&useful) < GOOD)
}

fn serial_part(report: &Report, model: &Model) -> Option<Advice> {
    let serial = report.serial_work_fraction;
    if report.regions.is_empty() || serial < 1.0 - GOOD {
        return None;
    }
    let own =
        mean(model.workload.ranks.iter().map(|it| it.serial)) / model.profiled.slowest_speed();
    let before = |it: &RegionReport| it.serial_before_seconds;
    let (index, next) = (report.regions.iter().enumerate())
        .max_by(|(_, a), (_, b)| before(a).total_cmp(&before(b)))?;
    let after = own - report.regions.iter().map(before).sum::<f64>();
    let (region, longest, place) = match after > before(next) {
        true => (None, after, "after the last region".into()),
        false => (
            Some(index),
            before(next),
            format!("just before {}", next.title()),
        ),
    };
    let message = format!(
        "{} of the work is outside parallel regions, so no number of threads makes a rank more \
         than {:.1} times as fast as one. {} of it comes {place}.",
        percent(serial),
        1.0 / serial,
        approximate_duration(longest)
    );
    let saved = own * (1.0 - 1.0 / f64::from(report.threads.max(2)));
    let gain = share(saved, report.unshared_seconds, 0.0);
    advise(AdviceKind::SerialPart, gain, message).map(|advice| Advice { region, ..advice })
}

fn communication(report: &Report, model: &Model) -> Option<Advice> {
    let flows = model
        .workload
        .flows
        .iter()
        .map(|it| (it.messages, it.bytes));
    let collectives = model.workload.collectives.iter();
    let calls = collectives.map(|it| (it.calls * it.members.len() as f64, it.bytes));
    let add = |sum: (f64, f64), (count, size): (f64, f64)| (sum.0 + count, sum.1 + count * size);
    let (messages, bytes) = flows.chain(calls).fold((0.0, 0.0), add);
    let lost = 1.0 - report.efficiency.transfer_efficiency;
    if messages == 0.0 || lost < 1.0 - GOOD {
        return None;
    }
    let cure = match (bytes / messages < SMALL_MESSAGE_BYTES, report.hosts > 1) {
        (true, true) => "Latency counts most: send fewer and larger ones, or use fewer hosts",
        (true, false) => "Their number counts most: send fewer and larger ones",
        (false, true) => "Bandwidth counts most: send less, or use fewer hosts",
        (false, false) => "Copying counts most: send less, or use threads for some of the ranks",
    };
    let message = format!(
        "Communication takes {} of the run, in {messages:.0} messages and collective calls of \
         {:.0} bytes on average. {cure}.",
        percent(lost),
        bytes / messages
    );
    advise(AdviceKind::Communication, lost, message)
}

fn cores(report: &Report) -> Option<Advice> {
    let points = &report.speedup;
    let now = points.iter().find(|point| point.cores == report.cores)?;
    let is_enough = |point: &&SpeedupPoint| point.seconds <= now.seconds * (1.0 + LEAST_GAIN);
    if let Some(fewer) = points
        .iter()
        .find(is_enough)
        .filter(|it| it.cores < now.cores)
    {
        return Some(Advice {
            kind: AdviceKind::FewerCores,
            region: None,
            gain: 0.0,
            message: format!(
                "On {} the job would take {}, much as on its {}. The others are wasted.",
                count(fewer.cores, "core"),
                approximate_duration(fewer.seconds),
                now.cores
            ),
        });
    }
    // Further off, what the model leaves out counts for more.
    let threads = report.rank_count.saturating_mul(report.threads);
    let reach = threads.max(now.cores.saturating_mul(2));
    let pays =
        |it: &&SpeedupPoint| it.cores <= reach && it.speedup >= WORTHWHILE * f64::from(it.cores);
    let more = points
        .iter()
        .rfind(pays)
        .filter(|it| it.cores > now.cores)?;
    let flag = match more.cores > threads {
        true => format!(", with {} threads a rank,", more.cores / report.rank_count),
        false => String::new(),
    };
    let message = format!(
        "On {} cores{flag} the job would take {}, {:.2} times as fast as on {}.",
        more.cores,
        approximate_duration(more.seconds),
        now.seconds / more.seconds,
        now.cores
    );
    advise(
        AdviceKind::MoreCores,
        1.0 - more.seconds / now.seconds,
        message,
    )
}
