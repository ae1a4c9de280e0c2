//! Works out a datatype's size and bounds from its blocks. The guest turns each of MPI's
//! constructors into a list of blocks.

use super::Datatypes;
use crate::limits::{self, FARTHEST};
use crate::saved::{Block, Bound, Datatype};
use rove_abi::mpi::Class;
use std::ops::Range;

fn widen(hull: &mut Option<Range<i64>>, more: Range<i64>) {
    *hull = Some(match hull.take() {
        Some(hull) => hull.start.min(more.start)..hull.end.max(more.end),
        None => more,
    });
}

impl Block {
    /// The least and the greatest offset of its items.
    fn spread(&self, of: &Datatype) -> Result<Range<i64>, Class> {
        let span = |count: usize, step: i64| {
            let span = i64::try_from(count - 1).ok()?.checked_mul(step);
            span.filter(|span| span.unsigned_abs() < FARTHEST as u64)
        };
        let at = span(2, self.displacement).ok_or(Class::COUNT)?;
        let across = span(self.repeats, self.stride).ok_or(Class::COUNT)?;
        let along = span(self.length, of.extent()).ok_or(Class::COUNT)?;
        Ok(at + across.min(0) + along.min(0)..at + across.max(0) + along.max(0))
    }

    fn size(&self, of: &Datatype) -> usize {
        (of.size.saturating_mul(self.length)).saturating_mul(self.repeats)
    }
}

impl Datatype {
    #[inline]
    pub(super) fn extent(&self) -> i64 {
        self.bounds.end - self.bounds.start
    }

    /// Any number of items is one run of bytes.
    #[inline]
    pub(super) fn is_contiguous(&self) -> bool {
        self.is_dense && self.extent() == self.size as i64
    }

    /// Whether the program has set the bound. It then sticks to all that is made of the datatype.
    pub(super) fn has_set(&self, bound: Bound) -> bool {
        self.is_resized || self.only_set == Some(bound)
    }

    /// In entries of the allowance.
    pub(super) fn cost(&self) -> usize {
        2 + self.blocks.len().div_ceil(2)
    }

    /// If so, composing another datatype of it cannot overflow.
    pub(super) fn is_within_limits(&self) -> bool {
        let ends = [&self.bounds, &self.true_bounds].map(|range| [range.start, range.end]);
        (ends.as_flattened().iter()).all(|end| (-FARTHEST..FARTHEST).contains(end))
            && self.depth <= limits::DATATYPE_DEPTH
            && self.elements <= self.size
    }

    /// Whether a restored datatype is what its blocks make. They are then all less deep than it,
    /// so no datatype contains itself.
    pub(super) fn agrees_with(&self, table: &Datatypes) -> bool {
        Self::compose(self.blocks.iter().copied().map(Ok), table).is_ok_and(|composed| {
            *self
                == Self {
                    bounds: self.bounds.clone(),
                    is_resized: self.is_resized,
                    only_set: self.only_set,
                    is_committed: self.is_committed,
                    is_freed: self.is_freed,
                    users: self.users,
                    ..composed
                }
        })
    }

    pub(super) fn compose(
        blocks: impl Iterator<Item = Result<Block, Class>>,
        table: &Datatypes,
    ) -> Result<Self, Class> {
        let mut new = Self {
            alignment: 1,
            is_dense: true,
            users: 1,
            ..Self::default()
        };
        let (mut natural, mut actual) = (None, None::<Range<i64>>);
        let (mut lower, mut upper) = (None, None);
        for block in blocks {
            let mut block = block?;
            let of = table.get(block.datatype).ok_or(Class::TYPE)?;
            if block.length == 0 || block.repeats == 0 {
                continue;
            }
            let spread = block.spread(of)?;
            let around = |item: &Range<i64>| spread.start + item.start..spread.end + item.end;
            if of.has_set(Bound::Lower) {
                widen(&mut lower, around(&of.bounds));
            }
            if of.has_set(Bound::Upper) {
                widen(&mut upper, around(&of.bounds));
            }
            if of.size == 0 {
                continue;
            }
            widen(&mut natural, around(&of.bounds));
            let (size, bytes) = (block.size(of), around(&of.true_bounds));
            (block.start, new.size) = (new.size, new.size.saturating_add(size));
            Class::COUNT.unless(new.size <= limits::message_bytes(table.width))?;
            new.is_dense &= of.is_dense
                && (block.length == 1 || of.is_contiguous())
                && (block.repeats == 1 || block.stride == (size / block.repeats) as i64)
                && actual
                    .as_ref()
                    .is_none_or(|before| before.end == bytes.start);
            widen(&mut actual, bytes);
            let is_alike = new.blocks.is_empty() || new.element == of.element;
            new.element = of.element.filter(|_| is_alike);
            new.elements += of.elements * block.length * block.repeats;
            new.alignment = new.alignment.max(of.alignment);
            new.depth = new.depth.max(of.depth + 1);
            new.blocks.push(block);
        }
        new.is_resized = lower.is_some() && upper.is_some();
        new.only_set = match (&lower, &upper) {
            (Some(_), None) => Some(Bound::Lower),
            (None, Some(_)) => Some(Bound::Upper),
            _ => None,
        };
        let start = lower.or(natural.clone()).map_or(0, |it| it.start);
        new.bounds = start..upper.or(natural).map_or(start, |it| it.end);
        new.true_bounds = actual.unwrap_or_default();
        Ok(new)
    }

    /// How many predefined items the first `bytes` hold, or `None` if they end within one.
    pub(super) fn count_elements(&self, bytes: usize, table: &Datatypes) -> Option<usize> {
        let Some(items) = bytes.checked_div(self.size) else {
            return Some(0);
        };
        let (mut count, mut rest) = (items * self.elements, bytes % self.size);
        for block in &self.blocks {
            let of = table.get(block.datatype)?;
            let taken = rest.min(block.size(of));
            if taken == 0 {
                break;
            }
            count += of.count_elements(taken, table)?;
            rest -= taken;
        }
        (rest == 0).then_some(count)
    }
}
