//! A function that a guest imports, and the host's body for it.

use crate::{Declaration, Type, Unknown, Width, limits};

/// The module name of Rove's own imports.
pub const ROVE: &str = "rove_v1";

/// Each argument as its bits, zero-extended.
pub type Args = [u64; limits::PARAMS];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueType {
    I32,
    I64,
}

#[derive(Debug)]
pub struct Import {
    pub module: &'static str,
    pub name: &'static str,
    /// Only such a function may have its thread unwind, and repeat the call later.
    pub pauses: bool,
    pub params: &'static [Declaration],
    pub result: Type,
}

impl Import {
    pub fn params(&self, width: Width) -> impl Iterator<Item = ValueType> {
        (self.params.iter()).filter_map(move |param| value_type(param.ty, width))
    }

    pub fn result(&self, width: Width) -> Option<ValueType> {
        value_type(self.result, width)
    }
}

fn value_type(ty: Type, width: Width) -> Option<ValueType> {
    match ty.size(width) {
        0 => None,
        8 => Some(ValueType::I64),
        _ => Some(ValueType::I32),
    }
}

/// What serves a guest's calls. It also implements one trait for each group of imports.
pub trait Host: Sized {
    /// Why a call gives the guest no result.
    type Stop: From<Unknown>;

    fn width(&self) -> Width;
}

pub struct Function<H: Host> {
    pub import: &'static Import,
    /// Decodes the arguments, calls the host's typed function, and gives the bits of its result.
    pub body: fn(&mut H, &Args) -> Result<u64, H::Stop>,
}
