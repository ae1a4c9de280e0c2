//! `rove setup`, `rove cc` and `rove c++`, and what they build.

mod builds;
mod cxx;
mod guests;
mod linking;
mod refusals;
mod regions;
mod samples;
mod setup;
