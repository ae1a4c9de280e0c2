//! What Rove provides, and what stands in for it in a native build.

pub use platform::*;

#[cfg(target_os = "wasi")]
mod platform {
    use std::panic::Location;

    // SAFETY: these write to no memory of the guest.
    #[link(wasm_import_module = "rove_v1")]
    unsafe extern "C" {
        #[link_name = "cores"]
        pub safe fn threads() -> usize;
        pub safe fn current_cores() -> usize;
        pub safe fn progress(done: u64, total: u64);
        pub safe fn checkpoint();
        pub safe fn defer_checkpoints(on: bool);
        // The location only tells loops apart.
        #[allow(improper_ctypes)]
        pub safe fn enter_loop(id: &Location, site: &[usize; 5], team: usize, number: usize);
        pub safe fn leave_loop(blocks: usize, claims: usize);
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
    pub fn enter_loop(_: &std::panic::Location, _: &[usize; 5], _team: usize, _number: usize) {}
    pub fn leave_loop(_blocks: usize, _claims: usize) {}
}
