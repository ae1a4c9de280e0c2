//! Runs a collective's steps. They are plain data, so it can be saved half done.

use super::repeat::KeptPlans;
use crate::abi::{Class, Kind};
use crate::cells::Cells;
use crate::combine::{self, Op};
use crate::datatype::{self, Buffer, TypeId};
use crate::matching::Pattern;
use crate::packet::Envelope;
use crate::request::{Owner, Request, RequestId, Status, Work};
use crate::session::Session;
use crate::transfer::Outgoing;
use crate::{GuestPtr, Rank, abi, limits};
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Action {
    Send {
        to: Rank,
        buffer: Buffer,
    },
    Receive {
        from: Rank,
        buffer: Buffer,
    },
    /// Until every send and receive before it is complete. The end of a schedule is one too.
    Wait,
    Copy {
        from: Buffer,
        into: Buffer,
    },
    /// `into = from op into`: `from` is of the lower ranks.
    Combine {
        from: Buffer,
        into: Buffer,
    },
}

impl Action {
    #[inline]
    pub fn buffers(&self) -> impl Iterator<Item = &Buffer> {
        let buffers = match self {
            Action::Send { buffer, .. } | Action::Receive { buffer, .. } => [Some(buffer), None],
            Action::Copy { from, into } | Action::Combine { from, into } => {
                [Some(from), Some(into)]
            }
            Action::Wait => [None, None],
        };
        buffers.into_iter().flatten()
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Operation {
    Predefined {
        op: Op,
        element: TypeId,
    },
    /// The guest calls it.
    User {
        function: GuestPtr,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Schedule {
    actions: Vec<Action>,
    envelope: Envelope,
    operation: Option<Operation>,
    next: usize,
    /// How much of the next copy or combination is done.
    offset: u32,
    unfinished: u32,
    is_waiting: bool,
    error: Class,
}

impl Schedule {
    #[inline]
    pub fn new(actions: Vec<Action>, envelope: Envelope, operation: Option<Operation>) -> Self {
        Self {
            actions,
            envelope,
            operation,
            next: 0,
            offset: 0,
            unfinished: 0,
            is_waiting: false,
            error: Class::SUCCESS,
        }
    }

    /// For one whose first steps have been taken already.
    pub fn after(self, steps: usize, error: Class) -> Self {
        Self {
            next: steps,
            error,
            ..self
        }
    }

    /// Notes `length` more bytes of an action that has `total`.
    #[inline]
    fn count(&mut self, length: u32, total: u32) {
        self.offset += length;
        if self.offset >= total {
            (self.next, self.offset) = (self.next + 1, 0);
        }
    }
}

/// A rank's collectives that are not complete.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Schedules {
    running: u32,
    /// Those that can go on.
    ready: VecDeque<RequestId>,
    /// Those that wait for a thread to run a user's operation.
    callbacks: VecDeque<RequestId>,
    /// Kept for the next schedule, which then need not allocate.
    #[serde(skip)]
    pub spare: Vec<Action>,
    #[serde(skip)]
    pub kept: KeptPlans,
}

impl Schedules {
    #[inline]
    pub fn are_running(&self) -> bool {
        self.running > 0
    }

    #[inline]
    pub fn are_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    #[inline]
    pub fn next_callback(&mut self) -> Option<RequestId> {
        self.callbacks.pop_front()
    }
}

impl Session<'_> {
    #[inline]
    fn schedule(&mut self, id: RequestId) -> Option<&mut Schedule> {
        match self.work(id)? {
            Work::Schedule(schedule) => Some(schedule),
            _ => None,
        }
    }

    /// Starts it before any mail is read, so that its messages find their receives posted.
    pub fn launch(&mut self, id: RequestId) {
        self.state.schedules.running += 1;
        self.advance(id);
    }

    #[inline]
    pub fn advance_schedules(&mut self) {
        while !self.effort.is_spent()
            && let Some(id) = self.state.schedules.ready.pop_front()
        {
            self.advance(id);
        }
    }

    fn make_ready(&mut self, id: RequestId) {
        self.state.schedules.ready.push_back(id);
        self.changed = true;
    }

    pub fn on_part_done(&mut self, id: RequestId, error: Class) {
        if let Some(schedule) = self.schedule(id) {
            schedule.error.record(error);
            schedule.unfinished = schedule.unfinished.saturating_sub(1);
            if schedule.unfinished == 0 && std::mem::take(&mut schedule.is_waiting) {
                self.make_ready(id);
            }
        }
    }

    fn add_part(&mut self, id: RequestId) -> RequestId {
        if let Some(schedule) = self.schedule(id) {
            schedule.unfinished += 1;
        }
        self.add_request(Request::new(Owner::Schedule(id), abi::NULL))
    }

    fn advance(&mut self, id: RequestId) {
        while !self.effort.is_spent() {
            let Some(schedule) = self.schedule(id) else {
                return;
            };
            let (envelope, offset) = (schedule.envelope, schedule.offset);
            match schedule.actions.get(schedule.next).copied() {
                None | Some(Action::Wait) if schedule.unfinished > 0 => {
                    schedule.is_waiting = true;
                    return;
                }
                None => {
                    let (actions, error) = (std::mem::take(&mut schedule.actions), schedule.error);
                    return self.end_schedule(id, actions, error);
                }
                Some(Action::Wait) => schedule.next += 1,
                Some(Action::Send { to, buffer }) => {
                    schedule.next += 1;
                    let message = Outgoing {
                        to,
                        envelope,
                        buffer,
                    };
                    if !self.send_eagerly(&message) {
                        let part = self.add_part(id);
                        self.offer(part, message);
                    }
                }
                Some(Action::Receive { from, buffer }) => {
                    schedule.next += 1;
                    let part = self.add_part(id);
                    self.receive(part, Pattern::of_collective(from, &envelope), buffer);
                }
                Some(Action::Copy { from, into }) => {
                    if from.bytes > into.bytes {
                        schedule.error.record(Class::TRUNCATE);
                    }
                    let total = from.bytes.min(into.bytes);
                    let length = total.saturating_sub(offset).min(limits::PIECE_BYTES);
                    schedule.count(length, total);
                    self.copy(&from, &into, offset, length);
                }
                Some(Action::Combine { from, into }) => {
                    let Some(Operation::Predefined { op, element }) = schedule.operation else {
                        self.state.schedules.callbacks.push_back(id);
                        self.changed = true;
                        return;
                    };
                    let most = limits::PIECE_BYTES;
                    let length = match into.bytes.saturating_sub(offset) {
                        rest if rest <= most => rest,
                        _ => most - most % datatype::element_size(element),
                    };
                    schedule.count(length, into.bytes);
                    self.effort.spend(length * combine::cost(element));
                    if let Some(kernel) = combine::kernel(op, element) {
                        self.combine(kernel, [&from, &into], offset, length);
                    }
                }
            }
        }
        self.make_ready(id);
    }

    fn end_schedule(&mut self, id: RequestId, mut actions: Vec<Action>, error: Class) {
        self.state.allowance.give_back(actions.len());
        actions.clear();
        let schedules = &mut self.state.schedules;
        schedules.spare = actions;
        schedules.running = schedules.running.saturating_sub(1);
        self.complete(id, Status::with_error(error));
    }

    #[inline]
    pub(super) fn copy(&mut self, from: &Buffer, into: &Buffer, offset: u32, length: u32) {
        let (datatypes, memory) = (&self.state.datatypes, self.memory);
        match into.cells(memory, offset, length) {
            Some(cells) => datatypes.pack(memory, from, offset, cells),
            None => {
                let packed = datatypes.packed(memory, from, offset, length);
                datatypes.unpack(memory, into, offset, &packed);
            }
        }
        self.effort.spend(length);
    }

    #[inline]
    pub(super) fn combine(
        &self,
        kernel: combine::Kernel,
        buffers: [&Buffer; 2],
        offset: u32,
        length: u32,
    ) {
        let (datatypes, memory) = (&self.state.datatypes, self.memory);
        if let [Some(from), Some(into)] = buffers.map(|buffer| buffer.cells(memory, offset, length))
        {
            return kernel(from, into);
        }
        let [mut from, mut into] = buffers.map(|buffer| {
            datatypes
                .packed(memory, buffer, offset, length)
                .into_owned()
        });
        kernel(Cells::from(&mut from[..]), Cells::from(&mut into[..]));
        datatypes.unpack(memory, buffers[1], offset, &into);
    }

    /// As a `struct callback`.
    pub fn callback_arguments(&mut self, id: RequestId) -> Option<[u32; 5]> {
        let schedule = self.schedule(id)?;
        match (schedule.actions.get(schedule.next)?, schedule.operation?) {
            (Action::Combine { from, into }, Operation::User { function }) => {
                let datatype = Kind::Datatype.handle(into.datatype);
                Some([function, from.address, into.address, into.count, datatype])
            }
            _ => None,
        }
    }

    pub fn resume_after_callback(&mut self, id: RequestId) {
        if let Some(schedule) = self.schedule(id) {
            schedule.next += 1;
            self.make_ready(id);
        }
    }
}
