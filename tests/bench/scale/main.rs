//! The control plane with many jobs and hosts.

fn main() {}
