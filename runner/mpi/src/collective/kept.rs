//! Small blocking collectives, which programs repeat with the same arguments. Their plans are kept,
//! and run without a request for as long as no step has to wait.

use super::Schedules;
use crate::context::Context;
use crate::inbox::SLOT_BYTES;
use crate::packet::Envelope;
use crate::saved::{Action, Operation, Outgoing, Pattern};
use crate::transfer::Transfers;
use crate::{CollectiveCall, Spinner, combine, datatype};
use rove_abi::mpi::{Class, Collective, CollectiveKind, Handle, Layout};
use std::collections::VecDeque;

const KEPT_PLANS: usize = 8;
const MOST_ACTIONS: usize = 64;

pub struct KeptPlan {
    pub arguments: Collective,
    pub actions: Vec<Action>,
    pub operation: Option<Operation>,
    pub summary: CollectiveCall,
}

impl KeptPlan {
    /// Whether a plan is small, and depends on nothing but the arguments and the communicator.
    pub fn is_worth_keeping(arguments: &Collective, actions: &[Action]) -> bool {
        use CollectiveKind::*;
        let is_fixed = [arguments.send, arguments.receive].iter().all(|side| {
            side.layout == Layout::Even && datatype::is_predefined(Handle(side.datatype as u32))
        });
        is_fixed
            && !matches!(
                arguments.kind,
                NeighbourGather | NeighbourExchange | LocalReduce | LocalCopy
            )
            && actions.len() <= MOST_ACTIONS
            && (actions.iter().flat_map(Action::buffers)).all(|buffer| buffer.bytes <= SLOT_BYTES)
    }

    /// Takes the first steps. Gives how many, and any error in them.
    #[inline(always)]
    pub fn run_ahead(
        &self,
        cx: &mut Context,
        transfers: &mut Transfers,
        schedules: &Schedules,
        spinner: &mut Spinner,
        envelope: Envelope,
    ) -> (usize, Class) {
        let mut error = Class::SUCCESS;
        for (index, action) in self.actions.iter().enumerate() {
            let is_done = match action {
                Action::Wait => true,
                &Action::Send { to, buffer } => {
                    let message = Outgoing {
                        to,
                        envelope,
                        buffer,
                    };
                    transfers.send_eagerly(cx, &message)
                }
                Action::Receive { from, buffer }
                    if !schedules.are_running() && !holds_up_a_send(&self.actions[index..]) =>
                {
                    let pattern = Pattern::of_collective(*from, &envelope);
                    let status = spinner.receive(cx, transfers, &pattern, buffer, false);
                    status.inspect(|it| error.record(it.error)).is_some()
                }
                Action::Copy { from, into } if from.bytes <= into.bytes => {
                    cx.buffers().copy(from, into, 0, from.bytes);
                    true
                }
                Action::Combine { from, into }
                    if let Some(Operation::Predefined { op, element }) = self.operation
                        && let Some(element) = cx.datatypes.element(element)
                        && let Some(kernel) = combine::kernel(op, element) =>
                {
                    cx.buffers().combine(kernel, [from, into], 0, into.bytes);
                    true
                }
                _ => false,
            };
            if !is_done {
                return (index, error);
            }
        }
        (self.actions.len(), error)
    }
}

/// The partner may be spinning for that send itself.
#[inline(always)]
fn holds_up_a_send(actions: &[Action]) -> bool {
    let mut round = actions.iter().take_while(|it| !matches!(it, Action::Wait));
    round.any(|it| matches!(it, Action::Send { .. }))
}

/// The newest first. They hold only until a communicator is freed or loses members.
#[derive(Default)]
pub struct KeptPlans(VecDeque<KeptPlan>);

impl KeptPlans {
    #[inline(always)]
    pub fn find(&self, arguments: &Collective) -> Option<&KeptPlan> {
        self.0.iter().find(|plan| plan.arguments == *arguments)
    }

    pub fn keep(&mut self, plan: KeptPlan) {
        self.0.truncate(KEPT_PLANS - 1);
        self.0.push_front(plan);
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}
