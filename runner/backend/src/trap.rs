//! Why an instance has stopped for good, and where.

use crate::ControlWords;
use wasmtime::{ThrownException, WasmBacktrace};

pub struct Trap {
    pub cause: Cause,
    /// The names of the guest's functions, from the innermost. A recursion is named once.
    pub backtrace: Vec<String>,
}

pub enum Cause {
    /// The machine stack is used up.
    Recursion,
    /// The stack in the guest's memory is used up.
    StackOverflow,
    /// Any other fault of the guest's, in words.
    Guest(String),
    /// A host function has ended the thread, or the host has failed, as when it refuses a mapping.
    Host(String),
}

impl Trap {
    #[cold]
    pub(crate) fn new(error: &wasmtime::Error, control: ControlWords) -> Self {
        let cause = match error.downcast_ref() {
            None if error.is::<ThrownException>() => Cause::Guest("uncaught exception".into()),
            None => Cause::Host(error.root_cause().to_string()),
            Some(wasmtime::Trap::StackOverflow) => Cause::Recursion,
            Some(_) if control.overflowed_stack() => Cause::StackOverflow,
            Some(wasmtime::Trap::UnreachableCodeReached) => {
                Cause::Guest("abort, or unreachable code".into())
            }
            Some(trap) => Cause::Guest(trap.to_string().replace("wasm trap: ", "")),
        };
        let frames = error.downcast_ref().map_or(&[][..], WasmBacktrace::frames);
        let names = frames.iter().filter_map(|frame| frame.func_name());
        // The rewriter's own functions mean nothing to the user.
        let names = names.filter(|name| !name.starts_with("rove::"));
        let mut backtrace: Vec<String> = names.map(String::from).collect();
        backtrace.dedup();
        Self { cause, backtrace }
    }
}
