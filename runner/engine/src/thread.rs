//! A logical thread: an instance of the module, and what the host keeps for it.

use crate::control::Control;
use crate::host::{Abort, Context, End, Exit};
use crate::rank::Rank;
use crate::{Error, Outcome, trap};
use rove_openmp::ThreadId;
use rove_rewrite::{ThreadImage, abi};
use rove_scheduler::{Slot, Turn};
use rove_timing::Recorder;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use wasmtime::{AsContextMut, Global, Instance, Memory, Store, TypedFunc, Val};

/// A leaf function may use this much below the stack pointer without moving it.
const RED_ZONE: u32 = 128;

/// What the host keeps for a thread. It is part of a checkpoint.
#[derive(Serialize, Deserialize)]
pub struct ThreadState {
    pub id: ThreadId,
    /// The id that the guest was told; 0 for the main thread.
    pub number: u32,
    pub stack: Option<Stack>,
    /// Its unfinished `memory.atomic.wait`.
    pub wait: Option<Wait>,
    /// Its unfinished WASI call.
    pub wasi: Option<rove_wasi::Progress>,
    pub openmp: Option<Box<rove_openmp::Thread>>,
    pub mpi: rove_mpi::Thread,
    /// How many scopes that put checkpoints off it is in.
    pub deferrals: u32,
    /// It has asked for a checkpoint, and not yet gone on.
    pub requested_checkpoint: bool,
    #[serde(default, with = "crate::profiling::saved_recorder")]
    pub recorder: Recorder,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Stack {
    pub low: u32,
    pub high: u32,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Wait {
    pub until_ns: Option<u64>,
}

/// Where a thread is in its code.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Position {
    /// The main thread, before it has run.
    Initial,
    /// Another thread, before it has run.
    Spawned {
        argument: u32,
    },
    Paused(ThreadImage),
}

impl ThreadState {
    pub fn new(id: ThreadId, number: u32) -> Self {
        Self {
            id,
            number,
            stack: None,
            wait: None,
            wasi: None,
            openmp: None,
            mpi: Default::default(),
            deferrals: 0,
            requested_checkpoint: false,
            recorder: Recorder::default(),
        }
    }
}

/// The globals that an instance checks its stack pointer against.
#[derive(Clone, Copy)]
pub struct StackLimits([Global; 2]);

impl StackLimits {
    pub fn set(self, mut store: impl AsContextMut, stack: Stack) -> wasmtime::Result<()> {
        self.0[0].set(
            &mut store,
            Val::I32(stack.low.saturating_add(RED_ZONE) as i32),
        )?;
        self.0[1].set(&mut store, Val::I32(stack.high as i32))
    }
}

enum Next {
    Main,
    Thread { argument: u32 },
    Resume,
}

pub struct GuestThread {
    store: Store<Context>,
    instance: Instance,
    control_memory: Memory,
    resume: TypedFunc<(), i32>,
    next: Next,
}

impl GuestThread {
    pub fn new(
        rank: &Arc<Rank>,
        slot: Slot,
        state: ThreadState,
        position: &Position,
    ) -> Result<Self, Error> {
        let failed = Error::mapping("create a thread");
        let mut thread = Self::instantiate(rank, slot, state).map_err(&failed)?;
        thread.next = match position {
            Position::Initial => Next::Main,
            &Position::Spawned { argument } => Next::Thread { argument },
            Position::Paused(image) => {
                let memory = thread.control_memory.data_mut(&mut thread.store);
                rank.part
                    .code
                    .layout
                    .encode(image, memory)
                    .map_err(Error::invalid)?;
                thread
                    .call::<_, ()>(abi::LOAD_GLOBALS, ())
                    .map_err(failed)?;
                Next::Resume
            }
        };
        Ok(thread)
    }

    fn instantiate(rank: &Arc<Rank>, slot: Slot, state: ThreadState) -> wasmtime::Result<Self> {
        let stack = state.stack;
        let mut store = Store::new(
            rank.part.code.module.engine(),
            Context::new(Arc::clone(rank), slot, state),
        );
        let instance =
            rank.part
                .imports
                .instantiate(&mut store, &rank.part.code.module, &rank.memory)?;
        let lacks = || wasmtime::Error::msg("the rewritten module lacks an export");
        let control_memory = instance
            .get_memory(&mut store, abi::CONTROL_MEMORY)
            .ok_or_else(lacks)?;
        let mut global = |name| instance.get_global(&mut store, name).ok_or_else(lacks);
        let limits = StackLimits([global(abi::STACK_LOW)?, global(abi::STACK_HIGH)?]);
        if let Some(stack) = stack {
            limits.set(&mut store, stack)?;
        }
        // SAFETY: the context goes with the store, and the scheduler is told to forget its copy
        // before a thread is dropped.
        store.data_mut().control = unsafe { Control::new(control_memory.data_ptr(&store)) };
        store.data_mut().stack_limits = Some(limits);
        let resume = instance.get_typed_func(&mut store, abi::RESUME)?;
        Ok(Self {
            store,
            instance,
            control_memory,
            resume,
            next: Next::Resume,
        })
    }

    fn call<P: wasmtime::WasmParams, R: wasmtime::WasmResults>(
        &mut self,
        export: &str,
        params: P,
    ) -> wasmtime::Result<R> {
        self.instance
            .get_typed_func(&mut self.store, export)?
            .call(&mut self.store, params)
    }

    pub fn control(&self) -> Control {
        self.store.data().control
    }

    pub fn state(&self) -> &ThreadState {
        &self.store.data().state
    }

    pub fn rank(&self) -> &Rank {
        &self.store.data().rank
    }

    /// Runs until the thread must give up its core. If it ends its rank or the job, they are told.
    pub fn run(&mut self) -> Turn {
        let has_exited = |thread: &Self| thread.rank().has_exited.load(SeqCst);
        self.store.data_mut().begin_turn();
        let mut turn = has_exited(self).then_some(Turn::Ended);
        while turn.is_none() {
            turn = self.enter();
        }
        let turn = turn.filter(|_| !has_exited(self)).unwrap_or(Turn::Ended);
        self.store.data_mut().end_turn(turn);
        turn
    }

    /// Brings the rank's ledger up to date with a thread that is not running.
    pub fn report(&mut self) {
        self.store.data_mut().report();
    }

    /// `None` if the thread has paused and may go straight on.
    fn enter(&mut self) -> Option<Turn> {
        let result = match std::mem::replace(&mut self.next, Next::Resume) {
            Next::Resume => self.resume.call(&mut self.store, ()),
            Next::Main => self.call(abi::RUN_MAIN, ()),
            Next::Thread { argument } => {
                self.call(abi::RUN_THREAD, (self.state().number, argument))
            }
        };
        let context = self.store.data_mut();
        match result {
            Ok(abi::PAUSED) if context.blocked.is_some() => return context.blocked.take(),
            Ok(abi::PAUSED) if context.control.is_asked_to_pause() => return Some(Turn::Ready),
            // A loop that only spins pauses at every round, in case the core is wanted.
            Ok(abi::PAUSED) => return context.spin_in_guest(true).then_some(Turn::Spinning),
            Ok(_) if context.state.number == 0 => context.rank.exit(0),
            Ok(_) => {}
            Err(error) => self.fail(&error),
        }
        Some(Turn::Ended)
    }

    fn fail(&self, error: &wasmtime::Error) {
        let Context {
            rank,
            state,
            control,
            ..
        } = self.store.data();
        let part = &rank.part;
        let of_rank = |text: &str| match part.slots.len() {
            1 => text.to_string(),
            _ => format!("rank {}: {text}", rank.index),
        };
        if let Some(Exit(code)) = error.downcast_ref() {
            rank.exit(*code as u8);
        } else if let Some(Abort { code, message }) = error.downcast_ref() {
            part.events.warn(of_rank(message));
            part.scheduler.end(Outcome::Exited(*code as u8));
        } else if let Some(End(outcome)) = error.downcast_ref() {
            part.scheduler.end(outcome.clone());
        } else if trap::is_the_guests(error) {
            let cause = trap::describe(error, state, control.overflowed_stack());
            part.scheduler.end(Outcome::Trapped(of_rank(&cause)));
        } else {
            let cause = Error::mapping("run a thread")(error.root_cause());
            part.scheduler.end(Outcome::Failed(cause.to_string()));
        }
    }

    /// For a thread that is not running.
    pub fn position(&mut self) -> Result<Position, Error> {
        match self.next {
            Next::Main => Ok(Position::Initial),
            Next::Thread { argument } => Ok(Position::Spawned { argument }),
            Next::Resume => {
                self.call::<_, ()>(abi::SAVE_GLOBALS, ())
                    .map_err(Error::system("save a thread"))?;
                let layout = &self.store.data().rank.part.code.layout;
                let image = layout.decode(self.control_memory.data(&self.store));
                image
                    .map(Position::Paused)
                    .map_err(Error::system("save a thread"))
            }
        }
    }

    /// Gives back what an ended thread held.
    pub fn retire(self) {
        let Context { rank, state, .. } = self.store.into_data();
        if state.deferrals > 0 {
            rank.part.scheduler.end_deferral();
        }
        if let Some(thread) = state.openmp {
            rank.openmp.retire(*thread);
        }
        rank.forget(state.id, state.number);
    }
}
