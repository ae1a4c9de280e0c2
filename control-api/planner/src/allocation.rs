//! A job that is on hosts during a pass: one that was running, or one that the pass has placed.

use rove_protocol::{Share, name_hosts};
use rove_units::count;

use crate::{Action, Change, JobInfo, Placement, Plan, State, total_cores};

pub struct Allocation<'a> {
    pub job: &'a JobInfo<'a>,
    /// None, if this pass has placed it.
    pub state: Option<State>,
    pub has_turn: bool,
    /// For each of its shares.
    pub parts: Vec<Part>,
    /// Those that this pass has given it, if it is new.
    pub placed: Vec<Share>,
    /// Once the pass has decided to move or stop it.
    pub action: Option<Action>,
    /// For the last change to it.
    pub reason: String,
}

/// What an allocation has on one host.
#[derive(Clone, Copy)]
pub struct Part {
    /// Its host's index in the schedule.
    pub bin: usize,
    /// What it is to have.
    pub cores: u32,
    /// What no other job can have at once.
    pub charged: u32,
}

impl Allocation<'_> {
    /// As the pass found or placed them.
    pub fn shares(&self) -> &[Share] {
        match self.state {
            Some(_) => &self.job.past.shares,
            None => &self.placed,
        }
    }

    pub fn cores(&self) -> u32 {
        self.parts.iter().map(|part| part.cores).sum()
    }

    /// Whether the pass may still change it.
    pub fn is_open(&self) -> bool {
        self.action.is_none() && self.state.is_none_or(State::is_steady)
    }

    pub fn is_resized(&self) -> bool {
        let mut pairs = self.parts.iter().zip(self.shares());
        pairs.any(|(part, share)| part.cores != share.cores)
    }

    pub fn can_shrink(&self) -> bool {
        self.job.can_shrink && self.is_open()
    }

    /// The fewest cores to which it shrinks for a job of this priority. To a lower one it gives only
    /// those from which it gains nothing.
    pub fn least_cores(&self, priority: i32) -> u32 {
        match self.job.range().filter(|_| self.can_shrink()) {
            Some(range) if priority >= self.job.priority => range.min,
            Some(range) => self.job.scaling.useful_cores().max(range.min),
            None => u32::MAX,
        }
    }

    /// About what it keeps of a part however it is resized.
    pub fn firm_cores(&self, part: usize) -> u32 {
        match self.job.range().filter(|_| self.job.can_shrink) {
            Some(range) => range.min.div_ceil(self.parts.len() as u32),
            None => self.parts[part].cores,
        }
    }

    /// For each part, the cores that it can give up and still have `least` in all, with `each` on
    /// every host. The first hosts are kept whole, so that the last can be given up.
    pub fn surplus(&self, least: u32, each: u32) -> impl Iterator<Item = u32> {
        let mut lacking = least.saturating_sub(each * self.parts.len() as u32);
        self.parts.iter().map(move |part| {
            let above = part.cores.saturating_sub(each);
            let kept = above.min(lacking);
            lacking -= kept;
            above - kept
        })
    }

    fn resized(&self) -> Vec<Share> {
        let share = |(share, part): (&Share, &Part)| Share {
            cores: part.cores,
            ..share.clone()
        };
        self.shares().iter().zip(&self.parts).map(share).collect()
    }

    pub fn add_to(mut self, plan: &mut Plan) {
        let (job, has_turn) = (self.job.id, self.has_turn);
        let action = match self.action.take() {
            Some(action) => action,
            None if self.state.is_none() => {
                let shares = self.resized();
                return plan.placements.push(Placement {
                    job,
                    shares,
                    has_turn,
                });
            }
            None if self.is_resized() => Action::Resize(self.resized()),
            None => return,
        };
        let headline = match &action {
            Action::Resize(shares) => {
                let (from, to) = (total_cores(self.shares()), total_cores(shares));
                let verb = if to < from { "shrinks" } else { "grows" };
                format!("{verb} from {from} to {}", count(to, "core"))
            }
            Action::Move(shares) => {
                format!("moves to {}", name_hosts(shares.iter().map(|it| &it.host)))
            }
            Action::Suspend | Action::Evict => "stops".into(),
        };
        plan.changes.push(Change {
            job,
            action,
            headline,
            reason: self.reason,
        });
    }
}
