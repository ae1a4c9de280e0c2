//! Matches ranks to cores by their load, and moves as few as it can.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rove_protocol::Share;

use crate::{Needs, Past, total_cores};

/// The weight of a rank of average load. Loads are rounded to this scale, so that noise moves nothing.
const AVERAGE_WEIGHT: f32 = 4.0;
/// What a rank costs by merely being there, as a part of its even share of the cores.
const IDLE_LOAD: f32 = 0.1;
/// No rank moves for balance while the most strained host is within this of the least strained.
const TOLERANCE: f32 = 1.15;

pub struct Grant<'a> {
    pub host: &'a str,
    pub cores: u32,
    pub most_ranks: u32,
}

/// By rank, for all that need a host. One that has not been measured counts as average.
fn weights(needs: Needs, past: &Past) -> BTreeMap<u32, u32> {
    let world = needs.ranks.saturating_sub(past.leaving.len() as u32);
    let ranks = || (0..world).chain(past.leaving.iter().copied());
    let idle = IDLE_LOAD * total_cores(&past.shares).clamp(1, needs.ranks) as f32;
    let load = |rank| Some(past.loads?.get(&rank)?.max(0.0) + idle / needs.ranks as f32);
    let measured: Vec<f32> = ranks().filter_map(load).collect();
    let mean = measured.iter().sum::<f32>() / measured.len() as f32;
    let weight = |rank| (AVERAGE_WEIGHT * load(rank).map_or(1.0, |load| load / mean)).round();
    ranks()
        .map(|rank| (rank, (weight(rank) as u32).max(1)))
        .collect()
}

/// The present shares, with `cores` among them by their load, and each within its limit.
pub fn share_cores(needs: Needs, past: &Past, limits: &[u32], cores: u32) -> Vec<Share> {
    let weights = weights(needs, past);
    let weigh = |share: &Share| share.ranks.iter().filter_map(|it| weights.get(it)).sum();
    let sums: Vec<u32> = past.shares.iter().map(weigh).collect();
    let mut shares = past.shares.clone();
    shares.iter_mut().for_each(|share| share.cores = 1);
    for _ in shares.len() as u32..cores {
        let strain = |index: usize| sums[index] as f32 / shares[index].cores as f32;
        let open = (0..shares.len()).filter(|&index| shares[index].cores < limits[index]);
        if let Some(index) = least_by(open, |index| -strain(index)) {
            shares[index].cores += 1;
        }
    }
    shares
}

/// The first of the least.
fn least_by(items: impl Iterator<Item = usize>, key: impl Fn(usize) -> f32) -> Option<usize> {
    items.min_by(|&a, &b| key(a).total_cmp(&key(b)))
}

/// A host while ranks are dealt out.
struct Bin {
    cores: u32,
    /// Any fewer would leave cores unused.
    least: usize,
    most: usize,
    /// Each with its weight.
    ranks: Vec<(u32, u32)>,
    weight: u32,
}

impl Bin {
    fn add(&mut self, (rank, weight): (u32, u32)) {
        self.ranks.push((rank, weight));
        self.weight += weight;
    }

    /// Its load for each core, with `change` more.
    fn strain(&self, change: f32) -> f32 {
        (self.weight as f32 + change) / self.cores as f32
    }

    fn lack(&self) -> usize {
        self.least.saturating_sub(self.ranks.len())
    }
}

/// Gives every rank one of the hosts. The share with rank 0 comes first.
pub fn assign(needs: Needs, past: &Past, grants: &[Grant]) -> Vec<Share> {
    let bin = |grant: &Grant| Bin {
        cores: grant.cores,
        least: grant.cores.div_ceil(needs.rank_cores) as usize,
        most: grant.most_ranks as usize,
        ranks: Vec::new(),
        weight: 0,
    };
    let mut bins: Vec<Bin> = grants.iter().map(bin).collect();
    let mut origins = BTreeMap::new();
    for (index, grant) in grants.iter().enumerate() {
        let held = past.share_on(grant.host).map(|share| &share.ranks);
        origins.extend(held.into_iter().flatten().map(|&rank| (rank, index)));
    }
    let mut homeless = Vec::new();
    for (rank, weight) in weights(needs, past) {
        match origins.get(&rank) {
            Some(&origin) => bins[origin].add((rank, weight)),
            None => homeless.push((rank, weight)),
        }
    }
    house(homeless, &mut bins);
    while even_out(&mut bins).is_some() {}
    let share = |(grant, ranks): (&Grant, Vec<u32>)| Share {
        host: grant.host.into(),
        cores: grant.cores,
        ranks,
    };
    let ranks = in_blocks(&bins, &origins);
    let mut shares: Vec<Share> = grants.iter().zip(ranks).map(share).collect();
    shares.sort_by_key(|share| share.ranks.first().copied());
    shares
}

/// The heaviest first, each where it strains least.
fn house(mut homeless: Vec<(u32, u32)>, bins: &mut [Bin]) {
    homeless.sort_by_key(|&(_, weight)| Reverse(weight));
    for (left, &rank) in (1..=homeless.len()).rev().zip(&homeless) {
        let all_are_needed = left <= bins.iter().map(Bin::lack).sum();
        let is_open = |bin: &Bin| match all_are_needed {
            true => bin.lack() > 0,
            false => bin.ranks.len() < bin.most,
        };
        let open = (0..bins.len()).filter(|&index| is_open(&bins[index]));
        let best = least_by(open, |index| bins[index].strain(rank.1 as f32));
        bins[best.expect("the hosts were chosen to hold every rank")].add(rank);
    }
}

/// Moves one rank, if a host has too few for its cores or if that eases a strained one.
fn even_out(bins: &mut [Bin]) -> Option<()> {
    let strain = |index: usize| bins[index].strain(0.0);
    let givers = (0..bins.len()).filter(|&index| bins[index].ranks.len() > bins[index].least);
    let takers = (0..bins.len()).filter(|&index| bins[index].ranks.len() < bins[index].most);
    let lacking = bins.iter().position(|bin| bin.lack() > 0);
    let from = least_by(givers, |index| -strain(index))?;
    let to = lacking.or_else(|| least_by(takers, strain))?;
    let worse_after = |place: usize| {
        let weight = bins[from].ranks[place].1 as f32;
        bins[from].strain(-weight).max(bins[to].strain(weight))
    };
    let place = least_by(0..bins[from].ranks.len(), worse_after)?;
    let helps = strain(from) > TOLERANCE * strain(to) && worse_after(place) < strain(from);
    (lacking.is_some() || helps).then(|| {
        let rank = bins[from].ranks.swap_remove(place);
        bins[from].weight -= rank.1;
        bins[to].add(rank);
    })
}

/// Swaps ranks of one weight and origin so that the lowest stay and neighbours, which talk the most,
/// share a host.
fn in_blocks(bins: &[Bin], origins: &BTreeMap<u32, usize>) -> Vec<Vec<u32>> {
    let mut alike: BTreeMap<_, (Vec<u32>, Vec<usize>)> = BTreeMap::new();
    for (index, bin) in bins.iter().enumerate() {
        for &(rank, weight) in &bin.ranks {
            let (ranks, places) = alike.entry((origins.get(&rank), weight)).or_default();
            ranks.push(rank);
            places.push(index);
        }
    }
    let mut dealt = vec![Vec::new(); bins.len()];
    for ((origin, _), (mut ranks, mut places)) in alike {
        ranks.sort_unstable();
        places.sort_by_key(|place| Some(place) != origin);
        for (rank, place) in ranks.into_iter().zip(places) {
            dealt[place].push(rank);
        }
    }
    dealt.iter_mut().for_each(|ranks| ranks.sort_unstable());
    dealt
}
