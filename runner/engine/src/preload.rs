//! What a host can make ready while a job still runs elsewhere: its code, and most of its memory.

use crate::inspect::{self, ModuleReport};
use crate::memory::GuestMemory;
use crate::{Error, host};
use rove_abi::Rank;
use rove_abi::limits::PAGE_BYTES;
use rove_backend::{Code, Compiler};
use rove_checkpoint::{Blob, Digest, Directory, Latest, Manifest};
use rove_rewrite::{ModuleInfo, Options, Site};
use rove_settings::Settings;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

pub struct Preload {
    pub(crate) wasm: Vec<u8>,
    pub(crate) digest: Digest,
    pub(crate) info: ModuleInfo,
    pub(crate) report: ModuleReport,
    compiler: Compiler,
    code: Option<Code>,
    /// By rank, with what each holds. No instance has imported them.
    memories: BTreeMap<Rank, (GuestMemory, Blob)>,
}

/// Copies a module's code from one cache to another, without loading it. Returns whether it did.
pub fn copy_code(module: &Digest, from: &Path, to: &Path) -> bool {
    Compiler::new().is_ok_and(|compiler| compiler.copy_cached(module, from, to).is_some())
}

impl Preload {
    /// Refuses a module that cannot run. One whose code is cached is not read through again.
    pub fn examine(wasm: Vec<u8>, code_cache: Option<&Path>) -> Result<Self, Error> {
        let compiler = Compiler::new().map_err(Error::system("set up the compiler"))?;
        let digest = Digest::of(&wasm);
        let code = code_cache.and_then(|cache| compiler.cached(cache, &digest, &[]));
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
            compiler,
            code,
            memories: BTreeMap::new(),
        })
    }

    /// Also leaves the code in the cache, where loading a job finds it.
    pub fn compile(wasm: Vec<u8>, code_cache: Option<&Path>) -> Result<Self, Error> {
        let mut preload = Self::examine(wasm, code_cache)?;
        preload.code = Some(preload.take_code([], code_cache)?);
        Ok(preload)
    }

    /// Code that can pause at each of `sites`, as well as wherever the rewriter chooses.
    pub(crate) fn take_code(
        &mut self,
        sites: impl IntoIterator<Item = Site>,
        cache: Option<&Path>,
    ) -> Result<Code, Error> {
        let ready = self.code.take();
        let (compiler, module) = (&self.compiler, (&*self.wasm, &self.digest, &self.info));
        let with_sites = |extra_sites: &[Site]| {
            let options = Options {
                may_pause: &host::may_pause,
                extra_sites,
                addressing: rove_rewrite::Addressing::Narrow,
            };
            let cached = cache.and_then(|cache| compiler.cached(cache, &self.digest, extra_sites));
            let code = cached.map_or_else(|| compiler.compile(module, &options, cache), Ok);
            code.map_err(Error::from_backend("compile the module"))
        };
        // A checkpoint by this release needs no extra site, and so shares the code of a fresh start.
        let code = ready.map_or_else(|| with_sites(&[]), Ok)?;
        let missing = sites.into_iter().filter(|&it| !code.layout.has_site(it));
        match Vec::from_iter(BTreeSet::from_iter(missing)).as_slice() {
            [] => Ok(code),
            missing => with_sites(missing),
        }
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
        for (index, rank) in saved.filter(|(_, rank)| rank.state.length > 0) {
            let memory = self.memory(index, &manifest.settings, directory, &rank.memory)?;
            self.memories.insert(index, (memory, rank.memory.clone()));
        }
        Ok(())
    }

    /// Gives a rank's memory with the content `wanted`. Only what has not been loaded is read.
    pub(crate) fn memory(
        &mut self,
        rank: Rank,
        settings: &Settings,
        directory: &Directory,
        wanted: &Blob,
    ) -> Result<GuestMemory, Error> {
        let (bytes, module) = (wanted.length, &self.report);
        if !bytes.is_multiple_of(PAGE_BYTES)
            || !(module.initial_memory..=module.maximum_memory).contains(&bytes)
        {
            return Err(Error::invalid(
                "its memory has a size that the module's cannot have",
            ));
        }
        let (memory, held) = match self.memories.remove(&rank) {
            Some((memory, held)) if memory.grow_to(bytes) => (memory, held),
            _ => (self.reserve_memory(bytes, settings)?, Blob::default()),
        };
        directory.read_changes(&held, wanted, memory.view().all())?;
        Ok(memory)
    }

    /// A memory of zeros, whose maximum is the job's limit.
    pub(crate) fn reserve_memory(
        &self,
        bytes: u64,
        settings: &Settings,
    ) -> Result<GuestMemory, Error> {
        let most = (settings.memory_limit.unwrap_or(u64::MAX)).min(self.report.maximum_memory);
        if bytes > most {
            return Err(Error::MemoryLimit {
                needed: bytes.div_ceil(1 << 20),
                limit: most >> 20,
            });
        }
        GuestMemory::new(
            &self.compiler,
            (bytes / PAGE_BYTES) as u32,
            (most / PAGE_BYTES) as u32,
        )
    }
}
