//! The verdicts for Fortran, from flang's IR alone.
//!
//! Flang compiles `parallel do` as a `parallel` around a `do`, so a region qualifies by what it does and
//! not by how it was written. Apart from its one loop, it may only set up and clear away private
//! variables, and combine reductions.

mod library;
mod memory;
mod phases;
mod state;

use anyhow::Result;
use rove_llvm::{Call, Function, Instruction, Linkage, Module, Opcode, Value};

use super::calls::{self, is_call_of};
use super::{Fork, NUM_THREADS, SECTION, Verdict, forks, records};
use crate::object;
use phases::{Phase, Phases};

/// Adds [`SECTION`] to a module as flang wrote it, and gives each region a location that names its file.
pub fn record(module: &Module) -> Result<()> {
    let forks = forks(module);
    let verdicts = Vec::from_iter(forks.iter().map(|fork| (location(fork), judge(fork))));
    for (fork, (location, _)) in forks.iter().zip(&verdicts) {
        set_location(module, fork.call, location);
    }
    object::add_records(module, SECTION, &records(verdicts.into_iter()))
}

/// Flang calls every file `FIRModule`.
fn location(fork: &Fork) -> String {
    let fields = Vec::from_iter(fork.location.split(';'));
    let ["", _, function, line, column, ..] = fields[..] else {
        return fork.location.clone();
    };
    let line = first_line_of_sections(fork).map_or(line.into(), |line| line.to_string());
    format!(";{};{function};{line};{column};;", fork.call.file())
}

/// Flang gives `parallel sections` the place of whatever came before it.
fn first_line_of_sections(fork: &Fork) -> Option<u32> {
    let start = calls::only_loop(fork.body).ok()?;
    let earlier = start
        .line()
        .filter(|_| start.operands()[0] == fork.call.operands()[0])?;
    let blocks = fork.body.blocks().into_iter();
    let sections = blocks.filter(|block| block.name().starts_with("omp.section.region"));
    let lines = sections
        .flat_map(|it| it.instructions())
        .filter_map(Instruction::line);
    lines.filter(|line| *line > earlier).min()
}

fn set_location<'m>(module: &'m Module, call: Call<'m>, location: &str) {
    let ident = call.operands()[0]
        .as_variable()
        .and_then(|it| it.initializer());
    let mut fields = ident.expect("a fork's location was read").parts();
    fields.truncate(fields.len() - 2);
    fields.push(module.integer(32, location.len() as u64));
    let add = |value| {
        module
            .add_variable("region", Linkage::Private, value)
            .value()
    };
    fields.push(add(module.text(location)));
    call.set_operand(0, add(module.structure(&fields)));
}

fn judge(fork: &Fork) -> Verdict {
    let has_same_place = |it: &Instruction| it.operands()[0] == fork.call.operands()[0];
    let mut around = fork.call.block().function().instructions().into_iter();
    if around.any(|it| is_call_of(it, &["__kmpc_push_num_threads*"]) && has_same_place(&it)) {
        return Err(NUM_THREADS.into());
    }
    if is_distributed(fork.body) {
        return Err("it shares its loop with other teams".into());
    }
    let phases = Phases::find(fork.body)?;
    calls::check(fork.body, &|call| exception(call, &phases), &demangle)?;
    state::check(fork.body, &phases)
}

/// Whether it is the parallel region of a `distribute parallel do`.
pub fn is_distributed(function: Function) -> bool {
    let blocks = function.blocks();
    let has = |prefix| blocks.iter().any(|it| it.name().starts_with(prefix));
    has("omp.distribute.region") && has("omp.wsloop.region")
}

fn exception<'m>(call: Call<'m>, phases: &Phases<'m>) -> Option<Verdict> {
    match call.callee().as_function()?.name().as_str() {
        // A procedure looks up each such variable of the modules that it uses, needed or not.
        "__kmpc_threadprivate_cached" if !is_needed(call.value()) => Some(Ok(())),
        "__kmpc_threadprivate_cached" => Some(Err(calls::thread_local(
            &call.arguments()[2].name(),
            &demangle,
        ))),
        "__kmpc_barrier" => match phases.of(call.block()) {
            Some(Phase::After) => Some(Ok(())),
            Some(Phase::SettingUp | Phase::Before) => Some(Err(
                "has a barrier before its loop, as for `linear`, or a variable that is both \
                 firstprivate and lastprivate"
                    .into(),
            )),
            _ => None,
        },
        _ => library::judge(call),
    }
}

fn is_needed(address: Value) -> bool {
    let is_offset = |it: Value| {
        it.as_instruction()
            .is_some_and(|it| it.is(Opcode::GetElementPtr))
    };
    (address.users().into_iter()).any(|user| !is_offset(user) || is_needed(user))
}

/// An external name has an underscore after it. Others are as in `_QMmoduleFhostPname`, where only the
/// tags are capitals.
fn demangle(symbol: &str) -> String {
    let name = match symbol.strip_prefix("_Q") {
        Some(path) => path.rsplit(char::is_uppercase).next(),
        None => symbol.strip_suffix('_'),
    };
    name.unwrap_or(symbol).into()
}
