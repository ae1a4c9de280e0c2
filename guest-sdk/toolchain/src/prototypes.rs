//! What each object takes its functions to be, where WebAssembly's types do not show it.
//!
//! Variable arguments are just one more parameter there, which points to them, and so is a small struct or
//! a complex value as the result. So the linker can neither tell that a call lacked the prototype, nor how
//! to adapt it.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use rove_llvm::{Function, Global, Linkage, Module, Place};
use serde::{Deserialize, Serialize};

use crate::object;

/// One line of JSON for each function. One that is defined with fixed parameters is left out.
pub const SECTION: &str = "rove.prototypes";

/// The functions whose first parameter points to a result that x86-64 would have in registers.
pub const RESULTS_SECTION: &str = "rove.results";

/// The largest such result is a complex `long double`.
pub const SMALL_RESULT_BYTES: u64 = 32;

/// Ends the name of the entry through which pointers call a variadic function. See `ir::variadic_calls`.
pub const BY_POINTER: &str = ".by_pointer";

/// What an object takes a function to be, and does with it.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Prototype {
    DefinesVariadic,
    CallsVariadic,
    CallsFixed,
    /// It takes the address, and may call it too.
    PointsToVariadic,
    PointsToFixed,
}
use Prototype::*;

impl Prototype {
    pub fn is_variadic(self) -> bool {
        matches!(self, DefinesVariadic | CallsVariadic | PointsToVariadic)
    }

    pub fn takes_address(self) -> bool {
        matches!(self, PointsToVariadic | PointsToFixed)
    }
}

/// Clang declares `f()` as `f(...)`, but calls it with fixed arguments.
pub fn is_variadic(function: Function) -> bool {
    function.signature().is_variadic && !function.has_setting("no-prototype")
}

/// A function's use of its exception handler does not count.
pub fn is_address_taken(symbol: Global) -> bool {
    symbol.users().into_iter().any(|user| match user.as_call() {
        Some(call) => call.arguments().contains(&symbol.value()),
        None => !user.is_alias() && user.as_function().is_none(),
    })
}

pub fn record(module: &Module) -> Result<()> {
    let (mut records, mut results) = (Vec::new(), Vec::new());
    for (symbol, function) in module.callables() {
        let name = symbol.name();
        // C++ has the parameters in the name.
        if symbol.is_local() || name.starts_with("_Z") || function.is_intrinsic() {
            continue;
        }
        let result = function.attributes(Place::Parameter(0)).type_of("sret");
        // A declaration without a prototype has no parameters, but its calls do.
        let of_calls = || {
            symbol
                .calls()
                .first()?
                .attributes(Place::Parameter(0))
                .type_of("sret")
        };
        if result
            .or_else(of_calls)
            .is_some_and(|it| it.size() <= SMALL_RESULT_BYTES)
        {
            results.push(name.clone());
        }
        let is_declared =
            symbol.is_declaration() || symbol.has_linkage(Linkage::AvailableExternally);
        let prototype = match (is_declared, is_variadic(function)) {
            (false, true) => DefinesVariadic,
            (false, false) => continue,
            (true, true) if is_address_taken(symbol) => PointsToVariadic,
            (true, false) if is_address_taken(symbol) => PointsToFixed,
            (true, _) if symbol.calls().is_empty() => continue,
            (true, true) => CallsVariadic,
            (true, false) => CallsFixed,
        };
        records.push((name, prototype));
    }
    object::add_records(module, RESULTS_SECTION, &results)?;
    object::add_records(module, SECTION, &records)
}

/// The records of an object, or of all in a module. A call that the optimizer has made up has none.
pub fn read(wasm: &[u8]) -> Result<Vec<(String, Prototype)>> {
    object::records(wasm, SECTION)
}

/// All that one object has recorded.
pub struct Prototypes {
    pub by_name: HashMap<String, Prototype>,
    pub with_small_result: HashSet<String>,
}

impl Prototypes {
    pub fn of(object: &[u8]) -> Result<Prototypes> {
        Ok(Prototypes {
            by_name: read(object)?.into_iter().collect(),
            with_small_result: object::records(object, RESULTS_SECTION)?
                .into_iter()
                .collect(),
        })
    }
}

/// Whether the objects of a linked module disagree about any function.
pub fn disagree(module: &[u8]) -> Result<bool> {
    let records = read(module)?;
    let definitions = records.iter().filter(|it| it.1 == DefinesVariadic);
    let variadic: HashSet<_> = definitions.map(|it| &it.0).collect();
    Ok(records
        .iter()
        .any(|(name, prototype)| prototype.is_variadic() != variadic.contains(name)))
}
