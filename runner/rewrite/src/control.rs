//! The part of the control memory that only the module and [`crate::Layout`] know.
//!
//! ```text
//! words | results | dropped segments | globals | arguments | unwound frames -> ... <- held frames
//! ```
//!
//! Unwinding writes frames upwards from `UNWOUND`, innermost first. They are then moved beneath
//! the held frames, which end at `END`, so the innermost frame of all has the lowest address.

use crate::abi;

pub const POLL: u32 = abi::POLL as u32;
pub const UNWINDING: u32 = abi::UNWINDING as u32;
pub const FAULT: u32 = abi::FAULT as u32;
/// The number of the site being resumed, or 0. It follows `POLL`, so one load tests both.
pub const RESUMING: u32 = POLL + 4;
/// How many bytes of frames are held.
pub const HELD: u32 = 16;
/// The entry to call when the frames run out: 0, `NEXT_MAIN` or `NEXT_THREAD`.
pub const NEXT: u32 = 20;
pub const NEXT_MAIN: u32 = 1;
pub const NEXT_THREAD: u32 = 2;
pub const THREAD_ID: u32 = 24;
/// The kind of the function that an adapter has prepared a call of, or 0.
pub const CALLEE_KIND: u32 = 28;
/// A `CELL` in which a held exception is put together or taken apart.
pub const EXCEPTION: u32 = 32;
/// The argument of `wasi_thread_start`, in 64 bits.
pub const THREAD_ARG: u32 = 48;
/// The index in the table of the function that `CALLEE_KIND` is about. It may have 64 bits.
pub const CALLEE_SLOT: u32 = 56;
/// What the last resumed frame returned, one `CELL` a value.
pub const RESULTS: u32 = 64;
/// One byte for each data segment.
pub const DROPPED: u32 = 16 << 10;
/// The mutable globals.
pub const GLOBALS: u32 = 128 << 10;
/// The arguments of an adapted call, one `CELL` a value.
pub const ARGUMENTS: u32 = 960 << 10;
pub const UNWOUND: u32 = 1 << 20;
pub const END: u32 = abi::CONTROL_BYTES as u32;
pub const CELL: u32 = 16;
/// No frame is larger: a function has at most 50,000 locals, of at most 16 bytes.
pub const LARGEST_FRAME: u32 = 1 << 20;

/// The first eight bytes of a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    pub function: u32,
    /// Counted from 1 within the function.
    pub site_number: u32,
    pub frame_bytes: u32,
    /// Whether the site is a call inside a `try_table`.
    pub catches: bool,
}

/// Where a number lies in a [`Header`].
#[derive(Clone, Copy)]
pub struct Field {
    pub shift: u32,
    pub bits: u32,
}

impl Field {
    pub fn mask(self) -> u64 {
        (1 << self.bits) - 1
    }

    fn put(self, value: u32) -> u64 {
        u64::from(value) << self.shift
    }

    fn get(self, header: u64) -> u32 {
        (header >> self.shift & self.mask()) as u32
    }

    const fn then(self, bits: u32) -> Field {
        let shift = self.shift + self.bits;
        Field { shift, bits }
    }
}

impl Header {
    pub const BYTES: u32 = 8;
    // The widths follow from the validator's limits on functions and on the size of a body.
    pub const FRAME_BYTES: Field = Field { shift: 0, bits: 20 };
    pub const FUNCTION: Field = Self::FRAME_BYTES.then(20);
    pub const SITE_NUMBER: Field = Self::FUNCTION.then(23);
    pub const CATCHES: Field = Self::SITE_NUMBER.then(1);

    pub fn to_bits(self) -> u64 {
        Self::FRAME_BYTES.put(self.frame_bytes)
            | Self::FUNCTION.put(self.function)
            | Self::SITE_NUMBER.put(self.site_number)
            | Self::CATCHES.put(self.catches.into())
    }

    pub fn from_bits(bits: u64) -> Header {
        Header {
            function: Self::FUNCTION.get(bits),
            site_number: Self::SITE_NUMBER.get(bits),
            frame_bytes: Self::FRAME_BYTES.get(bits),
            catches: Self::CATCHES.get(bits) != 0,
        }
    }
}
