//! Local variables as gfortran has them.
//!
//! Flang keeps them all on the stack, where a large array overflows it. Such a variable gets a block from
//! `guest-sdk/fortran/runtime/locals.c` instead, for as long as its procedure runs.

use rove_llvm::{Builder, Function, Instruction, Linkage, Module, Opcode, Place, Signature, Value};

use crate::limits::REENTRANT_LOCAL_ARRAY_BYTES;

/// What `malloc` gives, and the most that a Fortran type needs.
const ALIGNMENT: u64 = 16;

pub struct Locals {
    /// In bytes.
    pub largest_on_stack: u64,
    /// `-finit-local-zero`.
    pub are_zeroed: bool,
}

impl Locals {
    /// For procedures that several threads or recursive calls may be in.
    pub const REENTRANT: Locals = Locals {
        largest_on_stack: REENTRANT_LOCAL_ARRAY_BYTES,
        are_zeroed: false,
    };

    pub fn arrange(&self, module: &Module) {
        for function in module.functions() {
            for (index, block) in function.blocks().into_iter().enumerate() {
                for local in block.instructions() {
                    let Some(bytes) = local.allocated_bytes() else {
                        continue;
                    };
                    if self.are_zeroed {
                        zero(module, local, bytes);
                    }
                    // Only the first block runs once in each call.
                    if bytes > self.largest_on_stack && index == 0 {
                        move_off_stack(module, function, local, bytes);
                    }
                }
            }
        }
        // Automatic arrays come from there.
        if let Some(malloc) = module
            .function("malloc")
            .filter(|it| self.are_zeroed && it.is_declaration())
        {
            malloc.set_name("__rove_zeroed_local");
        }
    }
}

fn zero<'m>(module: &'m Module, local: Instruction<'m>, bytes: u64) {
    let (byte, is_volatile) = (module.integer(8, 0), module.integer(1, 0));
    let arguments = [local.value(), byte, module.integer(64, bytes), is_volatile];
    let signature = Signature::fixed(module.void_type(), arguments.map(Value::kind));
    let next = local.next().expect("a block ends with a branch");
    Builder::before(next).call(module.declare("llvm.memset.p0.i64", &signature), &arguments);
}

fn move_off_stack<'m>(
    module: &'m Module,
    function: Function<'m>,
    local: Instruction<'m>,
    bytes: u64,
) {
    let (pointer, size) = (module.pointer_type(), module.integer(64, bytes));
    let name = format!("{}.local", function.name());
    let home = module
        .add_variable(&name, Linkage::Internal, pointer.array(2).zero())
        .value();
    let take = module.declare(
        "__rove_take_local",
        &Signature::fixed(pointer, [pointer, size.kind()]),
    );
    let give_back = Signature::fixed(module.void_type(), [pointer, pointer]);
    let give_back = module.declare("__rove_give_back_local", &give_back);

    let block = Builder::before(local).call(take, &[home, size]);
    // The optimizer then knows as much about it as about a variable on the stack.
    for (name, value) in [
        ("noalias", 0),
        ("align", ALIGNMENT),
        ("dereferenceable", bytes),
    ] {
        block.attributes(Place::Result).add(name, value);
    }
    for end in function
        .instructions()
        .into_iter()
        .filter(|it| it.is(Opcode::Return))
    {
        Builder::before(end).call(give_back, &[home, block.value()]);
    }
    let calls = local.users().into_iter().filter_map(Value::as_call);
    for marker in calls.filter(|it| it.callee().name().starts_with("llvm.lifetime.")) {
        marker.erase();
    }
    local.pass_uses_to(block.value());
    local.erase();
}
