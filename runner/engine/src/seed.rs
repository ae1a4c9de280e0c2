//! What one rank starts from: nothing, or its share of a checkpoint.

use crate::Error;
use crate::inspect::ModuleReport;
use crate::links::Packet;
use crate::memory::{GuestMemory, PAGE};
use crate::progress::Meter;
use crate::snapshot::{SavedRank, SavedThreads};
use crate::thread::{Stack, ThreadState};
use rove_checkpoint::{Blob, Directory, Settings};
use rove_timing::saved::Ledger;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use wasmtime::Engine;

pub struct Seed {
    pub memory: Arc<GuestMemory>,
    pub threads: SavedThreads,
    pub openmp: rove_openmp::Shared,
    pub mpi: Option<rove_mpi::RankState>,
    pub in_flight: Vec<Packet>,
    pub wasi: Option<rove_wasi::State>,
    pub progress: Meter,
    pub ledger: Option<Ledger>,
}

impl Seed {
    pub fn fresh(
        engine: &Engine,
        module: &ModuleReport,
        settings: &Settings,
        stack: Option<Stack>,
    ) -> Result<Self, Error> {
        Ok(Self {
            memory: Arc::new(reserve_memory(
                engine,
                module.initial_memory,
                module,
                settings,
            )?),
            threads: SavedThreads::initial(ThreadState {
                stack,
                ..ThreadState::new(0, 0)
            }),
            openmp: Default::default(),
            mpi: None,
            in_flight: Vec::new(),
            wasi: None,
            progress: Meter::default(),
            ledger: None,
        })
    }

    pub fn saved(memory: GuestMemory, directory: &Directory, state: &Blob) -> Result<Self, Error> {
        let saved: SavedRank =
            rmp_serde::from_slice(&directory.read_vec(state)?).map_err(Error::invalid)?;
        Ok(Self {
            memory: Arc::new(memory),
            threads: saved.threads,
            openmp: saved.openmp,
            mpi: Some(saved.mpi),
            in_flight: saved.in_flight,
            wasi: Some(saved.wasi),
            progress: saved.progress,
            ledger: Some(saved.ledger),
        })
    }
}

/// Wasmtime's resource limiter does not cover shared memories, so the limit is their maximum.
pub fn reserve_memory(
    engine: &Engine,
    bytes: u64,
    module: &ModuleReport,
    settings: &Settings,
) -> Result<GuestMemory, Error> {
    let most = settings
        .memory_limit
        .unwrap_or(u64::MAX)
        .min(module.maximum_memory);
    if bytes > most {
        return Err(Error::MemoryLimit {
            needed: bytes.div_ceil(1 << 20),
            limit: most >> 20,
        });
    }
    GuestMemory::new(engine, (bytes / PAGE) as u32, (most / PAGE) as u32)
}

/// On the work directory's file system, where the guest's own files count too.
pub fn unnamed_file(workdir: &Path) -> Result<File, Error> {
    tempfile::tempfile_in(workdir).map_err(Error::system("make a file in the work directory"))
}

pub fn unpack(directory: &Directory, blob: &Blob, workdir: &Path) -> Result<File, Error> {
    let file = unnamed_file(workdir)?;
    directory.read_to_file(blob, &file)?;
    Ok(file)
}
