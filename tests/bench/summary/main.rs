//! What the always-on summary costs.

fn main() {}
