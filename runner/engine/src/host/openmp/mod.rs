//! OpenMP's imports: arguments in, one call of the runtime, results out, and a word to the recorder.

mod loops;
mod regions;
mod tasks;

use super::{Context, Reply, Stop};
use rove_abi::openmp::{Properties, Property};
use rove_abi::{Address, Host, Ptr, Value};
use rove_openmp::{Call, Role, Stall, Step, limits, query};
use rove_timing::{Reason, Recorder, Share};

impl From<Stall> for Stop {
    #[cold]
    fn from(stall: Stall) -> Self {
        match stall {
            Stall::Misuse(cause) => Self::fault(format!("OpenMP: {cause}")),
            Stall::Wait => Self::fault("OpenMP: a call that cannot wait has had to"),
        }
    }
}

#[inline(always)]
fn observed_call(context: &mut Context, parking: bool) -> Reply<(Call<'_>, &mut Recorder)> {
    let (runtime, scheduler) = (&context.rank.openmp, &*context.rank);
    let thread = match &mut context.state.openmp {
        Some(thread) => thread,
        absent => absent.insert(Box::new(runtime.adopt(context.state.id)?)),
    };
    Ok((
        Call {
            runtime,
            thread,
            scheduler,
            parking,
        },
        &mut context.state.recorder,
    ))
}

/// For a call that never waits.
#[inline(always)]
fn call(context: &mut Context) -> Reply<Call<'_>> {
    Ok(observed_call(context, false)?.0)
}

/// Makes a call that never waits, and that programs may make every few nanoseconds.
#[inline(always)]
fn quickly<T>(context: &mut Context, step: impl FnOnce(&mut Call) -> Step<T>) -> Reply<T> {
    let (mut call, recorder) = observed_call(context, false)?;
    let began_ns = recorder.begin_quick_call();
    let result = step(&mut call)?;
    recorder.end_quick_call(began_ns);
    Ok(result)
}

/// Repeats a call until it need not wait, and goes back to the program.
#[inline(always)]
fn eventually<T>(context: &mut Context, step: impl Fn(&mut Call) -> Step<T>) -> Reply<T> {
    let result = until_done(context, Reason::Construct, |call, _| step(call))?;
    resume_program(context);
    Ok(result)
}

#[inline(always)]
fn until_done<T>(
    context: &mut Context,
    reason: Reason,
    step: impl Fn(&mut Call, &mut Recorder) -> Step<T>,
) -> Reply<T> {
    context.wait_within_rank(None, |context, parking| {
        let (mut call, recorder) = observed_call(context, parking)?;
        match step(&mut call, recorder) {
            Err(Stall::Wait) if reason == Reason::Region && call.thread.is_idle() => {
                recorder.rest()
            }
            Err(Stall::Wait) => {}
            step => return Ok(Some(step?)),
        }
        recorder.wait(reason);
        Ok(None)
    })
}

/// The thread goes back to the program's code, which may be a task's.
#[inline(always)]
fn resume_program(context: &mut Context) {
    let in_task = (context.state.openmp.as_ref()).is_some_and(|thread| thread.in_explicit_task());
    context.state.recorder.set_in_task(in_task);
    context.state.recorder.resume();
}

/// `None` unless the constructs that the thread meets are those of an outermost region.
#[inline(always)]
fn outermost_role(context: &Context) -> Option<Role> {
    let thread = context.state.openmp.as_ref()?;
    thread.role().filter(|_| thread.is_in_outermost_region())
}

#[inline(always)]
fn take_share(context: &mut Context, share: Share) {
    if outermost_role(context).is_some() {
        context.state.recorder.take_share(share);
    }
}

#[inline(always)]
fn read_list<T: Value>(context: &Context, first: Ptr<T>, count: usize) -> Reply<Vec<T>> {
    match count {
        0 => Ok(Vec::new()),
        1..=limits::LIST => Ok(context
            .rank
            .memory
            .view()
            .array(first, count)?
            .iter()
            .collect::<Result<_, _>>()?),
        _ => Err(Stall::Misuse(limits::TOO_LONG_A_LIST).into()),
    }
}

impl Properties for Context {
    /// A stack or an allocator's pool may be larger than the guest can count.
    fn get(&mut self, property: Property, level: i32) -> Reply<usize> {
        let value = query::get(&mut call(self)?, property, level)?;
        Ok(value.min(self.width().last_address().0 as usize))
    }

    fn set(&mut self, property: Property, value: usize) -> Reply<()> {
        Ok(query::set(&mut call(self)?, property, value)?)
    }

    fn thread_number(&mut self) -> Reply<u32> {
        Ok(query::get(&mut call(self)?, Property::ThreadNumber, 0)? as u32)
    }

    fn team_size(&mut self) -> Reply<u32> {
        Ok(query::get(&mut call(self)?, Property::TeamSize, 0)? as u32)
    }

    fn describe_environment(&mut self, text: Address, size: usize) -> Reply<usize> {
        let whole = self.rank.openmp.environment().to_string();
        let fitting = self.rank.memory.view().span(text, size.min(whole.len()))?;
        fitting.copy_from(whole.as_bytes());
        Ok(whole.len())
    }
}
