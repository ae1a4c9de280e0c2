//! How long a job stands still when it moves.

fn main() {}
