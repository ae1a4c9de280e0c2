//! Looks for private copies that a thread would carry from one iteration to the next.
//!
//! In unoptimized IR every variable is an `alloca`. One that is given a value before the loop is a
//! firstprivate or a constructed object. Every slice would start from that value again, so the loop
//! may only read it. Reductions' copies are the exception: each slice combines its own.

use std::collections::{HashMap, HashSet};

use super::Verdict;
use super::calls::starts_loop;
use super::ir::{self, Function, Instruction};

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    Write,
    /// The address goes where we do not follow it.
    Escape,
}

pub fn check(body: &Function) -> Verdict {
    let instructions = &body.instructions;
    let ends_loop =
        |i: &Instruction| i.calls("__kmpc_for_static_fini") || i.calls("__kmpc_dispatch_deinit");
    let start = instructions.iter().position(starts_loop).unwrap_or(0);
    let end = instructions
        .iter()
        .rposition(ends_loop)
        .unwrap_or(instructions.len());

    let variables = variables_by_address(instructions);
    let reductions = reduction_copies(instructions, &variables);
    let mut initialized = HashSet::new();
    for (index, instruction) in instructions.iter().enumerate() {
        for (variable, access) in accesses(instruction, &variables) {
            if is_compilers(variable) || reductions.contains(variable) {
                continue;
            }
            let name = source_name(variable);
            let in_loop = (start..end).contains(&index);
            match access {
                Access::Escape if !in_loop => {
                    return Err(format!(
                        "each thread's copy of `{name}` is an object or reference that may hold state"
                    ));
                }
                Access::Write if index < start => drop(initialized.insert(variable)),
                Access::Write if initialized.contains(variable) => {
                    return Err(format!("it changes the firstprivate `{name}`"));
                }
                Access::Escape if initialized.contains(variable) => {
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

type Variables<'a> = HashMap<&'a str, &'a str>;

/// Maps each `alloca`, and each address computed from one, to that `alloca`.
fn variables_by_address<'a>(instructions: &[Instruction<'a>]) -> Variables<'a> {
    let mut variables = Variables::new();
    for instruction in instructions {
        let Some(result) = instruction.result else {
            continue;
        };
        let variable = match instruction.opcode {
            "alloca" => Some(result),
            "getelementptr" => {
                ir::names(instruction.operands).find_map(|name| variables.get(name).copied())
            }
            _ => None,
        };
        variables.extend(variable.map(|variable| (result, variable)));
    }
    variables
}

/// The variables whose addresses are stored in the list that `__kmpc_reduce` gets.
fn reduction_copies<'a>(
    instructions: &[Instruction<'a>],
    variables: &Variables<'a>,
) -> HashSet<&'a str> {
    let stores = instructions
        .iter()
        .filter(|instruction| instruction.opcode == "store");
    let copies = stores.filter_map(|store| match accesses(store, variables)[..] {
        [(copy, _), (list, _)] if list.starts_with("%.omp.reduction.red_list") => Some(copy),
        _ => None,
    });
    copies.collect()
}

fn accesses<'a>(
    instruction: &Instruction<'a>,
    variables: &Variables<'a>,
) -> Vec<(&'a str, Access)> {
    if instruction.opcode == "getelementptr" || instruction.calls("llvm.lifetime.") {
        return Vec::new();
    }
    let copies = instruction.calls("llvm.memcpy.") || instruction.calls("llvm.memset.");
    let mut accesses = Vec::new();
    for (position, operand) in instruction.operands.split(", ").enumerate() {
        let access = match (instruction.opcode, position) {
            ("load", _) => Access::Read,
            ("store", 1) => Access::Write,
            (_, 0) if copies => Access::Write,
            _ if copies || operand.contains(" byval(") => Access::Read,
            _ => Access::Escape,
        };
        accesses
            .extend(ir::names(operand).filter_map(|name| Some((*variables.get(name)?, access))));
    }
    accesses
}

/// The loop's bounds and counters, and the ends of a range-based `for`.
fn is_compilers(variable: &str) -> bool {
    [
        "%.omp.",
        "%.capture_expr.",
        "%__begin",
        "%__end",
        "%__range",
    ]
    .iter()
    .any(|prefix| variable.starts_with(prefix))
}

/// Clang adds `.addr` to a parameter's name, and a number to a name that is taken.
fn source_name(variable: &str) -> &str {
    let name = ir::bare(variable);
    name.split_once(".addr").map_or(
        name.trim_end_matches(|c: char| c.is_ascii_digit()),
        |(name, _)| name,
    )
}
