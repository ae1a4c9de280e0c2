//! Says in plain words why a thread trapped.

use crate::thread::ThreadState;
use std::fmt::Write;
use wasmtime::{ThrownException, Trap, WasmBacktrace};

/// The program asked the host for something that has no meaning.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Fault(pub String);

/// Any other error is the host's, such as a refused mapping for the objects of exceptions.
pub fn is_the_guests(error: &wasmtime::Error) -> bool {
    error.is::<Trap>() || error.is::<ThrownException>() || error.is::<Fault>()
}

pub fn describe(error: &wasmtime::Error, state: &ThreadState, overflowed_stack: bool) -> String {
    let worker = state
        .openmp
        .as_ref()
        .and_then(|thread| thread.worker_number());
    let (thread, larger_stack) = match (state.number, worker) {
        (0, _) => (
            "the main thread".into(),
            "link with more, as in -Wl,-z,stack-size=67108864",
        ),
        (_, Some(number)) => (format!("OpenMP thread {number}"), "raise OMP_STACKSIZE"),
        (number, None) => (format!("thread {number}"), "create it with a larger stack"),
    };
    let mut text = match error.downcast_ref::<Trap>() {
        Some(Trap::StackOverflow) => {
            format!("stack overflow in {thread}: its recursion is too deep")
        }
        _ if overflowed_stack => format!("stack overflow in {thread}: {larger_stack}"),
        Some(Trap::UnreachableCodeReached) => {
            format!("trap in {thread}: abort, or unreachable code")
        }
        Some(trap) => format!(
            "trap in {thread}: {}",
            trap.to_string().trim_start_matches("wasm trap: ")
        ),
        None if error.is::<ThrownException>() => format!("trap in {thread}: uncaught exception"),
        None => format!("trap in {thread}: {}", error.root_cause()),
    };
    let frames = error
        .downcast_ref::<WasmBacktrace>()
        .map_or(&[][..], WasmBacktrace::frames);
    let mut names: Vec<&str> = frames
        .iter()
        .filter_map(|frame| frame.func_name())
        .collect();
    // The rewriter's own functions mean nothing to the user.
    names.retain(|name| !name.starts_with("rove::"));
    names.dedup();
    for name in names {
        let _ = write!(text, "\n    in {}", name.escape_debug());
    }
    text
}
