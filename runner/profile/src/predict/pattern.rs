//! Who sends to whom, as a rule that holds for any number of ranks.

use std::collections::HashSet;
use std::fmt;

use crate::figures::{largest, mean, ratio};
use crate::workload::Workload;

/// A flow with fewer messages than this share of the busiest one's is no part of the pattern.
const LEAST_SHARE: f64 = 0.05;
/// In a large world, this many partners stand for all.
const STAND_INS: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pattern {
    /// In the order and with the sides of `MPI_Dims_create`.
    Grid {
        dimensions: u32,
        wraps: bool,
        has_corners: bool,
    },
    Onward {
        wraps: bool,
    },
    Star,
    ToFirst,
    FromFirst,
    Hypercube,
    AllPairs,
}

impl Pattern {
    /// The simplest first, which wins a tie.
    fn all() -> Vec<Self> {
        let mut all = Vec::new();
        for (dimensions, has_corners) in [(1, false), (2, false), (3, false), (2, true), (3, true)]
        {
            all.extend([false, true].map(|wraps| Self::Grid {
                dimensions,
                wraps,
                has_corners,
            }));
        }
        all.extend([true, false].map(|wraps| Self::Onward { wraps }));
        all.extend([Self::Star, Self::ToFirst, Self::FromFirst]);
        all.extend([Self::Hypercube, Self::AllPairs]);
        all
    }

    /// The one that fits all the workloads best, and the share of pairs that it has right.
    pub fn of(workloads: &[&Workload]) -> (Self, f64) {
        let seen: Vec<_> = workloads.iter().map(|it| busy_pairs(it)).collect();
        let fit = |pattern: Self| {
            let worlds = workloads.iter().map(|it| it.ranks.len() as u32);
            let both = worlds.zip(&seen).filter(|(_, seen)| !seen.is_empty());
            (
                pattern,
                mean(both.map(|(world, seen)| pattern.likeness(world, seen))),
            )
        };
        let better =
            |best: (Self, f64), next: (Self, f64)| if next.1 > best.1 { next } else { best };
        (Self::all().into_iter().map(fit)).fold((Self::AllPairs, 0.0), better)
    }

    fn likeness(self, world: u32, seen: &HashSet<(u32, u32)>) -> f64 {
        let (common, expected) = if self == Self::AllPairs {
            let common = seen.iter().filter(|(from, to)| from != to).count();
            (common, world as usize * (world as usize - 1))
        } else {
            let pairs: HashSet<_> = self.edges(world).iter().map(|it| (it.0, it.1)).collect();
            (pairs.intersection(seen).count(), pairs.len())
        };
        ratio(common as f64, (expected + seen.len() - common) as f64, 0.0)
    }

    /// Senders, receivers, and how many pairs each stands for. A pair may come twice, as both
    /// neighbours in a ring of two are one rank.
    pub fn edges(self, world: u32) -> Vec<(u32, u32, f64)> {
        let from_each = |partners: &dyn Fn(u32) -> Vec<u32>, weight: f64| {
            let own = |from: u32| partners(from).into_iter().map(move |to| (from, to, weight));
            (0..world).flat_map(own).collect()
        };
        match self {
            Self::Grid {
                dimensions,
                wraps,
                has_corners,
            } => {
                let sides = sides(world, dimensions);
                from_each(&|rank| neighbours(rank, &sides, wraps, has_corners), 1.0)
            }
            Self::Onward { wraps } => {
                let senders = 0..world - u32::from(!wraps);
                senders
                    .map(|from| (from, (from + 1) % world, 1.0))
                    .collect()
            }
            Self::ToFirst => (1..world).map(|from| (from, 0, 1.0)).collect(),
            Self::FromFirst => (1..world).map(|to| (0, to, 1.0)).collect(),
            Self::Star => [Self::ToFirst.edges(world), Self::FromFirst.edges(world)].concat(),
            Self::Hypercube => {
                let bits = 0..world.next_power_of_two().trailing_zeros();
                let flipped = |rank: u32| bits.clone().map(move |bit| rank ^ (1 << bit));
                from_each(
                    &|rank| flipped(rank).filter(|&to| to < world).collect(),
                    1.0,
                )
            }
            Self::AllPairs => {
                let (others, count) = (world - 1, STAND_INS.min(world - 1));
                let partner = |rank: u32, index: u32| (rank + 1 + index * others / count) % world;
                let partners = |rank: u32| (0..count).map(|index| partner(rank, index)).collect();
                from_each(&partners, ratio(others.into(), count.into(), 0.0))
            }
        }
    }

    /// How a pair's number of messages, and their size, go with the number of ranks if the problem
    /// stays the same: each as an exponent.
    pub fn exponents(self) -> [f64; 2] {
        match self {
            Self::Grid { dimensions, .. } => [0.0, 1.0 / f64::from(dimensions) - 1.0],
            Self::Onward { .. } | Self::Hypercube => [0.0, 0.0],
            Self::Star | Self::ToFirst | Self::FromFirst => [-1.0, 0.0],
            Self::AllPairs => [0.0, -2.0],
        }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match *self {
            Self::Grid {
                dimensions, wraps, ..
            } => {
                let shape = if wraps { "torus" } else { "grid" };
                return write!(
                    f,
                    "between neighbours in a {dimensions}-dimensional {shape}"
                );
            }
            Self::Onward { .. } => "from each rank to the next",
            Self::Star => "between rank 0 and each other rank",
            Self::ToFirst => "to rank 0",
            Self::FromFirst => "from rank 0",
            Self::Hypercube => "along the edges of a hypercube",
            Self::AllPairs => "between all pairs of ranks",
        })
    }
}

fn busy_pairs(workload: &Workload) -> HashSet<(u32, u32)> {
    let least = LEAST_SHARE * largest(workload.flows.iter().map(|flow| flow.messages));
    let busy = workload.flows.iter().filter(|flow| flow.messages >= least);
    busy.map(|flow| (flow.from, flow.to)).collect()
}

/// As equal as can be, the longest first.
fn sides(world: u32, dimensions: u32) -> Vec<u32> {
    if dimensions == 1 {
        return vec![world];
    }
    let with_first = |first: u32| [vec![first], sides(world / first, dimensions - 1)].concat();
    let mut choices = (1..=world)
        .filter(|&it| world.is_multiple_of(it))
        .map(with_first);
    (choices.find(|sides| sides[0] >= sides[1])).expect("the whole world can be the first side")
}

fn neighbours(rank: u32, sides: &[u32], wraps: bool, has_corners: bool) -> Vec<u32> {
    // A direction has a digit for each axis: 0 is back, 1 is no step, and 2 is on.
    let towards = |mut direction: u32| {
        let (mut rest, mut stride, mut neighbour, mut steps) = (rank, 1, 0, 0);
        for &side in sides.iter().rev() {
            let place = rest % side + side + direction % 3 - 1;
            if !wraps && !(side..2 * side).contains(&place) {
                return None;
            }
            neighbour += place % side * stride;
            steps += u32::from(direction % 3 != 1);
            (rest, stride, direction) = (rest / side, stride * side, direction / 3);
        }
        (steps == 1 || has_corners && steps > 1).then_some(neighbour)
    };
    (0..3u32.pow(sides.len() as u32))
        .filter_map(towards)
        .collect()
}
