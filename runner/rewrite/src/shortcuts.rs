//! Finds the ways through a function that are so short that a caller had better take them itself.
//!
//! The compiler has done that wherever it could. It has not at calls through a table, which cannot
//! change here, nor where recursion ends, as half of all recursive calls do.

use std::collections::{BTreeMap, HashMap};

use wasmparser::{BlockType, ElementItems, ElementKind};

use crate::ValueType;
use crate::body::{Body, ConstructKind, Kind, Label};
use crate::module::{Module, Signature, constant};

/// Of one stretch, the control instructions included.
const MOST_INSTRUCTIONS: usize = 24;
/// A call through the table looks for its callee among at most this many.
const MOST_CALLEES: usize = 2;

/// Instructions that write nothing but locals. Each is an index into [`Body::ops`].
#[derive(Default)]
pub struct Shortcut {
    /// They leave a condition. The shortcut is open if that is as given.
    pub test: Option<(Vec<usize>, bool)>,
    /// They leave the result, if there is one.
    pub rest: Vec<usize>,
}

/// A function that is all shortcut, with its place in the first table.
pub struct Leaf {
    pub slot: u64,
    pub function: u32,
    pub shortcut: Shortcut,
}

/// What the first table holds of one type.
#[derive(Default)]
pub struct Callees {
    pub leaves: Vec<Leaf>,
    pub has_others: bool,
}

enum End {
    Return,
    /// A `br_if`, at this index.
    Branch(usize, Label),
}

impl Shortcut {
    pub fn of(module: &Module, function: u32) -> Option<Shortcut> {
        let (body, signature) = (
            &module.bodies[function as usize],
            module.signature(function),
        );
        if signature.results.len() > 1 || signature.results == [ValueType::Exception] {
            return None;
        }
        let stretch = |from| stretch(body, from, signature.results.len() as u32);
        let (first, end) = stretch(1)?;
        let End::Branch(index, label) = end else {
            return Some(Shortcut {
                test: None,
                rest: first,
            });
        };
        let ways = [(true, body.constructs[label].end), (false, index + 1)];
        ways.into_iter()
            .find_map(|(condition, from)| match stretch(from)? {
                (rest, End::Return) => Some(Shortcut {
                    test: Some((first.clone(), condition)),
                    rest,
                }),
                _ => None,
            })
    }

    pub fn ops(&self) -> impl Iterator<Item = usize> + '_ {
        let test = self.test.iter().flat_map(|(ops, _)| ops);
        test.chain(&self.rest).copied()
    }
}

/// Follows the code from an empty stack, through blocks that take and yield nothing.
fn stretch(body: &Body, mut index: usize, results: u32) -> Option<(Vec<usize>, End)> {
    const RETURN: u8 = 0x0f;
    let (mut ops, mut height) = (Vec::new(), 0);
    for _ in 0..MOST_INSTRUCTIONS {
        let op = &body.ops[index];
        match op.kind {
            Kind::Const(_) | Kind::LocalGet(_) | Kind::LocalSet(_) => ops.push(index),
            // `drop`, `select`, the scalar loads, and scalar arithmetic.
            Kind::Plain if matches!(body.encoding(op)[0], 0x1a | 0x1b | 0x28..=0x35 | 0x43..=0xc4) =>
            {
                ops.push(index);
            }
            Kind::End(0) => return (height == results).then_some((ops, End::Return)),
            Kind::Leave if body.encoding(op) == [RETURN] && height == results => {
                return Some((ops, End::Return));
            }
            Kind::BrIf(label) if op.height == 0 => return Some((ops, End::Branch(index, label))),
            _ if height > 0 => return None,
            Kind::Open(label) => {
                let construct = &body.constructs[label];
                if !matches!(
                    (&construct.kind, construct.ty),
                    (ConstructKind::Block, BlockType::Empty)
                ) {
                    return None;
                }
            }
            Kind::Br(label) => {
                index = body.constructs[label].end;
                continue;
            }
            Kind::End(_) => {}
            _ => return None,
        }
        (index, height) = (index + 1, op.height);
    }
    None
}

/// For the types that have a few leaves.
pub fn callees_by_type(module: &Module) -> HashMap<Signature, Callees> {
    let mut by_type: HashMap<Signature, Callees> = HashMap::new();
    for (slot, function) in first_table(module).unwrap_or_default() {
        let callees = (by_type.entry(module.signature(function).clone())).or_default();
        match Shortcut::of(module, function).filter(|it| it.test.is_none()) {
            Some(shortcut) => callees.leaves.push(Leaf {
                slot,
                function,
                shortcut,
            }),
            None => callees.has_others = true,
        }
    }
    by_type.retain(|_, callees| (1..=MOST_CALLEES).contains(&callees.leaves.len()));
    by_type
}

/// By slot, if it is filled in the way that linkers do it.
fn first_table(module: &Module) -> Option<BTreeMap<u64, u32>> {
    let mut table = BTreeMap::new();
    for element in &module.elements {
        if let ElementKind::Active {
            table_index: None | Some(0),
            offset_expr,
        } = &element.kind
        {
            let ElementItems::Functions(functions) = element.items.clone() else {
                return None;
            };
            table.extend((constant(offset_expr)?..=u64::MAX).zip(functions.into_iter().flatten()));
        }
    }
    Some(table)
}
