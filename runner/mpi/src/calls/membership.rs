//! The calls that start and finalize a rank, and those of Elastic MPI.

use crate::call::{Attempt, Halt, Wanted};
use crate::{Call, Stall, Step, guest};
use rove_abi::Ptr;
use rove_abi::mpi::{Change, Class, Handle, Place, Prospect};

pub fn init(call: &mut Call, out: Ptr<Place>) -> Result<(), Class> {
    call.at_once(|session, call| {
        guest::write(session.cx.memory, out, session.membership.init(call.rank)?)
    })
}

pub fn finalize(call: &mut Call) {
    call.at_once(|session, _| session.membership.finalize(&mut session.cx.endpoint));
}

pub fn probe_change(call: &mut Call, out: Ptr<Prospect>) -> Result<(), Class> {
    call.at_once(|session, call| {
        session.progress_lazily();
        let prospect = session.membership.probe(call.rank, call.world.change());
        guest::write(session.cx.memory, out, prospect)
    })
}

/// It dismisses a joining rank that the program will never admit.
pub fn begin_change(call: &mut Call, out: Ptr<Change>) -> Step<Handle> {
    call.attempt(true, |session, call| {
        let change = session.membership.begin_change(&mut session.cx.endpoint)?;
        guest::write(session.cx.memory, out, change)?;
        session.progress();
        let admitted = session
            .membership
            .is_admitted()
            .ok_or(Halt::Wants(Wanted::Admission));
        dismiss_unless(call.rank.0 < change.from || admitted?)
    })
}

/// For after a barrier of the old and the new ranks. It dismisses a rank that leaves.
pub fn commit_change(call: &mut Call) -> Step<Handle> {
    call.attempt(true, |session, call| {
        session.progress();
        let end = session.membership.commit_change(&mut session.cx.endpoint)?;
        session.communicators.forget_ranks_from(end);
        session.transfers.forget_ranks_from(end);
        session.plans.clear();
        dismiss_unless(call.rank < end)
    })
}

fn dismiss_unless(stays: bool) -> Attempt<Handle> {
    (stays.then_some(Handle::NULL)).ok_or(Halt::Stall(Stall::Dismissed))
}
