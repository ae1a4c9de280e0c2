//! The functions that a module may import, as one table.

mod context;
mod mpi;
mod openmp;
mod sdk;
mod sites;
mod threads;
mod wasi;

use crate::saved::Stack;
use crate::{Error, Outcome};
use rove_abi::sdk::Process;
use rove_abi::threads::{Instructions, REWRITTEN, Spawn};
use rove_abi::{Args, Function, Host, Import, Unknown, Width};
use rove_backend::{Caller, Code, Program};
use rove_rewrite::ValueType;
use rove_scheduler::Turn;
use std::sync::LazyLock;

pub use context::{Context, Spawner, ThreadState};

/// Why a host call does not return to its caller.
pub enum Stop {
    /// The thread unwinds, and repeats the call when it next runs.
    Block(Turn),
    Exit(i32),
    /// With what to tell the user, if it is not just that the program asked.
    Abort(i32, Option<Box<str>>),
    /// The program has asked for something that has no meaning.
    Fault(Box<str>),
    /// The job cannot go on here, and the guest is not to blame.
    End(Box<Outcome>),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::End(Box::new(Outcome::Failed(error.to_string())))
    }
}

impl Stop {
    fn fault(cause: impl Into<String>) -> Self {
        Self::Fault(cause.into().into())
    }
}

impl From<rove_memory::Error> for Stop {
    #[cold]
    fn from(error: rove_memory::Error) -> Self {
        Self::fault(error.to_string())
    }
}

impl From<Unknown> for Stop {
    #[cold]
    fn from(unknown: Unknown) -> Self {
        Self::fault(unknown.to_string())
    }
}

impl Host for Context {
    type Stop = Stop;

    #[inline(always)]
    fn width(&self) -> Width {
        self.rank.memory.width()
    }
}

type Reply<T = u32> = Result<T, Stop>;

#[derive(Clone, Copy)]
enum Body {
    Typed(fn(&mut Context, &Args) -> Reply<u64>),
    Own(fn(&mut Context, &Args) -> Reply),
    /// With whether its time counts as input and output.
    Wasi(rove_wasi::Function, bool),
}

pub struct HostFunction {
    module: &'static str,
    name: &'static str,
    pub params: Vec<ValueType>,
    pub results: Vec<ValueType>,
    may_pause: bool,
    body: Body,
}

impl HostFunction {
    fn typed(functions: &[Function<Context>]) -> Vec<Self> {
        let declare = |&Function { import, body }| Self::of(import, Body::Typed(body));
        functions.iter().map(declare).collect()
    }

    fn of(import: &Import, body: Body) -> Self {
        let value_type = |ty| match ty {
            rove_abi::ValueType::I32 => ValueType::I32,
            rove_abi::ValueType::I64 => ValueType::I64,
        };
        Self {
            module: import.module,
            name: import.name,
            params: import.params(Width::Bits32).map(value_type).collect(),
            results: Vec::from_iter(import.result(Width::Bits32).map(value_type)),
            may_pause: import.pauses,
            body,
        }
    }

    /// In `signature`, `i` is an i32 and `l` an i64, and the result follows `>`.
    fn new(module: &'static str, name: &'static str, signature: &str, body: Body) -> Self {
        let types = |letters: &str| {
            letters
                .chars()
                .map(|c| {
                    if c == 'l' {
                        ValueType::I64
                    } else {
                        ValueType::I32
                    }
                })
                .collect()
        };
        let (params, results) = signature.split_once('>').unwrap_or((signature, ""));
        Self {
            module,
            name,
            params: types(params),
            results: types(results),
            may_pause: false,
            body,
        }
    }
}

static FUNCTIONS: LazyLock<Vec<HostFunction>> = LazyLock::new(|| {
    let groups = [
        wasi::functions(),
        HostFunction::typed(<Context as Process>::functions()),
        HostFunction::typed(<Context as Spawn>::functions()),
        HostFunction::typed(<Context as Instructions>::functions()),
        HostFunction::typed(<Context as rove_abi::mpi::Imports>::functions()),
        HostFunction::typed(<Context as rove_abi::openmp::Regions>::functions()),
        HostFunction::typed(<Context as rove_abi::openmp::Loops>::functions()),
        HostFunction::typed(<Context as rove_abi::openmp::Tasks>::functions()),
        HostFunction::typed(<Context as rove_abi::openmp::Properties>::functions()),
        HostFunction::typed(<Context as rove_abi::sdk::Job>::functions()),
    ];
    groups.into_iter().flatten().collect()
});

fn lookup(module: &str, name: &str) -> Option<&'static HostFunction> {
    FUNCTIONS
        .iter()
        .find(|function| function.name == name && function.module == module)
}

/// A function that a user's module may import. Those that rewriting adds are not among them.
pub fn find(module: &str, name: &str) -> Option<&'static HostFunction> {
    lookup(module, name).filter(|_| module != REWRITTEN)
}

pub fn may_pause(module: &str, name: &str) -> bool {
    lookup(module, name).is_some_and(|function| function.may_pause)
}

/// Binds the imports of compiled code to their functions.
pub fn link(code: Code) -> Result<Program<Context>, Error> {
    let bind = |module: &str, name: &str| {
        let (function, declares_stack) = (lookup(module, name)?, name == "stack_bounds");
        Some(move |caller: &mut Caller<Context>, args: &Args| {
            let result = call(function, caller.host_mut(), args);
            if declares_stack && let Some(Stack { low, high }) = caller.host_mut().state.stack {
                caller.bound_stack(low, high);
            }
            result
        })
    };
    Program::link(code, bind).map_err(Error::system("link the module"))
}

#[inline(always)]
fn call(function: &HostFunction, context: &mut Context, args: &Args) -> Option<u64> {
    let reply = match function.body {
        Body::Typed(body) => body(context, args),
        Body::Own(body) => body(context, args).map(u64::from),
        Body::Wasi(which, is_io) => wasi::call(context, which, is_io, args),
    };
    reply.map_or_else(|stop| context.stop(stop), Some)
}
