//! The functions that a module may import, as one table.

mod context;
mod mpi;
mod openmp;
mod sdk;
mod sites;
mod threads;
mod wasi;

use crate::memory::{BadAddress, GuestMemory};
use crate::trap::Fault;
use crate::{Error, Outcome};
use rove_abi::{Function, Host, Unknown, Width};
use rove_rewrite::{ValueType, abi};
use rove_scheduler::Turn;
use std::sync::LazyLock;
use wasmtime::{Caller, Extern, FuncType, Instance, Linker, Module, Store, ValRaw, ValType};

pub use context::Context;

/// The module name of Rove's own imports. Their meaning never changes; new ones may be added.
const ROVE: &str = "rove_v1";
/// `path_open` has the most.
const MOST_PARAMS: usize = 9;

/// The guest has called `exit`.
#[derive(Debug, thiserror::Error)]
#[error("exit")]
pub struct Exit(pub i32);

/// The guest has ended the whole job, by `MPI_Abort` or by a fatal MPI error.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Abort {
    pub code: i32,
    pub message: String,
}

/// A host call has ended the job with this outcome.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct End(pub Outcome);

/// Why a host call does not return to its caller.
pub enum Stop {
    /// The thread unwinds, and repeats the call when it next runs.
    Block(Turn),
    Exit(i32),
    /// With what to tell the user, if it is not just that the program asked.
    Abort(i32, Option<Box<str>>),
    Fault(Box<Fault>),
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
        Self::Fault(Box::new(Fault(cause.into())))
    }
}

impl From<BadAddress> for Stop {
    fn from(BadAddress(address): BadAddress) -> Self {
        Self::fault(format!(
            "out of bounds or unaligned memory access, at {address:#x}"
        ))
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
/// Each argument as its bits, zero-extended.
type Args = [u64; MOST_PARAMS];

#[derive(Clone, Copy)]
enum Body {
    Typed(fn(&mut Context, &Args) -> Reply<u64>),
    Own(fn(&mut Context, &Args) -> Reply),
    WithStore(fn(&mut Caller<Context>, &Args) -> Reply),
    Wasi(rove_wasi::Function),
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
        let value_type = |ty| match ty {
            rove_abi::ValueType::I32 => ValueType::I32,
            rove_abi::ValueType::I64 => ValueType::I64,
        };
        let declare = |&Function { import, body }| Self {
            module: import.module,
            name: import.name,
            params: import.params(Width::Bits32).map(value_type).collect(),
            results: Vec::from_iter(import.result(Width::Bits32).map(value_type)),
            may_pause: import.pauses,
            body: Body::Typed(body),
        };
        functions.iter().map(declare).collect()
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

    fn rove(name: &'static str, signature: &str, body: fn(&mut Context, &Args) -> Reply) -> Self {
        Self::new(ROVE, name, signature, Body::Own(body))
    }

    /// Only such a function may answer [`Stop::Block`].
    fn pausing(self) -> Self {
        Self {
            may_pause: true,
            ..self
        }
    }
}

static FUNCTIONS: LazyLock<Vec<HostFunction>> = LazyLock::new(|| {
    let groups = [
        wasi::functions(),
        threads::functions(),
        openmp::functions(),
        mpi::functions(),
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
    lookup(module, name).filter(|_| module != abi::IMPORT_MODULE)
}

pub fn may_pause(module: &str, name: &str) -> bool {
    lookup(module, name).is_some_and(|function| function.may_pause)
}

/// The host functions that one rewritten module imports, for all its instances.
pub struct Imports(Linker<Context>);

impl Imports {
    pub fn of(module: &Module) -> Result<Self, Error> {
        let engine = module.engine();
        let mut linker = Linker::new(engine);
        linker.allow_shadowing(true);
        for function in module
            .imports()
            .filter_map(|import| lookup(import.module(), import.name()))
        {
            let val_type = |ty: &ValueType| {
                if *ty == ValueType::I64 {
                    ValType::I64
                } else {
                    ValType::I32
                }
            };
            let (params, results) = (function.params.iter(), function.results.iter());
            let ty = FuncType::new(engine, params.map(val_type), results.map(val_type));
            // SAFETY: `call` reads the parameters and writes the result that `ty` declares.
            let defined = unsafe {
                linker.func_new_unchecked(
                    function.module,
                    function.name,
                    ty,
                    move |caller, values| call(function, caller, values),
                )
            };
            defined.map_err(Error::system("link the module"))?;
        }
        Ok(Self(linker))
    }

    /// The one import that is no function is the guest's memory.
    pub fn instantiate(
        &self,
        store: &mut Store<Context>,
        module: &Module,
        memory: &GuestMemory,
    ) -> wasmtime::Result<Instance> {
        let resolve = |import| {
            self.0
                .get_by_import(&mut *store, &import)
                .unwrap_or_else(|| memory.for_import().into())
        };
        let imports: Vec<Extern> = module.imports().map(resolve).collect();
        Instance::new(store, module, &imports)
    }
}

/// # Safety
/// `values` starts with the function's arguments, and has room for its result.
#[inline(always)]
unsafe fn call(
    function: &HostFunction,
    mut caller: Caller<Context>,
    values: &mut [std::mem::MaybeUninit<ValRaw>],
) -> wasmtime::Result<()> {
    let mut args = [0; MOST_PARAMS];
    for ((arg, value), ty) in args.iter_mut().zip(&*values).zip(&function.params) {
        // SAFETY: the caller has passed this parameter, with this type.
        let value = unsafe { value.assume_init_ref() };
        *arg = if *ty == ValueType::I64 {
            value.get_u64()
        } else {
            value.get_u32().into()
        };
    }
    let reply = match function.body {
        Body::Typed(body) => body(caller.data_mut(), &args).map(|bits| bits as u32),
        Body::Own(body) => body(caller.data_mut(), &args),
        Body::WithStore(body) => body(&mut caller, &args),
        Body::Wasi(which) => wasi::call(caller.data_mut(), which, &args[..function.params.len()]),
    };
    let result = match reply {
        Ok(result) => result,
        Err(Stop::Block(turn)) => {
            caller.data_mut().unwind(turn);
            0
        }
        Err(Stop::Exit(code)) => return Err(Exit(code).into()),
        Err(Stop::Abort(code, message)) => {
            let message =
                message.map_or_else(|| format!("MPI_Abort with code {code}"), String::from);
            return Err(Abort { code, message }.into());
        }
        Err(Stop::Fault(fault)) => return Err((*fault).into()),
        Err(Stop::End(outcome)) => return Err(End(*outcome).into()),
    };
    if !function.results.is_empty() {
        values[0].write(ValRaw::u32(result));
    }
    Ok(())
}
