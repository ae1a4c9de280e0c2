//! The `rove` command: arguments and output.

fn main() {}
