//! Compiled code, linked with the host's functions.

use crate::{Code, Error, host_error};
use rove_abi::{Address, Args};
use std::mem::MaybeUninit;
use wasmtime::{AsContextMut, Global, Linker, Val, ValRaw};

/// A leaf function may use this much below the stack pointer without moving it.
const RED_ZONE: u64 = 128;

/// `T` is what the host keeps for each instance.
pub struct Program<T: 'static> {
    pub(crate) code: Code,
    pub(crate) linker: Linker<Data<T>>,
}

pub(crate) struct Data<T> {
    pub host: T,
    /// The globals that the instance checks its stack pointer against.
    pub stack_bounds: Option<[Global; 2]>,
}

/// The instance that has called a host function.
pub struct Caller<'a, T: 'static>(wasmtime::Caller<'a, Data<T>>);

impl<T> Program<T> {
    /// `resolve` gives the function for an import's module and name. That returns the bits of its
    /// result, or `None` to end the thread with [`crate::Cause::Host`].
    pub fn link<F>(code: Code, resolve: impl Fn(&str, &str) -> Option<F>) -> Result<Self, Error>
    where
        F: Fn(&mut Caller<T>, &Args) -> Option<u64> + Send + Sync + 'static,
    {
        let mut linker = Linker::new(code.module.engine());
        linker.allow_shadowing(true);
        for import in code.module.imports() {
            let (module, name) = (import.module(), import.name());
            let Some(ty) = import.ty().func().cloned() else {
                continue;
            };
            let (params, results) = (ty.params().len(), ty.results().len());
            let fits = (ty.params().chain(ty.results())).all(|ty| ty.is_i32() || ty.is_i64())
                && params <= Args::default().len()
                && results <= 1;
            let Some(function) = resolve(module, name).filter(|_| fits) else {
                return Err(Error::Host(format!("no function fits {module}.{name}")));
            };
            let is_wide: Box<[bool]> = ty.params().map(|ty| ty.is_i64()).collect();
            let call = move |caller: wasmtime::Caller<_>, values: &mut [MaybeUninit<ValRaw>]| {
                let mut args = Args::default();
                for ((arg, value), &is_wide) in args.iter_mut().zip(&*values).zip(&is_wide) {
                    // SAFETY: the values begin with the call's arguments.
                    let value = unsafe { value.assume_init_ref() };
                    *arg = match is_wide {
                        true => value.get_u64(),
                        false => value.get_u32().into(),
                    };
                }
                let result = function(&mut Caller(caller), &args);
                let result = result.ok_or_else(stopped)?;
                if results == 1 {
                    // A raw value is little-endian, so an i32 is the low half of this.
                    values[0].write(ValRaw::u64(result));
                }
                Ok(())
            };
            // SAFETY: `call` reads and writes only the integers that `ty` declares.
            unsafe { linker.func_new_unchecked(module, name, ty, call) }.map_err(host_error)?;
        }
        Ok(Self { code, linker })
    }

    pub fn code(&self) -> &Code {
        &self.code
    }
}

impl<T> Caller<'_, T> {
    #[inline]
    pub fn host_mut(&mut self) -> &mut T {
        &mut self.0.data_mut().host
    }

    /// As [`crate::Instance::bound_stack`].
    pub fn bound_stack(&mut self, low: Address, high: Address) {
        bound_stack(&mut self.0, low, high);
    }
}

pub(crate) fn bound_stack<T: 'static>(
    mut store: impl AsContextMut<Data = Data<T>>,
    low: Address,
    high: Address,
) {
    let globals = store.as_context().data().stack_bounds;
    for (global, bound) in (globals.into_iter().flatten()).zip([low + RED_ZONE, high]) {
        let bound = match global.get(&mut store) {
            Val::I64(_) => Val::I64(bound.0 as i64),
            _ => Val::I32(bound.0.min(u32::MAX.into()) as i32),
        };
        let set = global.set(&mut store, bound);
        set.expect("the rewriter exports the bounds as mutable globals");
    }
}

#[cold]
fn stopped() -> wasmtime::Error {
    wasmtime::Error::msg("a host function has ended the thread")
}
