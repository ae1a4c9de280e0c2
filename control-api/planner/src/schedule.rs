//! The hosts and the jobs on them, as a pass changes them.

use std::cmp::Reverse;
use std::collections::HashMap;

use rove_protocol::{JobId, Share};

use crate::allocation::{Allocation, Part};
use crate::fit::{lay_out, memory_to_move};
use crate::index::Index;
use crate::score::has_time;
use crate::spread::most_cores;
use crate::{
    Action, Exclusion, HostInfo, JobInfo, Layout, Needs, Running, Snapshot, State, check_overlap,
};

#[derive(Debug, Clone, Copy, Default)]
pub struct Resources {
    pub cores: u32,
    pub memory: u64,
}

impl Resources {
    pub fn cores(cores: u32) -> Self {
        Self { cores, memory: 0 }
    }

    pub fn of(job: &JobInfo, share: &Share) -> Self {
        Self {
            cores: share.cores,
            memory: job.memory_of(share),
        }
    }

    pub fn add(&mut self, other: Self) {
        self.cores = self.cores.saturating_add(other.cores);
        self.memory = self.memory.saturating_add(other.memory);
    }

    pub fn take(&mut self, other: Self) {
        self.cores = self.cores.saturating_sub(other.cores);
        self.memory = self.memory.saturating_sub(other.memory);
    }
}

/// A waiting job's claim to all that comes free on a host.
#[derive(Debug, Clone, Copy)]
pub struct Hold {
    pub job: JobId,
    pub priority: i32,
    pub is_overdue: bool,
    /// It bars the jobs that the pass has yet to serve.
    pub is_in_force: bool,
}

/// A host, with what is packed into it.
pub struct Bin<'a> {
    pub host: HostInfo<'a>,
    /// What no job has.
    pub now: Resources,
    /// What no job will have or is waiting for, once all that is under way or decided is done.
    pub soon: Resources,
    pub hold: Option<Hold>,
    /// Each as its index in the schedule, and the index of its part on this host.
    pub allocs: Vec<(usize, usize)>,
}

impl<'a> Bin<'a> {
    pub fn barring_hold(&self) -> Option<Hold> {
        self.hold.filter(|hold| hold.is_in_force)
    }

    pub fn with_free(&self, free: Resources) -> HostInfo<'a> {
        HostInfo {
            free_cores: free.cores.min(self.host.cores),
            free_memory: free.memory.min(self.host.memory),
            ..self.host
        }
    }

    /// With what is free and stays so.
    pub fn unheld(&self) -> HostInfo<'a> {
        self.with_free(Resources {
            cores: self.now.cores.min(self.soon.cores),
            memory: self.now.memory.min(self.soon.memory),
        })
    }

    /// With what the next job may have.
    pub fn offer(&self) -> HostInfo<'a> {
        let mut host = self.unheld();
        if self.barring_hold().is_some() {
            host.free_cores = 0;
        }
        host
    }

    /// Whether the job could be here if nothing else were.
    pub fn suits(&self, job: &JobInfo) -> bool {
        let host = &self.host;
        host.closed.is_none() && Exclusion::of(job.needs, host).is_none() && has_time(job, host)
    }
}

pub struct Schedule<'a> {
    pub bins: Vec<Bin<'a>>,
    pub allocs: Vec<Allocation<'a>>,
    indices: HashMap<&'a str, usize>,
    /// Of the hosts that are not closed, by their offers.
    index: Index<'a>,
}

impl<'a> Schedule<'a> {
    pub fn new(snapshot: &'a Snapshot<'a>) -> Self {
        let bin = |host: &HostInfo<'a>| Bin {
            host: *host,
            now: Resources {
                cores: host.free_cores,
                memory: host.free_memory,
            },
            soon: Resources {
                cores: host.free_cores.saturating_add(host.freeing_cores),
                memory: host.free_memory.saturating_add(host.freeing_memory),
            },
            hold: None,
            allocs: Vec::new(),
        };
        let names = snapshot.hosts.iter().map(|host| host.name);
        let mut schedule = Self {
            bins: snapshot.hosts.iter().map(bin).collect(),
            allocs: Vec::with_capacity(snapshot.running.len()),
            indices: names.zip(0..).collect(),
            index: Index::default(),
        };
        (0..schedule.bins.len()).for_each(|index| schedule.change(index, |_| {}));
        for running in &snapshot.running {
            let Running { job, state, .. } = running;
            schedule.add(job, Some(*state), Vec::new(), running.has_turn);
        }
        schedule
    }

    pub fn index_of(&self, host: &str) -> Option<usize> {
        self.indices.get(host).copied()
    }

    pub fn bin(&self, host: &str) -> Option<&Bin<'a>> {
        Some(&self.bins[self.index_of(host)?])
    }

    /// Every change to a bin's resources or hold goes through here.
    pub fn change(&mut self, index: usize, change: impl FnOnce(&mut Bin<'a>)) {
        let bin = &mut self.bins[index];
        change(bin);
        if bin.host.closed.is_none() {
            self.index.file(index, &bin.offer());
        }
    }

    pub fn change_host(&mut self, host: &str, change: impl FnOnce(&mut Bin<'a>)) {
        if let Some(index) = self.index_of(host) {
            self.change(index, change);
        }
    }

    fn add(&mut self, job: &'a JobInfo, state: Option<State>, placed: Vec<Share>, has_turn: bool) {
        let mut alloc = Allocation {
            job,
            state,
            has_turn,
            parts: Vec::new(),
            placed,
            action: None,
            reason: String::new(),
        };
        let part = |share: &Share| {
            Some(Part {
                bin: self.index_of(&share.host)?,
                cores: share.cores,
                charged: share.cores,
            })
        };
        match alloc.shares().iter().map(part).collect() {
            Some(parts) => alloc.parts = parts,
            None => alloc.state = Some(State::Busy),
        }
        for (index, part) in alloc.parts.iter().enumerate() {
            (self.bins[part.bin].allocs).push((self.allocs.len(), index));
        }
        self.allocs.push(alloc);
    }

    /// The parts on a host, in the order in which they give way: the lowest, then the youngest.
    pub fn victims_on(&self, index: usize) -> Vec<(usize, usize)> {
        let mut here = self.bins[index].allocs.clone();
        here.sort_by_key(|it| Reverse(self.allocs[it.0].job.precedence()));
        here
    }

    /// The hosts that the job may use, in the schedule's order.
    pub fn allowed(&self, job: &JobInfo) -> Vec<usize> {
        let named = job.allowed_hosts.iter();
        let mut indices: Vec<usize> = match job.allowed_hosts {
            [] => (0..self.bins.len()).collect(),
            _ => named.filter_map(|name| self.index_of(name)).collect(),
        };
        indices.retain(|&index| self.bins[index].suits(job));
        indices.sort_unstable();
        indices.dedup();
        indices
    }

    /// The offers of enough hosts to find the job's best place among them.
    pub fn offers(&self, job: &JobInfo, needs: Needs) -> Vec<HostInfo<'a>> {
        let mut indices = Vec::new();
        if job.allowed_hosts.is_empty() {
            // Several ranks may wait for all of a small site, so they must see its full hosts too.
            let classes = match needs.ranks {
                1 => (self.index).classes(job.range().map_or(1, |it| it.min), needs.rank_memory),
                _ => self.index.classes(0, 0),
            };
            let left_out = job.past.shares.len() + job.avoid.len();
            let enough = needs.ranks.min(most_cores(needs)) as usize + left_out;
            let suits = |index: &usize| self.bins[*index].suits(job);
            indices.extend(classes.flat_map(|class| class.filter(suits).take(enough)));
            let own = job.past.shares.iter();
            indices.extend(own.filter_map(|it| self.index_of(&it.host)).filter(suits));
            indices.sort_unstable();
            indices.dedup();
        } else {
            indices = self.allowed(job);
        }
        indices.iter().map(|&it| self.bins[it].offer()).collect()
    }

    /// The best that the job can have at once.
    pub fn find(&self, job: &JobInfo) -> Layout {
        let needs = job.wants();
        lay_out(job, needs, &self.offers(job, needs))
    }

    /// Whether the hosts can hold both the job and its copy on `shares`.
    pub fn can_move(&self, job: &JobInfo, shares: &[Share]) -> bool {
        let bins = shares.iter().filter_map(|share| self.bin(&share.host));
        let hosts: Vec<HostInfo> = bins.map(Bin::unheld).collect();
        check_overlap((job.needs, &job.past, job.used_memory), shares, &hosts).is_ok()
    }

    /// A pending job gives up whatever it still holds, and takes `shares`.
    pub fn place(&mut self, job: &'a JobInfo, shares: Vec<Share>, has_turn: bool) {
        for share in &job.past.shares {
            self.change_host(&share.host, |bin| {
                bin.now.add(Resources::of(job, share));
                bin.soon.add(Resources::of(job, share));
            });
        }
        for share in &shares {
            self.change_host(&share.host, |bin| {
                bin.now.take(Resources::of(job, share));
                bin.soon.take(Resources::of(job, share));
            });
        }
        self.add(job, None, shares, has_turn);
    }

    /// Takes a core from a part. A running job holds it until it has been resized.
    pub fn shrink(&mut self, (alloc, part): (usize, usize), reason: String) {
        let alloc = &mut self.allocs[alloc];
        let part = &mut alloc.parts[part];
        (part.cores, alloc.reason) = (part.cores - 1, reason);
        let freed = match alloc.state {
            None => part.charged.saturating_sub(part.cores),
            Some(_) => 0,
        };
        part.charged -= freed;
        let index = part.bin;
        self.change(index, |bin| {
            bin.soon.add(Resources::cores(1));
            bin.now.add(Resources::cores(freed));
        });
    }

    /// Has a running job move to the best hosts for which `will_do` holds, or else stop.
    pub fn send_away(&mut self, index: usize, cause: String, will_do: impl Fn(&HostInfo) -> bool) {
        let alloc = &self.allocs[index];
        if !alloc.state.is_some_and(State::can_move) {
            return self.displace(index, Action::Evict, cause);
        }
        let (job, needs) = (alloc.job, alloc.job.wants());
        let mut hosts = self.offers(job, needs);
        hosts.retain(will_do);
        // Its cores may have been promised to a newcomer, and then it takes none for granted.
        let found = (lay_out(job, needs, &hosts).ok())
            .filter(|_| !alloc.is_resized())
            .filter(|shares| self.can_move(job, shares));
        match found {
            Some(shares) => self.displace(index, Action::Move(shares), cause),
            None => {
                let reason = format!("{cause}, and no other has room now");
                self.displace(index, Action::Evict, reason);
            }
        }
    }

    /// Has a running job leave its hosts, for others or for none.
    pub fn displace(&mut self, alloc: usize, action: Action, reason: String) {
        let job = self.allocs[alloc].job;
        let parts = self.allocs[alloc].parts.clone();
        for (part, share) in parts.into_iter().zip(&job.past.shares) {
            let (cores, memory) = (part.cores, job.memory_of(share));
            self.change(part.bin, |bin| bin.soon.add(Resources { cores, memory }));
        }
        if let Action::Move(shares) = &action {
            for share in shares {
                let held = job.past.share_on(&share.host).map_or(0, |held| held.cores);
                let extra = Resources {
                    cores: share.cores.saturating_sub(held),
                    memory: memory_to_move(job.needs, &job.past, job.used_memory, share),
                };
                self.change_host(&share.host, |bin| {
                    bin.now.take(extra);
                    bin.soon.take(Resources::of(job, share));
                });
            }
        }
        let alloc = &mut self.allocs[alloc];
        (alloc.action, alloc.reason) = (Some(action), reason);
    }
}
