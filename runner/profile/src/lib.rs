//! Summaries of where a job spends its time, the metrics that follow, and predictions.
