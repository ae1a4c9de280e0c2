//! The calls that run a collective, and a user's operation within one.

use crate::call::{Attempt, Halt};
use crate::collective::{self, KeptPlan, Plan};
use crate::saved::{Action, Owner, Request, RequestId, Schedule, Work};
use crate::session::Session;
use crate::{Call, Event, Stall, Step, guest, limits};
use rove_abi::Ptr;
use rove_abi::mpi::{Callback, Class, Collective, CollectiveKind, Handle, Kind, Mode};

/// Returns its request, or null if the mode is `BLOCKING`.
pub fn collective(call: &mut Call, at: Ptr<Collective>, mode: Mode) -> Step<Handle> {
    let blocks = mode.contains(Mode::BLOCKING);
    call.attempt(true, |session, call| {
        if let Some(id) = call.thread.request().filter(|_| blocks) {
            return call.thread.finish_plainly(session, id);
        }
        let arguments = guest::read(session.cx.memory, at)?;
        let Some(plan) = session.plans.find(&arguments).filter(|_| blocks) else {
            let id = begin(session, call, at, &arguments, blocks)?;
            if blocks {
                return call.thread.finish_plainly(session, id);
            }
            session.progress();
            return Ok(Kind::Request.handle(id));
        };

        let (cx, transfers, schedules) = (
            &mut session.cx,
            &mut *session.transfers,
            &mut *session.schedules,
        );
        cx.requests.check_room()?;
        cx.allowance.take(plan.actions.len())?;
        let envelope = session
            .communicators
            .begin_collective(arguments.comm, true)?;
        call.record.event = Some(Event::Collective(plan.summary));
        let (next, error) = plan.run_ahead(cx, transfers, schedules, &mut call.spinner, envelope);
        if next == plan.actions.len() {
            cx.allowance.give_back(next);
            session.progress_lazily();
            return Ok(error.into_result().map(|()| Handle::NULL)?);
        }
        let mut schedule = Schedule::new(schedules.take_spare(), envelope, plan.operation);
        schedule.actions.extend_from_slice(&plan.actions);
        (schedule.next, schedule.error) = (next, error);
        let request = Request::new(Work::Schedule(schedule), Owner::Call, arguments.comm);
        let id = schedules.launch(cx, transfers, request);
        call.thread.finish_plainly(session, id)
    })
}

/// Plans the collective, and starts its schedule.
fn begin(
    session: &mut Session,
    call: &mut Call,
    at: Ptr<Collective>,
    arguments: &Collective,
    blocks: bool,
) -> Attempt<RequestId> {
    let (memory, cx) = (session.cx.memory, &mut session.cx);
    Class::BUFFER.unless(
        memory
            .span(arguments.scratch, arguments.scratch_size)
            .is_ok(),
    )?;
    cx.requests.check_room()?;
    let comm = session.communicators.get(arguments.comm)?;
    Class::COMM.unless(comm.is_whole)?;
    let mut plan = Plan::new(arguments, comm, cx, session.schedules.take_spare());
    collective::make(&mut plan)?;
    if plan.scratch_used > arguments.scratch_size {
        Class::NO_MEM.unless(plan.scratch_used <= limits::message_bytes(memory.width()))?;
        let size = at.field(Collective::scratch_size, memory.width());
        guest::write(memory, size, plan.scratch_used)?;
        return Err(Halt::Stall(Stall::Scratch));
    }
    let (summary, actions, operation) = (
        collective::summarize(&plan, blocks),
        plan.actions,
        plan.operation,
    );
    cx.allowance.take(actions.len())?;

    if blocks && KeptPlan::is_worth_keeping(arguments, &actions) {
        session.plans.keep(KeptPlan {
            arguments: *arguments,
            actions: actions.clone(),
            operation,
            summary,
        });
    }
    let sends = !matches!(
        arguments.kind,
        CollectiveKind::LocalReduce | CollectiveKind::LocalCopy
    );
    call.record.event = sends.then_some(Event::Collective(summary));
    let envelope = session
        .communicators
        .begin_collective(arguments.comm, sends)?;
    let owner = if blocks { Owner::Call } else { Owner::Program };
    let mut request = Request::new(Work::Inactive, owner, arguments.comm);
    actions
        .iter()
        .flat_map(Action::buffers)
        .for_each(|it| request.hold(it));
    request.work = Work::Schedule(Schedule::new(actions, envelope, operation));
    request.scratch = arguments.scratch;
    Ok(session.schedules.launch(cx, session.transfers, request))
}

/// Of the user operation that [`Stall::CallBack`] has asked for.
pub fn describe_callback(call: &mut Call, out: Ptr<Callback>) -> Result<(), Class> {
    call.at_once(|session, call| {
        let id = call.thread.callback().ok_or(Class::INTERN)?;
        let callback = session
            .cx
            .requests
            .schedule(id)
            .and_then(|it| it.callback());
        guest::write(session.cx.memory, out, callback.ok_or(Class::INTERN)?)
    })
}

pub fn end_callback(call: &mut Call) -> Result<(), Class> {
    call.at_once(|session, call| {
        let id = call.thread.end_callback().ok_or(Class::INTERN)?;
        collective::pass_step(&mut session.cx, id, 0);
        session.cx.make_ready(id);
        Ok(())
    })
}
