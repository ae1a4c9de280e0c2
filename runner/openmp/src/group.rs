//! Task groups.

use crate::saved::GroupId;
use crate::sync::{AtomicBool, AtomicU32, AtomicU64};
use crate::{Call, Stall, Step, limits, queue};
use rove_abi::Address;
use rove_abi::openmp::Action;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

const NO_GROUP: Stall = Stall::Misuse("a task group ended that had not begun");

#[derive(Default)]
pub(crate) struct Group {
    /// Tasks made in it, at any depth, that have not ended.
    pub unfinished: AtomicU32,
    pub cancelled: AtomicBool,
    pub owner: AtomicU32,
    /// The group around it, plus one; zero if there is none.
    outer: AtomicU32,
    /// The guest's innermost list of task reductions.
    reductions: AtomicU64,
}

mirror!(Group: unfinished, cancelled, owner, outer, reductions);

impl Group {
    fn outer(&self) -> Option<GroupId> {
        self.outer.load(Relaxed).checked_sub(1)
    }
}

pub fn begin(call: &mut Call) -> Step<()> {
    let groups = &call.runtime.shared.groups;
    let id = groups.take(&mut call.thread.free_groups)?;
    let (group, inherited) = (&groups[id], reductions(call, Address::NULL));
    let outer = call.thread.frame.group.replace(id);
    group.reductions.store(inherited.0, Relaxed);
    group.cancelled.store(false, Relaxed);
    group.owner.store(call.thread.id.0, Relaxed);
    group.outer.store(outer.map_or(0, |id| id + 1), Relaxed);
    Ok(())
}

pub fn end(call: &mut Call) -> Step<Action> {
    let groups = &call.runtime.shared.groups;
    let id = call.thread.frame.group.ok_or(NO_GROUP)?;
    if groups[id].unfinished.load(SeqCst) > 0 {
        return queue::help_descendants(call);
    }
    call.thread.frame.group = groups[id].outer();
    groups.give(&mut call.thread.free_groups, id);
    Ok(Action::DONE)
}

/// Returns the innermost group's list of reductions, and replaces it unless `new` is null.
pub fn reductions(call: &mut Call, new: Address) -> Address {
    let Some(group) = call.thread.frame.group else {
        return Address::NULL;
    };
    let reductions = &call.runtime.shared.groups[group].reductions;
    Address(match new {
        Address::NULL => reductions.load(SeqCst),
        new => reductions.swap(new.0, SeqCst),
    })
}

/// A guest that ends groups out of turn can link them in a ring, so the walk is bounded.
#[inline]
pub(crate) fn is_cancelled(call: &Call, group: Option<GroupId>) -> bool {
    let groups = &call.runtime.shared.groups;
    call.runtime.environment.cancellation
        && (call.team().region_cancelled.load(SeqCst)
            || std::iter::successors(group, |&id| groups[id].outer())
                .take(limits::RECORDS)
                .any(|id| groups[id].cancelled.load(SeqCst)))
}
