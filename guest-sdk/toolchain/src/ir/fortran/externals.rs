//! Procedures without an explicit interface, which one file may call in several ways.
//!
//! The link step could adapt all such calls. What is settled here needs no adapter and no second link.

use anyhow::Result;
use rove_llvm::{Module, Place};

use crate::ir::calls;
use crate::mpi;

/// Flang declares a procedure as its first call has it. This makes it the call with the most arguments.
pub fn declare_as_called(module: &Module) -> Result<()> {
    for function in module
        .functions()
        .into_iter()
        .filter(|it| it.is_declaration())
    {
        let Some(call) = function
            .calls()
            .into_iter()
            .max_by_key(|it| it.arguments().len())
        else {
            continue;
        };
        let signature = call.signature();
        if signature != function.signature() {
            let new = function.with_signature(&signature);
            new.attributes(Place::Whole).remove("memory");
            for place in (0..signature.parameters.len()).map(Place::Parameter) {
                new.attributes(place).copy_from(call.attributes(place));
            }
        }
    }
    Ok(())
}

/// A program that includes `mpif.h` passes a hidden length with each `character` buffer, which MPI does not take.
pub fn drop_lengths_of_buffers(module: &Module) -> Result<()> {
    for function in module.functions() {
        let mut signature = function.signature();
        let Some(count) = mpi::parameters_with_any_buffer(&function.name()) else {
            continue;
        };
        let lengths = signature.parameters.get(count..).unwrap_or_default();
        let has_lengths = !lengths.is_empty() && !lengths.contains(&module.pointer_type());
        if has_lengths && function.is_declaration() {
            signature.parameters.truncate(count);
            let shorter = function.with_signature(&signature);
            for call in function.calls() {
                calls::conform(call, shorter);
            }
        }
    }
    Ok(())
}

/// The calls that are left are for the link step, which sees the definition, to adapt or to refuse.
pub fn conform_calls(module: &Module) -> Result<()> {
    for function in module.functions() {
        let own = function.signature();
        for call in calls::mismatched(function) {
            let called = call.signature();
            let only_lacks_some =
                called.result == own.result && own.parameters.starts_with(&called.parameters);
            if only_lacks_some || !function.is_declaration() {
                calls::conform(call, function);
            }
        }
    }
    Ok(())
}
