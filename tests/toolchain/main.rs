//! `rove setup`, `rove cc` and `rove c++`, and what they build.

mod blas;
mod builds;
mod callers_files;
mod cxx;
mod direct;
mod driver;
mod fortran_abi;
mod guests;
mod intrinsics;
mod linking;
mod old_c;
mod refusals;
mod regions;
mod samples;
mod sanitizer;
mod setup;
