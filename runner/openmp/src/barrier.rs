//! Barriers, `single`, the order of reductions, and cancellation.
//!
//! A team's barrier is one word: a generation above a count of arrivals. The last to arrive starts
//! the next generation. A member arrives only when every task descended from its implicit task has
//! ended, so a full count also means that the team has no task left.

use crate::{Call, Observer, Stall, Step, group, queue};
use rove_abi::Address;
use rove_abi::openmp::{Action, Construct};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

/// In a generation's lowest bit: the barrier before it reset the counts of constructs.
const WAS_RESET: u32 = 1;

pub fn wait(call: &mut Call, observer: &mut impl Observer) -> Step<Action> {
    if call.thread.in_explicit_task() {
        return Err(Stall::Misuse(
            "a barrier is inside a task, which OpenMP forbids",
        ));
    }
    if call.thread.member.slicer.is_some() {
        return Ok(Action::DONE);
    }
    let team = call.team();
    let arrived_in = match call.thread.member.arrived_in {
        Some(generation) => generation,
        None if !call.task().is_drained() => return queue::help(call),
        None if team.region_cancelled.load(SeqCst) => return Ok(Action::CANCELLED),
        None => arrive(call, observer),
    };
    let generation = (team.barrier.word.load(SeqCst) >> 32) as u32;
    let cancelled = team.region_cancelled.load(SeqCst);
    let member = &mut call.thread.member;
    if generation == arrived_in && !cancelled {
        return queue::help(call);
    }
    member.arrived_in = None;
    if generation == arrived_in {
        return Ok(Action::CANCELLED);
    }
    if generation & WAS_RESET != 0 {
        (member.singles, member.reductions, member.loops) = (0, 0, 0);
        member.dispatch = None;
    }
    Ok(Action::DONE)
}

fn arrive(call: &mut Call, observer: &mut impl Observer) -> u32 {
    let team = call.team();
    let is_observed = call.thread.is_in_outermost_region();
    if is_observed {
        observer.arriving(&team.barrier.observed);
    }
    let word = team.barrier.word.fetch_add(1, SeqCst);
    let generation = (word >> 32) as u32;
    call.thread.member.arrived_in = Some(generation);
    if word as u32 + 1 == call.thread.member.region.size {
        let mut next = (generation & !WAS_RESET).wrapping_add(2);
        // Members left a cancelled loop at different points, so their counts disagree.
        if team.loop_cancelled.load(SeqCst) {
            team.reset_constructs(call.thread.member.loops);
            next |= WAS_RESET;
        }
        if is_observed {
            observer.all_arrived(&team.barrier.observed, true);
        }
        team.barrier.word.store(u64::from(next) << 32, SeqCst);
        call.wake_team();
    }
    generation
}

/// Whether this thread is the first to meet this `single` construct.
pub fn single(call: &mut Call) -> bool {
    let (claimed, met) = (&call.team().singles, call.thread.member.singles);
    call.thread.member.singles += 1;
    claimed.load(Relaxed) == met
        && claimed
            .compare_exchange(met, met + 1, SeqCst, Relaxed)
            .is_ok()
}

/// Sets the team's `copyprivate` data unless `data` is null, and returns it.
pub fn broadcast(call: &mut Call, data: Address) -> Address {
    if !data.is_null() {
        call.team().broadcast.store(data.0, SeqCst);
    }
    Address(call.team().broadcast.load(SeqCst))
}

/// Waits until the members before this one have combined their part of a reduction. The guest
/// holds a lock while it combines, which is all that orders slices and cancelled constructs.
pub fn begin_reduction(call: &mut Call) -> Step<()> {
    let (team, member) = (call.team(), &call.thread.member);
    let turn = member.reductions * u64::from(member.region.size) + u64::from(member.place.number);
    if member.slicer.is_some() || team.reduction_turn.load(SeqCst) == turn || team.is_cancelled() {
        return Ok(());
    }
    Err(Stall::Wait)
}

pub fn end_reduction(call: &mut Call) {
    let (team, member) = (call.team(), &mut call.thread.member);
    if member.slicer.is_none() {
        member.reductions += 1;
        team.reduction_turn.fetch_add(1, SeqCst);
        let next = (member.place.number + 1) % member.region.size;
        call.scheduler.wake(team.seat(next).thread());
    }
}

/// Cancels the innermost such construct. Returns false if `OMP_CANCELLATION` is off.
pub fn cancel(call: &mut Call, construct: Construct) -> bool {
    if !call.runtime.environment.cancellation {
        return false;
    }
    let team = call.team();
    let flag = match (construct, call.thread.frame.group) {
        (Construct::Region, _) => &team.region_cancelled,
        (Construct::Loop | Construct::Sections, _) => &team.loop_cancelled,
        (Construct::TaskGroup, Some(group)) => &call.runtime.shared.groups[group].cancelled,
        (Construct::TaskGroup, None) => return false,
    };
    flag.store(true, SeqCst);
    call.wake_team();
    true
}

pub fn is_cancelled(call: &Call, construct: Construct) -> bool {
    match construct {
        Construct::Region => call.team().region_cancelled.load(SeqCst),
        Construct::Loop | Construct::Sections => call.team().loop_cancelled.load(SeqCst),
        Construct::TaskGroup => group::is_cancelled(call, call.thread.frame.group),
    }
}
