//! Tasks and task groups.

use super::{call, eventually, quickly, read_list, resume_program};
use crate::host::{Context, Reply};
use rove_abi::openmp::{Action, Dependence, TaskFlags, Tasks};
use rove_abi::{Address, Ptr};
use rove_openmp::{Call, Step, group, task};

/// As [`quickly`], for a call that may begin or end a task.
#[inline(always)]
fn among_tasks<T>(context: &mut Context, step: impl FnOnce(&mut Call) -> Step<T>) -> Reply<T> {
    let result = quickly(context, step)?;
    resume_program(context);
    Ok(result)
}

impl Tasks for Context {
    fn submit(
        &mut self,
        data: Address,
        flags: TaskFlags,
        list: Ptr<Dependence>,
        count: u32,
    ) -> Reply<Action> {
        let dependences = read_list(self, list, count as usize)?;
        self.state.recorder.count_task();
        among_tasks(self, |call| task::submit(call, data, flags, &dependences))
    }

    fn end_task(&mut self, detached: bool) -> Reply<u32> {
        among_tasks(self, |call| task::end(call, detached))
    }

    fn fulfil(&mut self, id: u32) -> Reply<()> {
        Ok(task::fulfil(&mut call(self)?, id)?)
    }

    fn await_children(&mut self) -> Reply<Action> {
        eventually(self, task::await_children)
    }

    fn await_dependences(&mut self, list: Ptr<Dependence>, count: u32) -> Reply<Action> {
        let dependences = read_list(self, list, count as usize)?;
        eventually(self, |call| task::await_dependences(call, &dependences))
    }

    fn yield_task(&mut self) -> Reply<Action> {
        among_tasks(self, task::yield_task)
    }

    fn begin_group(&mut self) -> Reply<()> {
        Ok(group::begin(&mut call(self)?)?)
    }

    fn end_group(&mut self) -> Reply<Action> {
        eventually(self, group::end)
    }

    fn group_reductions(&mut self, replacement: Address) -> Reply<Address> {
        Ok(group::reductions(&mut call(self)?, replacement))
    }
}
