//! Datatypes, and buffers described by them. A message is always its buffer's bytes, packed.

mod derive;
mod predefined;
mod walk;

use crate::GuestPtr;
use crate::abi::{Class, Handle, Kind};
use crate::cells::Cells;
use crate::slab::Slab;
use crate::state::Allowance;
use serde::{Deserialize, Serialize};
use std::ops::Range;

pub use predefined::*;

/// The index in a datatype's handle.
pub type TypeId = u32;

/// Leaves room for more predefined datatypes.
pub const FIRST_DERIVED: TypeId = 256;

/// `repeats` rows, `stride` bytes apart, each of `length` consecutive items. It is never empty.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Block {
    datatype: TypeId,
    displacement: i32,
    length: u32,
    repeats: u32,
    stride: i32,
    /// The packed size of the blocks before it.
    start: u32,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Datatype {
    /// Packed.
    size: u32,
    elements: u32,
    bounds: Range<i64>,
    true_bounds: Range<i64>,
    /// Its bounds were set by resizing it or a part of it.
    is_resized: bool,
    alignment: u32,
    /// One item is one run of bytes.
    is_dense: bool,
    /// The one predefined datatype that it consists of.
    element: Option<TypeId>,
    depth: u32,
    blocks: Vec<Block>,
    is_committed: bool,
    is_freed: bool,
    /// Its handle, and the blocks and requests that need it.
    users: u32,
}

impl Datatype {
    #[inline]
    fn extent(&self) -> i64 {
        self.bounds.end - self.bounds.start
    }

    /// Any number of items is one run of bytes.
    #[inline]
    fn is_contiguous(&self) -> bool {
        self.is_dense && self.extent() == self.size.into()
    }

    /// In entries of the allowance.
    fn cost(&self) -> usize {
        2 + self.blocks.len().div_ceil(2)
    }
}

/// `count` items of a datatype at an address.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Buffer {
    pub address: GuestPtr,
    pub count: u32,
    pub datatype: TypeId,
    /// Packed.
    pub bytes: u32,
    /// Where its bytes begin, if they are one run.
    pub run: Option<GuestPtr>,
}

impl Buffer {
    pub const EMPTY: Self = Self::plain(0, 0);

    pub const fn plain(address: GuestPtr, bytes: u32) -> Self {
        Self {
            address,
            count: bytes,
            datatype: BYTE,
            bytes,
            run: Some(address),
        }
    }

    #[inline]
    pub fn is_derived(&self) -> bool {
        self.datatype >= FIRST_DERIVED
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Datatypes(Slab<Datatype>);

impl Datatypes {
    #[inline(always)]
    fn get(&self, id: TypeId) -> Option<&Datatype> {
        match id.checked_sub(FIRST_DERIVED) {
            Some(index) => self.0.get(index),
            None => PREDEFINED.get(id as usize),
        }
    }

    fn derived(&mut self, id: TypeId) -> Option<&mut Datatype> {
        self.0.get_mut(id.checked_sub(FIRST_DERIVED)?)
    }

    #[inline(always)]
    fn named(&self, handle: Handle) -> Result<(TypeId, &Datatype), Class> {
        let id = Kind::Datatype.index(handle).ok_or(Class::TYPE)?;
        let datatype = self.get(id).filter(|datatype| !datatype.is_freed);
        Ok((id, datatype.ok_or(Class::TYPE)?))
    }

    pub fn extent(&self, handle: Handle) -> Result<i64, Class> {
        Ok(self.named(handle)?.1.extent())
    }

    #[inline]
    pub fn element(&self, buffer: &Buffer) -> Option<TypeId> {
        self.get(buffer.datatype)?.element
    }

    /// A buffer that may be in another rank's memory, and the offsets from its address that its
    /// bytes lie between.
    #[inline(always)]
    pub fn describe(
        &self,
        address: GuestPtr,
        count: i32,
        handle: Handle,
    ) -> Result<(Buffer, Range<i64>), Class> {
        let count = u32::try_from(count).map_err(|_| Class::COUNT)?;
        let (id, datatype) = self.named(handle)?;
        Class::TYPE.unless(datatype.is_committed)?;
        let bytes = count.checked_mul(datatype.size).ok_or(Class::COUNT)?;
        let Range { start, end } = datatype.true_bounds;
        let last = i64::from(count.saturating_sub(1)).saturating_mul(datatype.extent());
        let reach = start.saturating_add(last.min(0))..end.saturating_add(last.max(0));
        Class::COUNT.unless(reach.start > -derive::FARTHEST && reach.end < derive::FARTHEST)?;
        let is_run = datatype.is_contiguous() || (datatype.is_dense && count == 1) || bytes == 0;
        let run = is_run.then_some(address.wrapping_add(start as u32));
        Ok((
            Buffer {
                address,
                count,
                datatype: id,
                bytes,
                run,
            },
            reach,
        ))
    }

    /// A buffer that lies within `memory`.
    #[inline(always)]
    pub fn buffer(
        &self,
        memory: Cells,
        address: GuestPtr,
        count: i32,
        handle: Handle,
    ) -> Result<Buffer, Class> {
        let (buffer, reach) = self.describe(address, count, handle)?;
        let first = i64::from(address.wrapping_add(reach.start as u32));
        let (end, size) = (first + (reach.end - reach.start), memory.len() as i64);
        // From `MPI_BOTTOM`, the addresses above 2 GiB are negative, so the reach wraps around.
        let wraps =
            address == 0 && reach.start < 0 && first < size && (1..=size).contains(&reach.end);
        Class::BUFFER.unless(buffer.bytes == 0 || (first != 0 && end <= size) || wraps)?;
        Ok(buffer)
    }

    /// `count` of the buffer's items, from the one at `first`.
    pub fn slice(&self, buffer: &Buffer, first: u32, count: u32) -> Buffer {
        let (size, extent) = self
            .get(buffer.datatype)
            .map_or((0, 0), |of| (of.size, of.extent()));
        let shift = first.wrapping_mul(extent as u32);
        Buffer {
            address: buffer.address.wrapping_add(shift),
            count,
            datatype: buffer.datatype,
            bytes: count.saturating_mul(size),
            run: buffer.run.map(|start| start.wrapping_add(shift)),
        }
    }

    pub fn retain(&mut self, id: TypeId) {
        if let Some(datatype) = self.derived(id) {
            datatype.users = datatype.users.saturating_add(1);
        }
    }

    pub fn release(&mut self, id: TypeId, allowance: &mut Allowance) {
        let Some(datatype) = self.derived(id) else {
            return;
        };
        datatype.users = datatype.users.saturating_sub(1);
        if datatype.users == 0
            && let Some(datatype) = self.0.remove(id - FIRST_DERIVED)
        {
            allowance.give_back(datatype.cost());
            for block in datatype.blocks {
                self.release(block.datatype, allowance);
            }
        }
    }
}
