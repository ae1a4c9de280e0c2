//! Requests: their life, and the calls that wait for, test, cancel and free them.

use crate::abi::{self, Class, Handle, Kind, mode};
use crate::access::Access;
use crate::call::{Attempt, Wanted};
use crate::cells::Cells;
use crate::collective::Schedule;
use crate::datatype::{Buffer, TypeId};
use crate::matching::Pattern;
use crate::packet::Packet;
use crate::point_to_point::Order;
use crate::session::Session;
use crate::transfer::{Outgoing, Pulling};
use crate::{Call, GuestPtr, Rank, Step, Thread, limits};
use serde::{Deserialize, Serialize};

pub type RequestId = u32;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Status {
    pub source: i32,
    pub tag: i32,
    pub error: Class,
    pub cancelled: bool,
    pub bytes: u32,
}

impl Status {
    pub const EMPTY: Self = Self {
        source: abi::ANY_SOURCE,
        tag: abi::ANY_TAG,
        error: Class::SUCCESS,
        cancelled: false,
        bytes: 0,
    };
    pub const CANCELLED: Self = Self {
        cancelled: true,
        ..Self::EMPTY
    };
    pub const FROM_NOBODY: Self = Self {
        source: abi::PROC_NULL,
        ..Self::EMPTY
    };

    #[inline]
    pub fn with_error(error: Class) -> Self {
        Self {
            error,
            ..Self::EMPTY
        }
    }

    /// As an `MPI_Status`.
    #[inline]
    pub fn words(self) -> [u32; 5] {
        let (source, tag) = (self.source as u32, self.tag as u32);
        [source, tag, self.error.0, self.cancelled.into(), self.bytes]
    }

    /// A call that gives one status returns its error, and leaves `MPI_ERROR` to the program.
    #[inline]
    pub fn give(self, memory: Cells, address: GuestPtr) -> Result<(), Class> {
        const ERROR_WORD: u32 = 2;
        let words = self.words();
        let target = memory.array(address, words.len() as u32)?;
        let others = (0..).zip(words).filter(|&(at, _)| at != ERROR_WORD);
        others.for_each(|(at, word)| target.set(at, word));
        Ok(())
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Work {
    Inactive,
    Done(Status),
    Posted {
        pattern: Pattern,
        buffer: Buffer,
    },
    Pulling(Pulling),
    Offered {
        message: Outgoing,
        served: u32,
    },
    Schedule(Schedule),
    Access(Box<Access>),
    /// A window's lock or unlock.
    Locking {
        target: Rank,
    },
}

/// Who learns that a request is complete.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Owner {
    /// It has the handle.
    Program,
    /// The blocking call that started it.
    Call,
    Schedule(RequestId),
    Nobody,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    pub work: Work,
    pub owner: Owner,
    /// Whose error handler a failure goes to.
    pub comm: Handle,
    /// What a persistent request does at each start.
    pub order: Option<Box<Order>>,
    /// For the guest to free at completion.
    pub scratch: GuestPtr,
    /// The derived datatypes that it keeps alive.
    pub held: Vec<TypeId>,
}

impl Request {
    #[inline]
    pub fn new(owner: Owner, comm: Handle) -> Self {
        Self {
            work: Work::Inactive,
            owner,
            comm,
            order: None,
            scratch: 0,
            held: Vec::new(),
        }
    }

    #[inline]
    pub fn hold(&mut self, buffer: &Buffer) {
        if buffer.is_derived() && self.held.last() != Some(&buffer.datatype) {
            self.held.push(buffer.datatype);
        }
    }
}

impl Session<'_> {
    #[inline]
    pub fn check_room_for_request(&self) -> Result<(), Class> {
        Class::NO_MEM.unless(self.state.requests.len() < limits::OBJECTS)
    }

    #[inline(always)]
    pub fn add_request(&mut self, request: Request) -> RequestId {
        for &datatype in &request.held {
            self.state.datatypes.retain(datatype);
        }
        self.state.requests.insert(request)
    }

    #[inline(always)]
    fn remove_request(&mut self, id: RequestId) {
        let state = &mut *self.state;
        if let Some(request) = state.requests.remove(id) {
            for &datatype in &request.held {
                state.datatypes.release(datatype, &mut state.allowance);
            }
        }
    }

    #[inline]
    pub fn work(&mut self, id: RequestId) -> Option<&mut Work> {
        Some(&mut self.state.requests.get_mut(id)?.work)
    }

    #[inline]
    pub fn set_work(&mut self, id: RequestId, work: Work) {
        if let Some(current) = self.work(id) {
            *current = work;
        }
    }

    #[inline]
    pub fn complete(&mut self, id: RequestId, status: Status) {
        let Some(request) = self.state.requests.get_mut(id) else {
            return;
        };
        match request.owner {
            Owner::Program | Owner::Call => {
                request.work = Work::Done(status);
                self.changed = true;
            }
            Owner::Nobody => self.remove_request(id),
            Owner::Schedule(parent) => {
                self.remove_request(id);
                self.on_part_done(parent, status.error);
            }
        }
    }

    /// Passes a request on from the call that has started it.
    pub fn set_owner(&mut self, id: RequestId, owner: Owner) {
        if let Some(request) = self.state.requests.get_mut(id) {
            request.owner = owner;
            if owner == Owner::Nobody && matches!(request.work, Work::Done(_) | Work::Inactive) {
                self.remove_request(id);
            }
        }
    }

    /// Ends a blocking call, once the request that it has started is complete.
    #[inline(always)]
    pub fn finish(&mut self, thread: &mut Thread, id: RequestId) -> Attempt<Status> {
        thread.request = Some(id);
        self.progress();
        let status = match self.work(id) {
            Some(Work::Done(status)) => *status,
            Some(_) => return Ok(Err(Wanted::Request(id))),
            None => Status::with_error(Class::INTERN),
        };
        thread.request = None;
        self.remove_request(id);
        Ok(Ok(status))
    }

    /// The same, for a call that has no status.
    #[inline(always)]
    pub fn finish_plainly(&mut self, thread: &mut Thread, id: RequestId) -> Attempt<Handle> {
        match self.finish(thread, id)? {
            Ok(status) => Ok(Ok(status.error.into_result().map(|()| abi::NULL)?)),
            Err(wanted) => Ok(Err(wanted)),
        }
    }

    #[inline]
    pub fn request(&mut self, handle: Handle) -> Result<(RequestId, &mut Request), Class> {
        let id = Kind::Request.index(handle).ok_or(Class::REQUEST)?;
        let request = self.state.requests.get_mut(id);
        let request = request.filter(|request| request.owner == Owner::Program);
        Ok((id, request.ok_or(Class::REQUEST)?))
    }
}

impl Call<'_> {
    /// Completes the first of `count` requests that is done, and writes a `struct completion`. Its
    /// index is `UNDEFINED` if none is active, or if the mode is `ALL`.
    pub fn await_requests(
        &mut self,
        array: GuestPtr,
        count: u32,
        how: u32,
        out: GuestPtr,
    ) -> Step<()> {
        self.attempt(how & mode::BLOCKING != 0, |session, thread| {
            Class::COUNT.unless(count <= limits::OBJECTS)?;
            let memory = session.memory;
            let handles = memory.array(array, count).map_err(|_| Class::REQUEST)?;
            let report = |status: Status, index: u32, comm: Handle, scratch: GuestPtr| {
                let [source, tag, error, cancelled, bytes] = status.words();
                memory.store(
                    out,
                    [source, tag, error, cancelled, bytes, index, comm, scratch],
                )
            };
            session.progress();
            let mut unfinished = None;
            for (index, handle) in (0..).zip(handles.iter()).filter(|&(_, h)| h != abi::NULL) {
                let (id, request) = session.request(handle)?;
                match request.work {
                    Work::Inactive => {}
                    Work::Done(_) if how & mode::ALL != 0 => {}
                    Work::Done(status) if how & mode::KEEP != 0 => {
                        return Ok(Ok(report(status, index, request.comm, 0)?));
                    }
                    Work::Done(status) => {
                        report(status, index, request.comm, request.scratch)?;
                        request.work = Work::Inactive;
                        let (comm, is_persistent) = (request.comm, request.order.is_some());
                        thread.event = session.receipt(&status, comm);
                        if !is_persistent {
                            session.remove_request(id);
                            handles.set(index, abi::NULL);
                        }
                        return Ok(Ok(()));
                    }
                    _ => unfinished = unfinished.or(Some(id)),
                }
            }
            match unfinished {
                Some(id) => Ok(Err(Wanted::Request(id))),
                None => Ok(Ok(report(
                    Status::EMPTY,
                    abi::UNDEFINED as u32,
                    abi::NULL,
                    0,
                )?)),
            }
        })
    }

    /// A send that has left whole, and anything that has been matched, completes as it would have.
    pub fn cancel(&mut self, handle: Handle) -> Step<()> {
        self.at_once(|session, _| {
            session.progress();
            let (id, request) = session.request(handle)?;
            match request.work {
                Work::Posted { .. } => {
                    session.state.queues.unpost(id);
                    session.complete(id, Status::CANCELLED);
                }
                Work::Offered { message, served: 0 } => {
                    let context = message.envelope.context;
                    session.post(message.to, Packet::Withdraw { context, send: id }, &[]);
                }
                Work::Schedule(_) | Work::Access(_) => return Err(Class::REQUEST.into()),
                _ => {}
            }
            Ok(())
        })
    }

    /// An active request goes on unseen. That of a collective cannot be freed.
    pub fn free_request(&mut self, handle: Handle) -> Step<()> {
        self.at_once(|session, _| {
            let (id, request) = session.request(handle)?;
            let is_collective = matches!(request.work, Work::Schedule(_)) || request.scratch != 0;
            Class::REQUEST.unless(!is_collective)?;
            session.set_owner(id, Owner::Nobody);
            Ok(())
        })
    }
}
