//! A job's ranks on this host, their threads, and the workers that run them.

use crate::Error;
use crate::host::{Context, Spawner, ThreadState};
use crate::rank::Rank;
use crate::saved::Position;
use crate::services::{PollWord, Services};
use crate::thread::GuestThread;
use parking_lot::Mutex;
use rove_abi::Address;
use rove_backend::Program;
use rove_checkpoint::Manifest;
use rove_scheduler::{Slot, Turn};
use rove_settings::Settings;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

/// Room for host calls beneath the deepest guest stack.
const HOST_STACK: usize = 8 << 20;

/// The job, its supervisor and its workers hold it, and its threads go with the last of those.
pub struct Part {
    pub services: Arc<Services>,
    /// Those here that had not exited when the part began.
    pub ranks: Vec<Arc<Rank>>,
    pub program: Program<Context>,
    /// By slot. The worker that runs a thread holds its lock.
    pub threads: Box<[Mutex<Option<Box<GuestThread>>>]>,
    /// Held while the part is paused, saved, resumed or resized, which must not overlap.
    pub transition: Mutex<()>,
    /// What the part began from. Every checkpoint repeats some of it, and the fields below.
    pub manifest: Manifest,
    pub placed: Vec<rove_abi::Rank>,
    pub wasm: Vec<u8>,
    pub stdin: Option<File>,
    pub workdir: PathBuf,
}

impl Part {
    /// Makes a thread ready to run. Its id and its number must have been taken.
    pub fn admit(
        self: &Arc<Self>,
        rank: &Arc<Rank>,
        state: ThreadState,
        position: &Position,
    ) -> Result<(), Error> {
        let scheduler = &self.services.scheduler;
        let (id, defers_checkpoints) = (state.id, state.deferrals > 0);
        let slot = scheduler.reserve().ok_or(Error::TooManyThreads)?;
        let context = Context::new(Arc::clone(rank), Arc::<Self>::downgrade(self), slot, state);
        let thread = GuestThread::new(&self.program, context, position)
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
        let turn = (self.services).guard(|| thread.as_mut().map(|thread| thread.run()));
        let turn = turn.flatten().unwrap_or(Turn::Ended);
        (turn, thread.take_if(|_| turn == Turn::Ended))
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

impl Spawner for Part {
    fn spawn(self: Arc<Self>, rank: &Arc<Rank>, argument: Address) -> Result<Option<u32>, Error> {
        let has_entry = self.program.code().info.has_thread_entry;
        let Some((id, number)) = has_entry.then(|| rank.threads.lock().add()).flatten() else {
            return Ok(None);
        };
        let state = ThreadState::new(id, number);
        let admitted = self.admit(rank, state, &Position::Spawned { argument });
        match admitted.inspect_err(|_| rank.forget(id, number)) {
            Ok(()) => Ok(Some(number)),
            Err(Error::TooManyThreads) => Ok(None),
            Err(error) => Err(error),
        }
    }
}
