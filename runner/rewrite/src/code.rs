//! Writes the body of a function: named labels, extra locals, and the control memory.

use std::collections::HashMap;

use wasm_encoder::{
    BlockType, BranchHint, Encode, Function, Instruction, InstructionSink, MemArg, ValType,
};

use crate::body::Label;
use crate::frames::Item;
use crate::integers::Integers;
use crate::symbols::{CONTROL_MEMORY, GUEST_MEMORY};
use crate::{ValueType, abi, control};

/// The name of a label in the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// Where branches to an original label go.
    Original(Label),
    /// Where an `if` that was taken apart goes on a false condition.
    Else(Label),
    /// Where resuming joins the normal path.
    Join(Item),
    /// The code that saves a region's locals.
    Save(usize),
    /// From [`Code::fresh`].
    Fresh(usize),
}

/// What an extra local is for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Extra {
    /// The operand at this height, while the stack is emptied for a site.
    Operand(usize),
    /// Holds a value for a few instructions.
    Scratch(usize),
    /// One of a loop's counters, as it was at the top of the strip.
    Counter(usize),
    /// The same for one of its streams of addresses.
    Stream(usize),
    /// A local of the callee whose shortcut is being written.
    Borrowed(u32),
    /// The length of one step of a long copy or fill.
    Step,
}

#[derive(Clone, Copy)]
pub enum Hint {
    Rarely = 0,
    Mostly = 1,
}

pub struct Code {
    bytes: Vec<u8>,
    hints: Vec<BranchHint>,
    origins: Vec<Origin>,
    params: usize,
    locals: Vec<ValType>,
    extras: HashMap<(Extra, ValType), u32>,
    labels: Vec<Target>,
    heights: HashMap<Target, usize>,
    fresh: usize,
}

/// From `start` on, the code stands for the instruction at `offset` in the original body.
#[derive(Clone, Copy)]
pub struct Origin {
    pub start: u32,
    pub offset: u32,
}

/// A function's body as encoded, without its size.
pub struct Finished {
    pub body: Vec<u8>,
    pub hints: Vec<BranchHint>,
    /// By rising start.
    pub origins: Vec<Origin>,
    pub locals: usize,
}

impl Code {
    /// `locals` begins with the parameters.
    pub fn new(params: usize, locals: Vec<ValType>) -> Code {
        let mut code = Code {
            bytes: Vec::new(),
            hints: Vec::new(),
            origins: Vec::new(),
            params,
            locals,
            extras: HashMap::new(),
            labels: Vec::new(),
            heights: HashMap::new(),
            fresh: 0,
        };
        code.opened(Target::Original(0));
        code
    }

    pub fn finish(mut self) -> Finished {
        self.end();
        assert!(self.labels.is_empty(), "labels are left open");
        let declared = self.locals[self.params..].iter().copied();
        let mut body = Function::new_with_locals_types(declared).into_raw_body();
        for hint in &mut self.hints {
            hint.branch_func_offset += body.len() as u32;
        }
        for origin in &mut self.origins {
            origin.start += body.len() as u32;
        }
        body.extend(self.bytes);
        Finished {
            body,
            hints: self.hints,
            origins: self.origins,
            locals: self.locals.len(),
        }
    }

    /// For instructions that neither open, close nor name a label.
    pub fn ops(&mut self) -> InstructionSink<'_> {
        InstructionSink::new(&mut self.bytes)
    }

    pub fn integers(&mut self, ty: ValueType) -> Integers<'_> {
        Integers::new(self.ops(), ty)
    }

    pub fn note_origin(&mut self, offset: u32) {
        let start = self.bytes.len() as u32;
        self.origins.push(Origin { start, offset });
    }

    pub fn instruction(&mut self, instruction: &Instruction) {
        instruction.encode(&mut self.bytes);
    }

    pub fn raw(&mut self, instruction: &[u8]) {
        self.bytes.extend_from_slice(instruction);
    }

    pub fn extra(&mut self, extra: Extra, ty: ValueType) -> u32 {
        *self.extras.entry((extra, ty.lowered())).or_insert_with(|| {
            self.locals.push(ty.lowered());
            self.locals.len() as u32 - 1
        })
    }

    pub fn scratch(&mut self, number: usize) -> u32 {
        self.extra(Extra::Scratch(number), ValueType::I32)
    }

    /// Pops values into scratch locals.
    pub fn set_aside(&mut self, types: &[ValueType]) -> Vec<u32> {
        let numbered = types.iter().enumerate();
        let locals = numbered.map(|(number, &ty)| self.extra(Extra::Scratch(number), ty));
        let locals: Vec<u32> = locals.collect();
        for &local in locals.iter().rev() {
            self.ops().local_set(local);
        }
        locals
    }

    pub fn get_all(&mut self, locals: &[u32]) {
        for &local in locals {
            self.ops().local_get(local);
        }
    }

    pub fn fresh(&mut self) -> Target {
        self.fresh += 1;
        Target::Fresh(self.fresh)
    }

    /// Names the label of a construct whose opening has just been written.
    pub fn opened(&mut self, target: Target) {
        self.heights.insert(target, self.labels.len());
        self.labels.push(target);
    }

    pub fn block(&mut self, target: Target, ty: BlockType) {
        self.ops().block(ty);
        self.opened(target);
    }

    pub fn fresh_block(&mut self, ty: BlockType) -> Target {
        let target = self.fresh();
        self.block(target, ty);
        target
    }

    pub fn fresh_loop(&mut self) -> Target {
        let target = self.fresh();
        self.ops().loop_(BlockType::Empty);
        self.opened(target);
        target
    }

    /// Opens an `if` without results.
    pub fn when(&mut self) {
        let target = self.fresh();
        self.ops().if_(BlockType::Empty);
        self.opened(target);
    }

    pub fn end(&mut self) {
        self.ops().end();
        self.labels.pop();
    }

    pub fn close(&mut self, target: Target) {
        assert_eq!(self.innermost(), target, "labels close out of order");
        self.end();
    }

    pub fn innermost(&self) -> Target {
        self.labels[self.labels.len() - 1]
    }

    pub fn depth(&self, target: Target) -> u32 {
        (self.labels.len() - 1 - self.heights[&target]) as u32
    }

    pub fn br(&mut self, target: Target) {
        let depth = self.depth(target);
        self.ops().br(depth);
    }

    pub fn br_if(&mut self, target: Target) {
        let depth = self.depth(target);
        self.ops().br_if(depth);
    }

    /// The default comes last.
    pub fn br_table(&mut self, targets: impl IntoIterator<Item = Target>) {
        let mut depths: Vec<u32> = targets.into_iter().map(|it| self.depth(it)).collect();
        let default = depths.pop().expect("a table has a default");
        self.ops().br_table(depths, default);
    }

    /// Tells how often the next `if` or `br_if` is taken.
    pub fn hint(&mut self, hint: Hint) -> &mut Code {
        self.hints.push(BranchHint {
            branch_func_offset: self.bytes.len() as u32,
            branch_hint_value: hint as u32,
        });
        self
    }

    /// Moves the code up to the next label or branch out of the hot path. Cranelift takes the hint
    /// before it folds the branch.
    pub fn cold(&mut self) {
        let cold = self.fresh_block(BlockType::Empty);
        self.ops().i32_const(1);
        self.hint(Hint::Rarely).br_if(cold);
        self.ops().unreachable();
        self.end();
    }

    /// Has these locals computed here, and be new values from here on. Cranelift would otherwise
    /// put arithmetic off until a store needs it, or repeat it at each use. This takes no
    /// instruction: it takes them for a loop's variables before it finds that the loop never repeats.
    pub fn settle(&mut self, locals: &[(u32, ValueType)]) {
        if locals.is_empty() {
            return;
        }
        let never = self.fresh_loop();
        for &(local, ty) in locals {
            self.ops().local_get(local);
            self.zero(ty);
            self.ops().local_set(local);
        }
        self.ops().i32_const(0);
        self.br_if(never);
        for &(local, _) in locals.iter().rev() {
            self.ops().local_set(local);
        }
        self.close(never);
    }

    /// A `br_if` without operands that is seldom taken. Cranelift would put the moves that it needs
    /// in the way of the other path, and a hint on the `br_if` itself would make its target cold.
    pub fn br_aside_if(&mut self, target: Target) {
        self.hint(Hint::Rarely).when();
        self.br(target);
        self.end();
    }

    pub fn zero(&mut self, ty: ValueType) {
        let mut ops = self.ops();
        match ty {
            ValueType::I32 => ops.i32_const(0),
            ValueType::I64 => ops.i64_const(0),
            ValueType::F32 => ops.f32_const(0.0.into()),
            ValueType::F64 => ops.f64_const(0.0.into()),
            ValueType::V128 | ValueType::Exception => ops.v128_const(0),
        };
    }

    /// Loads from the control memory, at an offset from the address on the stack.
    pub fn load(&mut self, ty: ValueType, offset: u32) {
        let (mut ops, at) = (self.ops(), control_at(offset, 1));
        match ty {
            ValueType::I32 => ops.i32_load(at),
            ValueType::I64 => ops.i64_load(at),
            ValueType::F32 => ops.f32_load(at),
            ValueType::F64 => ops.f64_load(at),
            ValueType::V128 | ValueType::Exception => ops.v128_load(at),
        };
    }

    pub fn store(&mut self, ty: ValueType, offset: u32) {
        let (mut ops, at) = (self.ops(), control_at(offset, 1));
        match ty {
            ValueType::I32 => ops.i32_store(at),
            ValueType::I64 => ops.i64_store(at),
            ValueType::F32 => ops.f32_store(at),
            ValueType::F64 => ops.f64_store(at),
            ValueType::V128 | ValueType::Exception => ops.v128_store(at),
        };
    }

    pub fn load_at(&mut self, ty: ValueType, address: u32) {
        self.ops().i32_const(0);
        self.load(ty, address);
    }

    pub fn store_local_at(&mut self, ty: ValueType, local: u32, address: u32) {
        self.ops().i32_const(0).local_get(local);
        self.store(ty, address);
    }

    pub fn word(&mut self, address: u32) {
        self.load_at(ValueType::I32, address);
    }

    pub fn set_word(&mut self, address: u32, value: u32) {
        self.ops().i32_const(0).i32_const(value as i32);
        self.store(ValueType::I32, address);
    }

    /// Pushes whether the host asks for a pause. Only an atomic load is sure to stay in its loop.
    pub fn poll(&mut self) {
        let at = control_at(control::POLL, 4);
        self.ops().i32_const(0).i32_atomic_load(at);
    }

    /// Pops a condition, and traps as a stack overflow if it holds.
    pub fn overflow_if(&mut self) {
        self.hint(Hint::Rarely).when();
        self.set_word(control::FAULT, abi::STACK_OVERFLOW);
        self.ops().unreachable();
        self.end();
    }
}

pub fn control_at(offset: u32, alignment: u32) -> MemArg {
    MemArg {
        offset: offset.into(),
        align: alignment.ilog2(),
        memory_index: CONTROL_MEMORY,
    }
}

pub fn guest_byte_at() -> MemArg {
    MemArg {
        memory_index: GUEST_MEMORY,
        ..control_at(0, 1)
    }
}
