//! From a module's bytes to machine code.

use crate::cache::Cache;
use crate::{Error, Preload, host, limits};
use rove_checkpoint::Digest;
use rove_rewrite::{Layout, ModuleInfo, Options, Site};
use std::path::Path;
use wasmtime::{Config, Engine, Module};

/// What an x86-64 processor needs to run WebAssembly's SIMD at all.
const BASELINE_X86: [&str; 4] = ["has_sse3", "has_ssse3", "has_sse41", "has_sse42"];

/// A module, made pausable and compiled.
pub struct Code {
    pub module: Module,
    pub layout: Layout,
    /// Of the original, so that a module whose code is cached need not be validated again.
    pub info: ModuleInfo,
}

/// `ROVE_CPU=baseline` compiles for the architecture's oldest supported processor, not for this one.
pub fn engine() -> Result<Engine, Error> {
    let failed = Error::system("set up the compiler");
    let mut config = Config::new();
    config
        .shared_memory(true)
        .wasm_exceptions(true)
        .wasm_branch_hinting(true)
        .relaxed_simd_deterministic(true)
        .memory_may_move(false)
        .table_lazy_init(false)
        .native_unwind_info(false)
        .generate_address_map(false)
        .max_wasm_stack(limits::NATIVE_STACK)
        .async_stack_size(limits::NATIVE_STACK);
    match std::env::var("ROVE_CPU").as_deref() {
        Err(_) | Ok("" | "native") => {}
        Ok("baseline") => {
            let arch = std::env::consts::ARCH;
            config
                .target(&format!("{arch}-unknown-linux-gnu"))
                .map_err(&failed)?;
            for flag in BASELINE_X86.iter().filter(|_| arch == "x86_64") {
                // SAFETY: wasmtime refuses to load code that needs a feature the processor lacks.
                unsafe { config.cranelift_flag_enable(flag) };
            }
        }
        Ok(other) => {
            return Err(Error::system("use ROVE_CPU")(format!(
                "{other:?} is not native or baseline"
            )));
        }
    }
    Engine::new(&config).map_err(failed)
}

/// Compiles a module into the cache `folder`, where loading a job finds it.
pub fn precompile(wasm: &[u8], folder: &Path) -> Result<(), Error> {
    Preload::compile(wasm.to_vec(), Some(folder)).map(drop)
}

/// Copies a module's code from one cache to another, without loading it. Returns whether it did.
pub fn copy_code(module: &Digest, from: &Path, to: &Path) -> bool {
    let copy = || {
        let engine = engine().ok()?;
        let open = |folder| Cache::open(folder, &engine, module, &[]);
        open(from)?.copy_to(&open(to)?)
    };
    copy().is_some()
}

/// Code that can pause at each of `sites`, as well as wherever the rewriter chooses.
pub fn compile(preload: &mut Preload, sites: &[Site], cache: Option<&Path>) -> Result<Code, Error> {
    let ready = preload.code.take();
    let (engine, wasm, digest) = (&preload.engine, &preload.wasm, &preload.digest);
    let with_sites = |extra_sites: &[Site]| {
        let cache = cache.and_then(|folder| Cache::open(folder, engine, digest, extra_sites));
        if let Some(code) = cache.as_ref().and_then(|cache| cache.load(engine)) {
            return Ok(code);
        }
        let options = Options {
            may_pause: &host::may_pause,
            extra_sites,
        };
        let rewritten = rove_rewrite::rewrite(wasm, &options)?;
        let module = Module::from_binary(engine, &rewritten.wasm)
            .map_err(Error::system("compile the module"))?;
        let code = Code {
            module,
            layout: rewritten.layout,
            info: preload.info.clone(),
        };
        cache.inspect(|cache| cache.store(&code));
        drop(rewritten.wasm);
        release_freed_memory();
        Ok::<_, Error>(code)
    };
    // A checkpoint by this release needs no extra site, and so shares the code of a fresh start.
    let code = ready.map_or_else(|| with_sites(&[]), Ok)?;
    let mut missing: Vec<Site> = sites
        .iter()
        .copied()
        .filter(|&site| !code.layout.has_site(site))
        .collect();
    missing.sort_unstable_by_key(|site| (site.function, site.offset));
    missing.dedup();
    if missing.is_empty() {
        Ok(code)
    } else {
        with_sites(&missing)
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
