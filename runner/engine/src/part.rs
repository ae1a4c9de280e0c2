//! A job's ranks on this host, their threads, and the workers that run them.

use crate::host::{Context, Spawner, ThreadState};
use crate::programs::Programs;
use crate::rank::Rank;
use crate::resources::Workdir;
use crate::saved::Position;
use crate::services::{PollWord, Services};
use crate::thread::GuestThread;
use crate::{Error, Outcome};
use parking_lot::Mutex;
use rove_abi::Address;
use rove_backend::ControlWords;
use rove_checkpoint::Manifest;
use rove_rewrite::Addressing;
use rove_scheduler::{Slot, Turn};
use rove_settings::Settings;
use std::fs::File;
use std::sync::{Arc, Once};

/// Room for host calls beneath the deepest guest stack.
const HOST_STACK: usize = 8 << 20;

/// How often a thread whose rank has outgrown narrow code looks whether it can change to wide code.
const WIDENING_RECHECK_NS: u64 = 5_000_000;

/// The job, its supervisor and its workers hold it, and its threads go with the last of those.
pub struct Part {
    pub services: Arc<Services>,
    /// Those here that had not exited when the part began.
    pub ranks: Vec<Arc<Rank>>,
    pub programs: Arc<Programs>,
    /// Starts the compiler, when the first rank outgrows narrow code.
    pub widening: Once,
    /// By slot. The worker that runs a thread holds its lock.
    pub threads: Box<[Mutex<Option<Box<GuestThread>>>]>,
    /// Held while the part is paused, saved, resumed or resized, which must not overlap.
    pub transition: Mutex<()>,
    /// What the part began from. Every checkpoint repeats some of it, and the fields below.
    pub manifest: Manifest,
    pub placed: Vec<rove_abi::Rank>,
    pub stdin: Option<File>,
    pub workdir: Workdir,
}

impl Part {
    /// Makes a thread ready to run. Its id and its number must have been taken.
    pub fn admit(
        self: &Arc<Self>,
        rank: &Arc<Rank>,
        addressing: Addressing,
        state: ThreadState,
        position: &Position,
    ) -> Result<(), Error> {
        let scheduler = &self.services.scheduler;
        let (id, defers_checkpoints) = (state.id, state.deferrals > 0);
        let slot = scheduler.reserve().ok_or(Error::TooManyThreads)?;
        let context = Context::new(
            Arc::clone(rank),
            Arc::<Self>::downgrade(self),
            slot,
            addressing,
            state,
        );
        let thread = GuestThread::new(&self.programs, context, position)
            .inspect_err(|_| scheduler.release(slot))?;
        let poll_word = PollWord(thread.context().control);
        *self.threads[slot as usize].lock() = Some(Box::new(thread));
        rank.slots.set(id, slot);
        scheduler.admit(slot, poll_word, defers_checkpoints);
        Ok(())
    }

    pub fn set_cores(self: &Arc<Self>, cores: u32) -> Result<(), Error> {
        let start = |index: usize| {
            let part = Arc::clone(self);
            std::thread::Builder::new()
                .name(format!("core {index}"))
                .stack_size(rove_backend::limits::NATIVE_STACK + HOST_STACK)
                .spawn(move || part.work(index))
                .map(drop)
        };
        (self.services.scheduler)
            .set_cores(cores, start)
            .map_err(Error::mapping("start a thread for a core"))
    }

    fn work(&self, index: usize) {
        let (services, scheduler) = (&*self.services, &self.services.scheduler);
        let idle = || services.links.poll(services);
        let mut next = scheduler.exchange(index, None, &idle);
        while let Some(slot) = next {
            let (turn, ended) = self.take_turn(slot);
            if let Some(thread) = ended {
                scheduler.forget_running_thread(slot);
                services.guard(|| thread.retire());
            }
            next = scheduler.exchange(index, Some((slot, turn)), &idle);
        }
    }

    /// Runs a thread until it gives up its core, and hands it over if it has ended.
    fn take_turn(&self, slot: Slot) -> (Turn, Option<Box<GuestThread>>) {
        let mut thread = self.threads[slot as usize].lock();
        let turn = self.services.guard(|| {
            thread
                .as_mut()?
                .run(&self.programs)
                .or_else(|| self.widen(&mut thread))
        });
        let turn = turn.flatten().unwrap_or(Turn::Ended);
        (turn, thread.take_if(|_| turn == Turn::Ended))
    }

    /// Uses a turn to put a thread into wide code, or else to sleep until that can be done. The job
    /// can be paused and saved meanwhile, since the thread is as whole in one form as in the other.
    #[cold]
    fn widen(&self, thread: &mut Option<Box<GuestThread>>) -> Option<Turn> {
        let (scheduler, context) = (&self.services.scheduler, thread.as_ref()?.context());
        let slot = context.slot;
        self.widening.call_once(|| self.compile_wide_code());
        if !self.programs.is_ready(Addressing::Wide) || context.rank.memory.has_narrow_turns() {
            scheduler.prepare_to_park(slot);
            let until_ns = Some(scheduler.clock.now_ns() + WIDENING_RECHECK_NS);
            return Some(Turn::Parked { until_ns });
        }
        scheduler.set_poll_word(slot, PollWord(ControlWords::detached()));
        let wide = thread.take()?.widened(&self.programs);
        let wide = wide.inspect_err(|error| fail(&self.services, error)).ok()?;
        scheduler.set_poll_word(slot, PollWord(wide.context().control));
        *thread = Some(Box::new(wide));
        Some(Turn::Ready)
    }

    /// On a thread of its own, so that it holds up neither other ranks nor a checkpoint.
    fn compile_wide_code(&self) {
        let (programs, services) = (Arc::clone(&self.programs), Arc::clone(&self.services));
        let compile = move || {
            if let Some(Err(error)) = services.guard(|| programs.get(Addressing::Wide)) {
                fail(&services, &error);
            }
        };
        if let Err(cause) = std::thread::Builder::new()
            .name("compiler".into())
            .spawn(compile)
        {
            fail(&self.services, &Error::mapping("start the compiler")(cause));
        }
    }

    pub fn live_ranks(&self) -> impl Iterator<Item = &Arc<Rank>> {
        self.ranks.iter().filter(|rank| !rank.has_exited())
    }

    /// The change of the world's size, while some rank here has not adapted to it.
    pub fn change(&self) -> Option<rove_abi::mpi::Change> {
        let is_adapting = |rank: &Arc<Rank>| {
            rank.id.0 >= self.manifest.settings.ranks
                || self.services.mpi.summary(rank.id).change.is_some()
        };
        (self.manifest.change).filter(|_| self.live_ranks().any(is_adapting))
    }

    pub fn settings(&self) -> Settings {
        Settings {
            cores: self.services.scheduler.cores(),
            ..self.manifest.settings.clone()
        }
    }
}

fn fail(services: &Services, error: &Error) {
    services.scheduler.end(Outcome::Failed(error.to_string()));
}

impl Spawner for Part {
    fn spawn(self: Arc<Self>, parent: &Context, argument: Address) -> Result<Option<u32>, Error> {
        let (rank, has_entry) = (&parent.rank, self.programs.info.has_thread_entry);
        let Some((id, number)) = has_entry.then(|| rank.threads.lock().add()).flatten() else {
            return Ok(None);
        };
        let state = ThreadState {
            float: parent.state.float,
            ..ThreadState::new(id, number)
        };
        let admitted = self.admit(
            rank,
            parent.addressing,
            state,
            &Position::Spawned { argument },
        );
        match admitted.inspect_err(|_| rank.forget(id, number)) {
            Ok(()) => Ok(Some(number)),
            Err(Error::TooManyThreads) => Ok(None),
            Err(error) => Err(error),
        }
    }
}
