//! Predicted against measured times.

fn main() {}
