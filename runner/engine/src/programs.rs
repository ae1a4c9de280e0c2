//! A module, and its code in each form that a rank has needed.

use crate::Error;
use crate::host::{self, Context};
use rove_backend::{Compiler, Program};
use rove_checkpoint::Digest;
use rove_rewrite::{Addressing, ModuleInfo, Options, Site};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub struct Programs {
    pub wasm: Vec<u8>,
    pub digest: Digest,
    pub info: ModuleInfo,
    cache: Option<PathBuf>,
    /// Both forms have them, so a thread that has paused in one can go on in the other.
    extra_sites: Vec<Site>,
    /// By addressing.
    linked: [OnceLock<Program<Context>>; 2],
}

fn compiler(addressing: Addressing) -> Result<Compiler, Error> {
    Compiler::new(addressing).map_err(Error::system("set up the compiler"))
}

/// Copies a module's narrow code from one cache to another, without loading it. Returns whether it did.
pub fn copy_code(module: &Digest, from: &Path, to: &Path) -> bool {
    compiler(Addressing::Narrow).is_ok_and(|it| it.copy_cached(module, from, to).is_some())
}

impl Programs {
    /// Refuses a module that cannot pause. One whose code is cached is not read through again.
    pub fn examine(wasm: Vec<u8>, cache: Option<&Path>) -> Result<Self, Error> {
        let (compiler, digest) = (compiler(Addressing::Narrow)?, Digest::of(&wasm));
        let (info, narrow) = match cache.and_then(|cache| compiler.cached(cache, &digest, &[])) {
            Some(code) => (code.info.clone(), OnceLock::from(host::link(code)?)),
            None => (rove_rewrite::validate(&wasm)?, OnceLock::new()),
        };
        Ok(Self {
            wasm,
            digest,
            info,
            cache: cache.map(PathBuf::from),
            extra_sites: Vec::new(),
            linked: [narrow, OnceLock::new()],
        })
    }

    pub fn options(&self, addressing: Addressing) -> Options<'_> {
        Options {
            may_pause: &host::may_pause,
            extra_sites: &self.extra_sites,
            addressing,
        }
    }

    pub fn is_ready(&self, addressing: Addressing) -> bool {
        self.linked[addressing as usize].get().is_some()
    }

    /// Compiles the form, unless it is ready or cached.
    pub fn get(&self, addressing: Addressing) -> Result<&Program<Context>, Error> {
        let linked = &self.linked[addressing as usize];
        if let Some(program) = linked.get() {
            return Ok(program);
        }
        let (compiler, cache) = (compiler(addressing)?, self.cache.as_deref());
        let module = (&*self.wasm, &self.digest, &self.info);
        let compile = || compiler.compile(module, &self.options(addressing), cache);
        let cached = cache.and_then(|it| compiler.cached(it, &self.digest, &self.extra_sites));
        let code = cached.map_or_else(compile, Ok);
        let program = host::link(code.map_err(Error::from_backend("compile the module"))?)?;
        Ok(linked.get_or_init(|| program))
    }

    /// Sees to it that the code can pause at each of `sites`, which a thread in that form has saved.
    pub fn require_sites(
        &mut self,
        addressing: Addressing,
        sites: impl Iterator<Item = Site>,
    ) -> Result<(), Error> {
        // A checkpoint by this release needs no extra site, and so shares the code of a fresh start.
        let layout = &self.get(addressing)?.code().layout;
        let missing = BTreeSet::from_iter(sites.filter(|&site| !layout.has_site(site)));
        if !missing.is_empty() {
            (self.extra_sites, self.linked) = (Vec::from_iter(missing), Default::default());
        }
        Ok(())
    }
}
