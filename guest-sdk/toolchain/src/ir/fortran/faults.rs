//! Mends the OpenMP constructs that flang 22 gets wrong on every machine.

use anyhow::Result;
use rove_llvm::{Function, Module};

use crate::regions::calls::is_call_of;
use crate::regions::fortran::is_distributed;

/// Which argument of the calls that start a loop is its schedule.
const SCHEDULE: usize = 2;

/// A modifier of schedules that only Rove's runtime has: see `guest-sdk/c/openmp/loops.c`.
const AMONG_TEAMS_TOO: u64 = 1 << 28;

pub fn mend(module: &Module) -> Result<()> {
    mend_atomic_sizes(module);
    for function in module.functions() {
        if is_distributed(function) {
            mend_distributed_loop(module, function);
        }
    }
    Ok(())
}

/// An atomic update of a complex number passes the size of a pointer, which loses the imaginary part.
fn mend_atomic_sizes(module: &Module) {
    let entries = ["__atomic_load", "__atomic_compare_exchange"].map(|name| module.function(name));
    for call in entries.into_iter().flatten().flat_map(|it| it.calls()) {
        let copy = call.arguments().get(2).and_then(|it| it.as_instruction());
        if let Some(kind) = copy.and_then(|it| it.allocated_type()) {
            call.set_operand(0, module.integer(64, kind.size()));
        }
    }
}

/// With a `schedule` each team runs all iterations, and with a `dist_schedule` the loop is divided twice.
fn mend_distributed_loop(module: &Module, function: Function) {
    let patterns = [
        "__kmpc_for_static_init*",
        "__kmpc_dist_for_static_init*",
        "__kmpc_dispatch_init*",
    ];
    let mut starts = (function.instructions().into_iter()).filter(|it| is_call_of(*it, &patterns));
    if let Some(first) = starts.next()
        && let Some(schedule) = first.operands()[SCHEDULE].as_integer()
    {
        first.set_operand(SCHEDULE, module.integer(32, schedule | AMONG_TEAMS_TOO));
        starts.for_each(|it| it.erase());
    }
}
