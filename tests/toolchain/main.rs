//! `rove setup`, `rove cc`, `rove c++` and `rove fc`, and what they build.

mod blas;
mod builds;
mod callers_files;
mod cxx;
mod direct;
mod driver;
mod fortran;
mod fortran_abi;
mod fortran_builds;
mod fortran_running;
mod guests;
mod intrinsics;
mod ir_step;
mod linking;
mod old_c;
mod omp_lib;
mod refusals;
mod regions;
mod samples;
mod sanitizer;
mod setup;
