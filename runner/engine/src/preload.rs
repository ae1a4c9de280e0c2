//! What a host can make ready while a job still runs elsewhere: its code, and most of its memory.

use crate::cache::Cache;
use crate::compile::{self, Code};
use crate::inspect::{self, ModuleReport};
use crate::memory::GuestMemory;
use crate::{Error, seed};
use rove_checkpoint::{Blob, Digest, Directory, Latest, Manifest, Settings};
use rove_rewrite::ModuleInfo;
use std::collections::BTreeMap;
use std::path::Path;
use wasmtime::Engine;

pub struct Preload {
    pub(crate) wasm: Vec<u8>,
    pub(crate) digest: Digest,
    pub(crate) info: ModuleInfo,
    pub(crate) report: ModuleReport,
    pub(crate) engine: Engine,
    pub(crate) code: Option<Code>,
    /// By rank, with what each holds. No instance has imported them.
    memories: BTreeMap<u32, (GuestMemory, Blob)>,
}

impl Preload {
    /// Refuses a module that cannot run. One whose code is cached is not read through again.
    pub fn examine(wasm: Vec<u8>, code_cache: Option<&Path>) -> Result<Self, Error> {
        let (digest, engine) = (Digest::of(&wasm), compile::engine()?);
        let cache = code_cache.and_then(|folder| Cache::open(folder, &engine, &digest, &[]));
        let code = cache.and_then(|cache| cache.load(&engine));
        let info = match &code {
            Some(code) => code.info.clone(),
            None => rove_rewrite::validate(&wasm)?,
        };
        let report = inspect::report(&wasm, &digest, &info)?;
        Ok(Self {
            wasm,
            digest,
            info,
            report,
            engine,
            code,
            memories: BTreeMap::new(),
        })
    }

    pub fn compile(wasm: Vec<u8>, code_cache: Option<&Path>) -> Result<Self, Error> {
        let mut preload = Self::examine(wasm, code_cache)?;
        preload.code = Some(compile::compile(&mut preload, &[], code_cache)?);
        Ok(preload)
    }

    /// Finds the folder's newest checkpoint that is whole, and loads its memories as it verifies them.
    pub fn latest(
        directory: &Directory,
        code_cache: Option<&Path>,
    ) -> Result<(Latest, Self), Error> {
        let (latest, preload) = directory.latest_with(|manifest| {
            let filled = Self::examine(directory.read_module(manifest)?, code_cache).and_then(
                |mut preload| {
                    preload.fill(directory, manifest)?;
                    Ok(preload)
                },
            );
            match filled {
                // Only damage is a reason to try the checkpoint before.
                Err(Error::Checkpoint(damage)) => Err(damage),
                result => Ok(result),
            }
        })?;
        Ok((latest, preload?))
    }

    pub fn report(&self) -> &ModuleReport {
        &self.report
    }

    /// Loads the memories of a checkpoint, which may be earlier than the one that will be restored.
    pub fn fill(&mut self, directory: &Directory, manifest: &Manifest) -> Result<(), Error> {
        let saved = (0..).zip(&manifest.ranks);
        for (index, rank) in saved.filter(|(_, rank)| rank.state.length > 0) {
            let memory = self.memory(index, &manifest.settings, directory, &rank.memory)?;
            self.memories.insert(index, (memory, rank.memory.clone()));
        }
        Ok(())
    }

    /// Gives a rank's memory with the content `wanted`. Only what has not been loaded is read.
    pub(crate) fn memory(
        &mut self,
        rank: u32,
        settings: &Settings,
        directory: &Directory,
        wanted: &Blob,
    ) -> Result<GuestMemory, Error> {
        let (bytes, module) = (wanted.length, &self.report);
        if !bytes.is_multiple_of(crate::memory::PAGE)
            || !(module.initial_memory..=module.maximum_memory).contains(&bytes)
        {
            return Err(Error::invalid(
                "its memory has a size that the module's cannot have",
            ));
        }
        let (mut memory, held) = match self.memories.remove(&rank) {
            Some((memory, held)) if memory.grow_to(bytes) => (memory, held),
            _ => (
                seed::reserve_memory(&self.engine, bytes, module, settings)?,
                Blob::default(),
            ),
        };
        // SAFETY: no instance has imported the memory.
        directory.read_changes(&held, wanted, unsafe { memory.unshared() })?;
        Ok(memory)
    }
}
