//! Runs a collective's steps. They are plain data, so it can be saved half done.

use crate::context::Context;
use crate::packet::Envelope;
use crate::request::Requests;
use crate::saved::{
    self, Action, Buffer, Operation, Outgoing, Owner, Pattern, Request, RequestId, Schedule, Work,
};
use crate::transfer::{self, Transfers};
use crate::{combine, limits};
use rove_abi::mpi::{Callback, Class, Handle, Kind, Status};
use rove_saved::{Invalid, ensure};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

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

    /// Notes `length` more bytes of an action that has `total`.
    #[inline]
    fn count(&mut self, length: usize, total: usize) {
        self.offset += length;
        if self.offset >= total {
            (self.next, self.offset) = (self.next + 1, 0);
        }
    }

    /// Notes that a send or a receive is complete. Returns whether the schedule can go on again.
    pub fn finish_part(&mut self, error: Class) -> bool {
        self.error.record(error);
        self.unfinished -= 1;
        self.unfinished == 0 && std::mem::take(&mut self.is_waiting)
    }

    /// The call of a user's operation that it has stopped at.
    pub fn callback(&self) -> Option<Callback> {
        match (self.actions.get(self.next)?, self.operation?) {
            (Action::Combine { from, into }, Operation::User { function }) => Some(Callback {
                function,
                from: from.address,
                into: into.address,
                count: into.count as i32,
                datatype: Kind::Type.handle(into.datatype),
            }),
            _ => None,
        }
    }

    /// Whether a restored schedule, which has so many `parts`, is at a point that it can reach.
    fn is_sound(&self, parts: usize) -> bool {
        let buffers = self
            .actions
            .get(self.next)
            .into_iter()
            .flat_map(Action::buffers);
        self.next <= self.actions.len()
            && self.offset <= buffers.map(|buffer| buffer.bytes).min().unwrap_or(0)
            && self.unfinished == parts
            && (parts > 0 || !self.is_waiting)
    }
}

/// A rank's collectives that are not complete. Each one's steps are in its request.
#[derive(Default)]
pub struct Schedules {
    running: usize,
    /// Those that wait for a thread to run a user's operation.
    callbacks: VecDeque<RequestId>,
    /// Kept for the next schedule, which then need not allocate.
    spare: Vec<Action>,
}

impl Schedules {
    pub fn save(&self, requests: &Requests) -> saved::Schedules {
        saved::Schedules {
            running: self.running,
            ready: requests.ready().clone(),
            callbacks: self.callbacks.clone(),
        }
    }

    pub fn restore(saved: saved::Schedules, requests: &Requests) -> Result<Self, Invalid> {
        let mut parts = BTreeMap::new();
        for (_, request) in requests.iter() {
            if let Owner::Schedule(parent) = request.owner {
                *parts.entry(parent).or_default() += 1;
            }
        }
        let mut listed = BTreeSet::from_iter(saved.ready.iter().chain(&saved.callbacks));
        let is_each_once = listed.len() == saved.ready.len() + saved.callbacks.len();
        for (id, schedule) in requests.schedules() {
            let is_sound = schedule.is_sound(parts.remove(&id).unwrap_or(0));
            let is_torn = listed.remove(&id) && schedule.is_waiting;
            ensure(
                is_sound && !is_torn,
                "a collective is at an impossible point",
            )?;
        }
        let is_whole = is_each_once && listed.is_empty() && parts.is_empty();
        let running = requests.schedules().count();
        ensure(
            is_whole && running == saved.running,
            "its collectives are not those of its requests",
        )?;
        Ok(Self {
            running,
            callbacks: saved.callbacks,
            spare: Vec::new(),
        })
    }

    #[inline]
    pub fn are_running(&self) -> bool {
        self.running > 0
    }

    #[inline]
    pub fn next_callback(&mut self) -> Option<RequestId> {
        self.callbacks.pop_front()
    }

    /// An empty list for a new schedule's steps.
    #[inline]
    pub fn take_spare(&mut self) -> Vec<Action> {
        self.spare.clear();
        std::mem::take(&mut self.spare)
    }

    /// Starts it before any mail is read, so that its messages find their receives posted. Its
    /// steps have been taken from the allowance.
    pub fn launch(
        &mut self,
        cx: &mut Context,
        transfers: &mut Transfers,
        request: Request,
    ) -> RequestId {
        let id = cx.add_request(request);
        self.running += 1;
        self.advance(cx, transfers, id);
        id
    }

    pub fn advance(&mut self, cx: &mut Context, transfers: &mut Transfers, id: RequestId) {
        while !cx.endpoint.is_spent() {
            let Some(schedule) = cx.requests.schedule(id) else {
                return;
            };
            let (envelope, offset) = (schedule.envelope, schedule.offset);
            match schedule.actions.get(schedule.next).copied() {
                None | Some(Action::Wait) if schedule.unfinished > 0 => {
                    schedule.is_waiting = true;
                    return;
                }
                None => {
                    let status = Status::with_error(schedule.error);
                    self.spare = std::mem::take(&mut schedule.actions);
                    self.running -= 1;
                    cx.allowance.give_back(self.spare.len());
                    return cx.complete(id, status);
                }
                Some(Action::Wait) => schedule.next += 1,
                Some(Action::Send { to, buffer }) => {
                    let message = Outgoing {
                        to,
                        envelope,
                        buffer,
                    };
                    if transfers.send_eagerly(cx, &message) {
                        pass_step(cx, id, 0);
                    } else if transfer::may_get_credit(cx, &message) {
                        break;
                    } else {
                        let part = add_part(cx, id);
                        transfer::offer(cx, part, message);
                    }
                }
                Some(Action::Receive { from, buffer }) => {
                    let part = add_part(cx, id);
                    transfers.receive(cx, part, Pattern::of_collective(from, &envelope), buffer);
                }
                Some(Action::Copy { from, into }) => {
                    if from.bytes > into.bytes {
                        schedule.error.record(Class::TRUNCATE);
                    }
                    let total = from.bytes.min(into.bytes);
                    let length = total.saturating_sub(offset).min(limits::PIECE_BYTES);
                    schedule.count(length, total);
                    cx.endpoint.spend(length);
                    cx.buffers().copy(&from, &into, offset, length);
                }
                Some(Action::Combine { from, into }) => {
                    let (op, element) = match schedule.operation {
                        Some(Operation::Predefined { op, element })
                            if let Some(element) = cx.datatypes.element(element) =>
                        {
                            (op, element)
                        }
                        _ => {
                            self.callbacks.push_back(id);
                            return cx.endpoint.note_change();
                        }
                    };
                    let most = limits::PIECE_BYTES;
                    let length = match into.bytes.saturating_sub(offset) {
                        rest if rest <= most => rest,
                        _ => most - most % element.size,
                    };
                    schedule.count(length, into.bytes);
                    cx.endpoint.spend(length * combine::cost(element));
                    if let Some(kernel) = combine::kernel(op, element) {
                        cx.buffers().combine(kernel, [&from, &into], offset, length);
                    }
                }
            }
        }
        cx.make_ready(id);
    }
}

/// Goes on to the schedule's next step, with so many more `parts` under way.
#[inline]
pub fn pass_step(cx: &mut Context, id: RequestId, parts: usize) {
    if let Some(schedule) = cx.requests.schedule(id) {
        schedule.next += 1;
        schedule.unfinished += parts;
    }
}

/// Leaves the schedule's next step to a request of its own.
fn add_part(cx: &mut Context, id: RequestId) -> RequestId {
    pass_step(cx, id, 1);
    cx.add_request(Request::new(
        Work::Inactive,
        Owner::Schedule(id),
        Handle::NULL,
    ))
}
