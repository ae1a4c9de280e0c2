//! Turns flang's unoptimized IR for aarch64 Linux into IR for a guest, with the guest's C ABI.
//!
//! Flang cannot aim at WebAssembly. aarch64 has the same sizes and alignments, and its calling convention
//! keeps enough of the types that ours can be derived from it.

mod aggregates;
mod closures;
mod externals;
mod faults;
mod intrinsics;
mod openmp;

use std::fs;
use std::path::Path;

use anyhow::Result;
use rove_llvm::{Function, Linkage, Module, Place, Signature};

use super::calls;
use crate::target::Target;
use crate::toolchain::Toolchain;
use crate::{common, regions};

/// That of clang for wasm64.
const DATA_LAYOUT: &str = "e-m:e-p:64:64-p10:8:8-p20:8:8-i64:64-i128:128-n32:64-S128-ni:1:10:20";

/// Without them, a function is compiled as clang's flags say.
const DONORS_SETTINGS: [&str; 4] = ["target-cpu", "tune-cpu", "target-features", "frame-pointer"];

/// Both files are bitcode, and may be the same. Clang can then optimize and compile the output. `last_pass`
/// is the driver's, which knows the flags.
pub fn retarget(
    toolchain: &Toolchain,
    input: &Path,
    output: &Path,
    last_pass: impl FnOnce(&Module) -> Result<()>,
) -> Result<()> {
    let mut module = Module::parse(toolchain.llvm()?, &fs::read(input)?)?;
    module.set_target(Target::Linux64.triple(), DATA_LAYOUT);
    let passes: [super::Pass; _] = [
        regions::fortran::record,
        faults::mend,
        openmp::lower,
        intrinsics::lower,
        aggregates::lower,
        closures::lower,
        externals::declare_as_called,
        externals::drop_lengths_of_buffers,
        externals::conform_calls,
        set_attributes,
        let_blocks_grow,
    ];
    super::run(&mut module, &passes)?;
    last_pass(&module)?;
    module.sweep();
    Ok(fs::write(output, super::finish(module)?)?)
}

fn set_attributes(module: &Module) -> Result<()> {
    for function in module.functions() {
        DONORS_SETTINGS
            .iter()
            .for_each(|name| function.remove_setting(name));
        if !function.is_declaration() {
            // See `flags::CODE_GENERATION`.
            function.attributes(Place::Whole).add("noredzone", 0);
        }
    }
    aggregates::extend_narrow_integers(module, calls::all(module));
    Ok(())
}

/// A COMMON block that has DATA in this file is an ordinary variable in the IR. Flang's other variables
/// begin with `_Q`, unless they have BIND(C).
fn let_blocks_grow(module: &Module) -> Result<()> {
    for variable in module.variables() {
        let is_defined = !variable.is_declaration() && variable.has_linkage(Linkage::External);
        if is_defined && !variable.name().starts_with("_Q") {
            common::let_grow(module, variable)?;
        }
    }
    Ok(())
}

/// Declares a function of this file alone that will call `target`.
fn add_entry<'m>(
    module: &'m Module,
    target: Function,
    ending: &str,
    signature: &Signature<'m>,
) -> Function<'m> {
    let entry = module.add_function(&format!("{}.{ending}", target.name()), signature);
    entry.set_linkage(Linkage::Internal);
    entry
}
