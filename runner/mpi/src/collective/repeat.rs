//! Small blocking collectives, which programs repeat with the same arguments. Their plans are kept,
//! and run without a request for as long as no step has to wait.

use super::arguments::{Arguments, Collective, Layout, Words};
use super::schedule::{Action, Operation, Schedule};
use crate::abi::{self, Class, Handle, Kind};
use crate::call::Attempt;
use crate::datatype::FIRST_DERIVED;
use crate::inbox::SLOT_BYTES;
use crate::lingering::Observer;
use crate::matching::Pattern;
use crate::packet::Envelope;
use crate::request::{Owner, Request, Work};
use crate::session::Session;
use crate::transfer::Outgoing;
use crate::{CollectiveCall, Event, Thread, combine};

const KEPT_PLANS: usize = 8;
const MOST_ACTIONS: usize = 64;

#[derive(Clone)]
pub struct KeptPlan {
    /// The call's arguments, as the guest wrote them.
    pub words: Words,
    pub comm: Handle,
    pub actions: Vec<Action>,
    pub operation: Option<Operation>,
    pub account: CollectiveCall,
}

/// They hold only until a communicator is freed or loses members. The one that was used last comes last.
#[derive(Clone, Default)]
#[expect(
    clippy::vec_box,
    reason = "a plan is taken out and put back at each use"
)]
pub struct KeptPlans(Vec<Box<KeptPlan>>);

impl KeptPlans {
    #[inline]
    pub fn take(&mut self, words: &Words) -> Option<Box<KeptPlan>> {
        let index = self.0.iter().rposition(|plan| plan.words == *words)?;
        Some(self.0.remove(index))
    }

    #[inline]
    pub fn put(&mut self, plan: Box<KeptPlan>) {
        if self.0.len() == KEPT_PLANS {
            self.0.remove(0);
        }
        self.0.push(plan);
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

/// Whether the plan is small, and depends on nothing but the arguments and the communicator.
pub fn is_worth_keeping(arguments: &Arguments, actions: &[Action]) -> bool {
    use Collective::*;
    let is_small = |action: &Action| {
        let mut buffers = action.buffers();
        buffers.all(|buffer| buffer.bytes as usize <= SLOT_BYTES)
    };
    let is_fixed = [arguments.send, arguments.receive].iter().all(|side| {
        side.layout == Layout::Even && side.datatype < Kind::Datatype.handle(FIRST_DERIVED)
    });
    is_fixed
        && !matches!(
            arguments.kind,
            NeighbourGather | NeighbourExchange | LocalReduce | LocalCopy
        )
        && actions.len() <= MOST_ACTIONS
        && actions.iter().all(is_small)
}

impl Session<'_> {
    #[inline(always)]
    pub(super) fn repeat(
        &mut self,
        plan: &KeptPlan,
        thread: &mut Thread,
        patience: &mut Option<&mut dyn Observer>,
    ) -> Attempt<Handle> {
        self.check_room_for_request()?;
        let envelope = self
            .state
            .communicators
            .get(plan.comm)?
            .collective_envelope();
        self.state.allowance.take(plan.actions.len())?;
        self.state.communicators.count(plan.comm);
        thread.event = Some(Event::Collective(plan.account));
        let (steps, error) = self.run_ahead(plan, envelope, patience);
        if steps == plan.actions.len() {
            self.state.allowance.give_back(steps);
            self.progress_lazily();
            return Ok(Ok(error.into_result().map(|()| abi::NULL)?));
        }
        let mut actions = std::mem::take(&mut self.state.schedules.spare);
        actions.extend_from_slice(&plan.actions);
        let schedule = Schedule::new(actions, envelope, plan.operation).after(steps, error);
        let id = self.add_request(Request {
            work: Work::Schedule(schedule),
            ..Request::new(Owner::Call, plan.comm)
        });
        self.launch(id);
        self.finish_plainly(thread, id)
    }

    /// Takes the first steps. Gives how many, and any error in them.
    #[inline(always)]
    fn run_ahead(
        &mut self,
        plan: &KeptPlan,
        envelope: Envelope,
        patience: &mut Option<&mut dyn Observer>,
    ) -> (usize, Class) {
        let mut error = Class::SUCCESS;
        for (index, action) in plan.actions.iter().enumerate() {
            let is_done = match action {
                Action::Wait => true,
                &Action::Send { to, buffer } => self.send_eagerly(&Outgoing {
                    to,
                    envelope,
                    buffer,
                }),
                Action::Receive { from, buffer } if !holds_up_a_send(&plan.actions[index..]) => {
                    let pattern = Pattern::of_collective(*from, &envelope);
                    let soon = self.receive_soon(&pattern, buffer, patience);
                    soon.inspect(|it| error.record(it.status.error)).is_some()
                }
                Action::Copy { from, into } if from.bytes <= into.bytes => {
                    self.copy(from, into, 0, from.bytes);
                    true
                }
                Action::Combine { from, into }
                    if let Some(Operation::Predefined { op, element }) = plan.operation
                        && let Some(kernel) = combine::kernel(op, element) =>
                {
                    self.combine(kernel, [from, into], 0, into.bytes);
                    true
                }
                _ => false,
            };
            if !is_done {
                return (index, error);
            }
        }
        (plan.actions.len(), error)
    }
}

/// The partner may be lingering for that send itself.
#[inline(always)]
fn holds_up_a_send(actions: &[Action]) -> bool {
    let mut round = actions.iter().take_while(|it| !matches!(it, Action::Wait));
    round.any(|it| matches!(it, Action::Send { .. }))
}
