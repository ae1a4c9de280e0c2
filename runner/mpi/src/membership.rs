//! A rank's place in the world: starting, finalizing, and Elastic MPI's changes of size.
//!
//! The old ranks see a change at the same probe. Rank 0 then admits the joining ranks, or
//! dismisses them if it finalizes first. It also commits last, once all others have, so a job
//! whose rank 0 has no change pending is ready for the next.

use crate::call::{Attempt, Halt, Wanted};
use crate::endpoint::Endpoint;
use crate::packet::Packet;
use crate::saved::{self, Phase};
use rove_abi::Rank;
use rove_abi::mpi::{AdaptStatus, Change, Class, Place, Prospect};
use rove_saved::{Invalid, ensure};

const LEADER: Rank = Rank(0);

#[derive(Clone, Copy, Debug)]
pub struct Summary {
    pub finalized: bool,
    /// Calls of `MPI_Probe_adapt`.
    pub probes: u64,
    /// Not yet committed by this rank. Rank 0 commits last.
    pub change: Option<Change>,
}

/// Whether a world of this size has all the ranks that the change names.
pub fn fits(change: Option<Change>, size: u32) -> bool {
    change.is_none_or(|it| (1..=size).contains(&it.from) && (1..=size).contains(&it.to))
}

#[derive(Clone, Copy)]
pub struct Membership(saved::Membership);

impl Membership {
    pub fn new(rank: Rank, size: u32, change: Option<Change>) -> Self {
        Self(saved::Membership {
            world_size: change.map_or(size, |change| change.from),
            seen: change.filter(|change| rank.0 >= change.from),
            ..Default::default()
        })
    }

    pub fn save(&self) -> saved::Membership {
        self.0
    }

    pub fn restore(saved: saved::Membership, size: u32) -> Result<Self, Invalid> {
        let fits = saved.world_size <= size && fits(saved.seen, size);
        ensure(fits, "its world is larger than the job")?;
        Ok(Self(saved))
    }

    /// `announced` is the change that the job was restored with.
    fn pending(&self, announced: Option<Change>) -> Option<Change> {
        (self.0.seen).or(announced.filter(|change| change.at_probe > self.0.committed))
    }

    pub fn summary(&self, announced: Option<Change>) -> Summary {
        Summary {
            finalized: self.0.phase == Phase::Finalized,
            probes: self.0.probes,
            change: self.pending(announced),
        }
    }

    /// Until they commit, joining ranks form a world of their own.
    pub fn init(&mut self, rank: Rank) -> Result<Place, Class> {
        Class::OTHER.unless(self.0.phase == Phase::Unstarted)?;
        self.0.phase = Phase::Running;
        let joins = self.0.seen.filter(|change| rank.0 >= change.from);
        Ok(Place {
            joined_at_probe: joins.map_or(0, |change| change.at_probe),
            rank,
            first: Rank(joins.map_or(0, |change| change.from)),
            end: Rank(joins.map_or(self.0.world_size, |change| change.to)),
            adapt_status: joins.map_or(AdaptStatus::New, |_| AdaptStatus::Joining),
        })
    }

    pub fn finalize(&mut self, endpoint: &mut Endpoint) {
        self.0.phase = Phase::Finalized;
        self.answer_joiners(endpoint, false);
    }

    pub fn probe(&mut self, rank: Rank, announced: Option<Change>) -> Prospect {
        if self.0.seen.is_none() {
            self.0.probes = self.0.probes.saturating_add(1);
            self.0.seen = (self.pending(announced)).filter(|it| self.0.probes >= it.at_probe);
        }
        let status = match self.0.seen {
            Some(change) if rank.0 >= change.from => AdaptStatus::Joining,
            Some(change) if rank.0 >= change.to => AdaptStatus::Leaving,
            _ => AdaptStatus::Staying,
        };
        let is_pending = self.0.seen.is_some();
        Prospect { is_pending, status }
    }

    /// It may be repeated.
    pub fn begin_change(&mut self, endpoint: &mut Endpoint) -> Result<Change, Class> {
        let change = self.0.seen.ok_or(Class::OTHER)?;
        if !std::mem::replace(&mut self.0.has_begun, true) {
            self.answer_joiners(endpoint, true);
            if endpoint.rank().0 >= change.from {
                endpoint.tell(LEADER, Packet::Join {});
            }
        }
        Ok(change)
    }

    /// Rank 0's answer to this joining rank, once it has come.
    pub fn is_admitted(&self) -> Option<bool> {
        self.0.admitted
    }

    /// Returns the first rank that the new world lacks.
    pub fn commit_change(&mut self, endpoint: &mut Endpoint) -> Attempt<Rank> {
        let begun = self.0.seen.filter(|_| self.0.has_begun);
        let Change { from, to, at_probe } = begun.ok_or(Class::OTHER)?;
        if endpoint.rank() != LEADER {
            endpoint.tell(LEADER, Packet::Committed {});
        } else if self.0.commits < from.max(to) - 1 {
            return Err(Halt::Wants(Wanted::Commits));
        }
        self.0 = saved::Membership {
            phase: match endpoint.rank().0 < to {
                true => Phase::Running,
                false => Phase::Finalized,
            },
            world_size: to,
            probes: at_probe,
            committed: at_probe,
            ..Default::default()
        };
        Ok(Rank(to))
    }

    fn answer_joiners(&self, endpoint: &mut Endpoint, admitted: bool) {
        if endpoint.rank() == LEADER
            && let Some(change) = self.pending(endpoint.world().change())
        {
            for joiner in change.from..change.to {
                endpoint.tell(Rank(joiner), Packet::Admission { admitted });
            }
        }
    }

    pub fn on_join(&self, endpoint: &mut Endpoint, joiner: Rank, has_ended: bool) {
        if has_ended || self.0.phase == Phase::Finalized {
            endpoint.tell(joiner, Packet::Admission { admitted: false });
        }
    }

    pub fn on_admission(&mut self, endpoint: &mut Endpoint, admitted: bool) {
        self.0.admitted.get_or_insert(admitted);
        endpoint.note_change();
    }

    pub fn on_committed(&mut self, endpoint: &mut Endpoint) {
        self.0.commits = self.0.commits.saturating_add(1);
        endpoint.note_change();
    }
}
