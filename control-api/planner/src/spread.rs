//! Chooses the hosts of a job of several ranks, and its cores on each.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use rove_protocol::{CoreRange, Share, name_hosts};
use rove_units::approximate_size;

use crate::balance::{self, Grant};
use crate::limits::HOSTS_IN_A_REASON;
use crate::score::core_score;
use crate::{Cores, HostInfo, Layout, Needs, Past, total_cores};

/// What a host could give a job.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    name: &'a str,
    cores: u32,
    score: u64,
    /// As many as its memory holds.
    ranks: u32,
    held_cores: u32,
    held_ranks: u32,
    is_home: bool,
}

/// Hosts, each with the most cores that it gives if all of them get ranks.
type Offer<'a> = Vec<(Candidate<'a>, u32)>;

fn offered(offer: &Offer) -> u32 {
    offer.iter().map(|(_, cores)| cores).sum()
}

/// Those that have a core and the memory for a rank. The more a host gives, the earlier it comes;
/// among equals the fullest, which keeps whole hosts free.
fn candidates<'a>(needs: Needs, past: &Past, hosts: &[HostInfo<'a>]) -> Vec<Candidate<'a>> {
    let candidate = |host: &HostInfo<'a>| {
        let (host, share) = (past.vacated(host, needs), past.share_on(host.name));
        let held_ranks = share.map_or(0, |share| share.ranks.len() as u32);
        let fitting = host.free_memory.checked_div(needs.rank_memory);
        let ranks = fitting.map_or(needs.ranks, |ranks| ranks.min(needs.ranks.into()) as u32);
        Candidate {
            name: host.name,
            cores: host.free_cores,
            score: core_score(&host),
            ranks: ranks.max(held_ranks),
            held_cores: share.map_or(0, |share| share.cores),
            held_ranks,
            is_home: share.is_some_and(|share| share.ranks.first() == Some(&0)),
        }
    };
    let mut candidates: Vec<Candidate> = hosts.iter().map(candidate).collect();
    candidates.retain(|it| it.cores > 0 && it.ranks > 0);
    let most = most_cores(needs);
    candidates.sort_by_key(|it| {
        let gives = (u64::from(it.cores.min(most)) * it.score, it.ranks);
        (Reverse(gives), it.cores, it.name)
    });
    candidates
}

pub(crate) fn most_cores(needs: Needs) -> u32 {
    let most = match needs.cores {
        Cores::WholeHost => u32::MAX,
        Cores::AtMost(cores) => cores,
        Cores::Within(range) => range.max,
    };
    most.min(needs.ranks.saturating_mul(needs.rank_cores))
}

/// Gives each host a rank, and every further rank to the host where it can use the most cores.
/// None if the ranks do not fit their memory.
fn offer<'a>(needs: Needs, candidates: &[Candidate<'a>]) -> Option<Offer<'a>> {
    let space: u64 = candidates.iter().map(|it| u64::from(it.ranks)).sum();
    if space < needs.ranks.into() {
        return None;
    }
    let used = |it: &Candidate, ranks: u32| it.cores.min(ranks.saturating_mul(needs.rank_cores));
    let next = |index: usize, ranks: u32| {
        let it = &candidates[index];
        let gain = used(it, ranks + 1) - used(it, ranks);
        let claim = (gain, ranks < it.held_ranks, Reverse(ranks), Reverse(index));
        (gain > 0 && ranks < it.ranks).then_some(claim)
    };
    let mut counts = vec![1; candidates.len()];
    let mut claims: BinaryHeap<_> = (0..candidates.len())
        .filter_map(|index| next(index, 1))
        .collect();
    for _ in candidates.len()..needs.ranks as usize {
        let Some((.., Reverse(index))) = claims.pop() else {
            break;
        };
        counts[index] += 1;
        claims.extend(next(index, counts[index]));
    }
    let offer = candidates.iter().zip(counts);
    Some(offer.map(|(it, ranks)| (*it, used(it, ranks))).collect())
}

/// The most cores on the fewest hosts, taking `candidates` in order and at least `least` of them.
fn best_offer<'a>(needs: Needs, candidates: &[Candidate<'a>], least: usize) -> Option<Offer<'a>> {
    let most = most_cores(needs);
    let limit = candidates.len().min(needs.ranks.min(most) as usize);
    let mut best: Option<Offer> = None;
    for offer in (least.min(limit)..=limit).filter_map(|count| offer(needs, &candidates[..count])) {
        if offered(&offer) >= most {
            return Some(offer);
        }
        if (best.as_ref()).is_none_or(|best| offered(&offer) > offered(best)) {
            best = Some(offer);
        }
    }
    best
}

/// Keeps the hosts that the job is on, unless others give more.
fn choose<'a>(
    needs: Needs,
    past: &Past,
    hosts: &[HostInfo<'a>],
    least: usize,
) -> Option<Offer<'a>> {
    let mut candidates = candidates(needs, past, hosts);
    let afresh = best_offer(needs, &candidates, least);
    let held = candidates.iter().filter(|it| it.held_ranks > 0).count();
    candidates.sort_by_key(|it| Reverse((it.held_ranks, it.is_home)));
    let staying = (held > 0).then(|| best_offer(needs, &candidates, least.max(held)));
    let offers = afresh.into_iter().chain(staying.flatten());
    offers.max_by_key(|offer| offered(offer).min(most_cores(needs)))
}

/// On at least `least` of `hosts`, which are in one site and are called `place` in a reason.
fn spread(needs: Needs, past: &Past, hosts: &[HostInfo], (place, least): (&str, usize)) -> Layout {
    let most = most_cores(needs);
    let fewest = match needs.cores {
        Cores::Within(range) => range.min.min(most),
        Cores::WholeHost | Cores::AtMost(_) => {
            let idle: Vec<HostInfo> = hosts.iter().map(HostInfo::idle).collect();
            choose(needs, past, &idle, least).map_or(1, |offer| offered(&offer).min(most))
        }
    };
    let free: u32 = (hosts.iter())
        .map(|host| past.vacated(host, needs).free_cores)
        .sum();
    match choose(needs, past, hosts, least) {
        Some(offer) if offered(&offer) >= fewest => {
            let cores = offered(&offer).min(most);
            Ok(balance::assign(needs, past, &grants(offer, cores)))
        }
        None if free >= fewest => Err(format!(
            "{place} cannot spare {} of memory for each of {} ranks",
            approximate_size(needs.rank_memory),
            needs.ranks
        )),
        offer => Err(format!(
            "{place} can give the job's {} ranks {} of the {fewest} cores needed",
            needs.ranks,
            offer.as_ref().map_or(free, offered)
        )),
    }
}

/// Shares out `cores` evenly, but first to hosts that hold them now, if all those can be kept.
fn grants<'a>(offer: Offer<'a>, cores: u32) -> Vec<Grant<'a>> {
    let kept = |(it, most): &(Candidate, u32)| it.held_cores.clamp(1, *most);
    let can_keep = offer.iter().map(kept).sum::<u32>() <= cores;
    let grant = |entry: &(Candidate<'a>, u32)| Grant {
        host: entry.0.name,
        cores: if can_keep { kept(entry) } else { 1 },
        most_ranks: entry.0.ranks,
    };
    let mut grants: Vec<Grant> = offer.iter().map(grant).collect();
    for _ in grants.iter().map(|grant| grant.cores).sum()..cores {
        let open = (grants.iter_mut().zip(&offer)).filter(|(grant, (_, most))| grant.cores < *most);
        if let Some((grant, _)) = open.min_by_key(|(grant, _)| grant.cores) {
            grant.cores += 1;
        }
    }
    grants
}

/// On the fewest hosts of the site with the best score. Ranks wait for each other, so a site is as
/// fast as the slowest host that it gives.
pub fn spread_anywhere(needs: Needs, past: &Past, hosts: &[HostInfo]) -> Layout {
    let mut sites: BTreeMap<&str, Vec<HostInfo>> = BTreeMap::new();
    for host in hosts {
        sites.entry(host.site).or_default().push(*host);
    }
    let (mut found, mut reasons) = (Vec::new(), Vec::new());
    for (site, hosts) in &sites {
        match spread(needs, past, hosts, (&format!("site {site}"), 1)) {
            Ok(shares) => {
                let is_used = |host: &&HostInfo| shares.iter().any(|share| share.host == host.name);
                let slowest = hosts.iter().filter(is_used).map(core_score).min();
                found.push((
                    u64::from(total_cores(&shares)) * slowest.unwrap_or(0),
                    shares,
                ));
            }
            Err(reason) => reasons.push(reason),
        }
    }
    reasons.truncate(HOSTS_IN_A_REASON);
    let is_held = |share: &Share| past.share_on(&share.host).is_some();
    let best = found.into_iter().min_by_key(|(score, shares)| {
        let stays = shares.iter().any(is_held);
        (Reverse((*score, stays)), shares.len())
    });
    Ok(best.ok_or_else(|| reasons.join("; "))?.1)
}

/// On all of `hosts`, or on as many as the job has ranks and cores.
pub fn spread_over(needs: Needs, past: &Past, hosts: &[HostInfo]) -> Layout {
    if let Some([one, other]) = hosts.windows(2).find(|pair| pair[0].site != pair[1].site) {
        return Err(format!(
            "host {} is in site {} and host {} in site {}, but a job's ranks share one site",
            one.name, one.site, other.name, other.site
        ));
    }
    let wanted = hosts.len().min(needs.ranks.min(most_cores(needs)) as usize);
    let candidates = candidates(needs, past, hosts);
    let is_full = |host: &&HostInfo| !candidates.iter().any(|it| it.name == host.name);
    if let Some(host) = hosts
        .iter()
        .find(is_full)
        .filter(|_| candidates.len() < wanted)
    {
        let lack = match host.free_cores {
            0 => "no free core",
            _ => "too little free memory for a rank",
        };
        return Err(format!("host {} has {lack}", host.name));
    }
    let names: Vec<String> = hosts.iter().map(|host| host.name.into()).collect();
    spread(needs, past, hosts, (&name_hosts(&names), wanted))
}

/// Gives a job `cores` in all. No rank moves if its own hosts can do that.
pub fn resize(needs: Needs, past: &Past, hosts: &[HostInfo], cores: u32) -> Layout {
    let candidates = candidates(needs, past, hosts);
    let limit = |share: &Share| {
        let it = candidates.iter().find(|it| it.name == share.host);
        let usable = needs.rank_cores.saturating_mul(share.ranks.len() as u32);
        it.map_or(0, |it| it.cores.min(usable))
    };
    let limits: Vec<u32> = past.shares.iter().map(limit).collect();
    let in_place = limits.len() as u32..=limits.iter().sum();
    if in_place.contains(&cores) && !limits.contains(&0) {
        return Ok(balance::share_cores(needs, past, &limits, cores));
    }
    let cores = Cores::Within(CoreRange::exactly(cores));
    spread_anywhere(Needs { cores, ..needs }, past, hosts)
}
