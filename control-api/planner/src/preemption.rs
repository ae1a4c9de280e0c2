//! Makes room for a pending job, by the mildest means that will do. Nothing is disturbed unless the
//! job then fits.

use std::cmp::Reverse;

use rove_protocol::{CoreRange, Share};

use crate::allocation::Allocation;
use crate::fit::{lay_out, sole_share};
use crate::schedule::{Bin, Resources, Schedule};
use crate::{Action, Cores, HostInfo, JobInfo, Needs, State, fit, spread_anywhere};

#[derive(Clone, Copy)]
pub struct Preemptor<'a> {
    pub job: &'a JobInfo<'a>,
    pub is_overdue: bool,
}

/// Each includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Means {
    /// For what is being freed already.
    Wait,
    /// Jobs with a core range, where they are.
    Shrink,
    /// Those of several ranks onto fewer hosts.
    Pack,
    /// Jobs of up to this priority.
    Suspend(i32),
}

impl Preemptor<'_> {
    fn can_suspend(&self, alloc: &Allocation) -> bool {
        let is_running = alloc.state.is_some() && alloc.is_open();
        is_running && !alloc.has_turn && alloc.job.priority < self.job.priority
    }

    fn suspends(&self, alloc: &Allocation, means: Means) -> bool {
        self.can_suspend(alloc) && Means::Suspend(alloc.job.priority) <= means
    }

    /// For each of an allocation's parts, the cores that it would give up short of being suspended.
    fn surplus(
        &self,
        schedule: &Schedule,
        alloc: &Allocation,
        means: Means,
    ) -> impl Iterator<Item = u32> {
        let least = match means {
            Means::Wait => u32::MAX,
            _ if self.is_overdue => alloc.least_cores(i32::MAX),
            _ => alloc.least_cores(self.job.priority),
        };
        let packs = means >= Means::Pack && can_pack(schedule, alloc);
        alloc.surplus(least, u32::from(!packs))
    }

    /// An overdue job's hold gives it the first of what comes free, but keeps no higher priority
    /// from suspending others.
    fn may_use(&self, bin: &Bin, means: Means) -> bool {
        bin.barring_hold().is_none_or(|hold| {
            let outranks = hold.is_overdue && self.job.priority > hold.priority;
            outranks && matches!(means, Means::Suspend(_))
        })
    }

    /// Where the job would fit by these means.
    fn fits(&self, schedule: &Schedule, allowed: &[usize], means: Means) -> Option<Vec<Share>> {
        let mut gains = vec![Resources::default(); schedule.bins.len()];
        for alloc in &schedule.allocs {
            if self.suspends(alloc, means) {
                for (part, share) in alloc.parts.iter().zip(alloc.shares()) {
                    let (cores, memory) = (part.cores, alloc.job.memory_of(share));
                    gains[part.bin].add(Resources { cores, memory });
                }
            } else if alloc.can_shrink() {
                for (part, cores) in alloc.parts.iter().zip(self.surplus(schedule, alloc, means)) {
                    gains[part.bin].add(Resources::cores(cores));
                }
            }
        }
        let host = |&index: &usize| {
            let (bin, mut free) = (&schedule.bins[index], gains[index]);
            match bin.barring_hold() {
                None => free.add(bin.soon),
                Some(_) if self.may_use(bin, means) => {}
                Some(_) => free = Resources::default(),
            }
            bin.with_free(free)
        };
        let needs = self.job.least();
        if needs.ranks > 1 {
            let hosts: Vec<HostInfo> = allowed.iter().map(host).collect();
            return lay_out(self.job, needs, &hosts).ok();
        }
        let fitting = allowed.iter().filter_map(|index| {
            let cores = fit(needs, &host(index)).ok()?;
            Some((&schedule.bins[*index], cores))
        });
        let lack = |(bin, cores): &(&Bin, u32)| cores.saturating_sub(bin.soon.cores);
        let (bin, cores) = fitting.min_by_key(lack)?;
        Some(sole_share(&bin.host, cores))
    }
}

/// Whether all its ranks could move onto its first host, and so onto any of its first few.
fn can_pack(schedule: &Schedule, alloc: &Allocation) -> bool {
    let job = alloc.job;
    let [home, _, ..] = alloc.parts[..] else {
        return false;
    };
    let memory = (job.needs.rank_memory).saturating_mul(job.needs.ranks.into());
    let is_free = alloc.state.is_some_and(State::can_move) && job.allowed_hosts.is_empty();
    is_free && memory <= schedule.bins[home.bin].unheld().free_memory
}

/// Gives the shares for which there will be room.
pub fn preempt(schedule: &mut Schedule, preemptor: Preemptor) -> Option<Vec<Share>> {
    let victims = (schedule.allocs.iter()).filter(|it| preemptor.can_suspend(it));
    let mut ladder: Vec<Means> = victims.map(|it| Means::Suspend(it.job.priority)).collect();
    if schedule.allocs.iter().any(Allocation::can_shrink) {
        ladder.extend([Means::Shrink, Means::Pack]);
    }
    let is_freeing = |it: &Bin| it.soon.cores > it.now.cores || it.soon.memory > it.now.memory;
    if schedule.bins.iter().any(is_freeing) {
        ladder.push(Means::Wait);
    }
    ladder.sort_unstable();
    ladder.dedup();
    let (&hardest, milder) = ladder.split_last()?;
    let allowed = schedule.allowed(preemptor.job);
    let fits = |means: Means| Some((means, preemptor.fits(schedule, &allowed, means)?));
    let sure = fits(hardest)?;
    let mildest = milder.partition_point(|&means| fits(means).is_none());
    let (means, shares) = milder.get(mildest).and_then(|&it| fits(it)).unwrap_or(sure);
    for share in &shares {
        let index = schedule.index_of(&share.host)?;
        let mut needed = Resources::of(preemptor.job, share);
        if let Some(held) = preemptor.job.past.share_on(&share.host) {
            needed.take(Resources::of(preemptor.job, held));
        }
        clear(schedule, preemptor, (index, needed), means);
    }
    for alloc in 0..schedule.allocs.len() {
        pack(schedule, alloc);
    }
    Some(shares)
}

/// Suspends as few as it must, the lowest and then the youngest first, and shrinks for the rest.
fn clear(
    schedule: &mut Schedule,
    preemptor: Preemptor,
    (index, needed): (usize, Resources),
    means: Means,
) {
    let surplus = |schedule: &Schedule, (alloc, part): (usize, usize)| {
        let mut each = preemptor.surplus(schedule, &schedule.allocs[alloc], means);
        each.nth(part).unwrap_or(0)
    };
    let here = schedule.victims_on(index);
    // What each possible victim would free beyond its surplus.
    let mut victims: Vec<(usize, Resources)> = Vec::new();
    let mut free = schedule.bins[index].soon;
    for &(alloc, part) in &here {
        let (it, spare) = (&schedule.allocs[alloc], surplus(schedule, (alloc, part)));
        free.add(Resources::cores(spare));
        if preemptor.suspends(it, means) {
            let memory = it.job.memory_of(&it.shares()[part]);
            let cores = it.parts[part].cores - spare;
            victims.push((alloc, Resources { cores, memory }));
            free.add(Resources { cores, memory });
        }
    }
    let (id, priority) = (preemptor.job.id, preemptor.job.priority);
    for &(alloc, freed) in victims.iter().rev() {
        let mut without = free;
        without.take(freed);
        if without.cores >= needed.cores && without.memory >= needed.memory {
            free = without;
        } else {
            let reason = format!("job {id} has a higher priority ({priority})");
            schedule.displace(alloc, Action::Suspend, reason);
        }
    }
    while schedule.bins[index].soon.cores < needed.cores {
        let givers = here.iter().filter(|&&it| surplus(schedule, it) > 0);
        let Some(&giver) = givers.min_by_key(|&&(alloc, part)| {
            let it = &schedule.allocs[alloc];
            let loss = crate::growth::step(it.job, it.cores() - 1);
            let is_last_core = it.parts[part].cores == 1;
            (is_last_core, it.job.priority, loss, Reverse(it.cores()))
        }) else {
            return;
        };
        schedule.shrink(giver, format!("job {id} needs room"));
    }
}

/// Moves a job that has lost all its cores on some host onto its others, with the cores left there.
fn pack(schedule: &mut Schedule, index: usize) {
    let alloc = &schedule.allocs[index];
    if alloc.action.is_some() || alloc.parts.iter().all(|part| part.cores > 0) {
        return;
    }
    let (job, mut past) = (alloc.job, alloc.job.past.clone());
    let mut hosts: Vec<HostInfo> = Vec::new();
    for (share, part) in past.shares.iter_mut().zip(&alloc.parts) {
        share.cores = part.cores;
        let mut host = schedule.bins[part.bin].unheld();
        host.free_cores = 0;
        hosts.extend((part.cores > 0).then_some(host));
    }
    let cores = Cores::Within(CoreRange::exactly(alloc.cores()));
    let packed = spread_anywhere(Needs { cores, ..job.needs }, &past, &hosts);
    let cause = alloc.reason.clone();
    match packed.ok().filter(|shares| schedule.can_move(job, shares)) {
        Some(shares) => schedule.displace(index, Action::Move(shares), cause),
        None => {
            for part in 0..schedule.allocs[index].parts.len() {
                let part = &mut schedule.allocs[index].parts[part];
                if part.cores == 0 {
                    part.cores = 1;
                    let bin = part.bin;
                    schedule.change(bin, |bin| bin.soon.take(Resources::cores(1)));
                }
            }
        }
    }
}
