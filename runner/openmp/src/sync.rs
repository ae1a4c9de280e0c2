//! The atomics and locks, which loom's replace when the runtime is model-checked.

#[cfg(loom)]
pub use rove_loom::{AtomicBool, AtomicU32, AtomicU64, Mutex};
#[cfg(not(loom))]
pub use {
    parking_lot::Mutex,
    std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64},
};
