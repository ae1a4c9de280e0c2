//! The calls that act on a window, and access one.

use crate::call::{Halt, Wanted};
use crate::packet::Packet;
use crate::saved::{Access, Owner, Request, RequestId, Work};
use crate::session::Session;
use crate::{Call, Event, Stall, Step, guest};
use rove_abi::mpi::{self as abi, Class, Handle, Kind, WindowAction};
use rove_abi::{Address, Ptr};

/// Acts on the window whose own communicator is `comm`. `subject` is an address or a rank.
pub fn window(
    call: &mut Call,
    action: WindowAction,
    comm: Handle,
    subject: usize,
    size: usize,
) -> Step<Handle> {
    use WindowAction::*;
    call.attempt(true, |session, call| {
        if let Some(id) = *call.thread.request() {
            return call.thread.finish_plainly(session, id);
        }
        session.progress();
        let (cx, windows) = (&mut session.cx, &mut *session.windows);
        let communicator = session.communicators.get(comm)?;
        let (context, address) = (communicator.context, Address(subject as u64));
        match action {
            Create => windows.create(context, cx.allowance)?,
            Free => windows.free(context, cx.allowance)?,
            Attach => {
                let is_inside = cx.memory.span(address, size).is_ok();
                Class::BASE.unless(is_inside && (size == 0 || !address.is_null()))?;
                windows.attach(context, address, size, cx.allowance)?;
            }
            Detach => windows.detach(context, address, cx.allowance)?,
            LockShared | LockExclusive | Unlock => {
                let (target, exclusive) =
                    (communicator.peer(subject as i32)?, action == LockExclusive);
                cx.requests.check_room()?;
                let request =
                    cx.add_request(Request::new(Work::Locking { target }, Owner::Call, comm));
                let packet = match action {
                    Unlock => Packet::Unlock { context, request },
                    _ => Packet::Lock {
                        context,
                        request,
                        exclusive,
                    },
                };
                cx.endpoint.tell(target, packet);
                return call.thread.finish_plainly(session, request);
            }
            Flush => windows.flush(context)?,
            // Taking the rank's lock has ordered its memory. The caller is most likely polling.
            Sync => return Err(Halt::Stall(Stall::NotYet)),
        }
        Ok(Handle::NULL)
    })
}

/// Returns the access's request, if it has one.
pub fn access(call: &mut Call, at: Ptr<abi::Access>) -> Step<Handle> {
    call.attempt(true, |session, call| {
        session.progress();
        let id = match call.thread.request().take() {
            Some(id) => id,
            None => begin(session, call, at)?,
        };
        let Some(owner) = session.accesses.issue(&mut session.cx, id)? else {
            *call.thread.request() = Some(id);
            return Err(Halt::Wants(Wanted::Answers));
        };
        session.cx.set_owner(id, owner);
        Ok(match owner {
            Owner::Program => Kind::Request.handle(id),
            _ => Handle::NULL,
        })
    })
}

fn begin(session: &mut Session, call: &mut Call, at: Ptr<abi::Access>) -> Result<RequestId, Class> {
    let arguments = guest::read(session.cx.memory, at)?;
    let comm = session.communicators.get(arguments.comm)?;
    let access = Access::new(&arguments, comm, &session.cx)?;
    session.cx.requests.check_room()?;
    session.windows.begin_access(access.context)?;
    let (target, bytes) = (access.target, access.bytes as u64);
    call.record.event = Some(Event::Accessed { target, bytes });
    let mut request = Request::new(Work::Inactive, Owner::Call, arguments.comm);
    access.buffers().for_each(|buffer| request.hold(buffer));
    request.work = Work::Access(Box::new(access));
    Ok(session.cx.add_request(request))
}
