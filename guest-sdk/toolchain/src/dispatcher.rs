//! `__rove_omp_invoke`, which calls a region's function with its captured variables.
//!
//! An indirect call must have exactly its callee's type, so each number of arguments needs a call of
//! its own. The runtime has the common ones; a module with wider functions is linked again.

use std::collections::BTreeSet;

use anyhow::Result;
use wasmparser::{Parser, Payload, ValType};

use crate::limits::{BUILT_IN_REGION_ARGUMENTS, MAX_FUNCTION_PARAMETERS};
use crate::process::reject;

/// The two thread numbers that come before the captured variables.
const THREAD_ARGUMENTS: usize = 2;

/// C source for a dispatcher of regions with these numbers of captured variables.
pub fn source(counts: impl IntoIterator<Item = usize>) -> String {
    let case = |count: usize| {
        let types = ", void *".repeat(count);
        let values: String = (0..count).map(|index| format!(", argv[{index}]")).collect();
        format!(
            "  case {count}: ((void (*)(int *, int *{types}))region)(gtid, btid{values}); return;\n"
        )
    };
    let cases: String = counts.into_iter().map(case).collect();
    format!(
        "void __rove_omp_invoke(void (*region)(void), int *gtid, int *btid, int argc, void **argv) {{\n  \
         switch (argc) {{\n{cases}  }}\n  __builtin_trap();\n}}\n"
    )
}

/// The source of the dispatcher that `module` needs, if the built-in one may not do.
pub fn wider_source(module: &[u8]) -> Result<Option<String>> {
    let mut wider = BTreeSet::new();
    for payload in Parser::new(0).parse_all(module) {
        let Payload::TypeSection(types) = payload? else {
            continue;
        };
        for signature in types.into_iter_err_on_gc_types() {
            let signature = signature.map_err(|error| {
                reject(format!(
                    "a function has over {MAX_FUNCTION_PARAMETERS} parameters, which WebAssembly forbids \
                     ({}). If a parallel region uses that many local variables, gather them in a struct",
                    error.message()
                ))
            })?;
            let count = signature.params().len().saturating_sub(THREAD_ARGUMENTS);
            if count > BUILT_IN_REGION_ARGUMENTS
                && signature.results().is_empty()
                && signature
                    .params()
                    .iter()
                    .all(|parameter| *parameter == ValType::I64)
            {
                wider.insert(count);
            }
        }
        break;
    }
    Ok((!wider.is_empty()).then(|| source((0..=BUILT_IN_REGION_ARGUMENTS).chain(wider))))
}
