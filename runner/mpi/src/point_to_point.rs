//! The calls that send, receive and probe.

use crate::abi::{self, Class, Handle, Kind, mode};
use crate::call::Wanted;
use crate::datatype::{Buffer, FIRST_DERIVED};
use crate::matching::Pattern;
use crate::packet::Envelope;
use crate::request::{Owner, Request, RequestId, Status, Work};
use crate::session::Session;
use crate::transfer::Outgoing;
use crate::{Call, GuestPtr, Step, Thread, limits};
use serde::{Deserialize, Serialize};

/// `MPI_MESSAGE_NO_PROC`. The handles of real messages follow it.
const NO_MESSAGE: Handle = Kind::Message.handle(0);

/// The arguments of a send or a receive, as the program gave them.
#[derive(Clone, Copy)]
pub struct Message {
    pub address: GuestPtr,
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
        self.count <= 16 && self.datatype < Kind::Datatype.handle(FIRST_DERIVED)
    }
}

/// A send or a receive that has been checked.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Order {
    Send {
        message: Outgoing,
        synchronous: bool,
    },
    Receive {
        pattern: Pattern,
        buffer: Buffer,
    },
    /// The peer is `MPI_PROC_NULL`.
    Nothing,
}

impl Session<'_> {
    #[inline(always)]
    fn buffer_of(&self, message: &Message) -> Result<Buffer, Class> {
        let datatypes = &self.state.datatypes;
        datatypes.buffer(
            self.memory,
            message.address,
            message.count,
            message.datatype,
        )
    }

    #[inline(always)]
    fn send_order(&self, message: &Message, how: u32) -> Result<Order, Class> {
        let comm = self.state.communicators.get(message.comm)?;
        let buffer = self.buffer_of(message)?;
        Class::TAG.unless(message.tag >= 0)?;
        if message.peer == abi::PROC_NULL {
            return Ok(Order::Nothing);
        }
        let envelope = Envelope {
            context: comm.context,
            source: comm.rank,
            tag: message.tag,
        };
        Ok(Order::Send {
            message: Outgoing {
                to: comm.peer(message.peer)?,
                envelope,
                buffer,
            },
            synchronous: how & mode::SYNCHRONOUS != 0,
        })
    }

    /// `None` for `MPI_PROC_NULL`.
    #[inline(always)]
    fn pattern(&self, source: i32, tag: i32, comm: Handle) -> Result<Option<Pattern>, Class> {
        let comm = self.state.communicators.get(comm)?;
        Class::TAG.unless(tag >= abi::ANY_TAG)?;
        let from = match source {
            abi::PROC_NULL => return Ok(None),
            abi::ANY_SOURCE => None,
            source => Some(comm.peer(source)?),
        };
        let tag = (tag != abi::ANY_TAG).then_some(tag);
        Ok(Some(Pattern {
            context: comm.context,
            from,
            tag,
        }))
    }

    #[inline(always)]
    fn new_request(&mut self, comm: Handle, buffer: Option<&Buffer>, how: u32) -> Step<RequestId> {
        self.check_room_for_request()?;
        let owner = if how & mode::BLOCKING != 0 {
            Owner::Call
        } else {
            Owner::Program
        };
        let mut request = Request::new(owner, comm);
        if let Some(buffer) = buffer {
            request.hold(buffer);
        }
        Ok(self.add_request(request))
    }

    /// Makes a request, and starts it unless it is persistent.
    #[inline(always)]
    fn place(&mut self, order: &Order, comm: Handle, how: u32) -> Step<RequestId> {
        let buffer = match order {
            Order::Send { message, .. } => Some(&message.buffer),
            Order::Receive { buffer, .. } => Some(buffer),
            Order::Nothing => None,
        };
        let id = self.new_request(comm, buffer, how)?;
        if how & (mode::PERSISTENT | mode::BLOCKING) != mode::PERSISTENT {
            self.carry_out(id, order);
        } else if let Some(request) = self.state.requests.get_mut(id) {
            request.order = Some(Box::new(*order));
        }
        Ok(id)
    }

    #[inline(always)]
    fn carry_out(&mut self, id: RequestId, order: &Order) {
        match *order {
            Order::Send {
                message,
                synchronous,
            } => {
                if !synchronous && self.send_eagerly(&message) {
                    self.complete(id, Status::EMPTY);
                } else {
                    self.offer(id, message);
                }
            }
            Order::Receive { pattern, buffer } => self.receive(id, pattern, buffer),
            Order::Nothing => self.complete(id, Status::FROM_NOBODY),
        }
    }

    #[inline(always)]
    fn receive_order(&self, message: &Message) -> Result<Order, Class> {
        let pattern = self.pattern(message.peer, message.tag, message.comm)?;
        let buffer = self.buffer_of(message)?;
        Ok(pattern.map_or(Order::Nothing, |pattern| Order::Receive { pattern, buffer }))
    }

    fn begin_matched_receive(&mut self, message: &Message, how: u32) -> Step<RequestId> {
        let buffer = self.buffer_of(message)?;
        let index = Kind::Message.index(message.peer as Handle);
        let Some(index) = index.ok_or(Class::REQUEST)?.checked_sub(1) else {
            return self.place(&Order::Nothing, message.comm, how);
        };
        self.check_room_for_request()?;
        let arrival = self.state.claimed.remove(index).ok_or(Class::REQUEST)?;
        let id = self.new_request(message.comm, Some(&buffer), how)?;
        self.accept(id, buffer, arrival);
        Ok(id)
    }
}

impl Call<'_> {
    /// Returns the request, or null if the mode is `BLOCKING`.
    #[inline]
    pub fn send(&mut self, message: &Message, how: u32) -> Step<Handle> {
        self.attempt(true, |session, thread| {
            if let Some(id) = thread.request {
                return session.finish_plainly(thread, id);
            }
            let order = session.send_order(message, how)?;
            if how == mode::BLOCKING
                && let Order::Send { message, .. } = &order
                && session.send_eagerly(message)
            {
                thread.event = order.event();
                session.progress_lazily();
                return Ok(Ok(abi::NULL));
            }
            let id = session.place(&order, message.comm, how)?;
            thread.event = order.event().filter(|_| how & mode::PERSISTENT == 0);
            if how & mode::BLOCKING != 0 {
                return session.finish_plainly(thread, id);
            }
            session.progress_lazily();
            Ok(Ok(Kind::Request.handle(id)))
        })
    }

    /// Returns the request, or, if the mode is `BLOCKING`, writes the status and returns null.
    #[inline]
    pub fn receive(&mut self, message: &Message, how: u32, status: GuestPtr) -> Step<Handle> {
        let mut patience = self.observer.take().filter(|_| self.may_spin);
        self.attempt(true, |session, thread| {
            let report = |session: &Session, thread: &mut Thread, found: Status| {
                thread.event = session.receipt(&found, message.comm);
                found.give(session.memory, status)?;
                found.error.into_result()?;
                Ok(Ok(abi::NULL))
            };
            let id = match thread.request {
                Some(id) => id,
                None if how & mode::MATCHED != 0 => {
                    session.begin_matched_receive(message, how & mode::BLOCKING)?
                }
                None => {
                    let order = session.receive_order(message)?;
                    if how == mode::BLOCKING
                        && let Order::Receive { pattern, buffer } = &order
                        && let Some(soon) = session.receive_soon(pattern, buffer, &mut patience)
                    {
                        if let (true, Some(patience)) = (soon.has_lingered, patience) {
                            patience.found_while_spinning();
                        }
                        return report(session, thread, soon.status);
                    }
                    session.place(&order, message.comm, how)?
                }
            };
            if how & mode::BLOCKING == 0 {
                session.progress_lazily();
                return Ok(Ok(Kind::Request.handle(id)));
            }
            match session.finish(thread, id)? {
                Ok(found) => report(session, thread, found),
                Err(wanted) => Ok(Err(wanted)),
            }
        })
    }

    pub fn start(&mut self, handle: Handle) -> Step<()> {
        self.at_once(|session, thread| {
            let (id, request) = session.request(handle)?;
            let (Work::Inactive, Some(&order)) = (&request.work, request.order.as_deref()) else {
                return Err(Class::REQUEST.into());
            };
            session.carry_out(id, &order);
            thread.event = order.event();
            session.progress_lazily();
            Ok(())
        })
    }

    /// Writes the status. Returns the message if the mode is `MATCHED`, and else null.
    pub fn probe(
        &mut self,
        source: i32,
        tag: i32,
        comm: Handle,
        how: u32,
        status: GuestPtr,
    ) -> Step<Handle> {
        let claims = how & mode::MATCHED != 0;
        self.attempt(how & mode::BLOCKING != 0, |session, _| {
            let Some(pattern) = session.pattern(source, tag, comm)? else {
                Status::FROM_NOBODY.give(session.memory, status)?;
                return Ok(Ok(if claims { NO_MESSAGE } else { abi::NULL }));
            };
            session.progress();
            let state = &mut *session.state;
            let Some((ticket, arrival)) = state.queues.find(&pattern) else {
                return Ok(Err(Wanted::Message(pattern)));
            };
            let found = Status::received(arrival.envelope, arrival.length(), u32::MAX);
            found.give(session.memory, status)?;
            if !claims {
                return Ok(Ok(abi::NULL));
            }
            Class::NO_MEM.unless(state.claimed.len() < limits::OBJECTS)?;
            let arrival = state.queues.take(ticket).ok_or(Class::INTERN)?;
            Ok(Ok(NO_MESSAGE + 1 + state.claimed.insert(arrival)))
        })
    }
}
