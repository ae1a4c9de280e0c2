//! The hosts and the jobs on them, as a pass changes them.

use std::collections::HashMap;

use rove_protocol::{JobId, Share};

use crate::fit::{lay_out, memory_to_move};
use crate::index::Index;
use crate::spread::most_cores;
use crate::tenant::{Stake, Tenant};
use crate::worth::has_time;
use crate::{Action, Bar, Host, Job, Needs, Running, Snapshot, State, check_overlap};

#[derive(Debug, Clone, Copy, Default)]
pub struct Room {
    pub cores: u32,
    pub memory: u64,
}

impl Room {
    pub fn cores(cores: u32) -> Self {
        Self { cores, memory: 0 }
    }

    pub fn of(job: &Job, share: &Share) -> Self {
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

pub struct Slot<'a> {
    pub host: Host<'a>,
    /// What no job has.
    pub now: Room,
    /// What no job will have or is waiting for, once all that is under way or decided is done.
    pub soon: Room,
    pub hold: Option<Hold>,
    /// Each as its place among the board's, and the place of its stake here.
    pub tenants: Vec<(usize, usize)>,
}

impl<'a> Slot<'a> {
    pub fn barring_hold(&self) -> Option<Hold> {
        self.hold.filter(|hold| hold.is_in_force)
    }

    pub fn with_room(&self, room: Room) -> Host<'a> {
        Host {
            free_cores: room.cores.min(self.host.cores),
            free_memory: room.memory.min(self.host.memory),
            ..self.host
        }
    }

    /// With what is free and stays so.
    pub fn unheld(&self) -> Host<'a> {
        self.with_room(Room {
            cores: self.now.cores.min(self.soon.cores),
            memory: self.now.memory.min(self.soon.memory),
        })
    }

    /// With what the next job may have.
    pub fn offer(&self) -> Host<'a> {
        let mut host = self.unheld();
        if self.barring_hold().is_some() {
            host.free_cores = 0;
        }
        host
    }

    /// Whether the job could be here if nothing else were.
    pub fn suits(&self, job: &Job) -> bool {
        let host = &self.host;
        host.closed.is_none() && Bar::of(job.needs, host).is_none() && has_time(job, host)
    }
}

pub struct Board<'a> {
    pub slots: Vec<Slot<'a>>,
    pub tenants: Vec<Tenant<'a>>,
    places: HashMap<&'a str, usize>,
    /// Of the hosts that are not closed, by their offers.
    index: Index<'a>,
}

impl<'a> Board<'a> {
    pub fn new(snapshot: &'a Snapshot<'a>) -> Self {
        let slot = |host: &Host<'a>| Slot {
            host: *host,
            now: Room {
                cores: host.free_cores,
                memory: host.free_memory,
            },
            soon: Room {
                cores: host.free_cores.saturating_add(host.freeing_cores),
                memory: host.free_memory.saturating_add(host.freeing_memory),
            },
            hold: None,
            tenants: Vec::new(),
        };
        let names = snapshot.hosts.iter().map(|host| host.name);
        let mut board = Self {
            slots: snapshot.hosts.iter().map(slot).collect(),
            tenants: Vec::with_capacity(snapshot.running.len()),
            places: names.zip(0..).collect(),
            index: Index::default(),
        };
        (0..board.slots.len()).for_each(|place| board.change(place, |_| {}));
        for running in &snapshot.running {
            let Running { job, state, .. } = running;
            board.lodge(job, Some(*state), Vec::new(), running.has_turn);
        }
        board
    }

    pub fn place_of(&self, host: &str) -> Option<usize> {
        self.places.get(host).copied()
    }

    pub fn slot(&self, host: &str) -> Option<&Slot<'a>> {
        Some(&self.slots[self.place_of(host)?])
    }

    /// Every change to a slot's room or hold goes through here.
    pub fn change(&mut self, place: usize, change: impl FnOnce(&mut Slot<'a>)) {
        let slot = &mut self.slots[place];
        change(slot);
        if slot.host.closed.is_none() {
            self.index.file(place, &slot.offer());
        }
    }

    fn change_host(&mut self, host: &str, change: impl FnOnce(&mut Slot<'a>)) {
        if let Some(place) = self.place_of(host) {
            self.change(place, change);
        }
    }

    fn lodge(&mut self, job: &'a Job, state: Option<State>, placed: Vec<Share>, has_turn: bool) {
        let mut tenant = Tenant {
            job,
            state,
            has_turn,
            stakes: Vec::new(),
            placed,
            fate: None,
            reason: String::new(),
        };
        let stake = |share: &Share| {
            Some(Stake {
                slot: self.place_of(&share.host)?,
                cores: share.cores,
                charged: share.cores,
            })
        };
        match tenant.shares().iter().map(stake).collect() {
            Some(stakes) => tenant.stakes = stakes,
            None => tenant.state = Some(State::Busy),
        }
        for (place, stake) in tenant.stakes.iter().enumerate() {
            (self.slots[stake.slot].tenants).push((self.tenants.len(), place));
        }
        self.tenants.push(tenant);
    }

    /// The hosts that the job may use, in the board's order.
    pub fn allowed(&self, job: &Job) -> Vec<usize> {
        let named = job.allowed_hosts.iter();
        let mut places: Vec<usize> = match job.allowed_hosts {
            [] => (0..self.slots.len()).collect(),
            _ => named.filter_map(|name| self.place_of(name)).collect(),
        };
        places.retain(|&place| self.slots[place].suits(job));
        places.sort_unstable();
        places.dedup();
        places
    }

    /// The offers of enough hosts to find the job's best place among them.
    pub fn offers(&self, job: &Job, needs: Needs) -> Vec<Host<'a>> {
        let mut places = Vec::new();
        if job.allowed_hosts.is_empty() {
            // Several ranks may wait for all of a small site, so they must see its full hosts too.
            let classes = match needs.ranks {
                1 => (self.index).classes(job.range().map_or(1, |it| it.min), needs.rank_memory),
                _ => self.index.classes(0, 0),
            };
            let left_out = job.past.shares.len() + job.avoid.len();
            let enough = needs.ranks.min(most_cores(needs)) as usize + left_out;
            let suits = |place: &usize| self.slots[*place].suits(job);
            places.extend(classes.flat_map(|class| class.filter(suits).take(enough)));
            let own = job.past.shares.iter();
            places.extend(own.filter_map(|it| self.place_of(&it.host)).filter(suits));
            places.sort_unstable();
            places.dedup();
        } else {
            places = self.allowed(job);
        }
        places.iter().map(|&it| self.slots[it].offer()).collect()
    }

    /// The best that the job can have at once.
    pub fn find(&self, job: &Job) -> Result<Vec<Share>, String> {
        let needs = job.wants();
        lay_out(job, needs, &self.offers(job, needs))
    }

    /// Whether the hosts can hold both the job and its copy on `shares`.
    pub fn can_move(&self, job: &Job, shares: &[Share]) -> bool {
        let slots = shares.iter().filter_map(|share| self.slot(&share.host));
        let hosts: Vec<Host> = slots.map(Slot::unheld).collect();
        check_overlap((job.needs, &job.past, job.used_memory), shares, &hosts).is_ok()
    }

    /// A pending job gives up whatever it still holds, and takes `shares`.
    pub fn place(&mut self, job: &'a Job, shares: Vec<Share>, has_turn: bool) {
        for share in &job.past.shares {
            self.change_host(&share.host, |slot| {
                slot.now.add(Room::of(job, share));
                slot.soon.add(Room::of(job, share));
            });
        }
        for share in &shares {
            self.change_host(&share.host, |slot| {
                slot.now.take(Room::of(job, share));
                slot.soon.take(Room::of(job, share));
            });
        }
        self.lodge(job, None, shares, has_turn);
    }

    /// Takes cores from a stake. A running job holds them until it has been resized.
    pub fn shrink(&mut self, (tenant, stake): (usize, usize), cores: u32) {
        let is_new = self.tenants[tenant].state.is_none();
        let stake = &mut self.tenants[tenant].stakes[stake];
        stake.cores -= cores;
        let freed = match is_new {
            true => stake.charged.saturating_sub(stake.cores),
            false => 0,
        };
        stake.charged -= freed;
        let place = stake.slot;
        self.change(place, |slot| {
            slot.soon.add(Room::cores(cores));
            slot.now.add(Room::cores(freed));
        });
    }

    /// Has a running job move to the best hosts for which `will_do` holds, or else stop.
    pub fn send_away(&mut self, place: usize, cause: String, will_do: impl Fn(&Host) -> bool) {
        let tenant = &self.tenants[place];
        if !tenant.state.is_some_and(State::can_move) {
            return self.unseat(place, Action::Evict, cause);
        }
        let (job, needs) = (tenant.job, tenant.job.wants());
        let mut hosts = self.offers(job, needs);
        hosts.retain(will_do);
        // Its cores may have been promised to a newcomer, and then it takes none for granted.
        let found = (lay_out(job, needs, &hosts).ok())
            .filter(|_| !tenant.is_resized())
            .filter(|shares| self.can_move(job, shares));
        match found {
            Some(shares) => self.unseat(place, Action::Move(shares), cause),
            None => {
                let reason = format!("{cause}, and no other has room now");
                self.unseat(place, Action::Evict, reason);
            }
        }
    }

    /// Has a running job leave its hosts, for others or for none.
    pub fn unseat(&mut self, tenant: usize, action: Action, reason: String) {
        let job = self.tenants[tenant].job;
        let stakes = self.tenants[tenant].stakes.clone();
        for (stake, share) in stakes.into_iter().zip(&job.past.shares) {
            let (cores, memory) = (stake.cores, job.memory_of(share));
            self.change(stake.slot, |slot| slot.soon.add(Room { cores, memory }));
        }
        if let Action::Move(shares) = &action {
            for share in shares {
                let held = job.past.share_on(&share.host).map_or(0, |held| held.cores);
                let extra = Room {
                    cores: share.cores.saturating_sub(held),
                    memory: memory_to_move(job.needs, &job.past, job.used_memory, share),
                };
                self.change_host(&share.host, |slot| {
                    slot.now.take(extra);
                    slot.soon.take(Room::of(job, share));
                });
            }
        }
        let tenant = &mut self.tenants[tenant];
        (tenant.fate, tenant.reason) = (Some(action), reason);
    }
}
