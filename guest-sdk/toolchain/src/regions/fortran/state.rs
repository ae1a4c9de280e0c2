//! Looks for what would differ if the code around a region's loop ran once for each slice.
//!
//! A private variable that gets a value before the loop would start from that value again, so the loop may
//! only read it. Reductions' copies are the exception: each slice combines its own.

use rove_llvm::{Function, Instruction};

use super::library;
use super::memory::{BOOKKEEPING, Memory, Object, Objects};
use super::phases::{Phase, Phases};
use crate::regions::Verdict;
use crate::regions::calls::{is_call_of, is_mathematics};

/// Which argument of `__kmpc_reduce` lists the copies.
const REDUCTION_LIST: usize = 4;

pub fn check<'m>(body: Function<'m>, phases: &Phases<'m>) -> Verdict {
    let instructions = body.instructions();
    let memory = Memory::analyze(&instructions);
    let during = |phase| {
        (instructions.iter().copied()).filter(move |it| phases.of(it.block()) == Some(phase))
    };
    let changed_during =
        |phase| -> Objects { during(phase).flat_map(|it| memory.changed(it)).collect() };
    let copies = reduction_copies(&instructions, &memory);

    // Such a call is of a reduction's initializer.
    let calls = during(Phase::SettingUp).filter(|it| has_other_effects(*it));
    for instruction in calls
        .chain(during(Phase::Before))
        .chain(during(Phase::After))
    {
        let may_change = |it: &Object| matches!(it, Object::Private(_)) && !copies.contains(it);
        if has_other_effects(instruction) || !memory.changed(instruction).iter().all(may_change) {
            return Err(format!("it does more than its loop{}", place(instruction)));
        }
    }

    let mut initialized =
        &(&changed_during(Phase::SettingUp) | &changed_during(Phase::Before)) - &copies;
    initialized.retain(|it| matches!(it, Object::Private(_)));
    if let Some(change) =
        during(Phase::Loop).find(|it| !memory.changed(*it).is_disjoint(&initialized))
    {
        let verb = if change.as_call().is_some() && !is_call_of(change, &["llvm.*"]) {
            "may change"
        } else {
            "changes"
        };
        return Err(format!(
            "it {verb} a firstprivate variable, or a private one with an initial state{}",
            place(change)
        ));
    }

    let mut results = changed_during(Phase::Combining);
    results.retain(|it| !matches!(it, Object::Private(_)));
    if during(Phase::Before).any(|it| !memory.read(it).is_disjoint(&results)) {
        return Err("before its loop it reads a variable that it reduces into".into());
    }
    Ok(())
}

fn reduction_copies<'m>(instructions: &[Instruction<'m>], memory: &Memory<'m>) -> Objects<'m> {
    let calls = instructions
        .iter()
        .filter(|it| is_call_of(**it, &["__kmpc_reduce*"]));
    let lists = Vec::from_iter(calls.map(|it| it.operands()[REDUCTION_LIST]));
    &memory.reachable(&lists) - &lists.iter().flat_map(|it| memory.targets(*it)).collect()
}

/// Whether it may do more than [`Memory::changed`] says.
fn has_other_effects(instruction: Instruction) -> bool {
    instruction.as_call().is_some_and(|call| {
        !is_call_of(instruction, BOOKKEEPING)
            && !is_call_of(instruction, &["llvm.*"])
            && !library::changes_only_first(call)
            && !is_mathematics(&call.callee().name())
    })
}

fn place(instruction: Instruction) -> String {
    (instruction.line()).map_or(String::new(), |line| format!(", in line {line}"))
}
