//! Writes integer instructions for a type that is `i32` in some modules and `i64` in others.

use wasm_encoder::InstructionSink;

use crate::ValueType;

pub struct Integers<'c> {
    ops: InstructionSink<'c>,
    is_64: bool,
}

macro_rules! instructions {
    ($($name:ident: $of_32:ident, $of_64:ident;)*) => {$(
        pub fn $name(&mut self) -> &mut Self {
            match self.is_64 {
                true => self.ops.$of_64(),
                false => self.ops.$of_32(),
            };
            self
        }
    )*};
}

impl<'c> Integers<'c> {
    pub fn new(ops: InstructionSink<'c>, ty: ValueType) -> Self {
        let is_64 = ty == ValueType::I64;
        Integers { ops, is_64 }
    }

    instructions! {
        add: i32_add, i64_add;
        sub: i32_sub, i64_sub;
        mul: i32_mul, i64_mul;
        shl: i32_shl, i64_shl;
        eqz: i32_eqz, i64_eqz;
        ne: i32_ne, i64_ne;
        lt_u: i32_lt_u, i64_lt_u;
        gt_u: i32_gt_u, i64_gt_u;
    }

    /// Takes as many of the low bits as the type has.
    pub fn constant(&mut self, value: i64) -> &mut Self {
        match self.is_64 {
            true => self.ops.i64_const(value),
            false => self.ops.i32_const(value as i32),
        };
        self
    }

    /// Adds to the value on the stack.
    pub fn plus(&mut self, constant: i64) -> &mut Self {
        match constant {
            0 => self,
            _ => self.constant(constant).add(),
        }
    }

    pub fn get(&mut self, local: u32) -> &mut Self {
        self.ops.local_get(local);
        self
    }

    pub fn set(&mut self, local: u32) -> &mut Self {
        self.ops.local_set(local);
        self
    }

    pub fn global(&mut self, global: u32) -> &mut Self {
        self.ops.global_get(global);
        self
    }

    /// Turns the value on the stack, which is unsigned, into one of this type.
    pub fn convert(&mut self, from: ValueType) -> &mut Self {
        match (from, self.is_64) {
            (ValueType::I32, true) => _ = self.ops.i64_extend_i32_u(),
            (ValueType::I64, false) => _ = self.ops.i32_wrap_i64(),
            _ => {}
        }
        self
    }
}
