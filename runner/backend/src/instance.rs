//! One thread's instance of a program: entering it, and moving its frames in and out.

use crate::program::{Data, bound_stack};
use crate::{ControlWords, Error, Program, SharedMemory, Trap, host_error, limits};
use rove_abi::{Address, Width};
use rove_rewrite::{Entry, Site, ThreadImage, abi};
use wasmtime::{Extern, Memory, Store, TypedFunc, WasmParams, WasmResults};

pub struct Instance<T: 'static> {
    store: Store<Data<T>>,
    instance: wasmtime::Instance,
    control_memory: Memory,
    resume: TypedFunc<(), i32>,
    width: Width,
}

/// How an instance has come back to the host, unless it has trapped.
pub enum Returned {
    Paused,
    Finished,
}

impl<T> Instance<T> {
    pub fn new(program: &Program<T>, memory: &SharedMemory, host: T) -> Result<Self, Error> {
        let module = &program.code.module;
        let stack_bounds = None;
        let mut store = Store::new(module.engine(), Data { host, stack_bounds });
        // The one import that is no function is the guest's memory.
        let resolve = |import| {
            let function = program.linker.get_by_import(&mut store, &import);
            function.unwrap_or_else(|| memory.0.clone().into())
        };
        let imports: Vec<Extern> = module.imports().map(resolve).collect();
        let instance = wasmtime::Instance::new(&mut store, module, &imports).map_err(host_error)?;
        let lacks = || Error::Host("the rewritten module lacks an export".into());
        let mut global = |name| instance.get_global(&mut store, name).ok_or_else(lacks);
        let stack_bounds = [global(abi::STACK_LOW)?, global(abi::STACK_HIGH)?];
        store.data_mut().stack_bounds = Some(stack_bounds);
        let control_memory = instance.get_memory(&mut store, abi::CONTROL_MEMORY);
        let resume = instance.get_typed_func(&mut store, abi::RESUME);
        Ok(Self {
            store,
            instance,
            control_memory: control_memory.ok_or_else(lacks)?,
            resume: resume.map_err(host_error)?,
            width: program.code.info.width,
        })
    }

    #[inline]
    pub fn host(&self) -> &T {
        &self.store.data().host
    }

    #[inline]
    pub fn host_mut(&mut self) -> &mut T {
        &mut self.store.data_mut().host
    }

    pub fn into_host(self) -> T {
        self.store.into_data().host
    }

    /// # Safety
    /// No copy of the result may be used after the instance is dropped.
    pub unsafe fn control_words(&self) -> ControlWords {
        ControlWords(self.control_memory.data_ptr(&self.store))
    }

    /// Has the instance trap when its stack pointer leaves these addresses.
    pub fn bound_stack(&mut self, low: Address, high: Address) {
        bound_stack(&mut self.store, low, high);
    }

    /// Starts the instance at `entry`, or else resumes it where it has paused.
    #[inline]
    pub fn enter(&mut self, entry: Option<Entry>) -> Result<Returned, Trap> {
        let result = match entry {
            None => self.resume.call(&mut self.store, ()),
            Some(Entry::Main) => self.call(abi::RUN_MAIN, ()),
            Some(Entry::Thread { id, arg }) => match self.width {
                Width::Bits32 => self.call(abi::RUN_THREAD, (id, arg as u32)),
                Width::Bits64 => self.call(abi::RUN_THREAD, (id, arg)),
            },
        };
        match result {
            Ok(abi::PAUSED) => Ok(Returned::Paused),
            Ok(_) => Ok(Returned::Finished),
            // SAFETY: the instance outlives this use.
            Err(error) => Err(Trap::new(&error, unsafe { self.control_words() })),
        }
    }

    /// The calls further out than a [`Trap`]'s own, which have not run since the instance last paused.
    pub fn held_calls(&self, program: &Program<T>) -> Vec<Site> {
        let held = (program.code.layout).held_sites(self.control_memory.data(&self.store));
        held.take(limits::BACKTRACE_FRAMES.get()).collect()
    }

    /// The frames and globals of an instance that has paused.
    pub fn save(&mut self, program: &Program<T>) -> Result<ThreadImage, Error> {
        (self.call::<_, ()>(abi::SAVE_GLOBALS, ())).map_err(host_error)?;
        Ok(program
            .code
            .layout
            .decode(self.control_memory.data(&self.store))?)
    }

    /// Makes a new instance one that has paused. An image that does not fit the code is refused.
    pub fn restore(&mut self, program: &Program<T>, image: &ThreadImage) -> Result<(), Error> {
        let memory = self.control_memory.data_mut(&mut self.store);
        program.code.layout.encode(image, memory)?;
        self.call(abi::LOAD_GLOBALS, ()).map_err(host_error)
    }

    fn call<P: WasmParams, R: WasmResults>(
        &mut self,
        name: &str,
        params: P,
    ) -> wasmtime::Result<R> {
        let export = self.instance.get_typed_func(&mut self.store, name)?;
        export.call(&mut self.store, params)
    }
}
