//! All access to a guest's memory. Every access is checked against the memory's size.
//!
//! # The safety contract
//!
//! A guest's threads may write any of its bytes at any time, also during a host call. So:
//!
//! - No `&[u8]` or `&mut [u8]` of such bytes is ever made. They are reached through raw pointers,
//!   by a copy or by the kernel, or as atomics.
//! - What the host decides on is copied out first, and only the copy is checked and used.
//! - Every bit pattern is valid for what is copied. A program that races with a host call gets
//!   some mix of the old and new bytes, as it would from a native library, and harms only itself.
//! - A memory may grow, but it never moves or shrinks, so a view of it stays in bounds.
//! - A null guard faults in the host too. [`Memory::span`] refuses it, and only [`Memory::all`] has it.
//!
//! Rust has no bytewise atomic `memcpy` yet. A plain one stands in for it, as it does in wasmtime.

mod io;
mod mapping;
mod page_map;
mod reservation;
mod span;
mod typed;
mod watch;

pub use io::{read_vectored, write_vectored};
pub use mapping::Mapping;
pub use page_map::{Mappings, PageMap};
pub use reservation::Reservation;
pub use span::{Source, Span};
pub use typed::{Array, Error, Memory};
pub use watch::Watch;

#[cfg(test)]
mod tests;
