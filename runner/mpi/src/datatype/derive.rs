//! The calls that make, measure and free datatypes. The guest turns each of MPI's constructors
//! into a list of blocks.

use super::{Block, Datatype, Datatypes, FIRST_DERIVED};
use crate::abi::{self, Class, Handle, Kind};
use crate::cells::Words;
use crate::{Call, GuestPtr, Step, limits};
use std::ops::Range;

/// No offset within a datatype is this far from zero, so sums of them cannot overflow.
pub const FARTHEST: i64 = 1 << 40;
const BLOCK_WORDS: u32 = 5;
/// More would not fit the allowance.
const MOST_BLOCKS: u32 = 1 << 23;

/// How `enum bounds` sets a new datatype's bounds.
const NATURAL: u32 = 0;
const PADDED: u32 = 1;
const RESIZED: u32 = 2;

fn widen(hull: &mut Option<Range<i64>>, more: Range<i64>) {
    *hull = Some(match hull.take() {
        Some(hull) => hull.start.min(more.start)..hull.end.max(more.end),
        None => more,
    });
}

impl Block {
    /// The least and the greatest offset of its items.
    fn spread(&self, of: &Datatype) -> Result<Range<i64>, Class> {
        let across = i128::from(self.repeats - 1) * i128::from(self.stride);
        let along = i128::from(self.length - 1) * i128::from(of.extent());
        Class::COUNT.unless(across.abs() + along.abs() < FARTHEST.into())?;
        let (at, across, along) = (i64::from(self.displacement), across as i64, along as i64);
        Ok(at + across.min(0) + along.min(0)..at + across.max(0) + along.max(0))
    }

    fn size(&self, of: &Datatype) -> Option<u32> {
        of.size.checked_mul(self.length)?.checked_mul(self.repeats)
    }
}

impl Datatype {
    fn is_near(&self) -> bool {
        let ends = [&self.bounds, &self.true_bounds].map(|range| [range.start, range.end]);
        ends.as_flattened()
            .iter()
            .all(|end| (-FARTHEST..FARTHEST).contains(end))
    }
}

impl Datatypes {
    fn compose(&self, words: Words, count: u32) -> Result<Datatype, Class> {
        let mut new = Datatype {
            alignment: 1,
            is_dense: true,
            users: 1,
            ..Datatype::default()
        };
        let (mut natural, mut resized, mut actual) = (None, None, None::<Range<i64>>);
        for at in (0..count).map(|index| index * BLOCK_WORDS) {
            let [handle, displacement, length, repeats, stride] =
                [0, 1, 2, 3, 4].map(|field| words.get(at + field));
            Class::COUNT.unless(length as i32 >= 0 && repeats as i32 >= 0)?;
            let (id, of) = self.named(handle)?;
            if length == 0 || repeats == 0 {
                continue;
            }
            let block = Block {
                datatype: id,
                displacement: displacement as i32,
                length,
                repeats,
                stride: stride as i32,
                start: new.size,
            };
            let spread = block.spread(of)?;
            let around = |item: &Range<i64>| spread.start + item.start..spread.end + item.end;
            if of.is_resized {
                widen(&mut resized, around(&of.bounds));
            }
            if of.size == 0 {
                continue;
            }
            widen(&mut natural, around(&of.bounds));
            let size = block.size(of).ok_or(Class::COUNT)?;
            let bytes = around(&of.true_bounds);
            new.is_dense &= of.is_dense
                && (length == 1 || of.is_contiguous())
                && (repeats == 1 || i64::from(block.stride) == i64::from(size / repeats))
                && actual
                    .as_ref()
                    .is_none_or(|before| before.end == bytes.start);
            widen(&mut actual, bytes);
            let is_alike = new.blocks.is_empty() || new.element == of.element;
            new.element = of.element.filter(|_| is_alike);
            new.size = new.size.checked_add(size).ok_or(Class::COUNT)?;
            new.elements += of.elements * length * repeats;
            new.alignment = new.alignment.max(of.alignment);
            new.depth = new.depth.max(of.depth + 1);
            new.blocks.push(block);
        }
        new.is_resized = resized.is_some();
        new.bounds = resized.or(natural).unwrap_or_default();
        new.true_bounds = actual.unwrap_or_default();
        Class::COUNT.unless(new.is_near())?;
        Class::TYPE.unless(new.depth <= limits::DATATYPE_DEPTH)?;
        Ok(new)
    }

    /// Whether restored datatypes can be walked: each block is where it says, and of a datatype
    /// that is less deep.
    pub fn are_sound(&self) -> bool {
        self.0.values().all(|datatype| {
            let size = datatype.blocks.iter().try_fold(0u32, |start, block| {
                let of = self.get(block.datatype)?;
                let size = block.size(of).filter(|&size| size > 0)?;
                (start.checked_add(size))
                    .filter(|_| block.start == start && of.depth < datatype.depth)
            });
            size == Some(datatype.size)
                && datatype.is_near()
                && datatype.depth <= limits::DATATYPE_DEPTH
                && datatype.alignment > 0
        })
    }

    /// How many predefined items the first `bytes` hold, or `None` if they end within one.
    fn count_elements(&self, datatype: &Datatype, bytes: u32) -> Option<u32> {
        let Some(items) = bytes.checked_div(datatype.size) else {
            return Some(0);
        };
        let (mut count, mut rest) = (items * datatype.elements, bytes % datatype.size);
        for block in &datatype.blocks {
            let of = self.get(block.datatype)?;
            let taken = rest.min(block.size(of)?);
            if taken == 0 {
                break;
            }
            count += self.count_elements(of, taken)?;
            rest -= taken;
        }
        (rest == 0).then_some(count)
    }
}

impl Call<'_> {
    /// Makes a datatype of `count` `struct block`s. The last two arguments are for `RESIZED`.
    pub fn define_datatype(
        &mut self,
        blocks: GuestPtr,
        count: u32,
        bounds: u32,
        lower: i32,
        extent: i32,
    ) -> Step<Handle> {
        self.at_once(|session, _| {
            let state = &mut *session.state;
            Class::NO_MEM
                .unless(count <= MOST_BLOCKS && state.datatypes.0.len() < limits::OBJECTS)?;
            let words = session.memory.array(blocks, count * BLOCK_WORDS)?;
            let mut new = state.datatypes.compose(words, count)?;
            match bounds {
                PADDED if !new.is_resized => {
                    new.bounds.end += (-new.extent()).rem_euclid(new.alignment.into());
                }
                NATURAL | PADDED => {}
                RESIZED => {
                    new.bounds = lower.into()..i64::from(lower) + i64::from(extent);
                    new.is_resized = true;
                }
                _ => return Err(Class::ARG.into()),
            }
            state.allowance.take(new.cost())?;
            for block in &new.blocks {
                state.datatypes.retain(block.datatype);
            }
            Ok(Kind::Datatype.handle(FIRST_DERIVED + state.datatypes.0.insert(new)))
        })
    }

    pub fn commit_datatype(&mut self, handle: Handle) -> Step<()> {
        self.at_once(|session, _| {
            let datatypes = &mut session.state.datatypes;
            if let Some(datatype) = datatypes.derived(datatypes.named(handle)?.0) {
                datatype.is_committed = true;
            }
            Ok(())
        })
    }

    /// It lives on for as long as other datatypes or requests need it.
    pub fn free_datatype(&mut self, handle: Handle) -> Step<()> {
        self.at_once(|session, _| {
            let state = &mut *session.state;
            let (id, _) = state.datatypes.named(handle)?;
            state.datatypes.derived(id).ok_or(Class::TYPE)?.is_freed = true;
            state.datatypes.release(id, &mut state.allowance);
            Ok(())
        })
    }

    /// Writes a `struct measures`, whose count of elements is that of a message of `bytes`.
    pub fn measure_datatype(&mut self, handle: Handle, bytes: u32, out: GuestPtr) -> Step<()> {
        self.at_once(|session, _| {
            let datatypes = &session.state.datatypes;
            let (_, datatype) = datatypes.named(handle)?;
            let elements = datatypes.count_elements(datatype, bytes);
            let values: [i64; 7] = [
                datatype.size.into(),
                datatype.bounds.start,
                datatype.extent(),
                datatype.true_bounds.start,
                datatype.true_bounds.end - datatype.true_bounds.start,
                elements.map_or(abi::UNDEFINED.into(), i64::from),
                datatype.is_committed.into(),
            ];
            let words: [u32; 14] =
                std::array::from_fn(|at| (values[at / 2] >> (at % 2 * 32)) as u32);
            Ok(session.memory.store(out, words)?)
        })
    }
}
