//! The one way to a guest's memory. Every access is checked against its size.
//!
//! Other guest threads may write the same bytes at any time. That is an error in the program,
//! and it gets some mix of the values: nothing that is read here is read twice and trusted.

use crate::GuestPtr;
use crate::abi::Class;
use std::cell::UnsafeCell;

#[derive(Clone, Copy, Default)]
pub struct Cells<'a>(pub &'a [UnsafeCell<u8>]);

impl<'a> From<&'a mut [u8]> for Cells<'a> {
    fn from(bytes: &'a mut [u8]) -> Self {
        // SAFETY: `UnsafeCell<u8>` has the layout of `u8`, and the borrow is exclusive.
        Self(unsafe { std::slice::from_raw_parts(bytes.as_mut_ptr().cast(), bytes.len()) })
    }
}

impl<'a> Cells<'a> {
    #[inline]
    pub fn len(self) -> usize {
        self.0.len()
    }

    #[inline]
    fn start(self) -> *mut u8 {
        UnsafeCell::raw_get(self.0.as_ptr())
    }

    #[inline(always)]
    pub fn range(self, address: GuestPtr, length: u32) -> Option<Self> {
        let start = address as usize;
        self.0.get(start..start + length as usize).map(Self)
    }

    /// For copying out. The caller does not write these cells while the slice lives.
    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        // SAFETY: the cells are initialized and outlive the slice; for races, see above.
        unsafe { std::slice::from_raw_parts(self.start(), self.len()) }
    }

    /// Copies as much as both sides have.
    #[inline(always)]
    pub fn copy_from(self, source: Cells) {
        self.copy(source.start(), source.len());
    }

    /// Copies as much as both sides have.
    #[inline(always)]
    pub fn write(self, bytes: &[u8]) {
        self.copy(bytes.as_ptr(), bytes.len());
    }

    /// `source` has `length` readable bytes.
    #[inline(always)]
    fn copy(self, source: *const u8, length: usize) {
        // SAFETY: both ranges are in bounds, cells may be written through a shared reference, and
        // `copy` allows overlap. The constant lengths are for strided numbers: they need no call.
        unsafe {
            match length.min(self.len()) {
                4 => std::ptr::copy(source, self.start(), 4),
                8 => std::ptr::copy(source, self.start(), 8),
                length => std::ptr::copy(source, self.start(), length),
            }
        }
    }

    /// Replaces each `N` bytes by `combine` of those of `source` and themselves.
    #[inline(always)]
    pub fn update<const N: usize>(
        self,
        source: Cells,
        combine: impl Fn([u8; N], [u8; N]) -> [u8; N],
    ) {
        let from = source.start().cast::<[u8; N]>();
        let into = self.start().cast::<[u8; N]>();
        for index in 0..self.len().min(source.len()) / N {
            // SAFETY: both have more than `index` such arrays, which need no alignment.
            unsafe {
                let value = combine(from.add(index).read(), into.add(index).read());
                into.add(index).write(value);
            }
        }
    }

    /// An argument of `count` words, which is not at null unless it is empty.
    #[inline(always)]
    pub fn array(self, address: GuestPtr, count: u32) -> Result<Words<'a>, Class> {
        if count == 0 {
            return Ok(Words::default());
        }
        let cells = count.checked_mul(4).and_then(|n| self.range(address, n));
        cells.filter(|_| address != 0).map(Words).ok_or(Class::ARG)
    }

    #[inline(always)]
    pub fn load<const N: usize>(self, address: GuestPtr) -> Result<[u32; N], Class> {
        let words = self.array(address, N as u32)?;
        Ok(std::array::from_fn(|index| words.get(index as u32)))
    }

    #[inline(always)]
    pub fn store<const N: usize>(self, address: GuestPtr, values: [u32; N]) -> Result<(), Class> {
        let words = self.array(address, N as u32)?;
        (0..).zip(values).for_each(|(at, word)| words.set(at, word));
        Ok(())
    }
}

/// An array of 32-bit words. It reads as zero beyond its end.
#[derive(Clone, Copy, Default)]
pub struct Words<'a>(Cells<'a>);

impl Words<'_> {
    #[inline(always)]
    pub fn get(self, index: u32) -> u32 {
        let mut word = [0; 4];
        if let Some(cells) = self.0.range(index.wrapping_mul(4), 4) {
            Cells::from(&mut word[..]).copy_from(cells);
        }
        u32::from_le_bytes(word)
    }

    #[inline(always)]
    pub fn set(self, index: u32, value: u32) {
        if let Some(cells) = self.0.range(index.wrapping_mul(4), 4) {
            cells.write(&value.to_le_bytes());
        }
    }

    pub fn iter(self) -> impl Iterator<Item = u32> {
        (0..(self.0.len() / 4) as u32).map(move |index| self.get(index))
    }
}
