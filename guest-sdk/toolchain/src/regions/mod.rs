//! Decides which parallel regions can be re-divided while they run.
//!
//! The runtime calls such a region's function many times, on any thread, and gives each call a slice
//! of the iterations. That is right only if nothing can tell one thread from another, and a thread
//! carries nothing from one iteration to the next. Clang shows this in two places: the preprocessed
//! text has the directives and clauses, and the unoptimized IR has all that a region may call, with
//! templates instantiated and unused headers left out. In doubt, a region does not qualify.

mod calls;
mod directive;
mod ir;
mod privates;

use std::collections::BTreeSet;

use serde::Serialize;

use directive::Directives;
use ir::{Function, Module};

/// The custom section: a line of JSON for each parallel construct.
pub const SECTION: &str = "rove.regions";

const QUALIFIES: &str = "it asks nothing about its team and keeps no per-thread state";

#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
struct Record {
    /// The string in the `ident_t` that the construct passes to `__kmpc_fork_call`.
    location: String,
    redividable: bool,
    reason: String,
}

/// `Err` holds why a region does not qualify.
type Verdict = Result<(), String>;

/// Turns a symbol into the name that the programmer wrote.
pub type Demangler<'a> = &'a dyn Fn(&str) -> String;

/// The contents of [`SECTION`] for one source file.
pub fn describe(preprocessed: &str, ir: &str, demangle: Demangler) -> serde_json::Result<String> {
    let directives = Directives::parse(preprocessed);
    let module = Module::parse(ir);
    let mut records = BTreeSet::new();
    for fork in module.forks() {
        let verdict = judge(&directives, &module, &fork.location, fork.body, demangle);
        records.insert(Record {
            location: fork.location,
            redividable: verdict.is_ok(),
            reason: verdict.err().unwrap_or_else(|| QUALIFIES.to_owned()),
        });
    }
    records
        .iter()
        .map(|record| Ok(serde_json::to_string(record)? + "\n"))
        .collect()
}

fn judge(
    directives: &Directives,
    module: &Module,
    location: &str,
    body: Option<&Function>,
    demangle: Demangler,
) -> Verdict {
    // A macro can put several directives on one line.
    let candidates = directives.at(location);
    let Some(body) = body.filter(|_| !candidates.is_empty()) else {
        return Err("its `#pragma omp` line could not be found".into());
    };
    candidates
        .iter()
        .try_for_each(|directive| directive.check())?;
    calls::check(module, body, demangle)?;
    if candidates
        .iter()
        .any(|directive| directive.has_private_copies())
    {
        privates::check(body)?;
    }
    Ok(())
}
