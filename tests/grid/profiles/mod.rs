//! Profiles and predictions of jobs on a grid.
