//! Lets a program see the `errno` that a mathematical function sets.
//!
//! Clang takes those functions to set none, so it may move, drop and vectorize their calls, and `sqrt` is
//! one instruction. Only the calls after which this file may read `errno` give that up.

use std::collections::{HashMap, HashSet};

use rove_llvm::{
    Block, Builder, Call, Function, Instruction, Kind, Module, Opcode, Place, Signature, Value,
};

/// The functions that can fail, without their suffixes.
#[rustfmt::skip]
const FUNCTIONS: &[&str] = &[
    "acos", "acosh", "asin", "atan2", "atanh", "cos", "cosh", "erfc", "exp", "exp10", "exp2", "expm1", "fdim", "fmod",
    "hypot", "ilogb", "ldexp", "lgamma", "log", "log10", "log1p", "log2", "nextafter", "nexttoward", "pow",
    "remainder", "scalbln", "scalbn", "sin", "sincos", "sinh", "sqrt", "tan", "tgamma", "cabs",
];

const ADDRESS_OF_ERRNO: &str = "__errno_location";

/// These print it.
const READERS: [&str; 5] = ["perror", "err", "verr", "warn", "vwarn"];

pub fn keep_observed(module: &Module) {
    for instruction in Search::default().before_reads(module) {
        match instruction.as_call() {
            Some(call) => keep_call(module, call),
            None if instruction.is(Opcode::RealRemainder) => {
                call_library(module, instruction, "fmod")
            }
            None => {}
        }
    }
}

/// Goes back from each read of `errno` to the assignments of it, through the file's callers and callees.
#[derive(Default)]
struct Search<'m> {
    /// In the order of their discovery, so that the output is always the same.
    found: Vec<Instruction<'m>>,
    seen: HashSet<Instruction<'m>>,
    /// The functions that have been taken as a whole, and those whose predecessors are known.
    called: HashSet<Function<'m>>,
    mapped: HashSet<Function<'m>>,
    /// The instructions that can run just before each.
    predecessors: HashMap<Instruction<'m>, Vec<Instruction<'m>>>,
}

impl<'m> Search<'m> {
    fn before_reads(mut self, module: &'m Module) -> Vec<Instruction<'m>> {
        let calls_of = |name| module.function(name).into_iter().flat_map(|it| it.calls());
        let uses = calls_of(ADDRESS_OF_ERRNO).flat_map(|call| call.users());
        let reads = uses
            .filter_map(Value::as_instruction)
            .filter(|it| !assigns_errno(*it));
        let mut waiting =
            Vec::from_iter(reads.chain(READERS.into_iter().flat_map(calls_of).map(|it| *it)));
        let (mut passed, mut assigners) = (HashSet::new(), HashSet::new());
        while let Some(later) = waiting.pop() {
            self.map(later.block().function());
            for earlier in self.predecessors[&later].clone() {
                if assigns_errno(earlier) {
                    // A call that is free to move could sink below the assignment, and fail there.
                    let around = earlier.block().function();
                    if assigners.insert(around) {
                        let all = around.instructions().into_iter();
                        all.filter(|it| !is_sqrt(*it)).for_each(|it| self.note(it));
                    }
                    continue;
                }
                // Otherwise it is the call that is still running.
                if earlier.block().function() == later.block().function() {
                    self.take(earlier);
                }
                waiting.extend(passed.insert(earlier).then_some(earlier));
            }
        }
        self.found
    }

    fn note(&mut self, instruction: Instruction<'m>) {
        if self.seen.insert(instruction) {
            self.found.push(instruction);
        }
    }

    /// Takes an instruction, and all that it may run in this file.
    fn take(&mut self, instruction: Instruction<'m>) {
        let mut waiting = vec![instruction];
        while let Some(instruction) = waiting.pop() {
            self.note(instruction);
            let callee = instruction
                .as_call()
                .and_then(|it| it.callee().as_function());
            if let Some(callee) = callee.filter(|it| self.called.insert(*it)) {
                waiting.extend(callee.instructions());
            }
        }
    }

    fn map(&mut self, function: Function<'m>) {
        if !self.mapped.insert(function) {
            return;
        }
        let mut link = |earlier, later| self.predecessors.entry(later).or_default().extend(earlier);
        let blocks = function.blocks();
        let bodies: HashMap<Block, _> = blocks.iter().map(|it| (*it, it.instructions())).collect();
        for block in &blocks {
            let body = &bodies[block];
            link(None, body[0]);
            body.windows(2)
                .for_each(|pair| link(Some(pair[0]), pair[1]));
            for next in block.successors() {
                link(body.last().copied(), bodies[&next][0]);
            }
        }
        for call in function.calls() {
            link(Some(*call), bodies[&blocks[0]][0]);
        }
    }
}

fn assigns_errno(instruction: Instruction) -> bool {
    let address = || instruction.operands()[1].as_call();
    instruction.is(Opcode::Store)
        && address().is_some_and(|it| it.callee().name() == ADDRESS_OF_ERRNO)
}

/// It becomes an instruction, which never sets `errno`.
fn is_sqrt(instruction: Instruction) -> bool {
    (instruction.as_call()).is_some_and(|it| it.callee().name().starts_with("llvm.sqrt."))
}

fn keep_call<'m>(module: &'m Module, call: Call<'m>) {
    let Some(callee) = call.callee().as_function().filter(|it| it.is_declaration()) else {
        return;
    };
    let name = callee.name();
    match name
        .strip_prefix("llvm.")
        .and_then(|it| it.split('.').next())
    {
        Some(stem) if FUNCTIONS.contains(&stem) => call_library(module, *call, stem),
        None if [Some(&*name), name.strip_suffix(['f', 'l'])]
            .iter()
            .flatten()
            .any(|it| FUNCTIONS.contains(it)) =>
        {
            // The other calls have the attribute themselves.
            callee.attributes(Place::Whole).remove("memory");
            call.attributes(Place::Whole).remove("memory");
        }
        _ => {}
    }
}

/// Replaces an intrinsic or an instruction by a call of the function that clang made it from.
fn call_library<'m>(module: &'m Module, old: Instruction<'m>, stem: &str) {
    let arguments = old
        .as_call()
        .map_or_else(|| old.operands(), Call::arguments);
    let kind = arguments[0].kind();
    let suffix = match (kind.kind(), kind.size()) {
        (Kind::Real, 4) => "f",
        (Kind::Real, 8) => "",
        (Kind::Real, 16) => "l",
        _ => return,
    };
    let (builder, signature) = (
        Builder::before(old),
        Signature::fixed(kind, arguments.iter().map(|it| it.kind())),
    );
    let call = |stem| {
        let function = module.declare(&format!("{stem}{suffix}"), &signature);
        builder
            .call_as(&signature, function.value(), &arguments)
            .value()
    };
    old.pass_uses_to(match stem {
        "sincos" => builder.assemble(old.kind(), &["sin", "cos"].map(call)),
        _ => call(stem),
    });
    old.erase();
}
