//! Floating-point idioms that Cranelift compiles well only in another form, with the same bits.

use wasm_encoder::{BlockType, ValType};

use super::Emitter;
use crate::ValueType;
use crate::body::Kind;
use crate::code::{Hint, Target};

const F32_CONST: u8 = 0x43;
const F64_CONST: u8 = 0x44;
const I32_EQZ: u8 = 0x45;
const F32_GT: u8 = 0x5e;
const F64_GT: u8 = 0x64;
const I32_TRUNC_SAT_F64_S: [u8; 2] = [0xfc, 0x02];
const F64_CONVERT_I32_S: u8 = 0xb7;

impl Emitter<'_> {
    /// Writes the idiom that begins at this instruction, if one does and ends before `end`. Gives
    /// the instruction after it.
    pub(super) fn idiom(&mut self, index: usize, end: usize) -> Option<usize> {
        let body = self.body;
        let next = (index + 1 < end).then(|| &body.ops[index + 1]);
        match (body.encoding(&body.ops[index]), next) {
            ([F32_CONST | F64_CONST, bits @ ..], _) if self.symbols.tracks_float => {
                self.opaque(bits)
            }
            ([F32_GT], _) => self.greater(ValueType::F32),
            ([F64_GT], _) => self.greater(ValueType::F64),
            (there, Some(back))
                if there == I32_TRUNC_SAT_F64_S
                    && body.encoding(back) == [F64_CONVERT_I32_S]
                    && !self.symbols.tracks_float =>
            {
                self.truncation();
                return Some(index + 2);
            }
            ([I32_EQZ], Some(branch)) if self.compares_floats(index - 1) => {
                let Kind::BrIf(label) = branch.kind else {
                    return None;
                };
                if branch.height as usize != self.floor() {
                    return None;
                }
                self.br_unless(Target::Original(label));
                return Some(index + 2);
            }
            _ => return None,
        }
        Some(index + 1)
    }

    /// A constant that Cranelift cannot compute with. It would round to nearest and raise no flag,
    /// also where the constant has only come through a `volatile` variable.
    fn opaque(&mut self, bits: &[u8]) {
        let number = (bits.iter().rev()).fold(0, |number, &byte| number << 8 | i64::from(byte));
        let mut ops = self.code.ops();
        match bits.len() {
            4 => ops.i32_const(number as i32).f32_reinterpret_i32(),
            _ => ops.i64_const(number).f64_reinterpret_i64(),
        };
    }

    fn compares_floats(&self, index: usize) -> bool {
        matches!(self.body.encoding(&self.body.ops[index]), [0x5b..=0x66])
    }

    /// The negation of such a comparison would go through a register.
    fn br_unless(&mut self, target: Target) {
        self.code.when();
        self.code.ops().else_();
        self.code.br(target);
        self.code.end();
    }

    /// `a > b ? a : b` is a branch, but `b < a ? a : b` is one instruction.
    fn greater(&mut self, ty: ValueType) {
        let operands = self.code.set_aside(&[ty; 2]);
        let mut ops = self.code.ops();
        ops.local_get(operands[1]).local_get(operands[0]);
        match ty {
            ValueType::F32 => ops.f32_lt(),
            _ => ops.f64_lt(),
        };
    }

    /// `(double)(int)x`. The conversions saturate, and take twice as long as rounding does.
    fn truncation(&mut self) {
        let x = self.code.set_aside(&[ValueType::F64])[0];
        let mut ops = self.code.ops();
        ops.local_get(x).local_get(x).f64_mul();
        ops.f64_const(((1_u64 << 62) as f64).into()).f64_lt();
        let mut ops = self.code.hint(Hint::Mostly).ops();
        ops.if_(BlockType::Result(ValType::F64));
        // An integer is never -0.
        ops.local_get(x).f64_trunc().f64_const(0.0.into()).f64_add();
        ops.else_();
        ops.local_get(x).i32_trunc_sat_f64_s().f64_convert_i32_s();
        ops.end();
    }
}
