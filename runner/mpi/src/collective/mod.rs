//! Collectives. A call is checked and turned into a schedule at once. The schedule depends only
//! on the call's arguments, never on placement or timing, so results always have the same bits.

mod account;
mod arguments;
mod movement;
mod plan;
mod reduction;
mod repeat;
mod schedule;

use crate::abi::{Class, Handle, Kind};
use crate::request::{Owner, Request, RequestId, Work};
use crate::session::Session;
use crate::{Call, Event, GuestPtr, Stall, Step, Thread};
use arguments::{Arguments, Words};
use plan::Plan;
use repeat::KeptPlan;
use schedule::Action;

pub use arguments::Collective;
pub use schedule::{Schedule, Schedules};

impl Plan<'_> {
    fn make(&mut self) -> Result<(), Class> {
        use Collective::*;
        match self.arguments.kind {
            Barrier => self.barrier(),
            Broadcast => self.broadcast(),
            Gather => self.gather(),
            Scatter => self.scatter(),
            AllGather => self.all_gather(),
            AllToAll => self.all_to_all(),
            NeighbourGather | NeighbourExchange => self.among_neighbours(),
            Reduce => self.reduce(),
            AllReduce => self.all_reduce(),
            ReduceScatter => self.reduce_scatter(),
            Scan | ExclusiveScan => self.scan(),
            LocalReduce => self.reduce_locally(),
            LocalCopy => self.copy_locally(),
        }
    }
}

impl Session<'_> {
    fn begin_collective(
        &mut self,
        address: GuestPtr,
        words: Words,
        owner: Owner,
        thread: &mut Thread,
    ) -> Step<RequestId> {
        let arguments = Arguments::parse(self.memory, words)?;
        self.check_room_for_request()?;
        let state = &mut *self.state;
        let comm = state.communicators.get(arguments.comm)?;
        Class::COMM.unless(comm.is_whole)?;
        let actions = std::mem::take(&mut state.schedules.spare);
        let mut plan = Plan::new(&arguments, comm, &state.datatypes, self.memory, actions);
        plan.make()?;
        let account = plan.account(owner == Owner::Call);
        let Plan {
            mut actions,
            operation,
            scratch_used,
            ..
        } = plan;
        if scratch_used > arguments.scratch_size.into() {
            let size = u32::try_from(scratch_used).map_err(|_| Class::NO_MEM)?;
            Arguments::ask_for_scratch(self.memory, address, size)?;
            actions.clear();
            state.schedules.spare = actions;
            return Err(Stall::Scratch);
        }
        state.allowance.take(actions.len())?;

        let mut request = Request::new(owner, arguments.comm);
        request.scratch = arguments.scratch;
        for buffer in actions.iter().flat_map(Action::buffers) {
            request.hold(buffer);
        }
        let envelope = comm.collective_envelope();
        if owner == Owner::Call && repeat::is_worth_keeping(&arguments, &actions) {
            state.schedules.kept.put(Box::new(KeptPlan {
                words,
                comm: arguments.comm,
                actions: actions.clone(),
                operation,
                account,
            }));
        }
        if !matches!(
            arguments.kind,
            Collective::LocalReduce | Collective::LocalCopy
        ) {
            state.communicators.count(arguments.comm);
            thread.event = Some(Event::Collective(account));
        }
        request.work = Work::Schedule(Schedule::new(actions, envelope, operation));
        let id = self.add_request(request);
        self.launch(id);
        Ok(id)
    }
}

impl Call<'_> {
    /// Runs the `struct collective` at `address`. Returns its request, or null if it is `blocking`.
    pub fn collective(&mut self, address: GuestPtr, blocking: bool) -> Step<Handle> {
        let mut patience = self.observer.take().filter(|_| self.may_spin);
        self.attempt(true, |session, thread| {
            if let Some(id) = thread.request.filter(|_| blocking) {
                return session.finish_plainly(thread, id);
            }
            let words = session.memory.load(address)?;
            if !blocking {
                let id = session.begin_collective(address, words, Owner::Program, thread)?;
                session.progress();
                return Ok(Ok(Kind::Request.handle(id)));
            }
            let Some(plan) = session.state.schedules.kept.take(&words) else {
                let id = session.begin_collective(address, words, Owner::Call, thread)?;
                return session.finish_plainly(thread, id);
            };
            let result = session.repeat(&plan, thread, &mut patience);
            session.state.schedules.kept.put(plan);
            result
        })
    }
}
