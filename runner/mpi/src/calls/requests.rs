//! The calls that begin, end, wait for, test, cancel and free requests.

use crate::call::{Halt, Wanted};
use crate::packet::Packet;
use crate::saved::{Order, Owner, Request, Work};
use crate::{Call, Event, Step, guest, limits};
use rove_abi::mpi::{Class, Completion, Handle, Kind, Mode, Status, UNDEFINED};
use rove_abi::{Address, Ptr};

/// Makes a request whose work is the guest's.
pub fn begin_request(call: &mut Call, scope: Handle) -> Result<Handle, Class> {
    call.at_once(|session, _| {
        session.cx.requests.check_room()?;
        let request = Request::new(Work::Generalized, Owner::Program, scope);
        Ok(Kind::Request.handle(session.cx.add_request(request)))
    })
}

/// The program may have freed the request meanwhile.
pub fn end_request(call: &mut Call, handle: Handle, status: Ptr<Status>) -> Result<(), Class> {
    call.at_once(|session, _| {
        let status = guest::read(session.cx.memory, status)?;
        let id = Kind::Request.index(handle).ok_or(Class::REQUEST)?;
        Class::REQUEST.unless(matches!(
            session.cx.requests.work(id),
            Some(Work::Generalized)
        ))?;
        session.cx.complete(id, status);
        Ok(())
    })
}

/// Has the handle outlive the request's completion, as that of a persistent request does.
pub fn keep_request(call: &mut Call, handle: Handle) -> Result<(), Class> {
    call.at_once(|session, _| {
        let (_, request) = session.cx.requests.named(handle)?;
        request.order.get_or_insert_with(|| Order::Nothing.into());
        Ok(())
    })
}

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
                    (request.work, request.scratch) = (Work::Inactive, Address::NULL);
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
