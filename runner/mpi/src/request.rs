//! The table of a rank's requests, and which of its schedules can go on.

use crate::datatype::Datatypes;
use crate::limits;
use crate::saved::{self, Action, Buffer, Order, Owner, Request, RequestId, Schedule, Work};
use crate::slab::Slab;
use rove_abi::Address;
use rove_abi::mpi::{Class, Handle, Kind};
use rove_saved::{Invalid, ensure};
use std::collections::VecDeque;

impl Request {
    #[inline]
    pub fn new(work: Work, owner: Owner, comm: Handle) -> Self {
        Self {
            work,
            owner,
            comm,
            order: None,
            scratch: Address::NULL,
            held: Vec::new(),
        }
    }

    #[inline]
    pub fn hold(&mut self, buffer: &Buffer) {
        if buffer.is_derived() && self.held.last() != Some(&buffer.datatype) {
            self.held.push(buffer.datatype);
        }
    }

    fn buffers(&self) -> impl Iterator<Item = &Buffer> {
        let in_use: Vec<_> = match &self.work {
            Work::Posted { buffer, .. } => vec![buffer],
            Work::Pulling(pulling) => vec![&pulling.buffer],
            Work::Offered { message, .. } => vec![&message.buffer],
            Work::Schedule(schedule) => schedule.actions.iter().flat_map(Action::buffers).collect(),
            Work::Access(access) => access.buffers().collect(),
            Work::Inactive | Work::Done(_) | Work::Locking { .. } | Work::Generalized => Vec::new(),
        };
        in_use
            .into_iter()
            .chain(self.order.as_deref().and_then(Order::buffer))
    }
}

impl Order {
    #[inline(always)]
    pub fn buffer(&self) -> Option<&Buffer> {
        match self {
            Order::Send { message, .. } => Some(&message.buffer),
            Order::Receive { buffer, .. } => Some(buffer),
            Order::Nothing => None,
        }
    }
}

#[derive(Default)]
pub struct Requests {
    table: Slab<Request>,
    ready: VecDeque<RequestId>,
}

impl Requests {
    pub fn save(&self) -> saved::Slab<Request> {
        self.table.save()
    }

    pub fn restore(
        saved: saved::Slab<Request>,
        ready: &VecDeque<RequestId>,
        datatypes: &Datatypes,
    ) -> Result<Self, Invalid> {
        let (table, ready) = (Slab::restore(saved)?, ready.clone());
        let fits = table
            .iter()
            .all(|(_, it)| it.buffers().all(|buffer| datatypes.fits(buffer)));
        ensure(fits, "a request's buffer contradicts its datatype")?;
        Ok(Self { table, ready })
    }

    #[inline]
    pub fn check_room(&self) -> Result<(), Class> {
        Class::NO_MEM.unless(self.table.len() < limits::OBJECTS)
    }

    #[inline(always)]
    pub fn insert(&mut self, request: Request) -> RequestId {
        self.table.insert(request)
    }

    #[inline(always)]
    pub fn remove(&mut self, id: RequestId) -> Option<Request> {
        self.table.remove(id)
    }

    pub fn get(&self, id: RequestId) -> Option<&Request> {
        self.table.get(id)
    }

    #[inline]
    pub fn get_mut(&mut self, id: RequestId) -> Option<&mut Request> {
        self.table.get_mut(id)
    }

    /// The request that the program knows by this handle.
    #[inline]
    pub fn named(&mut self, handle: Handle) -> Result<(RequestId, &mut Request), Class> {
        let id = Kind::Request.index(handle).ok_or(Class::REQUEST)?;
        let request = self.get_mut(id).filter(|it| it.owner == Owner::Program);
        Ok((id, request.ok_or(Class::REQUEST)?))
    }

    #[inline]
    pub fn work(&mut self, id: RequestId) -> Option<&mut Work> {
        Some(&mut self.get_mut(id)?.work)
    }

    #[inline]
    pub fn set_work(&mut self, id: RequestId, work: Work) {
        if let Some(current) = self.work(id) {
            *current = work;
        }
    }

    #[inline]
    pub fn schedule(&mut self, id: RequestId) -> Option<&mut Schedule> {
        match self.work(id)? {
            Work::Schedule(schedule) => Some(schedule),
            _ => None,
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (RequestId, &Request)> {
        self.table.iter()
    }

    pub fn schedules(&self) -> impl Iterator<Item = (RequestId, &Schedule)> {
        self.iter().filter_map(|(id, request)| match &request.work {
            Work::Schedule(schedule) => Some((id, schedule)),
            _ => None,
        })
    }

    #[inline]
    pub fn ready(&self) -> &VecDeque<RequestId> {
        &self.ready
    }

    pub fn push_ready(&mut self, schedule: RequestId) {
        self.ready.push_back(schedule);
    }

    #[inline]
    pub fn pop_ready(&mut self) -> Option<RequestId> {
        self.ready.pop_front()
    }
}
