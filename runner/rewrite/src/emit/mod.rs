//! Rewrites one function: a copy of its instructions, plus what the submodules add.

mod accesses;
mod calls;
mod exceptions;
mod hints;
mod idioms;
mod loops;
mod pausing;
mod sites;
mod streams;
mod structure;

use crate::body::{Body, Callee, Kind, Label, Repeatable};
use crate::code::{Code, Extra, Finished, Target, control_at};
use crate::frames::Frames;
use crate::layout::FunctionLayout;
use crate::memory::Bulk;
use crate::module::Module;
use crate::narrowing::Narrowing;
use crate::offsets::Offsets;
use crate::symbols::{AddedGlobal, AddedImport, Helper, Symbols, lower};
use crate::{Refusal, ValueType, access, control, limits};

struct Emitter<'b> {
    module: &'b Module<'b>,
    symbols: &'b Symbols,
    function: u32,
    body: &'b Body<'b>,
    frames: &'b Frames<'b>,
    code: Code,
    offsets: Offsets,
    narrowing: Narrowing,
    strip: Option<streams::Strip>,
    /// For each open loop, the locals that are live at its top, in rising order.
    live_at_tops: Vec<Vec<u32>>,
    /// Where each loop opens.
    loops: Vec<usize>,
    /// The original constructs that are open.
    open: Vec<Label>,
    /// For each open `try_table`, the blocks that turn its exceptions into plain values.
    holders: Vec<Vec<exceptions::Holder>>,
}

pub fn function(
    module: &Module,
    symbols: &Symbols,
    function: u32,
    sites: &[usize],
) -> Result<(Finished, FunctionLayout), Refusal> {
    let body = &module.bodies[function as usize];
    let frames = Frames::of(function, body, sites)?;
    let loops = body.constructs.iter().filter(|it| it.is_loop());
    let mut emitter = Emitter {
        module,
        symbols,
        function,
        body,
        frames: &frames,
        code: Code::new(module.signature(function).params.len(), lower(&body.locals)),
        offsets: match symbols.has_guard {
            true => Offsets::of(body),
            false => Offsets::default(),
        },
        narrowing: match symbols.memory.is_lowered() {
            true => Narrowing::of(body),
            false => Narrowing::default(),
        },
        strip: None,
        live_at_tops: Vec::new(),
        loops: loops.map(|it| it.open).collect(),
        open: Vec::new(),
        holders: Vec::new(),
    };
    emitter.instructions(0..body.ops.len());
    let finished = emitter.code.finish();
    for (size, limit, what) in [
        (finished.locals, limits::MAX_LOCALS, "locals"),
        (finished.body.len(), limits::MAX_FUNCTION_BYTES, "bytes"),
    ] {
        if size > limit {
            return Err(Refusal::FunctionTooLarge {
                function,
                what,
                limit,
            });
        }
    }
    Ok((finished, frames.layout))
}

impl Emitter<'_> {
    fn instructions(&mut self, ops: std::ops::Range<usize>) {
        let mut index = ops.start;
        while index < ops.end {
            self.code.note_origin(self.body.ops[index].bytes.start);
            index = match self.body.ops[index].kind {
                Kind::Open(label) => self.open(label),
                Kind::Plain if let Some(next) = self.idiom(index, ops.end) => next,
                _ => {
                    self.with_address_changes(index);
                    index + 1
                }
            };
        }
    }

    fn instruction(&mut self, index: usize) {
        let memory = self.symbols.memory;
        let op = &self.body.ops[index];
        let site = self.frames.site_at(index);
        match (&op.kind, site) {
            (&Kind::LocalGet(local), _) => {
                self.code.ops().local_get(local);
            }
            (&Kind::LocalSet(local), _) if self.is_carried(local) => {
                self.code.ops().local_set(local);
                self.code.settle(&[self.body.local(local)]);
                if self.body.is_tee(op) {
                    self.code.ops().local_get(local);
                }
            }
            (&Kind::Else(label), _) => self.otherwise(label),
            (&Kind::End(label), _) => self.close(label),
            (&Kind::Br(label), _) => self.code.br(Target::Original(label)),
            (&Kind::BrIf(label), _) if self.is_seldom_taken(index, label) => {
                self.code.br_aside_if(Target::Original(label));
            }
            (&Kind::BrIf(label), _) => self.code.br_if(Target::Original(label)),
            (Kind::BrTable(labels), _) => {
                (self.code).br_table(labels.iter().map(|&label| Target::Original(label)));
            }

            (&Kind::Call(callee, ref beneath), _) => {
                self.original_call(op, callee);
                if let Some(site) = site {
                    self.after_call(site, beneath, self.module.results(callee));
                }
            }
            (&Kind::TailCall(Callee::Function(callee)), _) => {
                self.code.ops().return_call(self.symbols.function(callee));
            }
            (&Kind::Repeatable(kind, ref stack), Some(site)) => self.repeatable(site, kind, stack),
            (Kind::Repeatable(Repeatable::Copy, _), None) => {
                memory.bulk(&mut self.code, Bulk::Copy, self.body.short_length(index));
            }
            (Kind::Repeatable(Repeatable::Fill, _), None) => {
                memory.bulk(&mut self.code, Bulk::Fill, self.body.short_length(index));
            }
            (&Kind::Notify { offset }, _) => {
                let operands = self.code.set_aside(&[memory.pointer, ValueType::I32]);
                self.effective_address(operands[0], offset);
                self.code.ops().local_get(operands[1]);
                self.call(self.symbols.import(AddedImport::Notify));
            }
            (Kind::Plain, _) if access::is_grow(self.body.encoding(op)) => {
                self.call(self.symbols.import(AddedImport::Grow));
            }
            (Kind::Plain, _) if access::is_size(self.body.encoding(op)) => {
                memory.pages(&mut self.code, memory.pointer);
            }

            (&Kind::GlobalSet(global), _) if Some(global) == self.symbols.stack_pointer => {
                self.set_stack_pointer(global);
            }
            (&Kind::MemoryInit(segment), _) => {
                let segment = match self.module.is_passive(segment) {
                    true => segment,
                    false => self.symbols.empty_segment(),
                };
                memory.bulk(&mut self.code, Bulk::Init(segment), None);
            }
            (&Kind::DataDrop(segment), _) => {
                let flag = control_at(control::DROPPED + segment, 1);
                let mut ops = self.code.ops();
                ops.data_drop(segment);
                ops.i32_const(0).i32_const(1).i32_store8(flag);
            }

            (Kind::ThrowRef, _) => {
                self.call(self.symbols.helper(Helper::Throw));
                self.code.ops().unreachable();
            }
            (Kind::NullException, _) => self.code.zero(ValueType::Exception),
            (Kind::IsNullException, _) => {
                self.code.ops().i32x4_extract_lane(0).i32_eqz();
            }
            (Kind::SelectException, _) => {
                self.code.ops().select();
            }
            _ => self.copy(index),
        }
    }

    fn call(&mut self, function: u32) {
        self.code.ops().call(function);
    }

    fn set_stack_pointer(&mut self, global: u32) {
        let pointer = self.symbols.memory.pointer;
        let value = self.code.extra(Extra::Scratch(0), pointer);
        self.code.ops().local_tee(value).global_set(global);
        let low = self.symbols.global(AddedGlobal::StackLow);
        let high = self.symbols.global(AddedGlobal::StackHigh);
        let mut ops = self.code.integers(pointer);
        ops.get(value).global(low).lt_u();
        ops.get(value).global(high).gt_u();
        self.code.ops().i32_or();
        self.code.overflow_if();
    }

    /// How many operands lie beneath the innermost open construct.
    fn floor(&self) -> usize {
        (self.open.last()).map_or(0, |&label| self.body.constructs[label].height)
    }

    /// Pops the operands of `stack` from height `from` upwards into their locals.
    fn spill(&mut self, stack: &[ValueType], from: usize) {
        for (height, &ty) in stack.iter().enumerate().skip(from).rev() {
            let local = self.code.extra(Extra::Operand(height), ty);
            self.code.ops().local_set(local);
        }
    }

    /// The reverse of [`Self::spill`].
    fn unspill(&mut self, stack: &[ValueType], from: usize) {
        for (height, &ty) in stack.iter().enumerate().skip(from) {
            let local = self.code.extra(Extra::Operand(height), ty);
            self.code.ops().local_get(local);
        }
    }

    /// Brings the spilled operands back beneath the results that are on the stack.
    fn unspill_beneath(&mut self, beneath: &[ValueType], results: &[ValueType]) {
        if beneath.len() > self.floor() {
            let stack = [beneath, results].concat();
            self.spill(&stack, beneath.len());
            self.unspill(&stack, self.floor());
        }
    }
}
