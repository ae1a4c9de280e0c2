//! MPI, typed and safe.
//!
#![doc = example_on_rove!()]
//! use rove_guest::mpi::{self, Sum};
//!
//! mpi::run(|world| {
//!     let mut total = world.rank() + 1;
//!     world.all_reduce(&mut total, Sum)?;
//!     assert_eq!(total, (1..=world.size()).sum());
//!     Ok::<_, mpi::Error>(())
//! })
//! .unwrap();
//! ```
//!
//! Messages are [`Data`]: numbers, structs declared with [`plain!`], and slices, arrays and vectors of
//! those. Rove reads and writes them where they lie. Any thread may communicate.
//!
//! In a native build all of this compiles, but there is no MPI: [`run`] and [`run_elastic`] return
//! an error of the kind [`ErrorKind::Unavailable`], and do not call their closures.

/// Opens an example that `rove cargo test` runs, and a native `cargo test` only compiles.
#[cfg(target_os = "wasi")]
macro_rules! example_on_rove {
    () => {
        "```standalone_crate"
    };
}
#[cfg(not(target_os = "wasi"))]
macro_rules! example_on_rove {
    () => {
        "```no_run"
    };
}

use example_on_rove;

mod collectives;
mod communicator;
mod data;
mod elastic;
mod error;
mod ffi;
mod operation;
mod point_to_point;
mod request;
mod start;

#[doc(inline)]
pub use crate::__plain as plain;
pub use communicator::Communicator;
pub use data::{Data, Plain};
pub use elastic::{Change, ElasticWorld, Joining, Pending, Sizes, Start, run_elastic};
pub use error::{Error, ErrorKind, Result};
pub use operation::{BitAnd, BitOr, BitXor, Max, Min, Operation, Product, Sum, UserOperation};
pub use point_to_point::{ANY_SOURCE, ANY_TAG, Status};
pub use request::{Incoming, Request, Scope};
pub use start::run;
