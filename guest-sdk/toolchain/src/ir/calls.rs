//! Changes a direct call whose types differ from its callee's, so that it does what it does on x86-64.
//!
//! The rules are those of `link::adapters`, which serves the calls between files.

use rove_llvm::{Builder, Call, Function, Kind, Module, Opcode, Place, Type};

/// The calls of a function that have another type than it has.
pub fn mismatched(function: Function) -> Vec<Call> {
    let (own, mut calls) = (function.signature(), function.calls());
    calls.retain(|call| call.signature() != own);
    calls
}

/// Every call in the module, but for those of LLVM's intrinsics.
pub fn all(module: &Module) -> impl Iterator<Item = Call<'_>> {
    let instructions = module
        .functions()
        .into_iter()
        .flat_map(Function::instructions);
    let calls = instructions.filter_map(|it| it.as_call());
    calls.filter(|call| {
        !call
            .callee()
            .as_function()
            .is_some_and(Function::is_intrinsic)
    })
}

/// Returns false, and changes nothing, if the call would compute nonsense natively too.
pub fn conform<'m>(call: Call<'m>, callee: Function<'m>) -> bool {
    let (signature, given) = (callee.signature(), call.arguments());
    let mut left = Vec::from_iter(0..given.len());
    let mut sources = Vec::new();
    // Integers and floating-point values travel in two rows of registers, each in its own order.
    for &parameter in &signature.parameters {
        let next =
            (left.iter()).position(|&it| is_integer(given[it].kind()) == is_integer(parameter));
        let source = next.map(|position| left.remove(position));
        if source.is_some_and(|it| !is_convertible(given[it].kind(), parameter)) {
            return false;
        }
        sources.push(source);
    }
    // Then a value is not missing, but in the wrong row.
    let is_misplaced = sources.contains(&None) && !left.is_empty();
    let is_void = signature.result.kind() == Kind::Void;
    // Nothing can follow an `invoke` in its block.
    let can_return = signature.result == call.kind()
        || is_void
        || (is_convertible(signature.result, call.kind()) && !call.is(Opcode::Invoke));
    let first = Place::Parameter(0);
    let agrees_on_memory =
        call.attributes(first).has("sret") == callee.attributes(first).has("sret");
    if is_misplaced || (call.is_used() && !can_return) || !agrees_on_memory {
        return false;
    }

    let builder = Builder::before(*call);
    let mut arguments = Vec::from_iter(sources.iter().zip(&signature.parameters).map(
        |(source, &kind)| {
            (source.and_then(|it| builder.convert(given[it], kind))).unwrap_or_else(|| kind.zero())
        },
    ));
    if signature.is_variadic {
        arguments.extend(left.iter().map(|&it| given[it]));
        sources.extend(left.into_iter().map(Some));
    }
    let new = builder.call_like(call, &signature, callee.value(), &arguments);
    for (index, source) in sources.into_iter().enumerate() {
        if let Some(source) = source.filter(|&it| given[it] == arguments[index]) {
            (new.attributes(Place::Parameter(index)))
                .copy_from(call.attributes(Place::Parameter(source)));
        }
    }
    if call.is_used() {
        let result = builder.convert(new.value(), call.kind());
        call.pass_uses_to(result.unwrap_or_else(|| call.kind().zero()));
    }
    call.erase();
    true
}

fn is_integer(kind: Type) -> bool {
    matches!(kind.kind(), Kind::Integer { bits: ..=64 } | Kind::Pointer)
}

fn is_convertible<'m>(from: Type<'m>, to: Type<'m>) -> bool {
    from == to || (is_integer(from) && is_integer(to))
}
