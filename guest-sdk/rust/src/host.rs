//! Rove's imports, and what stands in for them in a native build.

#[cfg(target_os = "wasi")]
pub use crate::abi::*;
#[cfg(not(target_os = "wasi"))]
pub use native::*;

#[cfg(not(target_os = "wasi"))]
mod native {
    #[cfg(test)]
    pub use crate::parallel::tests::{cores, current_cores};
    #[cfg(not(test))]
    pub use cores as current_cores;

    #[cfg(not(test))]
    pub fn cores() -> u32 {
        // Asking reads files.
        static COUNT: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
        *COUNT.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from)) as u32
    }

    pub fn progress(_done: u64, _total: u64) {}
    pub fn checkpoint() {}
    pub fn defer_checkpoints(_begins: i32) {}
    pub fn enter_loop(_: *const (), _: *const crate::abi::LoopSite, _team: u32, _number: u32) {}
    pub fn leave_loop(_blocks: usize, _claims: usize) {}
}
