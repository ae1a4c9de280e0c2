//! A workload for a number of ranks that was not profiled.

use super::model::Model;
use super::pattern::Pattern;
use crate::figures::{mean, ratio};
use crate::summary::CollectiveKind;
use crate::workload::{CollectiveCalls, Flow, RankWork, Workload};
use rove_units::{count, percent};

/// Workloads of one program with different numbers of ranks, the nearest to `world` first.
struct Series<'a> {
    workloads: Vec<&'a Workload>,
    world: u32,
}

/// `models` have different numbers of ranks, and the first is the nearest to `world`.
pub fn extrapolate(models: &[Model], world: u32) -> Model {
    let mut series = Series {
        workloads: models.iter().map(|model| &model.workload).collect(),
        world,
    };
    // One rank alone shows neither messages nor what only the first rank does.
    if models.len() > 2 {
        series.workloads.retain(|workload| workload.ranks.len() > 1);
    }
    let nearest = models.iter().find(|it| it.workload.ranks.len() > 1);
    let mut model = nearest.unwrap_or(&models[0]).clone();
    let mut sizes: Vec<usize> = series.workloads.iter().map(|it| it.ranks.len()).collect();
    sizes.sort_unstable();
    let listed: Vec<String> = sizes.iter().map(usize::to_string).collect();
    model.assume(match sizes[..] {
        [only] => format!(
            "There is one profile, of {}, so the same work is taken to divide evenly among {world}. \
             Extrapolating from measurements takes a second profile, with another number of ranks.",
            count(only as u64, "rank")
        ),
        _ => format!("Work and traffic are extrapolated from {} ranks.", listed.join(", ")),
    });

    let ranks = series.ranks(&model.workload);
    let work = |ranks: &[RankWork]| mean(ranks.iter().map(RankWork::useful));
    model.stall *= ratio(work(&ranks), work(&model.workload.ranks), 1.0);
    let mut flows = Vec::new();
    if series.workloads.iter().any(|it| !it.flows.is_empty()) {
        let (pattern, fit) = Pattern::of(&series.workloads);
        flows = series.flows(pattern, &model.workload);
        model.assume(format!(
            "Messages go {pattern}, which matches {} of the profiled pairs.",
            percent(fit)
        ));
    }
    model.workload = Workload {
        rounds: series.power_law(0.0, |it| it.rounds),
        collectives: series.collectives(&model.workload),
        shifting: 0.0,
        ranks,
        flows,
    };
    model
}

impl Series<'_> {
    fn points(&self, of: impl Fn(&Workload) -> f64) -> Vec<(f64, f64)> {
        let workloads = self.workloads.iter();
        workloads
            .map(|it| (it.ranks.len() as f64, of(it)))
            .collect()
    }

    fn power_law(&self, usual: f64, of: impl Fn(&Workload) -> f64) -> f64 {
        self.power_law_within([-2.0, 1.0], usual, of)
    }

    /// c × ranks^e through the nearest point. The exponent is `usual` unless two points give one.
    fn power_law_within(&self, range: [f64; 2], usual: f64, of: impl Fn(&Workload) -> f64) -> f64 {
        let mut points = self.points(of);
        points.retain(|&(_, value)| value > 0.0);
        let logarithms: Vec<_> = points.iter().map(|(x, y)| (x.ln(), y.ln())).collect();
        let exponent = line(&logarithms).map_or(usual, |(_, it)| it.clamp(range[0], range[1]));
        (points.first()).map_or(0.0, |(ranks, value)| {
            value * (f64::from(self.world) / ranks).powf(exponent)
        })
    }

    /// A part that every rank repeats, and a part that the ranks divide: a + b ÷ ranks.
    fn divided(&self, of: impl Fn(&Workload) -> f64) -> f64 {
        let points = self.points(&of).into_iter();
        let inverted: Vec<_> = points.map(|(ranks, value)| (1.0 / ranks, value)).collect();
        match line(&inverted) {
            Some((a, b)) if a >= 0.0 && b >= 0.0 => a + b / f64::from(self.world),
            // Work that falls faster does so for a cache's sake, which does not last.
            _ => self.power_law_within([-1.0, 1.0], -1.0, of),
        }
    }

    /// Each new rank is like the profiled one at the same place in the world.
    fn ranks(&self, like: &Workload) -> Vec<RankWork> {
        let has_others = self.workloads.iter().all(|it| it.ranks.len() > 1);
        // What the first rank alone does, such as reading input, does not divide.
        let lead = |it: &Workload| match has_others {
            true => (it.ranks[0].serial - mean(it.ranks[1..].iter().map(|it| it.serial))).max(0.0),
            false => 0.0,
        };
        let average = |it: &Workload, of: fn(&RankWork) -> f64| mean(it.ranks.iter().map(of));
        let common = |it: &Workload| average(it, |it| it.serial) - lead(it) / it.ranks.len() as f64;
        let growth = |of: &dyn Fn(&Workload) -> f64| ratio(self.divided(of), of(like), 1.0);
        let steady = |of: fn(&RankWork) -> f64| {
            let scaled = self.power_law_within([-1.0, 0.0], 0.0, |it| average(it, of));
            ratio(scaled, average(like, of), 1.0)
        };
        let (serial, parallel) = (
            growth(&common),
            growth(&|it| average(it, RankWork::parallel)),
        );
        let (library, asleep) = (steady(|it| it.library), steady(|it| it.asleep));
        let (old_lead, new_lead) = (lead(like), self.power_law_within([-1.0, 0.0], 0.0, lead));
        let rank = |rank: usize| {
            let place = rank * like.ranks.len() / self.world as usize;
            let old = &like.ranks[place];
            let own = (old.serial - f64::from(place == 0) * old_lead).max(0.0);
            RankWork {
                serial: own * serial + f64::from(rank == 0) * new_lead,
                library: old.library * library,
                io: if place == 0 && rank > 0 { 0.0 } else { old.io },
                asleep: old.asleep * asleep,
                teams: old.teams.clone(),
                team_scale: old.team_scale * parallel,
            }
        };
        (0..self.world as usize).map(rank).collect()
    }

    fn flows(&self, pattern: Pattern, like: &Workload) -> Vec<Flow> {
        let sum = |it: &Workload, of: fn(&Flow) -> f64| it.flows.iter().map(of).sum::<f64>();
        let [count_exponent, size_exponent] = pattern.exponents();
        let messages = self.power_law(count_exponent, |it| {
            let edges = pattern.edges(it.ranks.len() as u32);
            ratio(
                sum(it, |it| it.messages),
                edges.iter().map(|it| it.2).sum(),
                0.0,
            )
        });
        let bytes = self.power_law(size_exponent, |it| {
            ratio(
                sum(it, |it| it.messages * it.bytes),
                sum(it, |it| it.messages),
                0.0,
            )
        });
        let replies = sum(like, |it| it.messages * f64::from(it.is_reply));
        let has_replies = 4.0 * replies > sum(like, |it| it.messages);
        let flow = |(from, to, pairs): (u32, u32, f64)| Flow {
            from,
            to,
            messages: messages * pairs,
            bytes,
            is_reply: has_replies
                && match pattern {
                    Pattern::Star => to == 0,
                    _ => from % 2 == 1 && to % 2 == 0,
                },
        };
        let flows = pattern.edges(self.world).into_iter().map(flow);
        flows.filter(|flow| flow.messages > 0.0).collect()
    }

    /// Those over the whole world stay so. Smaller communicators are taken to be of neighbours.
    fn collectives(&self, like: &Workload) -> Vec<CollectiveCalls> {
        use CollectiveKind::*;
        let sort = |it: &CollectiveCalls, all: &Workload| {
            (it.kind, it.is_varied, it.members.len() == all.ranks.len())
        };
        let mut sorts: Vec<_> = like.collectives.iter().map(|it| sort(it, like)).collect();
        sorts.sort_unstable();
        sorts.dedup();
        let world: Vec<u32> = (0..self.world).collect();
        let mut collectives = Vec::new();
        for (kind, is_varied, is_world) in sorts {
            // Over all members and calls.
            let total = |all: &Workload, of: fn(&CollectiveCalls) -> f64| -> f64 {
                let own = all.collectives.iter();
                let own = own.filter(|it| sort(it, all) == (kind, is_varied, is_world));
                own.map(|it| of(it) * it.calls * it.members.len() as f64)
                    .sum()
            };
            let typical = |usual: f64, of: fn(&CollectiveCalls) -> f64| {
                self.power_law(usual, |all| ratio(total(all, of), total(all, |_| 1.0), 0.0))
            };
            let calls = self.power_law(0.0, |all| total(all, |_| 1.0) / all.ranks.len() as f64);
            let is_part = matches!(kind, Gather | Scatter | AllGather | AllToAll);
            let bytes = typical(-f64::from(is_part), |it| it.bytes);
            let size = match is_world {
                true => world.len(),
                false => typical(0.0, |it| it.members.len() as f64).round() as usize,
            };
            let is_dense = total(like, |it| it.peers + 1.5 - it.members.len() as f64) > 0.0
                && matches!(kind, AllGather | AllToAll);
            let peers = if is_dense {
                size as f64
            } else {
                typical(0.0, |it| it.peers)
            };
            let groups = world.chunks(size.max(2)).filter(|it| it.len() > 1);
            collectives.extend(groups.map(|members| CollectiveCalls {
                kind,
                is_varied,
                members: members.to_vec(),
                calls,
                bytes,
                peers,
            }));
        }
        collectives
    }
}

/// The intercept and slope of the least-squares line, if there are two different x.
fn line(points: &[(f64, f64)]) -> Option<(f64, f64)> {
    let (x, y) = (
        mean(points.iter().map(|it| it.0)),
        mean(points.iter().map(|it| it.1)),
    );
    let spread: f64 = points.iter().map(|it| (it.0 - x).powi(2)).sum();
    let slope = points.iter().map(|it| (it.0 - x) * (it.1 - y)).sum::<f64>() / spread;
    (spread > 0.0).then_some((y - slope * x, slope))
}
