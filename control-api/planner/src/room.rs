//! Makes room for a pending job, by the mildest means that will do. Nothing is disturbed unless the
//! job then fits.

use std::cmp::Reverse;

use rove_protocol::{CoreRange, Share};

use crate::board::{Board, Room, Slot};
use crate::fit::{lay_out, sole_share};
use crate::tenant::Tenant;
use crate::{Action, Cores, Host, Job, Needs, State, fit, spread_anywhere};

#[derive(Clone, Copy)]
pub struct Claimant<'a> {
    pub job: &'a Job<'a>,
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

impl Claimant<'_> {
    fn can_suspend(&self, tenant: &Tenant) -> bool {
        let is_running = tenant.state.is_some() && tenant.is_open();
        is_running && !tenant.has_turn && tenant.job.priority < self.job.priority
    }

    fn suspends(&self, tenant: &Tenant, means: Means) -> bool {
        self.can_suspend(tenant) && Means::Suspend(tenant.job.priority) <= means
    }

    /// For each of a tenant's stakes, the cores that it would give up short of being suspended.
    fn surplus(&self, board: &Board, tenant: &Tenant, means: Means) -> impl Iterator<Item = u32> {
        let least = match means {
            Means::Wait => u32::MAX,
            _ if self.is_overdue => tenant.least_cores(i32::MAX),
            _ => tenant.least_cores(self.job.priority),
        };
        let packs = means >= Means::Pack && can_pack(board, tenant);
        tenant.surplus(least, u32::from(!packs))
    }

    /// An overdue job's hold gives it the first of what comes free, but keeps no higher priority
    /// from suspending others.
    fn may_use(&self, slot: &Slot, means: Means) -> bool {
        slot.barring_hold().is_none_or(|hold| {
            let outranks = hold.is_overdue && self.job.priority > hold.priority;
            outranks && matches!(means, Means::Suspend(_))
        })
    }

    /// Where the job would fit by these means.
    fn fits(&self, board: &Board, allowed: &[usize], means: Means) -> Option<Vec<Share>> {
        let mut gains = vec![Room::default(); board.slots.len()];
        for tenant in &board.tenants {
            if self.suspends(tenant, means) {
                for (stake, share) in tenant.stakes.iter().zip(tenant.shares()) {
                    let (cores, memory) = (stake.cores, tenant.job.memory_of(share));
                    gains[stake.slot].add(Room { cores, memory });
                }
            } else if tenant.can_shrink() {
                for (stake, cores) in tenant.stakes.iter().zip(self.surplus(board, tenant, means)) {
                    gains[stake.slot].add(Room::cores(cores));
                }
            }
        }
        let host = |&place: &usize| {
            let (slot, mut room) = (&board.slots[place], gains[place]);
            match slot.barring_hold() {
                None => room.add(slot.soon),
                Some(_) if self.may_use(slot, means) => {}
                Some(_) => room = Room::default(),
            }
            slot.with_room(room)
        };
        let needs = self.job.least();
        if needs.ranks > 1 {
            return lay_out(
                self.job,
                needs,
                &allowed.iter().map(host).collect::<Vec<_>>(),
            )
            .ok();
        }
        let fitting = allowed.iter().filter_map(|place| {
            let cores = fit(needs, &host(place)).ok()?;
            Some((&board.slots[*place], cores))
        });
        let lack = |(slot, cores): &(&Slot, u32)| cores.saturating_sub(slot.soon.cores);
        let (slot, cores) = fitting.min_by_key(lack)?;
        Some(sole_share(&slot.host, cores))
    }
}

/// Whether all its ranks could move onto its first host, and so onto any of its first few.
fn can_pack(board: &Board, tenant: &Tenant) -> bool {
    let job = tenant.job;
    let [home, _, ..] = tenant.stakes[..] else {
        return false;
    };
    let memory = (job.needs.rank_memory).saturating_mul(job.needs.ranks.into());
    let is_free = tenant.state.is_some_and(State::can_move) && job.allowed_hosts.is_empty();
    is_free && memory <= board.slots[home.slot].unheld().free_memory
}

/// Gives the shares for which there will be room.
pub fn make_room(board: &mut Board, claimant: Claimant) -> Option<Vec<Share>> {
    let victims = board.tenants.iter().filter(|it| claimant.can_suspend(it));
    let mut ladder: Vec<Means> = victims.map(|it| Means::Suspend(it.job.priority)).collect();
    if board.tenants.iter().any(Tenant::can_shrink) {
        ladder.extend([Means::Shrink, Means::Pack]);
    }
    let is_freeing = |it: &Slot| it.soon.cores > it.now.cores || it.soon.memory > it.now.memory;
    if board.slots.iter().any(is_freeing) {
        ladder.push(Means::Wait);
    }
    ladder.sort_unstable();
    ladder.dedup();
    let (&hardest, milder) = ladder.split_last()?;
    let allowed = board.allowed(claimant.job);
    let fits = |means: Means| Some((means, claimant.fits(board, &allowed, means)?));
    let sure = fits(hardest)?;
    let mildest = milder.partition_point(|&means| fits(means).is_none());
    let (means, shares) = milder.get(mildest).and_then(|&it| fits(it)).unwrap_or(sure);
    for share in &shares {
        let place = board.place_of(&share.host)?;
        let mut needed = Room::of(claimant.job, share);
        if let Some(held) = claimant.job.past.share_on(&share.host) {
            needed.take(Room::of(claimant.job, held));
        }
        clear(board, claimant, (place, needed), means);
    }
    for tenant in 0..board.tenants.len() {
        pack(board, tenant);
    }
    Some(shares)
}

/// Keeps what is coming free for the job that it was freed for.
pub fn reserve(board: &mut Board, job: &Job, shares: &[Share]) {
    for share in shares {
        if let Some(place) = board.place_of(&share.host) {
            board.change(place, |slot| slot.soon.take(Room::of(job, share)));
        }
    }
}

/// Suspends as few as it must, the lowest and then the youngest first, and shrinks for the rest.
fn clear(board: &mut Board, claimant: Claimant, (place, needed): (usize, Room), means: Means) {
    let surplus = |board: &Board, (tenant, stake): (usize, usize)| {
        let mut each = claimant.surplus(board, &board.tenants[tenant], means);
        each.nth(stake).unwrap_or(0)
    };
    let mut here = board.slots[place].tenants.clone();
    here.sort_by_key(|&(tenant, _)| {
        let job = board.tenants[tenant].job;
        (job.priority, Reverse(job.id))
    });
    // What each possible victim would free beyond its surplus.
    let mut victims: Vec<(usize, Room)> = Vec::new();
    let mut room = board.slots[place].soon;
    for &(tenant, stake) in &here {
        let (it, spare) = (&board.tenants[tenant], surplus(board, (tenant, stake)));
        room.add(Room::cores(spare));
        if claimant.suspends(it, means) {
            let memory = it.job.memory_of(&it.shares()[stake]);
            let cores = it.stakes[stake].cores - spare;
            victims.push((tenant, Room { cores, memory }));
            room.add(Room { cores, memory });
        }
    }
    let (id, priority) = (claimant.job.id, claimant.job.priority);
    for &(tenant, freed) in victims.iter().rev() {
        let mut without = room;
        without.take(freed);
        if without.cores >= needed.cores && without.memory >= needed.memory {
            room = without;
        } else {
            let reason = format!("job {id} has a higher priority ({priority})");
            board.unseat(tenant, Action::Suspend, reason);
        }
    }
    while board.slots[place].soon.cores < needed.cores {
        let givers = here.iter().filter(|&&it| surplus(board, it) > 0);
        let Some(&giver) = givers.min_by_key(|&&(tenant, stake)| {
            let it = &board.tenants[tenant];
            let loss = crate::growth::step(it.job, it.cores() - 1);
            let gives_up_the_host = it.stakes[stake].cores == 1;
            (
                gives_up_the_host,
                it.job.priority,
                loss,
                Reverse(it.cores()),
            )
        }) else {
            return;
        };
        board.shrink(giver, 1);
        board.tenants[giver.0].reason = format!("job {id} needs room");
    }
}

/// Moves a job that has lost all its cores on some host onto its others, with the cores left there.
fn pack(board: &mut Board, place: usize) {
    let tenant = &board.tenants[place];
    if tenant.fate.is_some() || tenant.stakes.iter().all(|stake| stake.cores > 0) {
        return;
    }
    let (job, mut past) = (tenant.job, tenant.job.past.clone());
    let mut hosts: Vec<Host> = Vec::new();
    for (share, stake) in past.shares.iter_mut().zip(&tenant.stakes) {
        share.cores = stake.cores;
        let mut host = board.slots[stake.slot].unheld();
        host.free_cores = 0;
        hosts.extend((stake.cores > 0).then_some(host));
    }
    let cores = Cores::Within(CoreRange::exactly(tenant.cores()));
    let packed = spread_anywhere(Needs { cores, ..job.needs }, &past, &hosts);
    let cause = tenant.reason.clone();
    match packed.ok().filter(|shares| board.can_move(job, shares)) {
        Some(shares) => board.unseat(place, Action::Move(shares), cause),
        None => {
            for stake in 0..board.tenants[place].stakes.len() {
                let stake = &mut board.tenants[place].stakes[stake];
                if stake.cores == 0 {
                    stake.cores = 1;
                    let slot = stake.slot;
                    board.change(slot, |slot| slot.soon.take(Room::cores(1)));
                }
            }
        }
    }
}
