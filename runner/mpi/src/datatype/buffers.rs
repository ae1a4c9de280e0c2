//! Finds the bytes of any part of a buffer, and packs and unpacks them. Addresses wrap around, as
//! the guest's do.

use super::{Datatypes, FIRST_DERIVED};
use crate::combine::Kernel;
use crate::limits::{self, FARTHEST};
use crate::saved::{Buffer, Datatype};
use rove_abi::mpi::{Class, Handle, Predefined, Run};
use rove_abi::{Address, Width};
use rove_memory::{Memory, Source, Span};
use std::ops::ControlFlow::{self, Break, Continue};

impl Buffer {
    pub const EMPTY: Self = Self::plain(Address::NULL, 0);

    pub const fn plain(address: Address, bytes: usize) -> Self {
        Self {
            address,
            count: bytes,
            datatype: Predefined::Byte.index(),
            bytes,
            run: Some(address),
        }
    }

    #[inline]
    pub fn is_derived(&self) -> bool {
        self.datatype >= FIRST_DERIVED
    }
}

/// Cuts `length` bytes from `offset` at the multiples of `unit`. Yields each part's unit, its
/// offset within that, and its length.
#[inline(always)]
fn parts(offset: usize, length: usize, unit: usize) -> impl Iterator<Item = (i64, usize, usize)> {
    let unit = unit.max(1);
    let (mut index, mut within, mut left) = ((offset / unit) as i64, offset % unit, length);
    std::iter::from_fn(move || {
        let part = (index, within, left.min(unit - within));
        (index, within, left) = (index + 1, 0, left - part.2);
        (part.2 > 0).then_some(part)
    })
}

/// A rank's memory, as its datatypes divide it.
#[derive(Clone, Copy)]
pub struct Buffers<'a, 'm> {
    datatypes: &'a Datatypes,
    memory: Memory<'m>,
}

impl<'a, 'm> Buffers<'a, 'm> {
    #[inline(always)]
    pub fn new(datatypes: &'a Datatypes, memory: Memory<'m>) -> Self {
        Self { datatypes, memory }
    }

    #[inline(always)]
    pub fn width(self) -> Width {
        self.memory.width()
    }

    /// A buffer that lies within the memory.
    #[inline(always)]
    pub fn check(self, address: Address, count: i64, datatype: Handle) -> Result<Buffer, Class> {
        let (buffer, reach) = self.datatypes.describe(address, count, datatype)?;
        let first = address.offset(reach.start, self.width());
        let size = self.memory.all().len() as u64;
        let length = (reach.end - reach.start) as usize;
        let is_inside = !first.is_null() && self.memory.span(first, length).is_ok();
        // From `MPI_BOTTOM`, the upper half of all addresses is negative, so the reach wraps around.
        let wraps = address.is_null()
            && reach.start < 0
            && first.0 < size
            && (1..=size as i64).contains(&reach.end);
        Class::BUFFER.unless(buffer.bytes == 0 || is_inside || wraps)?;
        Ok(buffer)
    }

    /// Visits the address and length of each run that holds `length` packed bytes from `offset`,
    /// as far as the buffer goes.
    #[inline]
    pub fn walk(
        self,
        buffer: &Buffer,
        offset: usize,
        length: usize,
        mut visit: impl FnMut(Address, usize),
    ) {
        let length = length.min(buffer.bytes.saturating_sub(offset));
        if length == 0 {
            return;
        }
        if let Some(start) = buffer.run {
            visit(start.offset(offset as i64, self.width()), length);
        } else if let Some(datatype) = self.datatypes.get(buffer.datatype) {
            let (address, width) = (buffer.address, self.width());
            let visit = |at, length| {
                visit(address.offset(at, width), length);
                Continue(())
            };
            let table = self.datatypes;
            _ = Walk { table, visit }.items(datatype, 0, offset, length);
        }
    }

    /// A part of the buffer in place, if it is one run.
    #[inline(always)]
    fn span(self, buffer: &Buffer, offset: usize, length: usize) -> Option<Span<'m>> {
        self.memory.span(buffer.run? + offset as u64, length).ok()
    }

    /// Fills `packed` with the buffer's bytes from `offset`.
    #[inline]
    pub fn pack(self, buffer: &Buffer, offset: usize, mut packed: Span) {
        self.walk(buffer, offset, packed.len(), |address, length| {
            if let Ok(from) = self.memory.span(address, length) {
                packed.copy_from(from);
            }
            packed = packed.split_at(length).1;
        });
    }

    /// Stores as much of `packed` as the buffer has room for from `offset`.
    #[inline]
    pub fn unpack(self, buffer: &Buffer, offset: usize, mut packed: Source) {
        self.walk(buffer, offset, packed.len(), |address, length| {
            if let Ok(into) = self.memory.span(address, length) {
                into.copy_from(packed);
            }
            packed = packed.split_at(length).1;
        });
    }

    /// The same bytes as `pack` gives: in place where they are one run, and else in `copy`.
    #[inline(always)]
    pub fn packed<'c>(
        self,
        buffer: &Buffer,
        offset: usize,
        length: usize,
        copy: &'c mut Vec<u8>,
    ) -> Source<'c>
    where
        'm: 'c,
    {
        if let Some(span) = self.span(buffer, offset, length) {
            return span.into();
        }
        *copy = self.to_vec(buffer, offset, length);
        copy[..].into()
    }

    fn to_vec(self, buffer: &Buffer, offset: usize, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        self.pack(buffer, offset, bytes.as_mut_slice().into());
        bytes
    }

    #[inline]
    pub fn copy(self, from: &Buffer, into: &Buffer, offset: usize, length: usize) {
        match self.span(into, offset, length) {
            Some(span) => self.pack(from, offset, span),
            None => {
                let mut copy = Vec::new();
                self.unpack(into, offset, self.packed(from, offset, length, &mut copy));
            }
        }
    }

    #[inline]
    pub fn combine(self, kernel: Kernel, buffers: [&Buffer; 2], offset: usize, length: usize) {
        if let [Some(from), Some(into)] = buffers.map(|buffer| self.span(buffer, offset, length)) {
            return kernel(from, into);
        }
        let [mut from, mut into] = buffers.map(|buffer| self.to_vec(buffer, offset, length));
        kernel(from.as_mut_slice().into(), into.as_mut_slice().into());
        self.unpack(buffers[1], offset, into[..].into());
    }
}

impl Datatypes {
    /// The first runs, at most `room`, that hold `bytes` packed bytes from `first`. The items go on
    /// for ever, and are in no memory.
    pub fn runs(
        &self,
        handle: Handle,
        [first, bytes]: [i64; 2],
        room: usize,
    ) -> Result<Vec<Run>, Class> {
        let (_, datatype) = self.named(handle)?;
        let end = first
            .checked_add(bytes)
            .filter(|_| first >= 0 && bytes >= 0);
        let end = end.ok_or(Class::COUNT)?;
        if bytes == 0 || datatype.size == 0 || room == 0 {
            return Ok(Vec::new());
        }
        let last_item = ((end - 1) / datatype.size as i64).checked_mul(datatype.extent());
        Class::COUNT.unless(
            last_item.is_some_and(|at| at.unsigned_abs() < (i64::MAX - 4 * FARTHEST) as u64),
        )?;
        if datatype.is_contiguous() {
            let offset = datatype.true_bounds.start + first;
            return Ok(vec![Run {
                offset,
                length: bytes,
            }]);
        }
        let (mut runs, mut steps) = (Vec::<Run>::new(), 0);
        let visit = |offset, length: usize| {
            let (length, is_full) = (length as i64, runs.len() == room);
            match runs.last_mut() {
                Some(last) if last.offset + last.length == offset => last.length += length,
                _ if is_full => return Break(()),
                _ => runs.push(Run { offset, length }),
            }
            steps += 1;
            if steps < limits::LISTED_RUNS {
                Continue(())
            } else {
                Break(())
            }
        };
        _ = Walk { table: self, visit }.items(datatype, 0, first as usize, bytes as usize);
        Ok(runs)
    }
}

/// `base`, and what is visited, are offsets from the buffer's address.
struct Walk<'a, V> {
    table: &'a Datatypes,
    visit: V,
}

impl<V: FnMut(i64, usize) -> ControlFlow<()>> Walk<'_, V> {
    fn items(
        &mut self,
        datatype: &Datatype,
        base: i64,
        offset: usize,
        length: usize,
    ) -> ControlFlow<()> {
        let (extent, first_byte) = (datatype.extent(), datatype.true_bounds.start);
        for (item, within, length) in parts(offset, length, datatype.size) {
            let base = base.wrapping_add(item.wrapping_mul(extent));
            if datatype.is_dense {
                (self.visit)(base.wrapping_add(first_byte + within as i64), length)?;
            } else {
                self.blocks(datatype, base, within, length)?;
            }
        }
        Continue(())
    }

    fn blocks(
        &mut self,
        datatype: &Datatype,
        base: i64,
        mut offset: usize,
        length: usize,
    ) -> ControlFlow<()> {
        let end = offset + length;
        let first = datatype.blocks.partition_point(|it| it.start <= offset);
        for block in &datatype.blocks[first.saturating_sub(1)..] {
            let Some(of) = self.table.get(block.datatype).filter(|_| offset < end) else {
                break;
            };
            let row_size = of.size * block.length;
            let length = end.min(block.start + row_size * block.repeats) - offset;
            let (is_contiguous, first_byte) = (of.is_contiguous(), of.true_bounds.start);
            for (row, within, length) in parts(offset - block.start, length, row_size) {
                let base = base.wrapping_add(block.displacement + row * block.stride);
                if is_contiguous {
                    (self.visit)(base.wrapping_add(first_byte + within as i64), length)?;
                } else {
                    self.items(of, base, within, length)?;
                }
            }
            offset += length;
        }
        Continue(())
    }
}
