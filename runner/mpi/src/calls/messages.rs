//! The calls that send, receive and probe.

use crate::call::{Halt, Wanted};
use crate::context::Context;
use crate::packet::Envelope;
use crate::saved::{
    Buffer, Communicator, Order, Outgoing, Owner, Pattern, Request, RequestId, Work,
};
use crate::session::Session;
use crate::{Call, Event, Step, datatype, guest, matching, transfer};
use rove_abi::mpi::{ANY_SOURCE, ANY_TAG, Class, Handle, Kind, Mode, PROC_NULL, Status};
use rove_abi::{Address, Ptr};

/// The arguments of a send or a receive, as the program gave them.
#[derive(Clone, Copy)]
pub struct Message {
    pub address: Address,
    pub count: i32,
    pub datatype: Handle,
    pub peer: i32,
    pub tag: i32,
    pub comm: Handle,
}

impl Message {
    /// Whether it is sure to be a few hundred bytes at most.
    #[inline(always)]
    pub fn is_small(&self) -> bool {
        self.count <= 16 && datatype::is_predefined(self.datatype)
    }

    #[inline(always)]
    fn buffer(&self, cx: &Context) -> Result<Buffer, Class> {
        cx.buffers()
            .check(self.address, self.count.into(), self.datatype)
    }

    #[inline(always)]
    fn to_send(self, session: &Session, mode: Mode) -> Result<Order, Class> {
        let comm = session.communicators.get(self.comm)?;
        let buffer = self.buffer(&session.cx)?;
        Class::TAG.unless(self.tag >= 0)?;
        if self.peer == PROC_NULL {
            return Ok(Order::Nothing);
        }
        let envelope = Envelope {
            context: comm.context,
            source: comm.rank,
            tag: self.tag,
        };
        Ok(Order::Send {
            message: Outgoing {
                to: comm.peer(self.peer)?,
                envelope,
                buffer,
            },
            synchronous: mode.contains(Mode::SYNCHRONOUS),
        })
    }

    #[inline(always)]
    fn to_receive(self, session: &Session) -> Result<Order, Class> {
        let pattern = pattern(session.communicators.get(self.comm)?, self.peer, self.tag)?;
        let buffer = self.buffer(&session.cx)?;
        Ok(pattern.map_or(Order::Nothing, |pattern| Order::Receive { pattern, buffer }))
    }
}

/// Returns the request, or null if the mode is `BLOCKING`.
#[inline]
pub fn send(call: &mut Call, arguments: &Message, mode: Mode) -> Step<Handle> {
    call.attempt(true, |session, call| {
        if let Some(id) = *call.thread.request() {
            return call.thread.finish_plainly(session, id);
        }
        let order = arguments.to_send(session, mode)?;
        if mode == Mode::BLOCKING
            && let Order::Send { message, .. } = &order
            && session.transfers.send_eagerly(&mut session.cx, message)
        {
            call.record.event = Event::sent(&order);
            session.progress_lazily();
            return Ok(Handle::NULL);
        }
        let id = place(session, &order, arguments.comm, mode)?;
        call.record.event = Event::sent(&order).filter(|_| !mode.contains(Mode::PERSISTENT));
        if mode.contains(Mode::BLOCKING) {
            return call.thread.finish_plainly(session, id);
        }
        session.progress_lazily();
        Ok(Kind::Request.handle(id))
    })
}

/// Returns the request, or, if the mode is `BLOCKING`, writes the status and returns null.
#[inline]
pub fn receive(call: &mut Call, arguments: &Message, mode: Mode, out: Ptr<Status>) -> Step<Handle> {
    call.attempt(true, |session, call| {
        let report = |session: &Session, call: &mut Call, status: Status| {
            call.record.event = Event::received(session.communicators, arguments.comm, &status);
            guest::give_status(session.cx.memory, out, status)?;
            status.error.into_result()?;
            Ok(Handle::NULL)
        };
        let id = match *call.thread.request() {
            Some(id) => id,
            None if mode.contains(Mode::MATCHED) => {
                receive_claimed(session, arguments, mode & Mode::BLOCKING)?
            }
            None => {
                let order = arguments.to_receive(session)?;
                let (cx, transfers) = (&mut session.cx, &mut *session.transfers);
                if mode == Mode::BLOCKING
                    && !session.schedules.are_running()
                    && let Order::Receive { pattern, buffer } = &order
                    && let Some(status) = call.spinner.receive(cx, transfers, pattern, buffer, true)
                {
                    return report(session, call, status);
                }
                place(session, &order, arguments.comm, mode)?
            }
        };
        if !mode.contains(Mode::BLOCKING) {
            session.progress_lazily();
            return Ok(Kind::Request.handle(id));
        }
        let status = call.thread.finish(session, id)?;
        report(session, call, status)
    })
}

pub fn start(call: &mut Call, handle: Handle) -> Result<(), Class> {
    call.at_once(|session, call| {
        let (id, request) = session.cx.requests.named(handle)?;
        let (Work::Inactive, Some(&order)) = (&request.work, request.order.as_deref()) else {
            return Err(Class::REQUEST);
        };
        carry_out(session, id, &order);
        call.record.event = Event::sent(&order);
        session.progress_lazily();
        Ok(())
    })
}

/// Writes the status. Returns the message if the mode is `MATCHED`, and else null.
pub fn probe(
    call: &mut Call,
    source: i32,
    tag: i32,
    comm: Handle,
    mode: Mode,
    out: Ptr<Status>,
) -> Step<Handle> {
    let claims = mode.contains(Mode::MATCHED);
    call.attempt(mode.contains(Mode::BLOCKING), |session, _| {
        let Some(pattern) = pattern(session.communicators.get(comm)?, source, tag)? else {
            guest::give_status(session.cx.memory, out, Status::FROM_NOBODY)?;
            return Ok(if claims {
                Handle::NO_MESSAGE
            } else {
                Handle::NULL
            });
        };
        session.progress();
        let queues = session.transfers.queues_mut();
        let (ticket, arrival) = queues
            .find(&pattern)
            .ok_or(Halt::Wants(Wanted::Message(pattern)))?;
        let status = matching::status(arrival.envelope, arrival.length(), usize::MAX);
        guest::give_status(session.cx.memory, out, status)?;
        Ok(match claims {
            true => Kind::Message.handle(queues.claim(ticket)? + 1),
            false => Handle::NULL,
        })
    })
}

/// `None` for `MPI_PROC_NULL`.
#[inline(always)]
fn pattern(comm: &Communicator, source: i32, tag: i32) -> Result<Option<Pattern>, Class> {
    Class::TAG.unless(tag >= ANY_TAG)?;
    let from = match source {
        PROC_NULL => return Ok(None),
        ANY_SOURCE => None,
        source => Some(comm.peer(source)?),
    };
    let (context, tag) = (comm.context, (tag != ANY_TAG).then_some(tag));
    Ok(Some(Pattern { context, from, tag }))
}

#[inline(always)]
fn new_request(
    cx: &Context,
    buffer: Option<&Buffer>,
    comm: Handle,
    mode: Mode,
) -> Result<Request, Class> {
    cx.requests.check_room()?;
    let blocks = mode.contains(Mode::BLOCKING);
    let owner = if blocks { Owner::Call } else { Owner::Program };
    let mut request = Request::new(Work::Inactive, owner, comm);
    buffer.inspect(|buffer| request.hold(buffer));
    Ok(request)
}

/// Makes a request, and starts it unless it is persistent.
#[inline(always)]
fn place(
    session: &mut Session,
    order: &Order,
    comm: Handle,
    mode: Mode,
) -> Result<RequestId, Class> {
    let mut request = new_request(&session.cx, order.buffer(), comm, mode)?;
    if mode & (Mode::PERSISTENT | Mode::BLOCKING) == Mode::PERSISTENT {
        request.order = Some(Box::new(*order));
        return Ok(session.cx.add_request(request));
    }
    let id = session.cx.add_request(request);
    carry_out(session, id, order);
    Ok(id)
}

#[inline(always)]
fn carry_out(session: &mut Session, id: RequestId, order: &Order) {
    let (cx, transfers) = (&mut session.cx, &mut *session.transfers);
    match *order {
        Order::Send {
            message,
            synchronous,
        } => {
            if !synchronous
                && (transfers.send_eagerly(cx, &message) || send_again(session, &message))
            {
                session.cx.complete(id, Status::EMPTY);
            } else {
                transfer::offer(&mut session.cx, id, message);
            }
        }
        Order::Receive { pattern, buffer } => transfers.receive(cx, id, pattern, buffer),
        Order::Nothing => cx.complete(id, Status::FROM_NOBODY),
    }
}

/// Sends the message whole if the credit that it lacked is in the mail.
fn send_again(session: &mut Session, message: &Outgoing) -> bool {
    if transfer::may_get_credit(&session.cx, message) {
        session.read_mail();
    }
    session.transfers.send_eagerly(&mut session.cx, message)
}

/// The receive's source is a message that a matched probe has taken.
fn receive_claimed(
    session: &mut Session,
    arguments: &Message,
    mode: Mode,
) -> Result<RequestId, Class> {
    let buffer = arguments.buffer(&session.cx)?;
    let index = Kind::Message.index(Handle(arguments.peer as u32));
    let Some(index) = index.ok_or(Class::REQUEST)?.checked_sub(1) else {
        return place(session, &Order::Nothing, arguments.comm, mode);
    };
    let (cx, transfers) = (&mut session.cx, &mut *session.transfers);
    let request = new_request(cx, Some(&buffer), arguments.comm, mode)?;
    let arrival = transfers
        .queues_mut()
        .take_claimed(index)
        .ok_or(Class::REQUEST)?;
    let id = cx.add_request(request);
    transfers.accept(cx, id, buffer, arrival);
    Ok(id)
}
