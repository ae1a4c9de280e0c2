//! A logical thread: an instance of the module, which takes turns on a core until it ends.

use crate::ending::Crash;
use crate::host::{Context, Stop};
use crate::programs::Programs;
use crate::saved::{Position, Stack};
use crate::{Error, Outcome};
use rove_abi::Address;
use rove_backend::{Cause, FloatEnvironment, Instance, Returned, Trap};
use rove_rewrite::{Addressing, Entry, Site};
use rove_scheduler::Turn;

const OUT_OF_BOUNDS: &str = "out of bounds memory access";

pub struct GuestThread {
    instance: Instance<Context>,
    /// Where it starts, until it has run.
    entry: Option<Entry>,
}

impl GuestThread {
    pub fn new(programs: &Programs, context: Context, position: &Position) -> Result<Self, Error> {
        let failed = Error::from_backend("create a thread");
        let program = programs.get(context.addressing)?;
        let memory = context.rank.memory.import(program, context.addressing);
        let (memory, id, stack) = (
            memory.map_err(&failed)?,
            context.state.number,
            context.state.stack,
        );
        let mut instance = Instance::new(program, &memory, context).map_err(&failed)?;
        // SAFETY: the context goes with the instance. The scheduler uses its copy only for a worker,
        // which keeps the part's threads alive, and forgets it before an instance is dropped.
        instance.host_mut().control = unsafe { instance.control_words() };
        if let Some(Stack { low, high }) = stack {
            instance.bound_stack(low, high);
        }
        let entry = match position {
            Position::Initial => Some(Entry::Main),
            Position::Spawned { argument } => Some(Entry::Thread {
                id,
                arg: argument.0,
            }),
            Position::Paused(image) => {
                instance.restore(program, image).map_err(failed)?;
                None
            }
        };
        Ok(Self { instance, entry })
    }

    /// The same thread in wide code.
    pub fn widened(mut self, programs: &Programs) -> Result<Self, Error> {
        let position = self.position(programs)?;
        let mut context = self.instance.into_host();
        context.addressing = Addressing::Wide;
        Self::new(programs, context, &position)
    }

    pub fn context(&self) -> &Context {
        self.instance.host()
    }

    /// Runs until the thread must give up its core. If it ends its rank or the job, they are told.
    /// `None` if it cannot run until it has been [widened](Self::widened).
    pub fn run(&mut self, programs: &Programs) -> Option<Turn> {
        let has_exited = |thread: &Self| thread.context().rank.has_exited();
        let mut turn = has_exited(self).then_some(Turn::Ended);
        let is_narrow = turn.is_none() && self.context().addressing == Addressing::Narrow;
        if is_narrow && !self.context().rank.memory.begin_narrow_turn() {
            return None;
        }
        self.instance.host_mut().begin_turn();
        while turn.is_none() {
            turn = self.enter(programs);
        }
        if is_narrow {
            self.context().rank.memory.end_narrow_turn();
        }
        let turn = turn.filter(|_| !has_exited(self)).unwrap_or(Turn::Ended);
        self.instance.host_mut().end_turn(turn);
        Some(turn)
    }

    /// Brings the rank's ledger up to date with a thread that is not running.
    pub fn report(&mut self) {
        self.instance.host_mut().report();
    }

    /// `None` if the thread has paused and may go straight on.
    fn enter(&mut self, programs: &Programs) -> Option<Turn> {
        let tracks_float = self.context().rank.services.tracks_float;
        if tracks_float {
            self.context().state.float.install();
        }
        let returned = self.instance.enter(self.entry.take());
        let context = self.instance.host_mut();
        if tracks_float {
            context.state.float = FloatEnvironment::take();
        }
        match (returned, context.stop.take()) {
            (Ok(Returned::Paused), Some(Stop::Block(turn))) => return Some(turn),
            (Ok(Returned::Paused), _) if context.control.is_asked_to_pause() => {
                return Some(Turn::Ready);
            }
            // A loop that only spins pauses at every round, in case the core is wanted.
            (Ok(Returned::Paused), _) => {
                return context.spin_in_guest(true).then_some(Turn::Spinning);
            }
            (Ok(Returned::Finished), _) if context.state.number == 0 => context.rank.exit(0),
            (Ok(Returned::Finished), _) => {}
            (Err(trap), stop) => {
                let program = programs
                    .get(context.addressing)
                    .ok()
                    .filter(|_| trap.is_whole);
                let held = program.map_or_else(Vec::new, |it| self.instance.held_calls(it));
                end(self.context(), trap, held, stop);
            }
        }
        Some(Turn::Ended)
    }

    /// For a thread that is not running.
    pub fn position(&mut self, programs: &Programs) -> Result<Position, Error> {
        let program = programs.get(self.context().addressing)?;
        match self.entry {
            Some(Entry::Main) => Ok(Position::Initial),
            Some(Entry::Thread { arg, .. }) => Ok(Position::Spawned {
                argument: Address(arg),
            }),
            None => (self.instance.save(program).map(Position::Paused))
                .map_err(Error::system("save a thread")),
        }
    }

    /// Gives back what an ended thread held.
    pub fn retire(self) {
        let Context { rank, state, .. } = self.instance.into_host();
        if state.deferrals > 0 {
            rank.services.scheduler.end_deferral();
        }
        if let Some(thread) = state.openmp {
            rank.openmp.retire(*thread);
        }
        rank.forget(state.id, state.number);
    }
}

/// Ends the rank or the job of a thread that has trapped, or that a host call has stopped.
#[cold]
fn end(
    Context {
        rank,
        state,
        addressing,
        ..
    }: &Context,
    trap: Trap,
    held: Vec<Site>,
    stop: Option<Stop>,
) {
    let of_rank = |text: &str| match rank.services.slots.len() {
        1 => text.to_string(),
        _ => format!("rank {}: {text}", rank.id),
    };
    let worker = state.openmp.as_ref().and_then(|it| it.worker_number());
    let (thread, larger_stack) = match (state.number, worker) {
        (0, _) => (
            "the main thread".into(),
            "link with more, as in -Wl,-z,stack-size=67108864",
        ),
        (_, Some(number)) => (format!("OpenMP thread {number}"), "raise OMP_STACKSIZE"),
        (number, None) => (format!("thread {number}"), "create it with a larger stack"),
    };
    let trapped = |what: &str, why: &str| {
        let crash = rank.services.crash.get_or_init(|| Crash {
            headline: of_rank(&format!("{what} in {thread}: {why}")),
            addressing: *addressing,
            running: trap.backtrace,
            held,
        });
        Outcome::Trapped(crash.headline.clone())
    };
    let outcome = match (stop, &trap.cause) {
        (Some(Stop::Exit(code)), _) => return rank.exit(code as u8),
        (Some(Stop::Abort(code, message)), _) => {
            let message = message.unwrap_or_else(|| format!("MPI_Abort with code {code}").into());
            rank.services.events.warn(of_rank(&message));
            Outcome::Exited(code as u8)
        }
        (Some(Stop::End(outcome)), _) => *outcome,
        (Some(Stop::Fault(why)), _) => trapped("trap", &why),
        (_, Cause::Guest(why)) => trapped("trap", why),
        (_, Cause::OutOfBounds(None)) => trapped("trap", OUT_OF_BOUNDS),
        (_, &Cause::OutOfBounds(Some(address))) => match rank.memory.view().span(address, 1) {
            Err(null @ rove_memory::Error::Null { .. }) => trapped("trap", &null.to_string()),
            _ => trapped("trap", &format!("{OUT_OF_BOUNDS}, at address {address}")),
        },
        (_, Cause::Recursion) => trapped("stack overflow", "its recursion is too deep"),
        (_, Cause::StackOverflow) => trapped("stack overflow", larger_stack),
        (_, Cause::Host(why)) => Outcome::Failed(Error::mapping("run a thread")(why).to_string()),
    };
    rank.services.scheduler.end(outcome);
}
