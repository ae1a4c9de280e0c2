//! A rank's table of datatypes. A message is always its buffer's bytes, packed.

mod buffers;
mod layout;
mod predefined;

use crate::limits::{self, FARTHEST};
use crate::saved::{self, Allowance, Bound, Buffer, Datatype, TypeId};
use crate::slab::Slab;
use rove_abi::mpi::{self as abi, Bounds, Class, Handle, Kind, Measures};
use rove_abi::{Address, Width};
use rove_saved::{Invalid, ensure};
use std::collections::BTreeMap;
use std::ops::Range;

pub use buffers::Buffers;
pub use predefined::Element;

/// Leaves room for more predefined datatypes.
const FIRST_DERIVED: TypeId = 256;

/// Whether the handle, if it is valid at all, is that of a predefined datatype.
#[inline(always)]
pub fn is_predefined(handle: Handle) -> bool {
    handle < Kind::Type.handle(FIRST_DERIVED)
}

pub struct Datatypes {
    width: Width,
    predefined: &'static [(Datatype, Element)],
    derived: Slab<Datatype>,
}

impl Datatypes {
    pub fn new(width: Width) -> Self {
        Self {
            width,
            predefined: predefined::all(width),
            derived: Slab::default(),
        }
    }

    pub fn save(&self) -> saved::Slab<Datatype> {
        self.derived.save()
    }

    /// `held` has each datatype as often as requests hold it.
    pub fn restore(
        saved: saved::Slab<Datatype>,
        held: impl Iterator<Item = TypeId>,
        width: Width,
    ) -> Result<Self, Invalid> {
        let mut table = Self::new(width);
        table.derived = Slab::restore(saved)?;
        let all = || table.derived.iter().map(|(_, datatype)| datatype);
        let is_sound =
            all().all(Datatype::is_within_limits) && all().all(|it| it.agrees_with(&table));
        ensure(is_sound, "a datatype contradicts its parts")?;

        let mut users = BTreeMap::new();
        let parts = all().flat_map(|it| &it.blocks).map(|block| block.datatype);
        for index in parts
            .chain(held)
            .filter_map(|id| id.checked_sub(FIRST_DERIVED))
        {
            *users.entry(index).or_default() += 1;
        }
        let is_counted = table.derived.iter().all(|(index, datatype)| {
            datatype.users == users.remove(&index).unwrap_or(0) + u32::from(!datatype.is_freed)
        });
        ensure(
            is_counted && users.is_empty(),
            "a datatype has other users than it says",
        )?;
        Ok(table)
    }

    pub fn cost(&self) -> usize {
        self.derived.iter().map(|(_, it)| it.cost()).sum()
    }

    #[inline(always)]
    pub fn width(&self) -> Width {
        self.width
    }

    #[inline(always)]
    fn get(&self, id: TypeId) -> Option<&Datatype> {
        match id.checked_sub(FIRST_DERIVED) {
            Some(index) => self.derived.get(index),
            None => Some(&self.predefined.get(id as usize)?.0),
        }
    }

    fn get_derived(&mut self, id: TypeId) -> Option<&mut Datatype> {
        self.derived.get_mut(id.checked_sub(FIRST_DERIVED)?)
    }

    #[inline(always)]
    fn named(&self, handle: Handle) -> Result<(TypeId, &Datatype), Class> {
        let id = Kind::Type.index(handle).ok_or(Class::TYPE)?;
        let datatype = self.get(id).filter(|datatype| !datatype.is_freed);
        Ok((id, datatype.ok_or(Class::TYPE)?))
    }

    pub fn extent(&self, handle: Handle) -> Result<i64, Class> {
        Ok(self.named(handle)?.1.extent())
    }

    /// The one predefined datatype that the buffer consists of.
    #[inline]
    pub fn element_id(&self, buffer: &Buffer) -> Option<TypeId> {
        self.get(buffer.datatype)?.element
    }

    #[inline]
    pub fn element(&self, id: TypeId) -> Option<Element> {
        let (datatype, element) = self.predefined.get(id as usize)?;
        datatype.element.and(Some(*element))
    }

    /// Whether a restored buffer has the size that its datatype gives it.
    pub fn fits(&self, buffer: &Buffer) -> bool {
        let size = self
            .get(buffer.datatype)
            .and_then(|it| it.size.checked_mul(buffer.count));
        size == Some(buffer.bytes) && buffer.bytes <= limits::message_bytes(self.width)
    }

    /// A buffer that may be in another rank's memory, and the offsets from its address that its
    /// bytes lie between.
    #[inline(always)]
    pub fn describe(
        &self,
        address: Address,
        count: i64,
        handle: Handle,
    ) -> Result<(Buffer, Range<i64>), Class> {
        let count = usize::try_from(count).map_err(|_| Class::COUNT)?;
        let (id, datatype) = self.named(handle)?;
        Class::TYPE.unless(datatype.is_committed)?;
        let bytes = count.saturating_mul(datatype.size);
        Class::COUNT.unless(bytes <= limits::message_bytes(self.width))?;
        let Range { start, end } = datatype.true_bounds;
        let last = (count.saturating_sub(1) as i64).saturating_mul(datatype.extent());
        let reach = start.saturating_add(last.min(0))..end.saturating_add(last.max(0));
        Class::COUNT.unless(reach.start > -FARTHEST && reach.end < FARTHEST)?;
        let is_run = datatype.is_contiguous() || (datatype.is_dense && count == 1) || bytes == 0;
        let run = is_run.then_some(address.offset(start, self.width));
        let buffer = Buffer {
            address,
            count,
            datatype: id,
            bytes,
            run,
        };
        Ok((buffer, reach))
    }

    /// `count` of the buffer's items, from the one at `first`.
    pub fn slice(&self, buffer: &Buffer, first: usize, count: usize) -> Buffer {
        let (size, extent) =
            (self.get(buffer.datatype)).map_or((0, 0), |of| (of.size, of.extent()));
        let shift = |address: Address| address.offset(first as i64 * extent, self.width);
        Buffer {
            address: shift(buffer.address),
            count,
            datatype: buffer.datatype,
            bytes: count * size,
            run: buffer.run.map(shift),
        }
    }

    /// `lower` and `extent` are for `Bounds::Resized`.
    pub fn define(
        &mut self,
        blocks: impl Iterator<Item = abi::Block>,
        bounds: Bounds,
        [lower, extent]: [i64; 2],
        allowance: &mut Allowance,
    ) -> Result<Handle, Class> {
        Class::NO_MEM.unless(self.derived.len() < limits::OBJECTS)?;
        let blocks = blocks.map(|block| {
            Class::COUNT.unless(block.length >= 0 && block.repeats >= 0)?;
            Ok(saved::Block {
                datatype: self.named(block.datatype)?.0,
                displacement: block.displacement as i64,
                length: block.length as usize,
                repeats: block.repeats as usize,
                stride: block.stride as i64,
                start: 0,
            })
        });
        let mut new = Datatype::compose(blocks, self)?;
        match bounds {
            Bounds::Padded if !new.has_set(Bound::Upper) => {
                new.bounds.end += (-new.extent()).rem_euclid(new.alignment as i64);
            }
            Bounds::Natural | Bounds::Padded => {}
            Bounds::Resized => {
                new.bounds = lower..lower.saturating_add(extent);
                (new.is_resized, new.only_set) = (true, None);
            }
        }
        Class::TYPE.unless(new.depth <= limits::DATATYPE_DEPTH)?;
        Class::COUNT.unless(new.is_within_limits())?;
        allowance.take(new.cost())?;
        for block in &new.blocks {
            self.retain(block.datatype);
        }
        Ok(Kind::Type.handle(FIRST_DERIVED + self.derived.insert(new)))
    }

    pub fn commit(&mut self, handle: Handle) -> Result<(), Class> {
        if let Some(datatype) = self.get_derived(self.named(handle)?.0) {
            datatype.is_committed = true;
        }
        Ok(())
    }

    /// It lives on for as long as other datatypes or requests need it.
    pub fn free(&mut self, handle: Handle, allowance: &mut Allowance) -> Result<(), Class> {
        let (id, _) = self.named(handle)?;
        self.get_derived(id).ok_or(Class::TYPE)?.is_freed = true;
        self.release(id, allowance);
        Ok(())
    }

    /// The count of elements is that of a message of `bytes`.
    pub fn measure(&self, handle: Handle, bytes: usize) -> Result<Measures, Class> {
        let (_, datatype) = self.named(handle)?;
        let elements = datatype.count_elements(bytes, self);
        Ok(Measures {
            size: datatype.size as i64,
            lb: datatype.bounds.start,
            extent: datatype.extent(),
            true_lb: datatype.true_bounds.start,
            true_extent: datatype.true_bounds.end - datatype.true_bounds.start,
            elements: elements.map_or(abi::UNDEFINED.into(), |count| count as i64),
            is_committed: datatype.is_committed.into(),
        })
    }

    pub fn retain(&mut self, id: TypeId) {
        if let Some(datatype) = self.get_derived(id) {
            datatype.users += 1;
        }
    }

    pub fn release(&mut self, id: TypeId, allowance: &mut Allowance) {
        let Some(datatype) = self.get_derived(id) else {
            return;
        };
        datatype.users -= 1;
        if datatype.users == 0
            && let Some(datatype) = self.derived.remove(id - FIRST_DERIVED)
        {
            allowance.give_back(datatype.cost());
            for block in datatype.blocks {
                self.release(block.datatype, allowance);
            }
        }
    }
}
