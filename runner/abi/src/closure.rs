//! Function pointers that carry a stack frame, such as those of Fortran's internal procedures.
//!
//! A native compiler writes a few instructions on the stack for each, which WebAssembly cannot do. So the
//! pointer itself holds both parts, and a call through it leaves the pointer in a global for the callee.
//!
//! | bits | meaning |
//! | --- | --- |
//! | 63 | [`MARK`] |
//! | 20 to 62 | the frame's address, divided by 8 |
//! | 0 to 19 | the function's slot in the table |

/// The name of that global, a mutable `i64`. A module without it has no closures.
pub const GLOBAL: &str = "__rove_closure";

pub const MARK: u64 = 1 << 63;

/// Engines allow a module a million functions.
pub const SLOT_BITS: u32 = 20;

/// A frame's address is a multiple of 2 to this power.
pub const ALIGNMENT_BITS: u32 = 3;
