//! Compiles pausable modules, and runs their instances. No other crate of Rove names wasmtime.
//!
//! A [`Compiler`] makes [`Code`], which is linked with the host's functions into a [`Program`].
//! Each thread is an [`Instance`] of that over a [`SharedMemory`]. All of these are opaque, and a
//! paused instance is given and taken in terms of the original module, so another compiler can
//! take over a thread wherever this one has left it.

mod cache;
mod compiler;
mod control;
mod float;
mod instance;
pub mod limits;
mod memory;
mod program;
mod trap;

pub use compiler::{Code, Compiler};
pub use control::ControlWords;
pub use float::FloatEnvironment;
pub use instance::{Instance, Returned};
pub use memory::{SharedMemory, reserve};
pub use program::{Caller, Program};
pub use trap::{Cause, Frame, Trap};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] rove_rewrite::Refusal),
    #[error(transparent)]
    Frames(#[from] rove_rewrite::FrameError),
    /// The host is to blame, such as for a refused mapping.
    #[error("{0}")]
    Host(String),
}

/// It is no `From`, which would put a type of wasmtime into the API.
fn host_error(error: wasmtime::Error) -> Error {
    Error::Host(format!("{error:#}"))
}
