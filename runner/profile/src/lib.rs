//! Summaries of where a job spends its time, the metrics that follow, and predictions.

mod error;
mod figures;
pub mod limits;
pub mod predict;
pub mod report;
pub mod summary;
mod workload;

pub use error::Error;
pub use predict::{Prediction, Question, predict};
pub use report::Report;
pub use summary::Summary;
