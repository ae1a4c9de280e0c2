//! Gives each variable argument a slot of 8 bytes, or 16 for `long double` and the like, as x86-64 does.
//!
//! WebAssembly's own ABI packs them, so an `int` that is read as a `long`, or the reverse, would shift all
//! that follow. Natively that is harmless, and programs rely on it: `printf("%d %d", 1L, 2L)`.

use anyhow::Result;
use rove_llvm::{Builder, Call, Instruction, Kind, Linkage, Module, Opcode};

const SLOT_BYTES: u64 = 8;

/// How many arguments a function may read when it was given none. It is more than any system call has.
const READABLE_SLOTS: u64 = 16;

pub fn give_slots(module: &Module) -> Result<()> {
    for instruction in module.functions().iter().flat_map(|it| it.instructions()) {
        if let Some(call) = instruction.as_call() {
            widen_arguments(call);
        } else if instruction.is(Opcode::GetElementPtr) {
            widen_step(module, instruction);
        }
    }
    replace_null_lists(module);
    Ok(())
}

/// An instruction that writes 32 bits of an x86-64 register clears the rest.
fn widen_arguments(call: Call) {
    if !call.is_variadic()
        || call
            .callee()
            .as_function()
            .is_some_and(|it| it.is_intrinsic())
    {
        return;
    }
    let arguments = call.arguments().into_iter().enumerate();
    for (index, argument) in arguments.skip(call.signature().parameters.len()) {
        let needs_slot = match argument.kind().kind() {
            Kind::Integer { .. } | Kind::Real => argument.kind().size() < SLOT_BYTES,
            // The back end would widen it to 16 bytes.
            Kind::Vector => argument.kind().size() <= SLOT_BYTES,
            _ => false,
        };
        if needs_slot {
            let slot = Builder::before(*call).bits_of(argument, SLOT_BYTES as u32 * 8);
            call.set_operand(index, slot);
        }
    }
}

/// Clang expands `va_arg` itself, and gives the step to the next argument a name that no variable can have.
fn widen_step(module: &Module, address: Instruction) {
    if address.name().starts_with("argp.next")
        && let [_, step] = address.operands()[..]
        && let Some(bytes) = step.as_integer()
    {
        address.set_operand(1, module.integer(64, bytes.next_multiple_of(SLOT_BYTES)));
    }
}

/// A call without variable arguments passes a null list. Code such as `fcntl` reads an optional argument
/// whether or not it is there, which is harmless natively, and must not trap here.
fn replace_null_lists(module: &Module) {
    let Some(start) = module.function("llvm.va_start.p0") else {
        return;
    };
    let zeros = module.integer_type(128).array(READABLE_SLOTS / 2).zero();
    let zeros = module.add_variable("no.arguments", Linkage::Internal, zeros);
    for call in start.calls() {
        let (place, next) = (call.arguments()[0], call.next());
        let builder = Builder::before(next.expect("a call does not end a block"));
        let list = builder.load(module.pointer_type(), place);
        builder.store(
            builder.select(builder.is_null(list), zeros.value(), list),
            place,
        );
    }
}
