//! Runs a job's threads on a pool of cores, and pauses, saves and restores them.
