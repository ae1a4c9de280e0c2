//! Live migration and background checkpoints.
