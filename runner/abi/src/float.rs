//! A thread's floating-point environment, which WebAssembly itself cannot reach. The numbers are
//! those of `fenv.h` on x86-64, on every host.

use crate::ROVE;

/// Whether an import lets a module see a flag, or round otherwise than to nearest. The many modules
/// that only ask for the rounding mode, as `printf` does, need no environment of their own.
pub fn exposes_environment(import: &str) -> bool {
    matches!(import, "float_exceptions" | "float_set_rounding")
}

describe! {
    /// The exceptions that have been raised since they were last cleared.
    flags Exceptions: u32 {
        INVALID = 0x01,
        DIVISION_BY_ZERO = 0x04,
        OVERFLOW = 0x08,
        UNDERFLOW = 0x10,
        INEXACT = 0x20,
    }

    #[derive(Default)]
    enum Rounding: u32 {
        #[default]
        ToNearest = 0,
        Downward = 0x400,
        Upward = 0x800,
        TowardZero = 0xc00,
    }

    trait Imports in ROVE, "float_" {
        fn exceptions() -> Exceptions;
        fn set_exceptions(raised: Exceptions);
        fn rounding() -> Rounding;
        fn set_rounding(rounding: Rounding);
    }
}
