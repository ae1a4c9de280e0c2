//! MPI programs, built by `rove cc` and run by the real binary, beside Open MPI.

mod building;
mod comparison;
mod files;
mod fortran;
mod jobs;
mod open_mpi;
mod profiling;
mod samples;
