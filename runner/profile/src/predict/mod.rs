//! Predictions for other machines.

mod types;

pub use types::*;
