//! The work of a parallel region, and how it would fall on a team of any size.

use crate::figures::{largest, ratio, share};
use crate::summary::{Loops, Rank, Region, Schedule, Summary, Times};

/// A region whose threads lacked a core for more than this share of their useful time did not
/// take its dynamic chunks and tasks as it would with a core for each.
const NOTABLE_CORE_WAIT: f64 = 0.02;

/// What decides a team's size on another machine.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sizing {
    /// The program, as with `num_threads`.
    Fixed,
    Threads,
    /// The cores of its rank.
    Cores,
}

/// Totals over all calls.
#[derive(Clone, Debug)]
pub struct Team {
    pub sizing: Sizing,
    /// One call is much of the run, and keeps its team when the running job is resized.
    pub is_lasting: bool,
    /// By thread, as it is with a core for each.
    pub useful: Vec<f64>,
    /// The critical path.
    pub span: f64,
    /// What one thread does, however many there are.
    pub alone: f64,
    /// What only one thread at a time can do.
    pub exclusive: f64,
    /// The iterations, chunks or tasks that it has to share out each time, if that is known.
    pub pieces: Option<u64>,
    /// Stretches of work between forks, barriers and joins.
    pub intervals: f64,
    /// Overhead that divides among the threads, and overhead that each of them has.
    pub dealing: f64,
    pub meeting: f64,
}

impl Team {
    pub fn of_region(region: &Region, rank: &Rank, summary: &Summary) -> Self {
        let total = region.total();
        let mut useful: Vec<f64> = region.threads.iter().map(|times| times.useful).collect();
        let mut span = region.critical_path;
        let pieces = pieces(region, total.useful);
        if region.redivided {
            useful = recut(&[total.useful], region.team as usize, pieces);
            span = 0.0;
        } else if total.waiting_for_core > NOTABLE_CORE_WAIT * total.useful {
            // Whichever thread had a core took the chunks and tasks.
            let is_dynamic = |loops: &&Loops| loops.schedule != Schedule::Static;
            let dynamic = region.loops.iter().filter(is_dynamic);
            let dynamic: f64 = dynamic.map(|loops| loops.seconds).sum();
            let flexible = (dynamic + region.task_seconds).min(total.useful);
            skim(&mut useful, flexible);
            let even = recut(&[flexible], useful.len(), pieces);
            (useful.iter_mut().zip(even)).for_each(|(own, even)| *own += even);
            span -= dynamic * (1.0 - 1.0 / useful.len() as f64);
        }
        let size = useful.len() as f64;
        let intervals = region.calls as f64 + region.barriers as f64;
        let chunks: f64 = region.loops.iter().map(|loops| loops.chunks as f64).sum();
        let dealt = (chunks - intervals * size).max(0.0) + region.tasks as f64;
        let dealing = total.overhead * share(dealt, dealt + intervals * size, 0.0);
        let is_divided_by_hand = pieces.is_none() && useful.len() > 1;
        Self {
            sizing: sizing(region, rank, summary),
            is_lasting: !region.redivided
                && 4.0 * region.seconds > summary.seconds * region.calls as f64,
            span: span.min(total.useful).max(largest(useful.iter().copied())),
            useful,
            alone: match is_divided_by_hand {
                true => total.useful,
                false => region.single_seconds,
            },
            exclusive: region.critical_seconds.min(total.useful),
            pieces,
            intervals,
            dealing: dealing + total.io,
            meeting: (total.overhead - dealing) / size,
        }
    }

    /// Threads that the program has made itself, taken to run side by side.
    pub fn of_own_threads(threads: &[Times]) -> Self {
        let useful: Vec<f64> = threads.iter().map(|times| times.useful).collect();
        Self {
            sizing: Sizing::Fixed,
            is_lasting: true,
            span: largest(useful.iter().copied()),
            useful,
            alone: 0.0,
            exclusive: 0.0,
            pieces: None,
            intervals: 1.0,
            dealing: threads.iter().map(|times| times.io).sum(),
            meeting: 0.0,
        }
    }

    pub fn work(&self) -> f64 {
        self.useful.iter().sum()
    }

    /// Each thread's useful time over the whole run.
    pub fn useful_on(&self, size: usize) -> Vec<f64> {
        self.divide(self.useful.clone(), size)
    }

    /// The same work, lying so that the slowest thread takes as long as the critical path. That is
    /// longer than any thread's own total where the slowest one changes from barrier to barrier.
    pub fn loads_on(&self, size: usize) -> Vec<f64> {
        let mut loads = self.useful.clone();
        raise_top(&mut loads, self.span);
        let mut loads = self.divide(loads, size);
        raise_top(&mut loads, self.exclusive);
        loads
    }

    fn divide(&self, mut loads: Vec<f64>, size: usize) -> Vec<f64> {
        if loads.len() == size {
            return loads;
        }
        let first = top(&loads);
        let others = loads
            .iter()
            .enumerate()
            .filter(|&(index, _)| index != first);
        let alone = (loads[first] - largest(others.map(|(_, load)| *load))).min(self.alone);
        loads[first] -= alone;
        let mut loads = recut(&loads, size, self.pieces);
        let first = top(&loads);
        loads[first] += alone;
        loads
    }
}

fn sizing(region: &Region, rank: &Rank, summary: &Summary) -> Sizing {
    let followed_cores = rank.stays.iter().any(|stay| {
        let sharers = stay.sharers.max(1);
        let around = [stay.cores / sharers, stay.cores.div_ceil(sharers)];
        (around.map(|cores| cores.clamp(1, summary.threads))).contains(&region.team)
    });
    match region.threads.len() == region.team as usize {
        _ if region.redivided => Sizing::Cores,
        true if summary.elastic && followed_cores => Sizing::Cores,
        true if !summary.elastic && region.team == summary.threads => Sizing::Threads,
        _ => Sizing::Fixed,
    }
}

/// The loops of the schedule that has most of the work outside `single` blocks.
pub fn main_loops(region: &Region, work: f64) -> Option<&Loops> {
    let divided = work - region.single_seconds;
    (region.loops.iter()).find(|loops| 2.0 * loops.seconds > divided)
}

fn pieces(region: &Region, work: f64) -> Option<u64> {
    let count = match main_loops(region, work) {
        Some(loops) => (loops.iterations / loops.runs.max(1)).div_ceil(loops.chunk_size.max(1)),
        None if 2.0 * region.task_seconds > work => region.tasks / region.calls.max(1),
        None => return None,
    };
    (count > 0).then_some(count)
}

fn top(loads: &[f64]) -> usize {
    let longest = largest(loads.iter().copied());
    loads.iter().position(|&load| load >= longest).unwrap_or(0)
}

/// Makes the largest load at least `least`, at the others' expense.
fn raise_top(loads: &mut [f64], least: f64) {
    let (first, total) = (top(loads), loads.iter().sum::<f64>());
    let raised = least.min(total).max(loads[first]);
    let kept = ratio(total - raised, total - loads[first], 1.0).max(0.0);
    loads.iter_mut().for_each(|load| *load *= kept);
    loads[first] = raised;
}

/// Takes `amount` off the largest loads, which leaves them level.
fn skim(loads: &mut [f64], amount: f64) {
    let mut falling = loads.to_vec();
    falling.sort_by(|a, b| b.total_cmp(a));
    let mut above = -amount;
    let level = largest((1..).zip(falling).map(|(count, load): (u32, f64)| {
        above += load;
        above / f64::from(count)
    }));
    loads.iter_mut().for_each(|load| *load = load.min(level));
}

/// Cuts a static loop for `size` threads. Within each old share, iterations cost the same.
fn recut(loads: &[f64], size: usize, pieces: Option<u64>) -> Vec<f64> {
    let edge = |index: usize, size: usize| match (pieces, index as u64, size as u64) {
        (Some(count), index, size) => {
            (index * (count / size) + index.min(count % size)) as f64 / count as f64
        }
        (None, index, size) => index as f64 / size as f64,
    };
    let old_edge = |index: usize| edge(index, loads.len());
    let (mut old, mut passed, mut given) = (0, 0.0, 0.0);
    let next_share = |index: usize| {
        let end = edge(index, size);
        while old < loads.len() && old_edge(old + 1) <= end {
            passed += loads[old];
            old += 1;
        }
        let begun = (loads.get(old)).map_or(0.0, |load| {
            load * (end - old_edge(old)) / (old_edge(old + 1) - old_edge(old))
        });
        let before = std::mem::replace(&mut given, passed + begun);
        f64::max(given - before, 0.0)
    };
    (1..=size).map(next_share).collect()
}
