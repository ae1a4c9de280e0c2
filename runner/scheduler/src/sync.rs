//! The atomics and locks, which loom's replace when the scheduler is model-checked.

#[cfg(loom)]
pub use rove_loom::{AtomicBool, AtomicU8, AtomicU32, Condvar, Mutex, MutexGuard};
#[cfg(not(loom))]
pub use {
    parking_lot::{Condvar, Mutex, MutexGuard},
    std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32},
};
