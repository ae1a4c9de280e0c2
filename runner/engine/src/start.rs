//! What one rank starts from: nothing, or its share of a checkpoint.

use crate::futex::Futexes;
use crate::host::ThreadState;
use crate::memory::{Allowance, GuestMemory};
use crate::progress::Meter;
use crate::rank::BusyTime;
use crate::saved::{self, Packet, Position, Stack};
use crate::{Error, Preload};
use rove_abi::{Rank, ThreadId};
use rove_checkpoint::{Directory, Manifest};
use rove_openmp::{Environment, Runtime};
use rove_rewrite::Site;
use rove_timing::{Ledger, Recorder};
use std::sync::Arc;

pub struct RankStart {
    pub id: Rank,
    pub memory: Arc<GuestMemory>,
    /// In the order in which they get a core. Those that were waiting repeat their call.
    pub threads: Vec<(ThreadState, Position)>,
    pub last_number: u32,
    pub futexes: Futexes,
    pub openmp: Runtime,
    pub mpi: Option<rove_mpi::saved::Rank>,
    pub in_flight: Vec<Packet>,
    pub wasi: Option<rove_wasi::saved::Wasi>,
    pub progress: Meter,
    pub ledger: Ledger,
}

impl RankStart {
    /// A rank that has no state in the manifest has not started.
    pub fn load(
        id: Rank,
        manifest: &Manifest,
        directory: Option<&Directory>,
        preload: &mut Preload,
        allowance: Allowance,
        environment: Environment,
    ) -> Result<Self, Error> {
        let (stored, module) = (&manifest.ranks[id.index()], &preload.programs.info);
        let running_ns = manifest.running_time.as_nanos() as u64;
        let Some(directory) = directory.filter(|_| stored.state.length > 0) else {
            let mut main = ThreadState::new(ThreadId(0), 0);
            main.stack = module.main_stack.as_ref().map(|stack| Stack {
                low: stack.start,
                high: stack.end,
            });
            let ledger = rove_timing::saved::Ledger::decode(&stored.summary);
            return Ok(Self {
                id,
                memory: Arc::new(preload.initial_memory(manifest, allowance)?),
                threads: vec![(main, Position::Initial)],
                last_number: 0,
                futexes: Futexes::new(&[]),
                openmp: Runtime::new(environment),
                mpi: None,
                in_flight: Vec::new(),
                wasi: None,
                progress: Meter::default(),
                ledger: Ledger::restore(ledger, running_ns)?,
            });
        };
        let saved: saved::Rank = rove_saved::decode(&directory.read_vec(&stored.state)?)?;
        saved.check(id, module, stored.memory.length)?;
        let states = saved.threads.list.iter().map(|thread| &thread.state);
        let in_openmp = states.filter_map(|state| Some((state.id, state.openmp.clone()?)));
        let (openmp, mut in_openmp) = Runtime::restore(environment, saved.openmp, in_openmp)?;
        let mut threads = Vec::new();
        for saved::Thread { state, position } in saved.threads.list {
            let state = ThreadState {
                id: state.id,
                number: state.number,
                stack: state.stack,
                float: state.float.try_into()?,
                wait: state.wait,
                wasi: state.wasi,
                openmp: in_openmp.remove(&state.id).map(Box::new),
                mpi: rove_mpi::Thread::restore(state.mpi, &saved.mpi)?,
                deferrals: state.deferrals,
                requested_checkpoint: state.requested_checkpoint,
                busy_time: BusyTime::starting_from(state.busy),
                recorder: Recorder::restore(state.recorder)?,
            };
            threads.push((state, position));
        }
        Ok(Self {
            id,
            memory: Arc::new(preload.memory(id, manifest, allowance, directory)?),
            threads,
            last_number: saved.threads.last_number,
            futexes: Futexes::new(&saved.threads.waiters),
            openmp,
            mpi: Some(saved.mpi),
            in_flight: saved.in_flight,
            wasi: Some(saved.wasi),
            progress: Meter::restore(saved.progress),
            ledger: Ledger::restore(saved.ledger, running_ns)?,
        })
    }

    /// Where the code must be able to pause, for the threads to go on.
    pub fn sites(&self) -> impl Iterator<Item = Site> {
        let images = self
            .threads
            .iter()
            .filter_map(|(_, position)| match position {
                Position::Paused(image) => Some(image),
                Position::Initial | Position::Spawned { .. } => None,
            });
        images.flat_map(|image| image.sites())
    }
}
