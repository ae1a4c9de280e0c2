//! What the planner is told. Its caller has the clock, so waiting and resting times come as verdicts.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rove_protocol::{CoreRange, JobId, Share};

use crate::Scaling;

#[derive(Debug, Clone, Default)]
pub struct Snapshot<'a> {
    /// The hosts that are connected.
    pub hosts: Vec<HostInfo<'a>>,
    pub pending: Vec<JobInfo<'a>>,
    pub running: Vec<Running<'a>>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct HostInfo<'a> {
    pub name: &'a str,
    pub site: &'a str,
    pub cores: u32,
    pub free_cores: u32,
    pub memory: u64,
    pub free_memory: u64,
    /// What moves, suspensions and resizes that are under way will free.
    pub freeing_cores: u32,
    pub freeing_memory: u64,
    /// What its jobs would still use beyond its memory after that.
    pub excess_memory: u64,
    /// The most that one job's files may take.
    pub job_disk: Option<u64>,
    pub admins_only: bool,
    pub speed: f64,
    /// Until its jobs must leave.
    pub seconds_left: Option<f64>,
    /// Why it takes no jobs and must lose those it has, as in "is drained".
    pub closed: Option<&'a str>,
    /// Why it cannot start jobs. It keeps those that it has.
    pub fault: Option<&'a str>,
}

impl HostInfo<'_> {
    /// As it would be without any job.
    pub fn idle(&self) -> Self {
        Self {
            free_cores: self.cores,
            free_memory: self.memory,
            ..*self
        }
    }
}

#[derive(Debug, Clone)]
pub struct JobInfo<'a> {
    /// Among equal priorities, lower ids go first.
    pub id: JobId,
    pub priority: i32,
    pub needs: Needs,
    /// The user has left it to the planner how many cores of its range it has.
    pub can_shrink: bool,
    pub past: Past<'a>,
    /// Any, if empty. Several ranks are spread over as many of them as they can use.
    pub allowed_hosts: &'a [String],
    /// Where it has broken down since its last checkpoint, the latest last. These are used only if no
    /// other host has room, and then in turn.
    pub avoid: &'a [String],
    /// How often it has, on any host.
    pub breakdowns: u32,
    /// Its array, with how many of that may be on hosts at once.
    pub throttle: Option<(JobId, u32)>,
    pub wait: Wait,
    pub scaling: &'a Scaling,
    /// What a rank is seen to use.
    pub used_memory: u64,
    /// Its user has said how much memory it needs, so it never makes way for others' growth.
    pub reserves_memory: bool,
    /// An estimate of what storing or loading its checkpoint takes.
    pub save_seconds: f64,
    /// What it has left to run at its present pace, if that is known.
    pub seconds_left: Option<f64>,
}

impl JobInfo<'_> {
    /// Its needs, less the cores of its range from which it would gain nothing. It keeps one for each
    /// host that was named for its ranks.
    pub(crate) fn wants(&self) -> Needs {
        let mut needs = self.needs;
        if let Cores::Within(range) = &mut needs.cores
            && self.can_shrink
        {
            let hosts = needs.ranks.min(self.allowed_hosts.len() as u32);
            let useful = self.scaling.useful_cores().max(hosts);
            range.max = useful.clamp(range.min, range.max);
        }
        needs
    }

    /// Lower goes first.
    pub(crate) fn precedence(&self) -> (Reverse<i32>, JobId) {
        (Reverse(self.priority), self.id)
    }

    /// Its needs, less the cores that it can do without.
    pub(crate) fn least(&self) -> Needs {
        let mut needs = self.needs;
        if let Cores::Within(range) = &mut needs.cores {
            range.max = range.min;
        }
        needs
    }

    /// The cores that it may have once it runs.
    pub(crate) fn range(&self) -> Option<CoreRange> {
        match self.needs.cores {
            Cores::Within(range) => Some(range),
            Cores::WholeHost | Cores::AtMost(_) => None,
        }
    }

    /// How lately it has broken down on a host, if it has.
    pub(crate) fn distrust(&self, host: &str) -> Option<usize> {
        self.avoid.iter().position(|name| name == host)
    }

    pub(crate) fn memory_of(&self, share: &Share) -> u64 {
        (self.needs.rank_memory).saturating_mul(share.ranks.len() as u64)
    }
}

/// How long a pending job has waited.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wait {
    /// Jobs of its own priority may pass it.
    #[default]
    Brief,
    Long,
    /// Higher priorities have passed it for too long: for this many seconds.
    Overdue(u64),
}

#[derive(Debug, Clone)]
pub struct Running<'a> {
    pub job: JobInfo<'a>,
    pub state: State,
    /// It was placed for being overdue, and no priority suspends it yet.
    pub has_turn: bool,
}

/// What may be done with a job that is on hosts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    /// Nothing: it is being moved or stopped.
    Leaving,
    /// Nothing: it is in the middle of another change, or cannot be reached.
    Busy,
    /// It may be resized in place or stopped.
    Immobile,
    /// It may also be moved, if it has to be.
    Fresh,
    /// It has stayed long enough to be moved for a gain.
    Settled,
}

impl State {
    pub(crate) fn is_steady(self) -> bool {
        !matches!(self, Self::Leaving | Self::Busy)
    }

    pub(crate) fn can_move(self) -> bool {
        matches!(self, Self::Fresh | Self::Settled)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Needs {
    pub cores: Cores,
    /// How many need a host.
    pub ranks: u32,
    /// The most cores that one rank can use.
    pub rank_cores: u32,
    pub rank_memory: u64,
    /// What its files are seen to take.
    pub files_bytes: u64,
    pub by_admin: bool,
}

/// What is known of a job that has run.
#[derive(Debug, Clone, Default)]
pub struct Past<'a> {
    /// What it holds now. That is free for the job itself, and its ranks stay where they can.
    pub shares: Vec<Share>,
    /// By rank, the cores that it has kept busy.
    pub loads: Option<&'a BTreeMap<u32, f32>>,
    /// The ranks that need a host though they are beyond the world's size.
    pub leaving: Vec<u32>,
}

impl Past<'_> {
    pub(crate) fn share_on(&self, host: &str) -> Option<&Share> {
        self.shares.iter().find(|share| share.host == host)
    }

    /// A host as it would be without the job.
    pub(crate) fn vacated<'a>(&self, host: &HostInfo<'a>, needs: Needs) -> HostInfo<'a> {
        let (cores, ranks) = (self.share_on(host.name))
            .map_or((0, 0), |share| (share.cores, share.ranks.len() as u64));
        let memory = needs.rank_memory.saturating_mul(ranks);
        HostInfo {
            free_cores: host.cores.min(host.free_cores.saturating_add(cores)),
            free_memory: host.memory.min(host.free_memory.saturating_add(memory)),
            ..*host
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Cores {
    WholeHost,
    /// This many, or all that a smaller host has; for several ranks, a smaller site.
    AtMost(u32),
    /// As many as are free, within the range.
    Within(CoreRange),
}
