//! Finds the guest's stack pointer and its main stack. WebAssembly knows neither: they are
//! conventions of the linker.

use std::ops::Range;

use rove_abi::limits::{NULL_GUARD_BYTES, PAGE_BYTES};
use rove_abi::{Address, Width};
use wasmparser::{DataKind, ExternalKind, Operator};

use crate::body::{Body, Kind, Repeatable};
use crate::limits::GUARD_BYTES;
use crate::module::{Module, constant};

const POINTER_NAME: &str = "__stack_pointer";
const ALIGNMENT: u64 = 16;

/// The global that is named as the stack pointer, or else the first one if it is used like one.
pub fn pointer(module: &Module) -> Option<u32> {
    let named = (module.global_names.iter()).filter(|(_, name)| **name == POINTER_NAME);
    let global = (module.export(POINTER_NAME, ExternalKind::Global))
        .or(named.map(|(&index, _)| index).min())
        .or_else(|| {
            let top = initial_value(module, 0)?;
            let is_stack_top = top > 0 && top.is_multiple_of(ALIGNMENT);
            (is_stack_top && module.bodies.iter().any(makes_frame_below_global_0)).then_some(0)
        })?;
    let mut mutable = module.mutable_globals();
    mutable.find(|&it| it == (global, module.pointer()))?;
    Some(global)
}

/// The bounds of the main thread's stack, as exported, or else as wasm-ld lays it out: downwards
/// from the pointer's first value, to the data beneath it or to address 0.
pub fn main_stack(module: &Module) -> Option<Range<Address>> {
    // Asyncify's coroutines move the stack pointer into the heap.
    if (module.export("asyncify_start_unwind", ExternalKind::Func)).is_some() {
        return None;
    }
    let top = initial_value(module, pointer(module)?);
    let high = exported(module, "__stack_high").or(top)?;
    let low = exported(module, "__stack_low").unwrap_or_else(|| {
        let beneath = data_ends(module).into_iter().filter(|&end| end <= high);
        beneath.max().unwrap_or(0)
    });
    let low = if comes_first(module) {
        GUARD_BYTES.into()
    } else {
        low
    };
    (low < high).then_some(Address(low)..Address(high))
}

/// Whether the module uses none of its first [`GUARD_BYTES`].
pub fn has_guard(module: &Module) -> bool {
    comes_first(module) || has_null_guard(module)
}

/// Whether the module says that a large stack comes first in its memory.
fn comes_first(module: &Module) -> bool {
    exported(module, "__stack_low") == Some(0)
        && exported(module, "__stack_high").is_some_and(|high| high >= (16 * GUARD_BYTES).into())
}

/// Whether a 64-bit module says that its data and its stack lie above the null guard.
pub fn has_null_guard(module: &Module) -> bool {
    let is_above = |name| exported(module, name).is_some_and(|at| at >= NULL_GUARD_BYTES);
    module.width == Width::Bits64
        && module.memory.initial_pages > NULL_GUARD_BYTES / PAGE_BYTES
        && is_above("__global_base")
        && is_above("__stack_low")
}

fn exported(module: &Module, name: &str) -> Option<u64> {
    initial_value(module, module.export(name, ExternalKind::Global)?)
}

/// Whether the function has a prologue: `global.get 0`, an aligned size, and soon a subtraction.
fn makes_frame_below_global_0(body: &Body) -> bool {
    // Unoptimized code passes each value through a local.
    let mut ops = (body.ops.iter().skip(1))
        .filter(|op| !matches!(op.kind, Kind::LocalGet(_) | Kind::LocalSet(_)))
        .map(|op| (&op.kind, body.operator(op)));
    matches!(
        [(); 3].map(|()| ops.next()),
        [
            Some((_, Some(Operator::GlobalGet { global_index: 0 }))),
            Some((&Kind::Const(size), _)),
            Some((_, Some(Operator::I32Sub | Operator::I64Sub))),
        ] if (size as u64).is_multiple_of(ALIGNMENT)
    )
}

/// Where the data segments end. With threads they are passive, and the start function places them.
fn data_ends(module: &Module) -> Vec<u64> {
    let active = module.data.iter().filter_map(|data| match &data.kind {
        DataKind::Active { offset_expr, .. } => {
            constant(offset_expr)?.checked_add(data.data.len() as u64)
        }
        DataKind::Passive => None,
    });
    let mut ends: Vec<u64> = active.collect();
    let start = (module.entries.start.iter()).flat_map(|&start| &module.bodies[start as usize].ops);
    let mut constants = Vec::new();
    for op in start {
        match (&op.kind, constants.as_slice()) {
            (Kind::Const(value), _) => {
                constants.push(*value as u64 & module.width.last_address().0)
            }
            (Kind::GlobalSet(_), [.., _]) => drop(constants.pop()),
            (Kind::MemoryInit(_) | Kind::Repeatable(Repeatable::Fill, _), [.., at, _, length]) => {
                ends.extend(at.checked_add(*length));
                constants.clear();
            }
            _ => constants.clear(),
        }
    }
    ends
}

fn initial_value(module: &Module, global: u32) -> Option<u64> {
    constant(&module.globals.get(global as usize)?.init_expr)
}
