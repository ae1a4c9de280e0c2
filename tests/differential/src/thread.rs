//! Runs a module to its end, as it is or rewritten.

use std::sync::atomic::{AtomicU32, Ordering};

use rove_abi::Width;
use rove_rewrite::{Addressing, FrameError, Layout, ModuleInfo, Options, Site, ThreadImage, abi};
use wasmtime::{
    Error, Extern, Func, Instance, Linker, Memory, MemoryTypeBuilder, Module, SharedMemory, Store,
    Val,
};

use crate::host::{self, End, Host, Outcome};
use crate::{Nans, compile_wasm};

/// A module compiled as it is. It must import its memory, or export it as `memory`.
pub struct Original {
    module: Module,
    linker: Linker<Host>,
}

/// A module rewritten and compiled.
pub struct Pausable {
    module: Module,
    linker: Linker<Host>,
    info: ModuleInfo,
    addressing: Addressing,
    pub layout: Layout,
}

/// An instance of a rewritten module.
pub struct Thread<'p> {
    program: &'p Pausable,
    store: Store<Host>,
    instance: Instance,
    control: Memory,
    /// `None` while it is paused.
    end: Option<End>,
}

/// The control words of a [`Thread`]. It must not be used once that is gone.
#[derive(Clone, Copy)]
pub struct Poll {
    address: usize,
}

impl Poll {
    pub fn set(self, asks_for_pause: bool) {
        self.word(abi::POLL, asks_for_pause.into());
    }

    pub(crate) fn unwind(self) {
        self.word(abi::UNWINDING, 1);
    }

    fn word(self, offset: usize, value: u32) {
        // SAFETY: the control memory never moves, and is alive by this type's contract.
        let word = unsafe { AtomicU32::from_ptr((self.address + offset) as *mut u32) };
        word.store(value, Ordering::Relaxed);
    }
}

fn instantiate(
    module: &Module,
    linker: &Linker<Host>,
    store: &mut Store<Host>,
) -> Result<Instance, Error> {
    let mut imports: Vec<Extern> = Vec::new();
    for import in module.imports() {
        let known = match import.ty() {
            wasmtime::ExternType::Memory(_) => store.data().memory.clone().map(Extern::from),
            _ => linker.get_by_import(&mut *store, &import),
        };
        // The C library imports more than these guests call.
        imports.push(known.unwrap_or_else(|| {
            let (ty, name) = (import.ty().unwrap_func().clone(), import.name().to_owned());
            Func::new(&mut *store, ty, move |_, _, _| panic!("{name} is unknown")).into()
        }));
    }
    Instance::new(store, module, &imports)
}

impl Original {
    pub fn new(wasm: &[u8], nans: Nans) -> Original {
        let module = compile_wasm(wasm, nans);
        let width = rove_rewrite::validate(wasm).unwrap().width;
        let linker = host::linker(&module, width).unwrap();
        Original { module, linker }
    }

    /// The size of the machine code.
    pub fn code_bytes(&self) -> usize {
        self.module.text().len()
    }

    pub fn run(&self, host: Host) -> Outcome {
        self.run_timed(host, |run| run())
    }

    /// `measure` is handed the part that runs guest code.
    pub fn run_timed(&self, mut host: Host, measure: impl FnOnce(&mut dyn FnMut())) -> Outcome {
        let engine = self.module.engine();
        let imported = (self.module.imports()).find_map(|import| import.ty().memory().cloned());
        host.memory = imported.map(|ty| SharedMemory::new(engine, ty).unwrap());
        let mut store = Store::new(engine, host);
        let (mut exported, mut end) = (None, End::Exited(0));
        measure(&mut || {
            let result = instantiate(&self.module, &self.linker, &mut store).and_then(|it| {
                exported = it.get_memory(&mut store, "memory");
                (it.get_typed_func::<(), ()>(&mut store, "_start")?).call(&mut store, ())
            });
            end = result.map_or_else(|error| host::end_of(&error), |()| End::Exited(0));
        });
        let memory = match (&store.data().memory, exported) {
            (Some(shared), _) => host::contents(shared),
            (None, exported) => exported.unwrap().data(&store),
        };
        store.data().outcome(end, memory)
    }
}

impl Pausable {
    /// In the narrow form.
    pub fn new(wasm: &[u8], nans: Nans, extra_sites: &[Site]) -> Pausable {
        Pausable::in_form(Addressing::Narrow, wasm, nans, extra_sites)
    }

    pub fn in_form(
        addressing: Addressing,
        wasm: &[u8],
        nans: Nans,
        extra_sites: &[Site],
    ) -> Pausable {
        let options = Options {
            addressing,
            may_pause: &host::may_pause,
            extra_sites,
        };
        let rewritten = rove_rewrite::rewrite(wasm, &options).unwrap();
        let module = compile_wasm(&rewritten.wasm, nans);
        // The engine keeps layouts beside its compiled code.
        let layout = rmp_serde::to_vec(&rewritten.layout).unwrap();
        let info = rove_rewrite::validate(wasm).unwrap();
        Pausable {
            linker: host::linker(&module, info.width).unwrap(),
            module,
            info,
            addressing,
            layout: rmp_serde::from_slice(&layout).unwrap(),
        }
    }

    /// A thread that has run nothing, on the host's memory if that has one, with the stack check on.
    pub fn thread(&self, mut host: Host) -> Thread<'_> {
        self.provide_memory(&mut host);
        let mut store = Store::new(self.module.engine(), host);
        let instance = instantiate(&self.module, &self.linker, &mut store).unwrap();
        let control = (instance.get_memory(&mut store, abi::CONTROL_MEMORY)).unwrap();
        let address = control.data_ptr(&store) as usize;
        store.data_mut().poll = Some(Poll { address });
        let stack = self.info.main_stack.iter();
        for (name, bound) in
            stack.flat_map(|it| [(abi::STACK_LOW, it.start), (abi::STACK_HIGH, it.end)])
        {
            let global = instance.get_global(&mut store, name).unwrap();
            global.set(&mut store, self.pointer(bound.0)).unwrap();
        }
        Thread {
            program: self,
            store,
            instance,
            control,
            end: None,
        }
    }

    /// A memory keeps its index type, so one of the other form is copied.
    fn provide_memory(&self, host: &mut Host) {
        let (limits, is_wide) = (self.info.memory, self.addressing == Addressing::Wide);
        if (host.memory.as_ref()).is_some_and(|it| it.ty().is_64() == is_wide) {
            return;
        }
        let memory = host.spare_memory.take().unwrap_or_else(|| {
            let most = limits.maximum_pages.unwrap_or(u64::MAX);
            let mut ty = MemoryTypeBuilder::new();
            ty.shared(true).memory64(is_wide).min(limits.initial_pages);
            ty.max(Some(most.min(self.addressing.most_pages())));
            SharedMemory::new(self.module.engine(), ty.build().unwrap()).unwrap()
        });
        host.memory
            .iter()
            .for_each(|old| host::copy_memory(old, &memory));
        host.spare_memory = host.memory.replace(memory);
    }

    fn pointer(&self, address: u64) -> Val {
        match self.info.width {
            Width::Bits32 => Val::I32(address as i32),
            Width::Bits64 => Val::I64(address as i64),
        }
    }

    /// The size of the machine code.
    pub fn code_bytes(&self) -> usize {
        self.module.text().len()
    }

    /// Runs to the end, resuming after each pause.
    pub fn run(&self, host: Host) -> Outcome {
        let mut thread = self.thread(host);
        thread.start();
        thread.finish()
    }
}

impl Thread<'_> {
    pub fn poll(&self) -> Poll {
        self.host().poll.unwrap()
    }

    fn host(&self) -> &Host {
        self.store.data()
    }

    pub fn is_paused(&self) -> bool {
        self.end.is_none()
    }

    /// The values that the guest has noted so far.
    pub fn trace(&self) -> &[i64] {
        &self.host().trace
    }

    pub fn start(&mut self) {
        self.enter(abi::RUN_MAIN, &[]);
    }

    pub fn start_as_thread(&mut self, id: i32, argument: u64) {
        self.enter(
            abi::RUN_THREAD,
            &[Val::I32(id), self.program.pointer(argument)],
        );
    }

    /// Leaves the poll word as it is.
    pub fn resume(&mut self) {
        assert!(self.is_paused());
        self.enter(abi::RESUME, &[]);
    }

    pub fn run_to_end(&mut self) {
        while self.is_paused() {
            self.poll().set(false);
            self.resume();
        }
    }

    pub fn finish(mut self) -> Outcome {
        self.run_to_end();
        let memory = host::contents(self.host().memory.as_ref().unwrap());
        self.host().outcome(self.end.clone().unwrap(), memory)
    }

    pub fn image(&mut self) -> ThreadImage {
        self.call(abi::SAVE_GLOBALS, &[], &mut []).unwrap();
        let control = self.control.data(&self.store);
        self.program.layout.decode(control).unwrap()
    }

    pub fn load(&mut self, image: &ThreadImage) -> Result<(), FrameError> {
        let control = self.control.data_mut(&mut self.store);
        self.program.layout.encode(image, control)?;
        self.call(abi::LOAD_GLOBALS, &[], &mut []).unwrap();
        Ok(())
    }

    /// Takes the thread through its stored form into a fresh instance.
    pub fn move_to(mut self, program: &Pausable) -> Thread<'_> {
        let image = self.image();
        let stored = rmp_serde::to_vec_named(&image).unwrap();
        let mut moved = program.thread(self.store.into_data());
        moved
            .load(&rmp_serde::from_slice(&stored).unwrap())
            .unwrap();
        assert_eq!(moved.image(), image);
        moved
    }

    fn enter(&mut self, entry: &str, arguments: &[Val]) {
        let mut result = [Val::I32(-1)];
        let returned = self.call(entry, arguments, &mut result);
        let fault = &self.control.data(&self.store)[abi::FAULT..][..4];
        self.end = match returned {
            Err(_) if fault == abi::STACK_OVERFLOW.to_le_bytes() => Some(End::StackOverflow),
            Err(error) => Some(host::end_of(&error)),
            Ok(()) if result[0].unwrap_i32() == abi::PAUSED => None,
            Ok(()) => {
                assert_eq!(result[0].unwrap_i32(), abi::FINISHED);
                Some(End::Exited(0))
            }
        };
    }

    fn call(&mut self, name: &str, arguments: &[Val], results: &mut [Val]) -> Result<(), Error> {
        let function = self.instance.get_func(&mut self.store, name).unwrap();
        function.call(&mut self.store, arguments, results)
    }
}
