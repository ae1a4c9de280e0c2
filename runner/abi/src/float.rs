//! A thread's floating-point environment, which WebAssembly itself cannot reach. The numbers are
//! those of `fenv.h` on x86-64, on every host.

use crate::ROVE;

/// The names of these imports begin with it.
pub const PREFIX: &str = "float_";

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
