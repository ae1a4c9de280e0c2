//! The functions that a module may import, as one table.

mod context;
mod float;
mod mpi;
mod openmp;
mod sdk;
mod sites;
mod threads;
mod wasi;

use crate::saved::Stack;
use crate::{Error, Outcome};
use rove_abi::{self as abi, Args, Host, Import, Unknown, Width};
use rove_backend::{Caller, Code, FloatEnvironment, Program};
use rove_scheduler::Turn;

pub use context::{Context, Spawner, ThreadState};
pub use float::tracks_float;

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

type Reply<T> = Result<T, Stop>;

#[derive(Clone, Copy)]
enum Body {
    Typed(fn(&mut Context, &Args) -> Reply<u64>),
    /// With whether its time counts as input and output.
    Wasi(rove_wasi::Function, bool),
}

fn lookup(module: &str, name: &str) -> Option<(&'static Import, Body)> {
    let groups = [
        <Context as abi::sdk::Process>::functions(),
        <Context as abi::sdk::Job>::functions(),
        <Context as abi::threads::Spawn>::functions(),
        <Context as abi::threads::Sleep>::functions(),
        <Context as abi::threads::Instructions>::functions(),
        <Context as abi::float::Imports>::functions(),
        <Context as abi::mpi::Imports>::functions(),
        <Context as abi::openmp::Regions>::functions(),
        <Context as abi::openmp::Loops>::functions(),
        <Context as abi::openmp::Tasks>::functions(),
        <Context as abi::openmp::Properties>::functions(),
    ];
    let typed = groups.into_iter().flatten();
    let mut all = (typed.map(|it| (it.import, Body::Typed(it.body)))).chain(wasi::functions());
    all.find(|(import, _)| import.name == name && import.module == module)
}

/// A function that a user's module may import. Those that rewriting adds are not among them.
pub fn find(module: &str, name: &str) -> Option<&'static Import> {
    let (import, _) = lookup(module, name)?;
    (module != abi::threads::REWRITTEN).then_some(import)
}

pub fn may_pause(module: &str, name: &str) -> bool {
    lookup(module, name).is_some_and(|(import, _)| import.pauses)
}

/// Binds the imports of compiled code to their functions.
pub fn link(code: Code) -> Result<Program<Context>, Error> {
    let tracks_float = tracks_float(&code.info);
    let bind = |module: &str, name: &str| {
        let ((_, body), declares_stack) = (lookup(module, name)?, name == "stack_bounds");
        Some(move |caller: &mut Caller<Context>, args: &Args| {
            let context = caller.host_mut();
            if tracks_float {
                context.state.float = FloatEnvironment::take();
            }
            let result = call(body, context, args);
            if tracks_float {
                context.state.float.install();
            }
            if declares_stack && let Some(Stack { low, high }) = caller.host_mut().state.stack {
                caller.bound_stack(low, high);
            }
            result
        })
    };
    Program::link(code, bind).map_err(Error::system("link the module"))
}

#[inline(always)]
fn call(body: Body, context: &mut Context, args: &Args) -> Option<u64> {
    let reply = match body {
        Body::Typed(body) => body(context, args),
        Body::Wasi(which, is_io) => wasi::call(context, which, is_io, args),
    };
    reply.map_or_else(|stop| context.stop(stop), Some)
}
