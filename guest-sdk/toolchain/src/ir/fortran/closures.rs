//! Internal procedures as arguments and as targets of procedure pointers.
//!
//! Such a procedure has a `nest` parameter that points to its host's variables. Flang has LLVM write code on
//! the stack that supplies it. Here the pointer becomes a [closure](rove_abi::closure) instead, which needs
//! no memory, so any number can exist at once, and any thread or language can call them.

use std::collections::HashMap;

use anyhow::{Context, Result};
use rove_abi::closure::{ALIGNMENT_BITS, GLOBAL, MARK, SLOT_BITS};
use rove_llvm::Operation::{And, Or, ShiftLeft, ShiftRight};
use rove_llvm::{Builder, Function, Kind, Linkage, Module, Place, Value};

use super::add_entry;
use crate::ir::calls;

/// How far a frame's address lies to the left in a closure.
const FRAME_SHIFT: u64 = (SLOT_BITS - ALIGNMENT_BITS) as u64;

pub fn lower(module: &Module) -> Result<()> {
    make_closures(module)?;
    // WebAssembly's back end refuses the attribute, which asks for a special register.
    for function in module.functions() {
        for place in (0..function.parameters().len()).map(Place::Parameter) {
            function.attributes(place).remove("nest");
        }
    }
    for call in calls::all(module) {
        for place in (0..call.arguments().len()).map(Place::Parameter) {
            call.attributes(place).remove("nest");
        }
    }
    Ok(())
}

fn make_closures(module: &Module) -> Result<()> {
    let Some(init) = module.function("llvm.init.trampoline") else {
        return Ok(());
    };
    let global = module.add_register(GLOBAL, Linkage::Weak, module.integer(64, 0));
    let mut entries = HashMap::new();
    for call in init.calls() {
        let (buffer, target, frame) = (
            call.arguments()[0],
            call.arguments()[1],
            call.arguments()[2],
        );
        let target = target
            .as_function()
            .context("flang makes a trampoline for an unknown procedure")?;
        let entry = *entries
            .entry(target)
            .or_insert_with(|| entry(module, target, global.value()));
        let builder = Builder::before(*call);
        let bits = |pointer| {
            builder
                .convert(pointer, module.integer_type(64))
                .expect("it is a pointer")
        };
        let frame = builder.compute(bits(frame), ShiftLeft, module.integer(64, FRAME_SHIFT));
        let marked = builder.compute(frame, Or, module.integer(64, MARK));
        let closure = builder.compute(marked, Or, bits(entry.value()));
        // Flang asks for the pointer straight away.
        for adjust in buffer
            .users()
            .into_iter()
            .filter_map(Value::as_call)
            .filter(|it| *it != call)
        {
            adjust.pass_uses_to(
                builder
                    .convert(closure, adjust.kind())
                    .context("flang uses a trampoline in an unknown way")?,
            );
            adjust.erase();
        }
        call.erase();
    }
    Ok(())
}

/// The function in the table. It takes the frame from the closure through which it was called.
fn entry<'m>(module: &'m Module, target: Function<'m>, global: Value<'m>) -> Function<'m> {
    let mut signature = target.signature();
    // Hidden lengths follow it.
    let mut places = Vec::from_iter((0..signature.parameters.len()).map(Place::Parameter));
    let nest = places
        .iter()
        .position(|&it| target.attributes(it).has("nest"));
    if let Some(index) = nest {
        signature.parameters.remove(index);
        places.remove(index);
    }
    let entry = add_entry(module, target, "closure", &signature);
    let builder = Builder::body_of(entry);
    let closure = builder.load(module.integer_type(64), global);
    let frame = builder.compute(
        closure,
        And,
        module.integer(64, !MARK >> SLOT_BITS << SLOT_BITS),
    );
    let frame = builder.compute(frame, ShiftRight, module.integer(64, FRAME_SHIFT));
    let mut arguments = entry.parameters();
    if let Some(index) = nest {
        let frame = builder.convert(frame, module.pointer_type());
        arguments.insert(index, frame.expect("it is an integer"));
    }
    let call = builder.call(target, &arguments);
    for (index, place) in places.into_iter().enumerate() {
        (entry.attributes(Place::Parameter(index))).copy_from(target.attributes(place));
        call.attributes(place).copy_from(target.attributes(place));
    }
    builder.leave((signature.result.kind() != Kind::Void).then_some(call.value()));
    entry
}
