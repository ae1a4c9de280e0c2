//! The OpenMP runtime, as state that can be saved.
