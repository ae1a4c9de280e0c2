//! Rewrites one function: a copy of its instructions, plus what the submodules add.

mod calls;
mod exceptions;
mod hints;
mod idioms;
mod loops;
mod pausing;
mod sites;
mod streams;
mod structure;

use wasm_encoder::Encode;

use crate::body::{Body, Callee, Kind, Label};
use crate::code::{Code, Extra, Finished, Target, control_at, guest_byte_at};
use crate::frames::Frames;
use crate::layout::FunctionLayout;
use crate::module::Module;
use crate::offsets::Offsets;
use crate::symbols::{AddedGlobal, AddedImport, GUEST_MEMORY, Helper, Symbols, lower};
use crate::{Refusal, ValueType, access, control, limits};

struct Emitter<'b> {
    module: &'b Module<'b>,
    symbols: &'b Symbols,
    function: u32,
    body: &'b Body<'b>,
    frames: &'b Frames<'b>,
    code: Code,
    offsets: Offsets,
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
            index = match self.body.ops[index].kind {
                Kind::Open(label) => self.open(label),
                Kind::Plain if let Some(next) = self.idiom(index, ops.end) => next,
                _ => {
                    self.instruction(index);
                    self.code.add(-(self.offsets.taken_after(index) as i32));
                    self.replace_address(index);
                    index + 1
                }
            };
        }
    }

    fn instruction(&mut self, index: usize) {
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
            (&Kind::Notify { offset }, _) => {
                let operands = self.code.set_aside(&[ValueType::I32; 2]);
                self.effective_address(operands[0], offset);
                self.code.ops().local_get(operands[1]);
                self.call(self.symbols.import(AddedImport::Notify));
            }
            (Kind::Plain, _) if access::is_grow(self.body.encoding(op)) => {
                self.call(self.symbols.import(AddedImport::Grow));
            }

            (&Kind::GlobalSet(global), _) if Some(global) == self.symbols.stack_pointer => {
                self.set_stack_pointer(global);
            }
            (&Kind::MemoryInit(segment), _) if !self.module.is_passive(segment) => {
                (self.code.ops()).memory_init(GUEST_MEMORY, self.symbols.empty_segment());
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
            _ => self.copy_with(
                self.body.encoding(op),
                (self.offset_in_stream(index)).unwrap_or_else(|| self.offsets.added_to(index)),
            ),
        }
    }

    fn copy_with(&mut self, instruction: &[u8], more_offset: u32) {
        let Some(access) = access::plain(instruction).filter(|_| more_offset > 0) else {
            return self.code.raw(instruction);
        };
        let mut bytes = instruction[..access.offset_at.start].to_vec();
        (access.offset + more_offset).encode(&mut bytes);
        bytes.extend(&instruction[access.offset_at.end..]);
        self.code.raw(&bytes);
    }

    fn call(&mut self, function: u32) {
        self.code.ops().call(function);
    }

    fn set_stack_pointer(&mut self, global: u32) {
        let value = self.code.scratch(0);
        self.code.ops().local_tee(value).global_set(global);
        let low = self.symbols.global(AddedGlobal::StackLow);
        let high = self.symbols.global(AddedGlobal::StackHigh);
        let mut ops = self.code.ops();
        ops.local_get(value).global_get(low).i32_lt_u();
        ops.local_get(value).global_get(high).i32_gt_u().i32_or();
        self.code.overflow_if();
    }

    /// Pushes `address + offset`. If that does not fit 32 bits, a load traps as the original would.
    fn effective_address(&mut self, address: u32, offset: u32) {
        self.code.ops().local_get(address);
        if offset == 0 {
            return;
        }
        self.code.ops().i32_const(!offset as i32).i32_gt_u();
        self.code.when();
        let mut ops = self.code.ops();
        ops.local_get(address).i32_load8_u(guest_byte_at(offset));
        ops.unreachable();
        self.code.end();
        let mut ops = self.code.ops();
        ops.local_get(address).i32_const(offset as i32).i32_add();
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
