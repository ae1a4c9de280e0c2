//! What a host can make ready while a job still runs elsewhere: its code, and most of its memory.

use crate::Error;
use crate::inspect::{self, ModuleReport};
use crate::memory::{Allowance, GuestMemory};
use crate::programs::Programs;
use rove_abi::Rank;
use rove_abi::limits::PAGE_BYTES;
use rove_checkpoint::{Blob, Directory, Latest, Manifest};
use rove_rewrite::Addressing;
use std::collections::BTreeMap;
use std::path::Path;

pub struct Preload {
    pub(crate) programs: Programs,
    pub(crate) report: ModuleReport,
    /// By rank, with what each holds. No instance has imported them.
    memories: BTreeMap<Rank, (GuestMemory, Blob)>,
}

impl Preload {
    /// Refuses a module that cannot run.
    pub fn examine(wasm: Vec<u8>, code_cache: Option<&Path>) -> Result<Self, Error> {
        let programs = Programs::examine(wasm, code_cache)?;
        Ok(Self {
            report: inspect::report(&programs.wasm, &programs.digest, &programs.info)?,
            programs,
            memories: BTreeMap::new(),
        })
    }

    /// Also leaves the code in the cache, where loading a job finds it.
    pub fn compile(wasm: Vec<u8>, code_cache: Option<&Path>) -> Result<Self, Error> {
        let preload = Self::examine(wasm, code_cache)?;
        let initial_pages = preload.programs.info.memory.initial_pages;
        preload.programs.get(Addressing::for_pages(initial_pages))?;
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
        let saved = (0..).map(Rank).zip(&manifest.ranks);
        let saved = Vec::from_iter(saved.filter(|(_, rank)| rank.state.length > 0));
        let allowance = Allowance::on_this_host(manifest.settings.memory_limit, saved.len());
        for (id, rank) in saved {
            let memory = self.memory(id, manifest, allowance, directory)?;
            if memory.addressing() == Addressing::Wide {
                self.programs.get(Addressing::Wide)?;
            }
            self.memories.insert(id, (memory, rank.memory.clone()));
        }
        Ok(())
    }

    /// Gives a rank's memory as the manifest has it. Only what has not been loaded is read.
    pub(crate) fn memory(
        &mut self,
        rank: Rank,
        manifest: &Manifest,
        allowance: Allowance,
        directory: &Directory,
    ) -> Result<GuestMemory, Error> {
        let wanted = &manifest.ranks[rank.index()].memory;
        let (bytes, module) = (wanted.length, &self.report);
        if !bytes.is_multiple_of(PAGE_BYTES)
            || !(module.initial_memory..=module.maximum_memory).contains(&bytes)
        {
            return Err(Error::invalid(
                "its memory has a size that the module's cannot have",
            ));
        }
        let (memory, held) = match self.memories.remove(&rank) {
            Some((memory, held)) if memory.can_become(bytes) => (memory, held),
            _ => (self.reserve(bytes, manifest, allowance)?, Blob::default()),
        };
        memory.load(directory, &held, wanted)?;
        Ok(memory)
    }

    /// The memory of a rank that has not started.
    pub(crate) fn initial_memory(
        &self,
        manifest: &Manifest,
        allowance: Allowance,
    ) -> Result<GuestMemory, Error> {
        let memory = self.reserve(self.report.initial_memory, manifest, allowance)?;
        memory.extend_to(self.report.initial_memory)?;
        Ok(memory)
    }

    /// A memory that can become `bytes` long, also if it has grown so on a larger host.
    fn reserve(
        &self,
        bytes: u64,
        manifest: &Manifest,
        allowance: Allowance,
    ) -> Result<GuestMemory, Error> {
        if let Some(limit) = manifest.settings.memory_limit.filter(|&it| bytes > it) {
            return Err(Error::MemoryLimit {
                needed: bytes.div_ceil(1 << 20),
                limit: limit >> 20,
            });
        }
        let most = allowance.most.max(bytes).min(self.report.maximum_memory);
        GuestMemory::new(&self.programs.info, Allowance { most, ..allowance })
    }
}
