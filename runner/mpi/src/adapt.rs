//! A rank's place in the world: starting, finalizing, and Elastic MPI's changes of size.
//!
//! The old ranks see a change at the same probe. Rank 0 then admits the joining ranks, or
//! dismisses them if it finalizes first. It also commits last, once all others have, so a job
//! whose rank 0 has no change pending is ready for the next.

use crate::abi::Class;
use crate::call::Wanted;
use crate::packet::Packet;
use crate::session::Session;
use crate::{Call, GuestPtr, Rank, Step};
use serde::{Deserialize, Serialize};

/// `MPI_ADAPT_STATUS_*`.
const NEW: u32 = 2;
const JOINING: u32 = 3;
const STAYING: u32 = 4;
const LEAVING: u32 = 5;

/// A change of the world's size that the program has not yet committed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub from: u32,
    pub to: u32,
    /// The call of `MPI_Probe_adapt`, counted from 1, that is the first to report it.
    pub at_probe: u64,
}

impl Change {
    pub(crate) fn fits(&self, size: u32) -> bool {
        (1..=size).contains(&self.from) && (1..=size).contains(&self.to)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Phase {
    #[default]
    Unstarted,
    Running,
    Finalized,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Membership {
    pub phase: Phase,
    pub world_size: u32,
    pub probes: u64,
    /// The `at_probe` of the last change that it has committed.
    committed: u64,
    /// The change that it has seen, or joins by.
    seen: Option<Change>,
    has_begun: bool,
    /// Rank 0's verdict on a joining rank.
    admitted: Option<bool>,
    /// At rank 0: how many others have committed.
    commits: u32,
}

impl Membership {
    pub fn new(rank: Rank, size: u32, change: Option<Change>) -> Self {
        Self {
            world_size: change.map_or(size, |change| change.from),
            seen: change.filter(|change| rank >= change.from),
            ..Self::default()
        }
    }

    pub fn fits(&self, size: u32) -> bool {
        self.world_size <= size && self.seen.is_none_or(|change| change.fits(size))
    }

    /// `announced` is the change that the job was restored with.
    pub fn pending(&self, announced: Option<Change>) -> Option<Change> {
        (self.seen).or(announced.filter(|change| change.at_probe > self.committed))
    }

    fn joining(&self, rank: Rank) -> Option<Change> {
        self.seen.filter(|change| rank >= change.from)
    }
}

impl Session<'_> {
    fn judge_joiners(&mut self, admitted: bool) {
        if self.rank() == 0
            && let Some(change) = self.state.membership.pending(self.world.change)
        {
            for joiner in change.from..change.to {
                self.post(joiner, Packet::Verdict { admitted }, &[]);
            }
        }
    }

    pub fn on_knock(&mut self, joiner: Rank) {
        if self.has_ended || self.state.membership.phase == Phase::Finalized {
            self.post(joiner, Packet::Verdict { admitted: false }, &[]);
        }
    }

    pub fn on_verdict(&mut self, admitted: bool) {
        self.state.membership.admitted.get_or_insert(admitted);
        self.changed = true;
    }

    pub fn on_committed(&mut self) {
        let commits = &mut self.state.membership.commits;
        *commits = commits.saturating_add(1);
        self.changed = true;
    }
}

impl Call<'_> {
    /// Writes a `struct place`. Until they commit, joining ranks form a world of their own.
    pub fn init(&mut self, out: GuestPtr) -> Step<()> {
        self.at_once(|session, _| {
            let (rank, membership) = (session.rank(), &mut session.state.membership);
            Class::OTHER.unless(membership.phase == Phase::Unstarted)?;
            let (first, end, status, probe) = match membership.joining(rank) {
                Some(change) => (change.from, change.to, JOINING, change.at_probe),
                None => (0, membership.world_size, NEW, 0),
            };
            let words = [probe as u32, (probe >> 32) as u32, rank, first, end, status];
            session.memory.store(out, words)?;
            membership.phase = Phase::Running;
            Ok(())
        })
    }

    pub fn finalize(&mut self) -> Step<()> {
        self.at_once(|session, _| {
            session.state.membership.phase = Phase::Finalized;
            session.judge_joiners(false);
            Ok(())
        })
    }

    /// Writes whether a change is pending, and this rank's status in it.
    pub fn probe_change(&mut self, out: GuestPtr) -> Step<()> {
        self.at_once(|session, _| {
            session.progress_lazily();
            let (rank, membership) = (session.rank(), &mut session.state.membership);
            if membership.seen.is_none() {
                membership.probes += 1;
                let pending = membership.pending(session.world.change);
                membership.seen = pending.filter(|change| membership.probes >= change.at_probe);
            }
            let status = match membership.seen {
                Some(change) if rank >= change.from => JOINING,
                Some(change) if rank >= change.to => LEAVING,
                _ => STAYING,
            };
            Ok((session.memory).store(out, [membership.seen.is_some().into(), status])?)
        })
    }

    /// Writes a `struct change`. Returns false to a joining rank that the program will never admit.
    pub fn begin_change(&mut self, out: GuestPtr) -> Step<bool> {
        self.attempt(true, |session, _| {
            let rank = session.rank();
            let membership = &mut session.state.membership;
            let Change { from, to, at_probe } = membership.seen.ok_or(Class::OTHER)?;
            (session.memory).store(out, [at_probe as u32, (at_probe >> 32) as u32, from, to])?;
            if !std::mem::replace(&mut membership.has_begun, true) {
                session.judge_joiners(true);
                if rank >= from {
                    session.post(0, Packet::Knock {}, &[]);
                }
            }
            session.progress();
            let verdict = session.state.membership.admitted;
            Ok(if rank < from {
                Ok(true)
            } else {
                verdict.ok_or(Wanted::Admission)
            })
        })
    }

    /// For after a barrier of the old and the new ranks. Returns false to a rank that leaves,
    /// which must exit before it next pauses.
    pub fn commit_change(&mut self) -> Step<bool> {
        self.attempt(true, |session, _| {
            session.progress();
            let (rank, membership) = (session.rank(), session.state.membership);
            let begun = membership.seen.filter(|_| membership.has_begun);
            let Change { from, to, at_probe } = begun.ok_or(Class::OTHER)?;
            if rank != 0 {
                session.post(0, Packet::Committed {}, &[]);
            } else if membership.commits < from.max(to) - 1 {
                return Ok(Err(Wanted::Commits));
            }
            let state = &mut *session.state;
            state.membership = Membership {
                phase: if rank < to {
                    Phase::Running
                } else {
                    Phase::Finalized
                },
                world_size: to,
                probes: at_probe,
                committed: at_probe,
                ..Membership::default()
            };
            state.communicators.forget_ranks_from(to);
            state.schedules.kept.clear();
            state.flow.forget_ranks_from(to);
            Ok(Ok(rank < to))
        })
    }
}
