//! Calls on which the caller and the callee disagree about variable arguments.
//!
//! WebAssembly passes those behind one last pointer, which no check of types can tell from an ordinary one.
//! A direct call within the file is mended here, and one between files by the link step. For a call through
//! a pointer, the type gets a *mark* before that last pointer, so that a wrong call traps:
//!
//! ```c
//! int (*print)(const char *, ...) = printf;   /* = printf.by_pointer */
//! print("%d", 7);                             /* print("%d", (v128){}, 7) */
//! ```

use anyhow::{Result, ensure};
use rove_llvm::{
    Builder, Call, Function, Global, Instruction, Kind, Linkage, Module, Place, Signature, Value,
};

use super::calls;
use crate::diagnosis;
use crate::prototypes::{self, BY_POINTER};

pub fn mend_direct(module: &Module) -> Result<()> {
    for function in module
        .functions()
        .into_iter()
        .filter(|it| !it.is_intrinsic())
    {
        let (own, is_variadic) = (function.signature(), prototypes::is_variadic(function));
        for call in (function.calls().into_iter()).filter(|it| is_variadic || it.is_variadic()) {
            let called = call.signature();
            if function.has_setting("no-prototype") {
                // The link step takes all its calls to have fixed arguments.
                if called.is_variadic {
                    let kinds = call.arguments().into_iter().map(Value::kind);
                    repeat(call, &Signature::fixed(called.result, kinds), None);
                }
            } else if called != own {
                ensure!(
                    calls::conform(call, function),
                    diagnosis::mismatch(&function.name())
                );
            }
        }
    }
    Ok(())
}

pub fn mark_indirect(module: &Module) -> Result<()> {
    for call in calls::all(module).filter(|it| it.is_variadic()) {
        let (signature, callee) = (call.signature(), call.callee());
        if callee.as_function().is_none() && !callee.is_alias() {
            repeat(
                call,
                &marked(module, &signature),
                Some(signature.parameters.len()),
            );
        }
    }
    Ok(())
}

/// Puts an entry with the mark in the place of each such function whose address is taken.
pub fn mark_addresses(module: &Module) -> Result<()> {
    for (symbol, function) in module.callables() {
        if !prototypes::is_variadic(function) || !prototypes::is_address_taken(symbol) {
            continue;
        }
        let users = Vec::from_iter(symbol.users().into_iter().filter_map(Value::as_instruction));
        let (entry, own_use) = add_entry(module, symbol, function);
        if !symbol.has_linkage(Linkage::ExternalWeak) {
            symbol.replace_address_with(entry, &[(own_use, 0)]);
            continue;
        }
        // The address of a function that the program lacks must stay null.
        for user in users {
            let (builder, address) = (
                Builder::at_start_of(user.block().function()),
                symbol.value(),
            );
            let address = builder.select(builder.is_null(address), address, entry.value());
            let operands = user
                .as_call()
                .map_or_else(|| user.operands(), Call::arguments);
            for (index, _) in operands
                .iter()
                .enumerate()
                .filter(|it| *it.1 == symbol.value())
            {
                user.set_operand(index, address);
            }
        }
    }
    Ok(())
}

fn marked<'m>(module: &'m Module, signature: &Signature<'m>) -> Signature<'m> {
    let mut marked = signature.clone();
    marked.parameters.push(module.integer_type(32).vector(4));
    marked
}

/// Makes the call again with another type, and with the mark before the argument of that number.
fn repeat<'m>(call: Call<'m>, signature: &Signature<'m>, mark: Option<usize>) {
    let mut arguments = call.arguments();
    let count = arguments.len();
    if let Some(index) = mark {
        arguments.insert(index, signature.parameters[index].zero());
    }
    let new = Builder::before(*call).call_like(call, signature, call.callee(), &arguments);
    new.attributes(Place::Result)
        .copy_from(call.attributes(Place::Result));
    for index in 0..count {
        let now = index + usize::from(mark.is_some_and(|it| it <= index));
        (new.attributes(Place::Parameter(now))).copy_from(call.attributes(Place::Parameter(index)));
    }
    call.pass_uses_to(new.value());
    call.erase();
}

/// The entry, and its instruction that has the function's real address. All files share one entry, so that
/// pointers compare equal.
fn add_entry<'m>(
    module: &'m Module,
    symbol: Global<'m>,
    function: Function<'m>,
) -> (Function<'m>, Instruction<'m>) {
    let (own, pointer) = (function.signature(), module.pointer_type());
    let entry = module.add_function(
        &format!("{}{BY_POINTER}", symbol.name()),
        &marked(module, &own),
    );
    entry.set_linkage(if symbol.is_local() {
        Linkage::Internal
    } else {
        Linkage::LinkOnce
    });
    entry.attributes(Place::Whole).add("noredzone", 0);
    let builder = Builder::body_of(entry);
    let (list, start) = (
        builder.local(pointer),
        Signature::fixed(module.void_type(), [pointer]),
    );
    builder.call(module.declare("llvm.va_start.p0", &start), &[list]);
    let mut arguments = entry.parameters();
    arguments.pop();
    arguments.push(builder.load(pointer, list));

    // Only a call that LLVM cannot see through can pass the list itself.
    let callee = builder.local(pointer);
    let own_use = builder.store(symbol.value(), callee);
    let signature = Signature::fixed(own.result, arguments.iter().map(|it| it.kind()));
    let call = builder.call_as(
        &signature,
        builder.load_volatile(pointer, callee),
        &arguments,
    );
    for place in (0..own.parameters.len())
        .map(Place::Parameter)
        .chain([Place::Result])
    {
        entry
            .attributes(place)
            .copy_from(function.attributes(place));
        call.attributes(place).copy_from(function.attributes(place));
    }
    builder.leave((own.result.kind() != Kind::Void).then_some(call.value()));
    (entry, own_use)
}
