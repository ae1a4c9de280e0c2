//! What a part of a rank needs in order to carry requests out. A request keeps its datatypes alive,
//! so adding and completing one involves all of it.

use crate::datatype::{Buffers, Datatypes};
use crate::endpoint::Endpoint;
use crate::request::Requests;
use crate::saved::{Allowance, Owner, Request, RequestId, Work};
use rove_abi::mpi::Status;
use rove_memory::Memory;

pub struct Context<'a> {
    pub requests: &'a mut Requests,
    pub datatypes: &'a mut Datatypes,
    pub allowance: &'a mut Allowance,
    pub memory: Memory<'a>,
    pub endpoint: Endpoint<'a>,
}

impl<'a> Context<'a> {
    #[inline(always)]
    pub fn buffers(&self) -> Buffers<'_, 'a> {
        Buffers::new(self.datatypes, self.memory)
    }

    #[inline(always)]
    pub fn add_request(&mut self, request: Request) -> RequestId {
        for &datatype in &request.held {
            self.datatypes.retain(datatype);
        }
        self.requests.insert(request)
    }

    #[inline(always)]
    pub fn remove_request(&mut self, id: RequestId) {
        if let Some(request) = self.requests.remove(id) {
            for &datatype in &request.held {
                self.datatypes.release(datatype, self.allowance);
            }
        }
    }

    #[inline]
    pub fn complete(&mut self, id: RequestId, status: Status) {
        let Some(request) = self.requests.get_mut(id) else {
            return;
        };
        match request.owner {
            Owner::Program | Owner::Call => {
                request.work = Work::Done(status);
                self.endpoint.note_change();
            }
            Owner::Nobody => self.remove_request(id),
            Owner::Schedule(parent) => {
                self.remove_request(id);
                let schedule = self.requests.schedule(parent);
                if schedule.is_some_and(|schedule| schedule.finish_part(status.error)) {
                    self.make_ready(parent);
                }
            }
        }
    }

    /// Passes a request on from the call that has started it.
    pub fn set_owner(&mut self, id: RequestId, owner: Owner) {
        if let Some(request) = self.requests.get_mut(id) {
            request.owner = owner;
            if owner == Owner::Nobody && matches!(request.work, Work::Done(_) | Work::Inactive) {
                self.remove_request(id);
            }
        }
    }

    pub fn make_ready(&mut self, schedule: RequestId) {
        self.requests.push_ready(schedule);
        self.endpoint.note_change();
    }
}
