//! A rank's threads and runtime state, as a checkpoint holds them.

use crate::futex::Waiter;
use crate::progress::Meter;
use crate::rank::Rank;
use crate::thread::{Position, ThreadState};
use crate::{Error, limits};
use rove_checkpoint::Writer;
use rove_rewrite::Site;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::sync::Arc;

/// It owns its parts when it is read, and borrows them from the paused rank when it is written.
#[derive(Serialize, Deserialize)]
pub struct SavedRank<OpenMp = rove_openmp::Shared, State = ThreadState> {
    pub threads: SavedThreads<State>,
    pub openmp: OpenMp,
    pub wasi: rove_wasi::State,
    pub progress: Meter,
}

#[derive(Serialize, Deserialize)]
pub struct SavedThreads<State = ThreadState> {
    /// In the order in which they get a core.
    list: Vec<SavedThread<State>>,
    last_number: u32,
    waiters: Vec<Waiter>,
}

#[derive(Serialize, Deserialize)]
struct SavedThread<State> {
    state: State,
    position: Position,
}

/// Stores a paused rank.
pub fn save(rank: &Rank, writer: &Writer) -> Result<rove_checkpoint::Rank, Error> {
    let order = rank.scheduler.run_order();
    let mut threads: Vec<_> = order
        .iter()
        .map(|&id| rank.threads[id as usize].lock())
        .collect();
    let mut list = Vec::new();
    for thread in threads.iter_mut().filter_map(|thread| thread.as_mut()) {
        list.push(SavedThread {
            position: thread.position()?,
            state: thread.state(),
        });
    }
    let wasi = rank.wasi.save()?;
    let last_number = rank.numbers.lock().last;
    let saved = SavedRank {
        threads: SavedThreads {
            list,
            last_number,
            waiters: rank.futexes.waiters(),
        },
        openmp: rank.openmp.shared(),
        wasi: wasi.state,
        progress: *rank.progress.lock(),
    };
    let state = rmp_serde::to_vec_named(&saved).map_err(Error::system("encode the threads"))?;
    let attachments = wasi.unlinked.iter().map(|file| writer.put_file(file));
    Ok(rove_checkpoint::Rank {
        // SAFETY: every thread's lock is held, so none can run.
        memory: writer.put_bytes(unsafe { rank.memory.frozen() })?,
        output: rank.wasi.output_offsets(),
        attachments: attachments.collect::<Result<_, _>>()?,
        state: writer.put_bytes(&state)?,
        threads: order.len() as u32,
    })
}

impl SavedThreads {
    /// Those of a job that has not started.
    pub fn initial(main: ThreadState) -> Self {
        let list = vec![SavedThread {
            state: main,
            position: Position::Initial,
        }];
        Self {
            list,
            last_number: 0,
            waiters: Vec::new(),
        }
    }

    pub fn sites(&self) -> Vec<Site> {
        let images = self
            .list
            .iter()
            .filter_map(|thread| match &thread.position {
                Position::Paused(image) => Some(image),
                Position::Initial | Position::Spawned { .. } => None,
            });
        images.flat_map(|image| image.sites()).collect()
    }

    /// Makes every thread ready. Those that were waiting repeat their call, and wait again.
    pub fn admit_to(self, rank: &Arc<Rank>) -> Result<(), Error> {
        let ids: BTreeSet<_> = self.list.iter().map(|thread| thread.state.id).collect();
        let numbers: BTreeSet<_> = self.list.iter().map(|thread| thread.state.number).collect();
        if ids.len() != self.list.len()
            || numbers.len() != self.list.len()
            || !numbers.contains(&0)
            || ids.last().is_some_and(|&last| last >= limits::THREADS)
            || self
                .waiters
                .iter()
                .any(|waiter| !ids.contains(&waiter.thread))
        {
            return Err(Error::invalid(
                "their ids are repeated, missing or out of range",
            ));
        }
        rank.scheduler.reserve_exactly(&ids);
        *rank.numbers.lock() = crate::rank::ThreadNumbers {
            last: self.last_number,
            in_use: numbers,
        };
        for waiter in self.waiters {
            let _ = rank.futexes.enqueue_if(waiter, || Ok(true));
        }
        self.list
            .into_iter()
            .try_for_each(|thread| rank.admit(thread.state, &thread.position))
    }
}
