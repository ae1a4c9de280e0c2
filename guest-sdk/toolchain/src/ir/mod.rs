//! The IR step, which gives the code of clang's front end the guest's ABI before it is optimized.
//!
//! Everything that is linked into a guest goes through it: one run of clang writes bitcode, we edit that
//! through LLVM's own library, and another run with the same flags optimizes it and generates code. What
//! the link step must know goes into custom sections, so it survives in `-S` and `-emit-llvm` output too.

pub mod batch;
mod calls;
mod fortran;
mod math_errors;
mod pipeline;
mod variadic;
mod variadic_calls;

use anyhow::Result;
use rove_llvm::Module;

use crate::target::Target;
use crate::{common, probes, prototypes};

pub use fortran::retarget;
pub use pipeline::Pipeline;

/// Part of the name of each library in the cache. It must rise when the step would change their code.
pub const REVISION: u32 = 2;

/// With these, clang writes what [`edit`] takes.
pub const FRONT_END: &[&str] = &[
    "-c",
    "-emit-llvm",
    "-fno-discard-value-names",
    "-Xclang",
    "-disable-llvm-passes",
];

/// For the second run of clang, beside the flags of the first, which has already warned of those.
const BACK_END: &[&str] = &[
    "-Qunused-arguments",
    "-Wno-overriding-option",
    "-fno-verify-intermediate-code",
    "-x",
    "ir",
];

/// Without `math_errno`, the code cannot rely on the `errno` of a mathematical function.
fn edit(mut module: Module, math_errno: bool) -> Result<Vec<u8>> {
    probes::hide_jumps(&module);
    if math_errno {
        math_errors::keep_observed(&module);
    }
    module.sweep();
    finish(module)
}

/// The edits that all languages need.
fn finish(mut module: Module) -> Result<Vec<u8>> {
    common::weaken(&module)?;
    // Rust's code is compiled elsewhere, and has WebAssembly's standard ABI.
    if Target::named(&module.triple()) == Some(Target::Linux64) {
        let passes: [Pass; _] = [
            variadic_calls::mend_direct,
            prototypes::record,
            variadic_calls::mark_indirect,
            variadic_calls::mark_addresses,
            variadic::give_slots,
        ];
        run(&mut module, &passes)?;
    }
    module.into_bitcode()
}

type Pass = fn(&Module) -> Result<()>;

fn run(module: &mut Module, passes: &[Pass]) -> Result<()> {
    for pass in passes {
        module.sweep();
        pass(module)?;
    }
    module.sweep();
    Ok(())
}
