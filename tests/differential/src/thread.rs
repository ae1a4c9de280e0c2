//! Runs a module to its end, as it is or rewritten.

use std::sync::atomic::{AtomicU32, Ordering};

use rove_rewrite::{FrameError, Layout, ModuleInfo, Options, Site, ThreadImage, abi};
use wasmtime::{
    Error, Extern, Instance, Linker, Memory, MemoryType, Module, SharedMemory, Store, Val,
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
        imports.push(known.unwrap_or_else(|| panic!("{import:?} is unknown")));
    }
    Instance::new(store, module, &imports)
}

impl Original {
    pub fn new(wasm: &[u8], nans: Nans) -> Original {
        let module = compile_wasm(wasm, nans);
        let linker = host::linker(&module).unwrap();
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
    pub fn new(wasm: &[u8], nans: Nans, extra_sites: &[Site]) -> Pausable {
        let options = Options {
            addressing: rove_rewrite::Addressing::Narrow,
            may_pause: &host::may_pause,
            extra_sites,
        };
        let rewritten = rove_rewrite::rewrite(wasm, &options).unwrap();
        let module = compile_wasm(&rewritten.wasm, nans);
        // The engine keeps layouts beside its compiled code.
        let layout = rmp_serde::to_vec(&rewritten.layout).unwrap();
        Pausable {
            linker: host::linker(&module).unwrap(),
            module,
            info: rove_rewrite::validate(wasm).unwrap(),
            layout: rmp_serde::from_slice(&layout).unwrap(),
        }
    }

    /// A thread that has run nothing, on the host's memory if that has one, with the stack check on.
    pub fn thread(&self, mut host: Host) -> Thread<'_> {
        let engine = self.module.engine();
        host.memory.get_or_insert_with(|| {
            let limits = self.info.memory;
            let maximum = limits.maximum_pages.unwrap_or(1 << 16) as u32;
            SharedMemory::new(
                engine,
                MemoryType::shared(limits.initial_pages as u32, maximum),
            )
            .unwrap()
        });
        let mut store = Store::new(engine, host);
        let instance = instantiate(&self.module, &self.linker, &mut store).unwrap();
        let control = (instance.get_memory(&mut store, abi::CONTROL_MEMORY)).unwrap();
        let address = control.data_ptr(&store) as usize;
        store.data_mut().poll = Some(Poll { address });
        let stack = self.info.main_stack.iter();
        for (name, bound) in
            stack.flat_map(|it| [(abi::STACK_LOW, it.start), (abi::STACK_HIGH, it.end)])
        {
            let global = instance.get_global(&mut store, name).unwrap();
            global.set(&mut store, Val::I32(bound.0 as i32)).unwrap();
        }
        Thread {
            program: self,
            store,
            instance,
            control,
            end: None,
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

    pub fn start(&mut self) {
        self.enter(abi::RUN_MAIN, &[]);
    }

    pub fn start_as_thread(&mut self, id: i32, argument: i32) {
        self.enter(abi::RUN_THREAD, &[Val::I32(id), Val::I32(argument)]);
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
