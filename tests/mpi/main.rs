//! MPI programs, built by `rove cc` and run by the real binary, beside Open MPI.

#[allow(dead_code, unused_imports)]
#[path = "../toolchain/harness.rs"]
mod harness;

mod building;
mod comparison;
mod jobs;
mod open_mpi;
mod samples;
