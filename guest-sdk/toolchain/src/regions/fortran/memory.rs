//! Finds what each pointer in a region's function may point to.
//!
//! Flang keeps private arrays on the heap, behind descriptors that it copies at each use. So the analysis
//! follows pointers through memory. It ignores the order of instructions, and the fields of an object.

use std::collections::{HashMap, HashSet};

use rove_llvm::{Call, Instruction, Kind, Opcode, Value};

use super::library;
use crate::regions::calls::is_call_of;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Object<'m> {
    /// Memory of this call of the region: an `alloca`, or all that a call has allocated.
    Private(Value<'m>),
    /// The list of the variables that the region has captured.
    Captures,
    /// A global or a captured variable.
    Shared(Value<'m>),
    /// All that such a variable points to.
    Behind(Value<'m>),
}

pub type Objects<'m> = HashSet<Object<'m>>;

const COPIES: &[&str] = &["llvm.memcpy.*", "llvm.memmove.*"];

/// These change none of the program's variables.
#[rustfmt::skip]
pub const BOOKKEEPING: &[&str] = &[
    "__kmpc_*", "malloc", "free", "llvm.lifetime.*", "llvm.stacksave*", "llvm.stackrestore*",
];

#[derive(Default)]
pub struct Memory<'m> {
    targets: HashMap<Value<'m>, Objects<'m>>,
    /// What the pointers that are stored in an object point to.
    contents: HashMap<Object<'m>, Objects<'m>>,
}

impl<'m> Memory<'m> {
    pub fn analyze(instructions: &[Instruction<'m>]) -> Self {
        let mut memory = Memory::default();
        loop {
            let known = memory.size();
            instructions.iter().for_each(|it| memory.learn(*it));
            if memory.size() == known {
                return memory;
            }
        }
    }

    fn size(&self) -> usize {
        let sets = self.targets.values().chain(self.contents.values());
        sets.map(HashSet::len).sum()
    }

    fn learn(&mut self, instruction: Instruction<'m>) {
        let (own, operands) = (Object::Private(instruction.value()), instruction.operands());
        if instruction.is(Opcode::Store) {
            self.store(self.targets(operands[1]), &self.targets(operands[0]));
        } else if is_call_of(instruction, COPIES) {
            self.store(
                self.targets(operands[0]),
                &self.loaded(operands[1], instruction),
            );
        } else if instruction.as_call().is_some() && !is_call_of(instruction, &["llvm.*"]) {
            // It may allocate the parts of what it changes, as assignment does.
            self.store(self.changed(instruction), &Objects::from([own]));
        }
        if !matches!(
            instruction.kind().kind(),
            Kind::Pointer | Kind::Struct | Kind::Array
        ) {
            return;
        }
        let targets = if instruction.is(Opcode::Alloca) || instruction.as_call().is_some() {
            Objects::from([own])
        } else if instruction.is(Opcode::Load) {
            self.loaded(operands[0], instruction)
        } else {
            operands.iter().flat_map(|it| self.targets(*it)).collect()
        };
        self.targets
            .entry(instruction.value())
            .or_default()
            .extend(targets);
    }

    fn store(&mut self, places: Objects<'m>, targets: &Objects<'m>) {
        for place in places {
            self.contents.entry(place).or_default().extend(targets);
        }
    }

    pub fn targets(&self, pointer: Value<'m>) -> Objects<'m> {
        if pointer.is_parameter() {
            return Objects::from([Object::Captures]);
        }
        let globals = pointer
            .globals()
            .into_iter()
            .map(|it| Object::Shared(it.value()));
        let computed = self.targets.get(&pointer).into_iter().flatten().copied();
        globals.chain(computed).collect()
    }

    fn loaded(&self, address: Value<'m>, load: Instruction<'m>) -> Objects<'m> {
        let places = self.targets(address).into_iter();
        let each = places.flat_map(|place| match place {
            Object::Captures => Objects::from([Object::Shared(load.value())]),
            _ => self.contents(place),
        });
        each.collect()
    }

    fn contents(&self, place: Object<'m>) -> Objects<'m> {
        match place {
            Object::Shared(variable) | Object::Behind(variable) => {
                [Object::Behind(variable)].into()
            }
            _ => self.contents.get(&place).cloned().unwrap_or_default(),
        }
    }

    pub fn reachable(&self, pointers: &[Value<'m>]) -> Objects<'m> {
        self.closure(pointers.iter().flat_map(|it| self.targets(*it)).collect())
    }

    fn closure(&self, objects: Objects<'m>) -> Objects<'m> {
        let mut pending = Vec::from_iter(objects);
        let mut reached = Objects::new();
        while let Some(object) = pending.pop() {
            if reached.insert(object) {
                pending.extend(self.contents(object));
            }
        }
        reached
    }

    /// What an instruction reads, unless it is a call that this module knows nothing of.
    pub fn read(&self, instruction: Instruction<'m>) -> Objects<'m> {
        if instruction.is(Opcode::Load) && instruction.is_used() {
            self.targets(instruction.operands()[0])
        } else if is_call_of(instruction, COPIES) {
            self.targets(instruction.operands()[1])
        } else if instruction
            .as_call()
            .is_some_and(library::changes_only_first)
        {
            self.reachable(&instruction.operands())
        } else {
            Objects::new()
        }
    }

    /// What an instruction may write. That includes all whose address goes where it is not followed.
    pub fn changed(&self, instruction: Instruction<'m>) -> Objects<'m> {
        let operands = instruction.operands();
        let is_compared = |user: Value| {
            user.as_instruction()
                .is_some_and(|it| it.is(Opcode::Compare))
        };
        if let Some(call) = instruction.as_call() {
            self.changed_by(call)
        } else if instruction.is(Opcode::Store) {
            self.written(operands[1], self.targets(operands[0]))
        } else if instruction.is(Opcode::AtomicUpdate) || instruction.is(Opcode::CompareExchange) {
            self.targets(operands[0])
        } else if instruction.is(Opcode::PointerToInteger)
            && !instruction.users().into_iter().all(is_compared)
        {
            self.reachable(&operands)
        } else {
            Objects::new()
        }
    }

    fn changed_by(&self, call: Call<'m>) -> Objects<'m> {
        let arguments = call.arguments();
        if is_call_of(*call, BOOKKEEPING) || library::is_output(call) {
            return Objects::new();
        }
        if is_call_of(*call, COPIES) {
            return self.written(arguments[0], self.loaded(arguments[1], *call));
        }
        let only_first = library::changes_only_first(call);
        let mut changed = self.reachable(if only_first {
            &arguments[..1]
        } else {
            &arguments
        });
        changed.insert(Object::Private(call.value()));
        changed
    }

    /// `stored` are the targets of the pointers that go to `address`.
    fn written(&self, address: Value<'m>, stored: Objects<'m>) -> Objects<'m> {
        let mut written = self.targets(address);
        if written.iter().any(|it| !matches!(it, Object::Private(_))) {
            written.extend(self.closure(stored));
        }
        written
    }
}
