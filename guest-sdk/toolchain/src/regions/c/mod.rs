//! The verdicts for C and C++. Clang's IR does not show the clauses, so they are read from the
//! preprocessed text.

mod directive;
mod privates;

use anyhow::Result;
use rove_llvm::{Function, Module};

use super::{Demangler, Fork, SECTION, Verdict, calls, forks, records};
use crate::object;
use directive::Directives;

/// Adds [`SECTION`] to a module that no pass has changed yet.
pub fn record(module: &Module, preprocessed: &[u8], demangle: Demangler) -> Result<()> {
    let forks = forks(module);
    if forks.is_empty() {
        return Ok(());
    }
    let preprocessed = String::from_utf8_lossy(preprocessed);
    let directives = Directives::parse(&preprocessed);
    let verdicts = (forks.iter()).map(|it| (it.location.clone(), judge(&directives, it, demangle)));
    object::add_records(module, SECTION, &records(verdicts))
}

fn judge(directives: &Directives, fork: &Fork, demangle: Demangler) -> Verdict {
    // A macro can put several directives on one line.
    let candidates = directives.at(&fork.location);
    if candidates.is_empty() {
        return Err("its `#pragma omp` line could not be found".into());
    }
    candidates.iter().try_for_each(|it| it.check())?;
    let body = behind_wrapper(fork.body);
    calls::only_loop(body)?;
    calls::check(body, &|_| None, demangle)?;
    if candidates.iter().any(|it| it.has_private_copies()) {
        privates::check(body)?;
    }
    Ok(())
}

/// With `-g`, the function that the runtime gets only converts its arguments for another.
fn behind_wrapper(body: Function) -> Function {
    let calls = body
        .instructions()
        .into_iter()
        .filter_map(|it| it.as_call());
    let mut callees = calls.filter_map(|call| call.callee().as_function());
    callees
        .find(|it| it.name().contains(".omp_outlined_debug__"))
        .unwrap_or(body)
}
