//! Advisory locks, as Linux has them. The home keeps those of all ranks, so they hold across hosts.
//!
//! There is no queue. Whoever waits for a lock asks again: at the home when a lock has changed, and
//! from another host at intervals, since a request that waited here would tie up a connection.

use std::collections::{BTreeMap, HashMap, HashSet};

use rove_abi::Rank;
use rove_abi::wasi::Errno;
use rustix::io::Errno as Linux;

use super::protocol::{LockAction, Locking, Reply};
use crate::completion::Changes;
use crate::limits;
use crate::outcome::Result;
use crate::saved::{Caller, Effect, Holder, Lock};

#[derive(Default)]
pub(super) struct Locks {
    /// By inode number. The locks of one holder never overlap.
    held: BTreeMap<u64, Vec<Lock>>,
    count: usize,
    /// What each thread was last refused, if it goes on asking. It serves only to find deadlocks.
    waiting: HashMap<Caller, Lock>,
    /// A request of such a rank may arrive after the news of its end.
    ended: HashSet<Rank>,
    pub(super) changes: Changes,
}

impl Lock {
    /// The locks of `flock` and those of `fcntl` do not see each other.
    fn excludes(&self, other: &Lock) -> bool {
        let is_whole = |lock: &Lock| matches!(lock.holder, Holder::WholeFile(_));
        !self.has_holder_of(other)
            && is_whole(self) == is_whole(other)
            && (self.exclusive || other.exclusive)
            && self.first <= other.last
            && other.first <= self.last
    }

    fn has_holder_of(&self, other: &Lock) -> bool {
        (self.rank, self.holder) == (other.rank, other.holder)
    }
}

impl Locking {
    /// The lock that it asks about, in a file of this size.
    fn lock(&self, rank: Rank, size: u64) -> Result<Lock> {
        let base = if self.from_end { size } else { 0 };
        let (start, length) = (
            i128::from(base) + i128::from(self.start),
            i128::from(self.length),
        );
        let (first, last) = match length {
            0 => (start, i64::MAX.into()),
            1.. => (start, start + length - 1),
            _ => (start + length, start - 1),
        };
        if first < 0 {
            return Err(Errno::Inval.into());
        } else if first.max(last) > i64::MAX.into() {
            return Err(Errno::Overflow.into());
        }
        Ok(Lock {
            inode: self.inode,
            rank,
            holder: self.holder,
            process: self.process,
            first: first as u64,
            last: last as u64,
            exclusive: self.exclusive,
        })
    }
}

impl Locks {
    pub(super) fn save(&self) -> Vec<Lock> {
        self.held.values().flatten().copied().collect()
    }

    pub(super) fn restore(&mut self, locks: Vec<Lock>) {
        self.count = locks.len();
        for lock in locks {
            self.held.entry(lock.inode).or_default().push(lock);
        }
    }

    pub(super) fn answer(&mut self, caller: Caller, request: &Locking, size: u64) -> Result<Reply> {
        self.waiting.remove(&caller);
        let wanted = request.lock(caller.0, size)?;
        let obstacle = self.obstacles(&wanted).min_by_key(|it| it.first).copied();
        match (request.action, obstacle) {
            (LockAction::Test, _) => return Ok(Reply::Obstacle(obstacle)),
            _ if self.ended.contains(&caller.0) => return Err(Errno::Badf.into()),
            (LockAction::Release, _) => self.replace(wanted, false)?,
            (_, None) => self.replace(wanted, true)?,
            (action, Some(_)) => {
                // Linux gives up the old lock of `flock` first, so two that convert do not deadlock.
                if let Holder::WholeFile(_) = wanted.holder {
                    self.release(wanted.inode, |lock| lock.has_holder_of(&wanted));
                }
                if action == LockAction::Try {
                    return Err(Errno::Again.into());
                } else if self.would_deadlock(&wanted) {
                    return Err(Linux::DEADLK.into());
                }
                self.waiting.insert(caller, wanted);
                return Ok(Reply::Obstacle(obstacle));
            }
        }
        Ok(Reply::Effect(Effect::Done))
    }

    fn obstacles(&self, wanted: &Lock) -> impl Iterator<Item = &Lock> {
        let held = self.held.get(&wanted.inode).into_iter().flatten();
        held.filter(|lock| lock.excludes(wanted))
    }

    /// Linux looks for a circle only among the locks that belong to processes.
    fn would_deadlock(&self, wanted: &Lock) -> bool {
        let of_rank = |lock: &&Lock| lock.holder == Holder::Rank;
        let (mut wishes, mut seen) = (Vec::from_iter(Some(wanted).filter(of_rank)), HashSet::new());
        while let Some(wish) = wishes.pop() {
            for obstacle in self.obstacles(wish).filter(of_rank) {
                if obstacle.rank == wanted.rank {
                    return true;
                } else if seen.insert(obstacle.rank) {
                    let all = self.waiting.values().filter(of_rank);
                    wishes.extend(all.filter(|wish| wish.rank == obstacle.rank));
                }
            }
        }
        false
    }

    /// Cuts the range out of its holder's locks, and puts `new` there if it is `taken`.
    fn replace(&mut self, mut new: Lock, taken: bool) -> Result<()> {
        let before = self.held.get(&new.inode).map_or(&[][..], Vec::as_slice);
        let (first, last, mut after) = (new.first, new.last, Vec::new());
        for &old in before {
            if !old.has_holder_of(&new) || old.last + 1 < first || last + 1 < old.first {
                after.push(old);
            } else if taken && old.exclusive == new.exclusive {
                (new.first, new.last) = (new.first.min(old.first), new.last.max(old.last));
            } else {
                let below = (old.first < first).then(|| (old.first, first - 1));
                let above = (old.last > last).then_some((last + 1, old.last));
                let rests = below.into_iter().chain(above);
                after.extend(rests.map(|(first, last)| Lock { first, last, ..old }));
            }
        }
        after.extend(taken.then_some(new));
        let count = self.count - before.len() + after.len();
        if count > limits::LOCKS {
            return Err(Linux::NOLCK.into());
        }
        self.count = count;
        match after.is_empty() {
            true => self.held.remove(&new.inode),
            false => self.held.insert(new.inode, after),
        };
        self.changes.announce();
        Ok(())
    }

    pub(super) fn release(&mut self, inode: u64, is_released: impl Fn(&Lock) -> bool) {
        let Some(locks) = self.held.get_mut(&inode) else {
            return;
        };
        let released = locks.extract_if(.., |lock| is_released(lock)).count();
        if locks.is_empty() {
            self.held.remove(&inode);
        }
        if released > 0 {
            self.count -= released;
            self.changes.announce();
        }
    }

    pub(super) fn end_rank(&mut self, rank: Rank) {
        self.ended.insert(rank);
        self.waiting.retain(|caller, _| caller.0 != rank);
        for inode in Vec::from_iter(self.held.keys().copied()) {
            self.release(inode, |lock| lock.rank == rank);
        }
    }
}
