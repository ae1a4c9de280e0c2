//! Decides which parallel regions can be re-divided while they run.
//!
//! The runtime calls such a region's function many times, on any thread, and gives each call a slice
//! of the iterations. That is right only if nothing can tell one thread from another, and a thread
//! carries nothing from one iteration to the next. The unoptimized IR has all that a region may call,
//! in either language. In doubt, a region does not qualify.

pub mod c;
pub mod calls;
pub mod fortran;

use std::collections::BTreeSet;

use rove_llvm::{Call, Function, Module};
use serde::Serialize;

/// The custom section: a line of JSON for each parallel construct.
pub const SECTION: &str = "rove.regions";

const QUALIFIES: &str = "it asks nothing about its team and keeps no per-thread state";
const NUM_THREADS: &str = "it sets its team's size with `num_threads`";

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

/// A call that starts a parallel region.
struct Fork<'m> {
    call: Call<'m>,
    /// `;file;function;line;column;;`
    location: String,
    body: Function<'m>,
}

fn forks(module: &Module) -> Vec<Fork<'_>> {
    let entries = ["__kmpc_fork_call", "__kmpc_fork_call_if"].map(|name| module.function(name));
    let calls = entries.into_iter().flatten().flat_map(|it| it.calls());
    Vec::from_iter(calls.filter_map(|call| {
        let [ident, _, body, ..] = call.arguments()[..] else {
            return None;
        };
        let text = *ident.as_variable()?.initializer()?.parts().last()?;
        Some(Fork {
            call,
            location: text.as_variable()?.initializer()?.as_text()?,
            body: body.as_function()?,
        })
    }))
}

fn records(verdicts: impl Iterator<Item = (String, Verdict)>) -> Vec<Record> {
    let records = verdicts.map(|(location, verdict)| Record {
        location,
        redividable: verdict.is_ok(),
        reason: verdict.err().unwrap_or_else(|| QUALIFIES.to_owned()),
    });
    Vec::from_iter(BTreeSet::from_iter(records))
}
