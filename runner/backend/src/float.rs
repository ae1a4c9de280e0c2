//! The processor's floating-point flags and rounding mode, which compiled code shares with the host.

use rove_abi::float::{Exceptions, Rounding};
use std::arch::asm;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FloatEnvironment {
    pub exceptions: Exceptions,
    pub rounding: Rounding,
}

impl FloatEnvironment {
    /// Puts it into the processor. No arithmetic of the host's may run before [`Self::take`].
    #[inline]
    pub fn install(self) {
        if read() != self {
            write(self);
        }
    }

    /// Gives what the processor has, and leaves it rounding to nearest, as the host's code expects.
    #[inline]
    pub fn take() -> Self {
        let taken = read();
        if taken.rounding != Rounding::ToNearest {
            write(Self::default());
        }
        taken
    }
}

#[cfg(target_arch = "x86_64")]
#[inline]
fn read() -> FloatEnvironment {
    use Rounding::{Downward, ToNearest, TowardZero, Upward};
    /// The flag for a subnormal operand, which IEEE 754 does not have.
    const DENORMAL: u32 = 0x02;
    let mut mxcsr = 0_u32;
    // SAFETY: it writes only these four bytes.
    unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mxcsr, options(nostack)) };
    FloatEnvironment {
        exceptions: Exceptions(mxcsr & 0x3f & !DENORMAL),
        rounding: [ToNearest, Downward, Upward, TowardZero][(mxcsr >> 13 & 3) as usize],
    }
}

#[cfg(target_arch = "x86_64")]
#[inline]
fn write(environment: FloatEnvironment) {
    const NO_EXCEPTION_TRAPS: u32 = 0x1f80;
    let mxcsr =
        NO_EXCEPTION_TRAPS | environment.exceptions.0 & 0x3f | (environment.rounding as u32) << 3;
    // SAFETY: no reserved bit is set, and the host's arithmetic runs only after `take`.
    unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const mxcsr, options(nostack, readonly)) };
}

#[cfg(target_arch = "aarch64")]
#[inline]
fn read() -> FloatEnvironment {
    use Rounding::{Downward, ToNearest, TowardZero, Upward};
    let (status, control): (u64, u64);
    // SAFETY: it only reads two registers.
    unsafe {
        asm!("mrs {}, fpsr", "mrs {}, fpcr", out(reg) status, out(reg) control, options(nostack));
    }
    // The flags come in the same order, but without a gap after the first.
    FloatEnvironment {
        exceptions: Exceptions((status & 0x01 | (status & 0x1e) << 1) as u32),
        rounding: [ToNearest, Upward, Downward, TowardZero][(control >> 22 & 3) as usize],
    }
}

#[cfg(target_arch = "aarch64")]
#[inline]
fn write(environment: FloatEnvironment) {
    let raised = u64::from(environment.exceptions.0);
    let status = raised & 0x01 | raised >> 1 & 0x1e;
    let mode: u64 = match environment.rounding {
        Rounding::ToNearest => 0,
        Rounding::Upward => 1,
        Rounding::Downward => 2,
        Rounding::TowardZero => 3,
    };
    // SAFETY: no reserved bit is set, and the host's arithmetic runs only after `take`.
    unsafe {
        asm!("msr fpsr, {}", "msr fpcr, {}", in(reg) status, in(reg) mode << 22, options(nostack));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_environment_comes_back_and_leaves_the_host_rounding_to_nearest() {
        let all_exceptions = (0..0x40).filter_map(|bits| Exceptions::try_from(bits).ok());
        for exceptions in all_exceptions {
            for rounding in (0..4).map(|mode| Rounding::try_from(mode << 10).unwrap()) {
                let environment = FloatEnvironment {
                    exceptions,
                    rounding,
                };
                environment.install();
                assert_eq!(FloatEnvironment::take(), environment);
                assert_eq!(read().rounding, Rounding::ToNearest);
            }
        }
    }
}
