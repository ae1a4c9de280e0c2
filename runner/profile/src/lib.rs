//! Summaries of where a job spends its time, the metrics that follow, and predictions.

pub mod predict;
pub mod report;
pub mod summary;

pub use predict::Prediction;
pub use report::Report;
pub use summary::Summary;
