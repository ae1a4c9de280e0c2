//! A paused thread, in terms of the original module. This is what checkpoints store.

use std::collections::HashMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Value, ValueType};

/// A place in the original module where a thread can stand still.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Site {
    pub function: u32,
    /// Of the instruction, in bytes from the start of the function's body, which begins with its
    /// locals. 0 is the function's entry.
    pub offset: u32,
}

impl std::fmt::Display for Site {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "offset {} of function {}", self.offset, self.function)
    }
}

/// One call that has not returned.
///
/// The innermost frame is about to execute the instruction at its site. If its function is an
/// import, the operands are the arguments to call it with. Every other frame waits for the call at
/// its site, whose arguments are gone from the operands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frame {
    pub site: Site,
    /// The live locals, by rising index.
    pub locals: Vec<(u32, Value)>,
    /// The function's operand stack, from the bottom.
    pub operands: Vec<Value>,
}

/// The export that a thread calls once the module's start function has returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Main,
    Thread { id: u32, arg: u64 },
}

/// All that a paused thread is, apart from the guest's memory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ThreadImage {
    /// From the outermost to the innermost.
    #[serde(serialize_with = "pack", deserialize_with = "unpack")]
    pub frames: Vec<Frame>,
    /// Every mutable global, by rising index.
    pub globals: Vec<(u32, Value)>,
    /// The passive data segments that `data.drop` has emptied.
    pub dropped_data: Vec<u32>,
    /// Set while the thread is in the module's start function.
    pub next_entry: Option<Entry>,
}

impl ThreadImage {
    /// The sites that a rewritten module needs to go on from here.
    pub fn sites(&self) -> impl Iterator<Item = Site> + '_ {
        self.frames.iter().map(|frame| frame.site)
    }
}

/// Frames as stored. A deep stack repeats a few shapes, so each is written once.
#[derive(Default, Serialize, Deserialize)]
struct Packed {
    shapes: Vec<Shape>,
    /// For each frame, an index into `shapes`.
    stack: Vec<u32>,
    /// For each frame, the bits of its locals and then of its operands. Wide values take two.
    words: Vec<u64>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Shape {
    site: Site,
    locals: Vec<(u32, ValueType)>,
    operands: Vec<ValueType>,
}

fn pack<S: Serializer>(frames: &[Frame], serializer: S) -> Result<S::Ok, S::Error> {
    let mut packed = Packed::default();
    let mut known = HashMap::new();
    for frame in frames {
        let shape = Shape {
            site: frame.site,
            locals: frame.locals.iter().map(|(i, v)| (*i, v.ty())).collect(),
            operands: frame.operands.iter().map(|value| value.ty()).collect(),
        };
        let index = known.entry(shape).or_insert_with_key(|shape| {
            packed.shapes.push(shape.clone());
            packed.shapes.len() as u32 - 1
        });
        packed.stack.push(*index);
        let locals = frame.locals.iter().map(|(_, value)| value);
        for value in locals.chain(&frame.operands) {
            packed.words.push(value.to_bits() as u64);
            if value.ty().bytes() > 8 {
                packed.words.push((value.to_bits() >> 64) as u64);
            }
        }
    }
    packed.serialize(serializer)
}

fn unpack<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Frame>, D::Error> {
    let frames = Packed::deserialize(deserializer)?.into_frames();
    frames.ok_or_else(|| de::Error::custom("a thread's values do not fit its frames"))
}

impl Packed {
    fn into_frames(self) -> Option<Vec<Frame>> {
        let mut words = self.words.into_iter().map(u128::from);
        let mut next = |ty: ValueType| {
            let low = words.next()?;
            let high = if ty.bytes() > 8 { words.next()? } else { 0 };
            let bits = high << 64 | low;
            Some(Value::from_bits(ty, bits)).filter(|value| value.to_bits() == bits)
        };
        let mut frames = Vec::new();
        for index in self.stack {
            let shape = self.shapes.get(index as usize)?;
            let locals = shape.locals.iter().map(|&(i, ty)| Some((i, next(ty)?)));
            let locals = locals.collect::<Option<_>>()?;
            let operands = shape.operands.iter().map(|&ty| next(ty));
            frames.push(Frame {
                site: shape.site,
                locals,
                operands: operands.collect::<Option<_>>()?,
            });
        }
        words.next().is_none().then_some(frames)
    }
}
