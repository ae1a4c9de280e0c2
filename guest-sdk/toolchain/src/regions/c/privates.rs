//! Looks for private copies that a thread would carry from one iteration to the next.
//!
//! In unoptimized IR every variable is an `alloca`. One that is given a value before the loop is a
//! firstprivate or a constructed object. Every slice would start from that value again, so the loop
//! may only read it. Reductions' copies are the exception: each slice combines its own.

use std::collections::{HashMap, HashSet};

use rove_llvm::{Function, Instruction, Opcode, Place, Value};

use crate::regions::Verdict;
use crate::regions::calls::{is_call_of, starts_loop};

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    Write,
    /// The address goes where we do not follow it.
    Escape,
}

pub fn check(body: Function) -> Verdict {
    let instructions = &body.instructions();
    let ends_loop =
        |it: &Instruction| is_call_of(*it, &["__kmpc_for_static_fini", "__kmpc_dispatch_deinit"]);
    let start = (instructions.iter().position(|it| starts_loop(*it))).unwrap_or(0);
    let end = (instructions.iter().rposition(ends_loop)).unwrap_or(instructions.len());

    let variables = variables_by_address(instructions);
    let reductions = reduction_copies(instructions, &variables);
    let mut initialized = HashSet::new();
    for (index, instruction) in instructions.iter().enumerate() {
        for (variable, access) in accesses(*instruction, &variables) {
            let name = variable.name();
            if is_compilers(&name) || reductions.contains(&variable) {
                continue;
            }
            let name = source_name(&name);
            let in_loop = (start..end).contains(&index);
            match access {
                Access::Escape if !in_loop => {
                    return Err(format!(
                        "each thread's copy of `{name}` is an object or reference that may hold state"
                    ));
                }
                Access::Write if index < start => drop(initialized.insert(variable)),
                Access::Write if initialized.contains(&variable) => {
                    return Err(format!("it changes the firstprivate `{name}`"));
                }
                Access::Escape if initialized.contains(&variable) => {
                    return Err(format!(
                        "it takes the address of the firstprivate `{name}`, and so may change it"
                    ));
                }
                _ => {}
            }
        }
    }
    Ok(())
}

type Variables<'m> = HashMap<Value<'m>, Value<'m>>;

/// Maps each `alloca`, and each address computed from one, to that `alloca`.
fn variables_by_address<'m>(instructions: &[Instruction<'m>]) -> Variables<'m> {
    let mut variables = Variables::new();
    for instruction in instructions {
        if instruction.is(Opcode::Alloca) {
            variables.insert(instruction.value(), instruction.value());
        } else if instruction.is(Opcode::GetElementPtr)
            && let Some(&variable) = variables.get(&instruction.operands()[0])
        {
            variables.insert(instruction.value(), variable);
        }
    }
    variables
}

/// The variables whose addresses are stored in the list that `__kmpc_reduce` gets.
fn reduction_copies<'m>(
    instructions: &[Instruction<'m>],
    variables: &Variables<'m>,
) -> HashSet<Value<'m>> {
    let stores = instructions.iter().filter(|it| it.is(Opcode::Store));
    let copies = stores.filter_map(|store| match accesses(*store, variables)[..] {
        [(copy, _), (list, _)] if list.name().starts_with(".omp.reduction.red_list") => Some(copy),
        _ => None,
    });
    copies.collect()
}

fn accesses<'m>(
    instruction: Instruction<'m>,
    variables: &Variables<'m>,
) -> Vec<(Value<'m>, Access)> {
    if instruction.is(Opcode::GetElementPtr) || is_call_of(instruction, &["llvm.lifetime.*"]) {
        return Vec::new();
    }
    let copies = is_call_of(instruction, &["llvm.memcpy.*", "llvm.memset.*"]);
    let by_value = |at| {
        instruction
            .as_call()?
            .attributes(Place::Parameter(at))
            .type_of("byval")
    };
    let access = |position| match position {
        _ if instruction.is(Opcode::Load) => Access::Read,
        1 if instruction.is(Opcode::Store) => Access::Write,
        0 if copies => Access::Write,
        _ if copies || by_value(position).is_some() => Access::Read,
        _ => Access::Escape,
    };
    let operands = instruction.operands().into_iter().enumerate();
    Vec::from_iter(operands.filter_map(|(at, it)| Some((*variables.get(&it)?, access(at)))))
}

/// The loop's bounds and counters, and the ends of a range-based `for`.
fn is_compilers(variable: &str) -> bool {
    [".omp.", ".capture_expr.", "__begin", "__end", "__range"]
        .iter()
        .any(|prefix| variable.starts_with(prefix))
}

/// Clang adds `.addr` to a parameter's name, and a number to a name that is taken.
fn source_name(name: &str) -> &str {
    name.split_once(".addr").map_or(
        name.trim_end_matches(|c: char| c.is_ascii_digit()),
        |(name, _)| name,
    )
}
