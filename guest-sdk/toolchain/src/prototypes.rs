//! Which functions each object takes to have variable arguments.
//!
//! In WebAssembly such a function just has one more parameter, which points to those arguments. So the
//! linker can neither tell that a call lacked the prototype, nor how to adapt it.

use anyhow::Result;
use rove_llvm::{Linkage, Module};
use serde::{Deserialize, Serialize};

use crate::object;

/// One line of JSON for each function.
pub const SECTION: &str = "rove.prototypes";

/// What is defined with fixed parameters is not listed.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Prototype {
    DefinedVariadic(String),
    DeclaredVariadic(String),
    DeclaredFixed(String),
}

pub fn record(module: &Module) -> Result<()> {
    let mut prototypes = Vec::new();
    for function in module.functions() {
        let name = function.name();
        // C++ has the parameters in the name.
        if function.is_local() || name.starts_with("_Z") || name.starts_with("llvm.") {
            continue;
        }
        // Clang declares `f()` as `f(...)`, but calls it with fixed arguments.
        let is_variadic = function.signature().is_variadic && !function.has_setting("no-prototype");
        let is_declared =
            function.is_declaration() || function.has_linkage(Linkage::AvailableExternally);
        prototypes.push(match (is_declared, is_variadic) {
            (true, _) if !function.is_used() => continue,
            (true, true) => Prototype::DeclaredVariadic(name),
            (true, false) => Prototype::DeclaredFixed(name),
            (false, true) => Prototype::DefinedVariadic(name),
            (false, false) => continue,
        });
    }
    object::add_records(module, SECTION, &prototypes)
}
