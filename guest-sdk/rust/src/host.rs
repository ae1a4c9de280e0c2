//! What Rove provides, and what stands in for it in a native build.

pub use platform::*;

#[cfg(target_os = "wasi")]
mod platform {
    // SAFETY: these take and give only numbers, and touch no memory of the guest.
    #[link(wasm_import_module = "rove_v1")]
    unsafe extern "C" {
        #[link_name = "cores"]
        pub safe fn threads() -> usize;
        pub safe fn current_cores() -> usize;
        pub safe fn progress(done: u64, total: u64);
        pub safe fn checkpoint();
        pub safe fn defer_checkpoints(on: bool);
    }
}

#[cfg(not(target_os = "wasi"))]
mod platform {
    #[cfg(test)]
    pub use crate::parallel::tests::{current_cores, threads};
    #[cfg(not(test))]
    pub use threads as current_cores;

    #[cfg(not(test))]
    pub fn threads() -> usize {
        // Asking reads files.
        static COUNT: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
        *COUNT.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
    }

    pub fn progress(_done: u64, _total: u64) {}
    pub fn checkpoint() {}
    pub fn defer_checkpoints(_on: bool) {}
}
