//! From a module's bytes to machine code.

use crate::cache::Cache;
use crate::memory::Creator;
use crate::{Error, host_error, limits};
use rove_checkpoint::Digest;
use rove_rewrite::{Addressing, Layout, ModuleInfo, Options, Site};
use std::path::Path;
use std::sync::Arc;
use wasmtime::{Config, Engine, Module};

/// What an x86-64 processor needs to run WebAssembly's SIMD at all.
const BASELINE_X86: [&str; 4] = ["has_sse3", "has_ssse3", "has_sse41", "has_sse42"];

/// It makes code of one form.
pub struct Compiler(Engine);

/// A module, made pausable and compiled.
pub struct Code {
    pub(crate) module: Module,
    pub layout: Layout,
    /// Of the original, so that a module whose code is cached need not be validated again.
    pub info: ModuleInfo,
}

impl Compiler {
    /// `ROVE_CPU=baseline` compiles for the architecture's oldest supported processor, not for this one.
    pub fn new(addressing: Addressing) -> Result<Self, Error> {
        let mut config = Config::new();
        config
            .shared_memory(true)
            .wasm_exceptions(true)
            .wasm_branch_hinting(true)
            .relaxed_simd_deterministic(true)
            .memory_may_move(false)
            .with_host_memory(Arc::new(Creator))
            .memory_init_cow(false)
            .memory_guard_size(limits::MARGIN_BYTES as u64)
            .gc_heap_guard_size(limits::MARGIN_BYTES as u64)
            .gc_heap_reservation(limits::EXCEPTION_HEAP_BYTES)
            .gc_heap_may_move(false)
            .table_lazy_init(false)
            .native_unwind_info(false)
            .wasm_backtrace_max_frames(Some(limits::BACKTRACE_FRAMES))
            .max_wasm_stack(limits::NATIVE_STACK)
            .async_stack_size(limits::NATIVE_STACK);
        if addressing == Addressing::Wide {
            // Code then checks an address against the memory's size, and so fits any reservation.
            // The engine's settings are in the cache's key, so this also keeps the forms apart there.
            config.memory_reservation(0);
        }
        match std::env::var("ROVE_CPU").as_deref() {
            Err(_) | Ok("" | "native") => {}
            Ok("baseline") => {
                let arch = std::env::consts::ARCH;
                let target = format!("{arch}-unknown-linux-gnu");
                config.target(&target).map_err(host_error)?;
                for flag in BASELINE_X86.iter().filter(|_| arch == "x86_64") {
                    // SAFETY: wasmtime refuses to load code that needs a feature the processor lacks.
                    unsafe { config.cranelift_flag_enable(flag) };
                }
            }
            Ok(other) => {
                let cause = format!("ROVE_CPU is {other:?}, not native or baseline");
                return Err(Error::Host(cause));
            }
        }
        Engine::new(&config).map(Self).map_err(host_error)
    }

    /// The code that [`Compiler::compile`] has left in the folder `cache`.
    pub fn cached(&self, cache: &Path, module: &Digest, extra_sites: &[Site]) -> Option<Code> {
        Cache::open(cache, &self.0, module, extra_sites)?.load(&self.0)
    }

    /// Copies a module's code from one cache to another, without loading it.
    pub fn copy_cached(&self, module: &Digest, from: &Path, to: &Path) -> Option<()> {
        let open = |folder| Cache::open(folder, &self.0, module, &[]);
        open(from)?.copy_to(&open(to)?)
    }

    /// `digest` and `info` are those of `wasm`.
    pub fn compile(
        &self,
        (wasm, digest, info): (&[u8], &Digest, &ModuleInfo),
        options: &Options,
        cache: Option<&Path>,
    ) -> Result<Code, Error> {
        let rewritten = rove_rewrite::rewrite(wasm, options)?;
        let code = Code {
            module: Module::from_binary(&self.0, &rewritten.wasm).map_err(host_error)?,
            layout: rewritten.layout,
            info: info.clone(),
        };
        let open = |folder| Cache::open(folder, &self.0, digest, options.extra_sites);
        cache.and_then(open).inspect(|cache| cache.store(&code));
        drop(rewritten.wasm);
        release_freed_memory();
        Ok(code)
    }
}

/// Compiling takes a hundred times a module's size, which glibc would keep for the job's whole life.
fn release_freed_memory() {
    // SAFETY: the call only gives free pages back to the system.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0);
    }
}
