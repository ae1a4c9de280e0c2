//! Says in plain words why a thread trapped.

use std::fmt::Write;
use wasmtime::{ThrownException, Trap, WasmBacktrace};

/// The program asked the host for something that has no meaning.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Fault(pub String);

/// `thread_number` is 0 for the main thread.
pub fn describe(error: &wasmtime::Error, thread_number: u32, overflowed_stack: bool) -> String {
    let thread = match thread_number {
        0 => "the main thread".to_string(),
        number => format!("thread {number}"),
    };
    let mut text = match error.downcast_ref::<Trap>() {
        Some(Trap::StackOverflow) => {
            format!("stack overflow in {thread}: its recursion is too deep")
        }
        _ if overflowed_stack && thread_number == 0 => format!(
            "stack overflow in {thread}: link with a larger stack, as in -Wl,-z,stack-size=67108864"
        ),
        _ if overflowed_stack => format!(
            "stack overflow in {thread}: raise OMP_STACKSIZE, or the size given to pthread_create"
        ),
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
    names.dedup();
    for name in names {
        let _ = write!(text, "\n    in {}", name.escape_debug());
    }
    text
}
