//! A small host on plain wasmtime that runs a module as it is, or rewritten and paused.

mod host;
mod thread;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rove_toolchain::Language;
use wasmtime::{Config, Engine, Module};

pub use host::{End, Host, Outcome};
pub use thread::{Original, Pausable, Poll, Thread};

/// The native stack that guests may use. Their threads need a little more.
pub const GUEST_STACK_BYTES: usize = 32 << 20;

/// The most memory that a guest may have.
const MEMORY_BYTES: u64 = 8 << 30;

/// Whether the bits of a NaN may depend on how the code was compiled.
#[derive(Clone, Copy)]
pub enum Nans {
    Native,
    Canonical,
}

fn compile_wasm(wasm: &[u8], nans: Nans) -> Module {
    static ENGINES: LazyLock<[Engine; 2]> = LazyLock::new(|| {
        [false, true].map(|canonical| {
            let mut config = Config::new();
            config.shared_memory(true).wasm_branch_hinting(true);
            config
                .memory_reservation(MEMORY_BYTES)
                .memory_may_move(false);
            config.relaxed_simd_deterministic(true);
            config.cranelift_nan_canonicalization(canonical);
            config.max_wasm_stack(GUEST_STACK_BYTES);
            config.async_stack_size(2 * GUEST_STACK_BYTES);
            Engine::new(&config).unwrap()
        })
    });
    Module::new(&ENGINES[nans as usize], wasm).unwrap()
}

/// Runs `work` on a thread with room for a guest's deepest stack.
pub fn with_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(2 * GUEST_STACK_BYTES);
        let result = thread.spawn_scoped(scope, work).unwrap().join();
        result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// A path from the root of this crate.
pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// Builds a C or C++ file as `rove cc` would.
pub fn build(source: &str, flags: &[&str]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (path(source), folder.path().join("guest.wasm"));
    let language = match source.ends_with(".c") {
        true => Language::C,
        false => Language::Cxx,
    };
    let files = [input.as_os_str(), "-o".as_ref(), output.as_os_str()];
    rove_toolchain::compile(language, flags.iter().map(OsStr::new).chain(files)).unwrap();
    std::fs::read(output).unwrap()
}
