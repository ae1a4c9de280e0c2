//! A guest's memory as the described types see it.

use crate::Span;
use rove_abi::limits::VALUE_BYTES;
use rove_abi::{Address, Ptr, Unknown, Value, Width};
use std::sync::atomic::{AtomicU32, AtomicU64};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{length} bytes at {address} lie outside the memory")]
    OutOfBounds { address: Address, length: usize },
    #[error("an access through a null pointer, at address {address}")]
    Null { address: Address },
    #[error("the pointer {address} is not aligned to {alignment} bytes")]
    Misaligned { address: Address, alignment: usize },
    #[error(transparent)]
    Unknown(#[from] Unknown),
}

/// A view of all of a guest's memory, as large as it was when the view was made. As in WebAssembly
/// itself, only atomics must be aligned, and null is an address like any other unless it is guarded.
#[derive(Clone, Copy, Debug, Default)]
pub struct Memory<'a> {
    bytes: Span<'a>,
    width: Width,
    null_guard: u32,
}

impl<'a> Memory<'a> {
    #[inline(always)]
    pub fn new(bytes: impl Into<Span<'a>>, width: Width) -> Self {
        Self {
            bytes: bytes.into(),
            width,
            null_guard: 0,
        }
    }

    /// Refuses every access to the first `bytes`.
    #[inline(always)]
    pub fn with_null_guard(self, bytes: u32) -> Self {
        Self {
            null_guard: bytes,
            ..self
        }
    }

    /// In bytes.
    #[inline(always)]
    pub fn size(self) -> u64 {
        self.bytes.len() as u64
    }

    #[inline(always)]
    pub fn width(self) -> Width {
        self.width
    }

    /// It begins with the null guard, which must not be touched.
    #[inline(always)]
    pub fn all(self) -> Span<'a> {
        self.bytes
    }

    #[inline(always)]
    pub fn span(self, address: Address, length: usize) -> Result<Span<'a>, Error> {
        if address.0 < self.null_guard.into() && length > 0 {
            return Err(Error::Null { address });
        }
        (self.bytes.slice(address.0 as usize, length)).ok_or(Error::OutOfBounds { address, length })
    }

    #[inline(always)]
    pub fn read<T: Value>(self, pointer: Ptr<T>) -> Result<T, Error> {
        // Each arm is compiled with constant sizes and offsets.
        match self.width {
            Width::Bits32 => self.read_at(pointer, Width::Bits32),
            Width::Bits64 => self.read_at(pointer, Width::Bits64),
        }
    }

    /// It writes zeros over a struct's padding.
    #[inline(always)]
    pub fn write<T: Value>(self, pointer: Ptr<T>, value: T) -> Result<(), Error> {
        match self.width {
            Width::Bits32 => self.write_at(pointer, value, Width::Bits32),
            Width::Bits64 => self.write_at(pointer, value, Width::Bits64),
        }
    }

    #[inline(always)]
    fn read_at<T: Value>(self, pointer: Ptr<T>, width: Width) -> Result<T, Error> {
        let bytes = &mut room_for::<T>()[..T::size(width)];
        self.span(pointer.address(), bytes.len())?.copy_to(bytes);
        Ok(T::decode(bytes, width)?)
    }

    #[inline(always)]
    fn write_at<T: Value>(self, pointer: Ptr<T>, value: T, width: Width) -> Result<(), Error> {
        let bytes = &mut room_for::<T>()[..T::size(width)];
        value.encode(bytes, width);
        self.span(pointer.address(), bytes.len())?
            .copy_from(&*bytes);
        Ok(())
    }

    /// Checks all of the array now, so a guest cannot make the host allocate for more than it has.
    #[inline(always)]
    pub fn array<T: Value>(self, first: Ptr<T>, count: usize) -> Result<Array<'a, T>, Error> {
        if count > 0 {
            self.span(first.address(), count.saturating_mul(T::size(self.width)))?;
        }
        Ok(Array {
            memory: self,
            first,
            count,
        })
    }

    /// The bytes before the first NUL or the memory's end, but no more than `most`.
    pub fn c_string(self, start: Ptr<u8>, most: usize) -> Result<Vec<u8>, Error> {
        let is_guarded = start.address().0 < self.null_guard.into();
        self.span(start.address(), most.min(is_guarded.into()))?;
        let bytes = (0..most).map_while(|index| self.read(start.at(index, self.width)).ok());
        Ok(bytes.take_while(|&byte| byte != 0).collect())
    }

    /// The guest's integers are little-endian, as those of every host that Rove runs on are.
    #[inline]
    pub fn atomic_u32(self, pointer: Ptr<u32>) -> Result<&'a AtomicU32, Error> {
        // SAFETY: it is in bounds and aligned, and may be written through a shared reference.
        Ok(unsafe { AtomicU32::from_ptr(self.aligned(pointer)?) })
    }

    #[inline]
    pub fn atomic_u64(self, pointer: Ptr<u64>) -> Result<&'a AtomicU64, Error> {
        // SAFETY: as above.
        Ok(unsafe { AtomicU64::from_ptr(self.aligned(pointer)?) })
    }

    #[inline]
    fn aligned<T: Value>(self, pointer: Ptr<T>) -> Result<*mut T, Error> {
        let (address, alignment) = (pointer.address(), size_of::<T>());
        let start = self.span(address, alignment)?.start;
        match start.addr().is_multiple_of(alignment) {
            true => Ok(start.cast()),
            false => Err(Error::Misaligned { address, alignment }),
        }
    }
}

const _: () = assert!(cfg!(all(
    target_endian = "little",
    target_pointer_width = "64"
)));

#[inline(always)]
fn room_for<T: Value>() -> [u8; VALUE_BYTES] {
    const { assert!(T::LAYOUT.size(Width::Bits64) <= VALUE_BYTES) };
    [0; VALUE_BYTES]
}

/// Values that lie in a row in a guest's memory. Each is read when it is asked for.
#[derive(Clone, Copy, Debug)]
pub struct Array<'a, T> {
    memory: Memory<'a>,
    first: Ptr<T>,
    count: usize,
}

impl<T: Value> Array<'_, T> {
    #[inline(always)]
    pub fn len(self) -> usize {
        self.count
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.count == 0
    }

    #[inline(always)]
    pub fn get(self, index: usize) -> Result<T, Error> {
        self.memory.read(self.item(index)?)
    }

    #[inline(always)]
    pub fn set(self, index: usize, value: T) -> Result<(), Error> {
        self.memory.write(self.item(index)?, value)
    }

    #[inline(always)]
    pub fn iter(self) -> impl ExactSizeIterator<Item = Result<T, Error>> {
        (0..self.count).map(move |index| self.get(index))
    }

    #[inline(always)]
    fn item(self, index: usize) -> Result<Ptr<T>, Error> {
        let item = self.first.at(index, self.memory.width);
        let (address, length) = (item.address(), T::size(self.memory.width));
        (index < self.count)
            .then_some(item)
            .ok_or(Error::OutOfBounds { address, length })
    }
}
