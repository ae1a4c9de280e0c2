//! Finds the bytes of any part of a buffer, and packs and unpacks them. Addresses wrap around, as
//! the guest's do.

use super::{Buffer, Datatype, Datatypes};
use crate::GuestPtr;
use crate::cells::Cells;
use std::borrow::Cow;

/// Cuts `length` bytes from `offset` at the multiples of `unit`. Yields each part's unit, its
/// offset within that, and its length.
#[inline(always)]
fn cut(offset: u32, length: u32, unit: u32) -> impl Iterator<Item = (u32, u32, u32)> {
    let unit = unit.max(1);
    let (mut index, mut within, mut left) = (offset / unit, offset % unit, length);
    std::iter::from_fn(move || {
        let part = (index, within, left.min(unit - within));
        (index, within, left) = (index.wrapping_add(1), 0, left - part.2);
        (part.2 > 0).then_some(part)
    })
}

impl Datatypes {
    /// Visits the address and length of each run that holds `length` packed bytes from `offset`,
    /// as far as the buffer goes.
    #[inline]
    pub fn walk(
        &self,
        buffer: &Buffer,
        offset: u32,
        length: u32,
        mut visit: impl FnMut(GuestPtr, u32),
    ) {
        let length = length.min(buffer.bytes.saturating_sub(offset));
        if length == 0 {
            return;
        }
        if let Some(start) = buffer.run {
            visit(start.wrapping_add(offset), length);
        } else if let Some(datatype) = self.get(buffer.datatype) {
            self.walk_items(datatype, buffer.address, offset, length, &mut visit);
        }
    }

    fn walk_items(
        &self,
        datatype: &Datatype,
        base: GuestPtr,
        offset: u32,
        length: u32,
        visit: &mut impl FnMut(GuestPtr, u32),
    ) {
        let (extent, first_byte) = (datatype.extent() as u32, datatype.true_bounds.start as u32);
        for (item, within, length) in cut(offset, length, datatype.size) {
            let base = base.wrapping_add(item.wrapping_mul(extent));
            if datatype.is_dense {
                visit(base.wrapping_add(first_byte).wrapping_add(within), length);
            } else {
                self.walk_blocks(datatype, base, within, length, visit);
            }
        }
    }

    fn walk_blocks(
        &self,
        datatype: &Datatype,
        base: GuestPtr,
        mut offset: u32,
        length: u32,
        visit: &mut impl FnMut(GuestPtr, u32),
    ) {
        let end = offset + length;
        let first = datatype
            .blocks
            .partition_point(|block| block.start <= offset);
        for block in &datatype.blocks[first.saturating_sub(1)..] {
            let Some(of) = self.get(block.datatype).filter(|_| offset < end) else {
                return;
            };
            let row_size = of.size * block.length;
            let length = end.min(block.start + row_size * block.repeats) - offset;
            let base = base.wrapping_add(block.displacement as u32);
            let (is_contiguous, first_byte) = (of.is_contiguous(), of.true_bounds.start as u32);
            for (row, within, length) in cut(offset - block.start, length, row_size) {
                let base = base.wrapping_add(row.wrapping_mul(block.stride as u32));
                if is_contiguous {
                    visit(base.wrapping_add(first_byte).wrapping_add(within), length);
                } else {
                    self.walk_items(of, base, within, length, visit);
                }
            }
            offset += length;
        }
    }

    /// Fills `packed` with the buffer's bytes from `offset`.
    #[inline]
    pub fn pack(&self, memory: Cells, buffer: &Buffer, offset: u32, packed: Cells) {
        let mut at = 0;
        self.walk(buffer, offset, packed.len() as u32, |address, length| {
            if let (Some(from), Some(into)) =
                (memory.range(address, length), packed.range(at, length))
            {
                into.copy_from(from);
            }
            at += length;
        });
    }

    /// Stores as much of `packed` as the buffer has room for from `offset`.
    #[inline]
    pub fn unpack(&self, memory: Cells, buffer: &Buffer, offset: u32, mut packed: &[u8]) {
        self.walk(buffer, offset, packed.len() as u32, |address, length| {
            let (run, rest) = packed.split_at(length as usize);
            if let Some(into) = memory.range(address, length) {
                into.write(run);
            }
            packed = rest;
        });
    }

    /// The same bytes as `pack` gives, without a copy where they are one run.
    #[inline]
    pub fn packed<'a>(
        &self,
        memory: Cells<'a>,
        buffer: &Buffer,
        offset: u32,
        length: u32,
    ) -> Cow<'a, [u8]> {
        if let Some(cells) = buffer.cells(memory, offset, length) {
            return Cow::Borrowed(cells.bytes());
        }
        let mut packed = vec![0; length as usize];
        self.pack(memory, buffer, offset, Cells::from(&mut packed[..]));
        Cow::Owned(packed)
    }
}

impl Buffer {
    /// A part of it in place, if it is one run.
    #[inline]
    pub fn cells<'a>(&self, memory: Cells<'a>, offset: u32, length: u32) -> Option<Cells<'a>> {
        memory.range(self.run?.wrapping_add(offset), length)
    }
}
