//! A rank's threads and runtime state, as a checkpoint holds them.

use crate::futex::Waiter;
use crate::links::Packet;
use crate::part::Part;
use crate::profiling::settle_stay;
use crate::progress::Meter;
use crate::rank::{Names, Rank};
use crate::thread::{GuestThread, Position, ThreadState};
use crate::{Error, limits};
use rove_checkpoint::{OpenFiles, Writer};
use rove_rewrite::Site;
use rove_timing::saved::Ledger;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// It owns its parts when it is read, and borrows them from the paused rank when it is written.
#[derive(Serialize, Deserialize)]
pub struct SavedRank<OpenMp = rove_openmp::Shared, Mpi = rove_mpi::RankState, State = ThreadState> {
    pub threads: SavedThreads<State>,
    pub openmp: OpenMp,
    pub mpi: Mpi,
    /// Packets that other hosts had sent to this rank.
    pub in_flight: Vec<Packet>,
    pub wasi: rove_wasi::State,
    pub progress: Meter,
    #[serde(default)]
    pub ledger: Ledger,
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

/// Stores the ranks of a paused part, but for their memories.
pub fn save(
    part: &Part,
    ranks: &[Arc<Rank>],
    writer: &Writer,
) -> Result<Vec<rove_checkpoint::Rank>, Error> {
    let order = part.scheduler.run_order();
    let mut locked: Vec<_> = order
        .iter()
        .map(|&slot| part.threads[slot as usize].lock())
        .collect();
    let mut by_rank = BTreeMap::<u32, Vec<&mut GuestThread>>::new();
    for thread in locked.iter_mut().filter_map(|thread| thread.as_deref_mut()) {
        thread.report();
        by_rank.entry(thread.rank().index).or_default().push(thread);
    }
    let save = |rank: &Arc<Rank>| {
        settle_stay(rank);
        let written = rank.wasi.output_offsets();
        let entry = rove_checkpoint::Rank {
            output: [0, 1].map(|stream| rank.earlier_output[stream] + written[stream]),
            busy: rank.busy(),
            exit: part.roll.lock().exit_of(rank.index),
            ..Default::default()
        };
        match entry.exit {
            Some(_) => Ok(rove_checkpoint::Rank {
                summary: rove_saved::encode(&rank.ledger.save()),
                ..entry
            }),
            None => save_live(
                rank,
                by_rank.remove(&rank.index).unwrap_or_default(),
                writer,
                entry,
            ),
        }
    };
    ranks.iter().map(save).collect()
}

/// Stores which files the ranks of all parts have open. Only the home has any.
pub fn save_open_files(part: &Part, writer: &Writer) -> Result<OpenFiles, Error> {
    let Some(saved) = part.volume.save()? else {
        return Ok(OpenFiles::default());
    };
    let state = rmp_serde::to_vec_named(&saved.state).map_err(Error::system("encode the files"))?;
    let unlinked = saved.unlinked.iter().map(|file| writer.put_file(file));
    Ok(OpenFiles {
        state: writer.put_bytes(&state)?,
        unlinked: unlinked.collect::<Result<_, _>>()?,
    })
}

/// `threads` are all of the rank's.
fn save_live(
    rank: &Rank,
    threads: Vec<&mut GuestThread>,
    writer: &Writer,
    entry: rove_checkpoint::Rank,
) -> Result<rove_checkpoint::Rank, Error> {
    let mut list = Vec::new();
    for thread in threads {
        list.push(SavedThread {
            position: thread.position()?,
            state: thread.state(),
        });
    }
    let part = &rank.part;
    let (threads, probes) = (list.len() as u32, part.mpi.summary(rank.index).probes);
    let last_number = rank.names.lock().last_number;
    let saved = SavedRank {
        threads: SavedThreads {
            list,
            last_number,
            waiters: rank.futexes.waiters(),
        },
        openmp: rank.openmp.shared(),
        mpi: part.mpi.save(rank.index),
        in_flight: part.links.in_flight(rank.index),
        wasi: rank.wasi.save(),
        progress: *rank.progress.lock(),
        ledger: rank.ledger.save(),
    };
    let state = rmp_serde::to_vec_named(&saved).map_err(Error::system("encode the threads"))?;
    Ok(rove_checkpoint::Rank {
        state: writer.put_bytes(&state)?,
        threads,
        probes,
        ..entry
    })
}

impl SavedThreads {
    /// Those of a rank that has not started.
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

    pub fn sites(&self) -> impl Iterator<Item = Site> {
        let images = self
            .list
            .iter()
            .filter_map(|thread| match &thread.position {
                Position::Paused(image) => Some(image),
                Position::Initial | Position::Spawned { .. } => None,
            });
        images.flat_map(|image| image.sites())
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
        *rank.names.lock() = Names {
            ids,
            numbers,
            last_number: self.last_number,
        };
        for waiter in self.waiters {
            let _ = rank.futexes.enqueue_if(waiter, || Ok(true));
        }
        self.list
            .into_iter()
            .try_for_each(|thread| rank.admit(thread.state, &thread.position))
    }
}
