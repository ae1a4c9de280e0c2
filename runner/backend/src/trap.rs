//! Why an instance has stopped for good, and where.

use crate::{ControlWords, limits};
use rove_abi::Address;
use wasmtime::{ThrownException, WasmBacktrace};

pub struct Trap {
    pub cause: Cause,
    /// From the innermost.
    pub backtrace: Vec<Frame>,
    /// The backtrace has all the calls that were on the machine's stack.
    pub is_whole: bool,
}

/// A call of one of the guest's functions.
pub struct Frame {
    pub function: Option<String>,
    /// Of the instruction that it is at, in bytes from the start of the rewritten module.
    pub offset: Option<usize>,
}

pub enum Cause {
    /// The machine stack is used up.
    Recursion,
    /// The stack in the guest's memory is used up.
    StackOverflow,
    /// An access to no memory, with its address if that is known.
    OutOfBounds(Option<Address>),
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
            Some(wasmtime::Trap::IndirectCallToNull) => {
                Cause::Guest("a call through a null pointer".into())
            }
            Some(wasmtime::Trap::BadSignature) => {
                Cause::Guest("a call through a pointer whose type does not fit the function".into())
            }
            Some(wasmtime::Trap::MemoryOutOfBounds) => Cause::OutOfBounds(faulting_address(error)),
            Some(trap) => Cause::Guest(trap.to_string().replace("wasm trap: ", "")),
        };
        let frames = error.downcast_ref().map_or(&[][..], WasmBacktrace::frames);
        let is_whole = frames.len() < limits::BACKTRACE_FRAMES.get();
        // The rewriter's own functions mean nothing to the user.
        let is_added = |name: &str| name.starts_with("rove::");
        let frames = (frames.iter()).filter(|frame| !frame.func_name().is_some_and(is_added));
        let backtrace = frames.map(|frame| Frame {
            function: frame.func_name().map(String::from),
            offset: frame.module_offset(),
        });
        Self {
            cause,
            is_whole,
            backtrace: backtrace.collect(),
        }
    }
}

/// Wasmtime has the address in a private type, so its message is the only way to it.
fn faulting_address(error: &wasmtime::Error) -> Option<Address> {
    error.chain().find_map(|cause| {
        let text = cause.to_string();
        let rest = text.strip_prefix("memory fault at wasm address 0x")?;
        let digits = rest.split(' ').next()?;
        u64::from_str_radix(digits, 16).ok().map(Address)
    })
}
