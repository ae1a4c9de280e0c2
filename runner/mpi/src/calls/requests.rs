//! The calls that wait for, test, cancel and free requests.

use crate::call::{Halt, Wanted};
use crate::packet::Packet;
use crate::saved::{Owner, Work};
use crate::{Call, Event, Step, guest, limits};
use rove_abi::mpi::{Class, Completion, Handle, Mode, Status, UNDEFINED};
use rove_abi::{Address, Ptr};

/// Completes the first of `count` requests that is done. Its index is `UNDEFINED` if none is
/// active, or if the mode is `ALL`.
pub fn await_requests(
    call: &mut Call,
    first: Ptr<Handle>,
    count: u32,
    mode: Mode,
    out: Ptr<Completion>,
) -> Step<Handle> {
    call.attempt(mode.contains(Mode::BLOCKING), |session, call| {
        Class::COUNT.unless(count <= limits::OBJECTS)?;
        let memory = session.cx.memory;
        let handles = guest::array(memory, first, count).map_err(|_| Class::REQUEST)?;
        let report = |status, index, comm, scratch| {
            let completion = Completion {
                status,
                index,
                comm,
                scratch,
            };
            guest::write(memory, out, completion).map(|()| Handle::NULL)
        };
        session.progress();
        let mut unfinished = None;
        for (index, handle) in (0..).zip(handles).filter(|&(_, it)| it != Handle::NULL) {
            let (id, request) = session.cx.requests.named(handle)?;
            match request.work {
                Work::Inactive => {}
                Work::Done(_) if mode.contains(Mode::ALL) => {}
                Work::Done(status) if mode.contains(Mode::KEEP) => {
                    return Ok(report(status, index, request.comm, Address::NULL)?);
                }
                Work::Done(status) => {
                    report(status, index, request.comm, request.scratch)?;
                    request.work = Work::Inactive;
                    call.record.event =
                        Event::received(session.communicators, request.comm, &status);
                    if request.order.is_none() {
                        session.cx.remove_request(id);
                        guest::write(
                            memory,
                            first.at(index as usize, memory.width()),
                            Handle::NULL,
                        )?;
                    }
                    return Ok(Handle::NULL);
                }
                _ => unfinished = unfinished.or(Some(id)),
            }
        }
        match unfinished {
            Some(id) => Err(Halt::Wants(Wanted::Request(id))),
            None => Ok(report(
                Status::EMPTY,
                UNDEFINED,
                Handle::NULL,
                Address::NULL,
            )?),
        }
    })
}

/// A send that has left whole, and anything that has been matched, completes as it would have.
pub fn cancel(call: &mut Call, handle: Handle) -> Result<(), Class> {
    call.at_once(|session, _| {
        session.progress();
        let (id, request) = session.cx.requests.named(handle)?;
        match request.work {
            Work::Posted { .. } => {
                session.transfers.queues_mut().unpost(id);
                session.cx.complete(id, Status::CANCELLED);
            }
            Work::Offered { message, served: 0 } => {
                let context = message.envelope.context;
                (session.cx.endpoint).tell(message.to, Packet::Withdraw { context, send: id });
            }
            Work::Schedule(_) | Work::Access(_) => return Err(Class::REQUEST),
            _ => {}
        }
        Ok(())
    })
}

/// An active request goes on unseen. That of a collective cannot be freed.
pub fn free_request(call: &mut Call, handle: Handle) -> Result<(), Class> {
    call.at_once(|session, _| {
        let (id, request) = session.cx.requests.named(handle)?;
        let is_collective = matches!(request.work, Work::Schedule(_)) || !request.scratch.is_null();
        Class::REQUEST.unless(!is_collective)?;
        session.cx.set_owner(id, Owner::Nobody);
        Ok(())
    })
}
