//! Drives the `rove` binary as its users do: alone, as a compiler, and as a grid.

pub mod grid;
pub mod local;
pub mod toolchain;

pub const STOPPED: i32 = 75;
pub const TIME_LIMIT: i32 = 124;
pub const FAILED: i32 = 125;
pub const TRAPPED: i32 = 134;
