//! `rove setup`, `rove cc` and `rove c++`, and what they build.

mod builds;
mod driver;
mod guests;
mod harness;
mod linking;
mod regions;
mod samples;
mod setup;
