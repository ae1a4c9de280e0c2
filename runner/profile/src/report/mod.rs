//! Metrics and advice from a summary.

mod types;

pub use types::*;
