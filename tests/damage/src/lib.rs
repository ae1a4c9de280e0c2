//! Damages saved states in seeded ways, for the tests of their loaders.
//!
//! The damage is done to the decoded MessagePack, so most results still decode, and reach the
//! checks behind the decoder: numbers change, and entries are dropped, repeated and swapped.

use fastrand::Rng;
use rmpv::Value;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Numbers at which indices, counts and sizes tend to go wrong.
const EDGES: [u64; 10] = [
    0,
    1,
    255,
    4096,
    1 << 16,
    i32::MAX as u64,
    u32::MAX as u64 - 1,
    u32::MAX as u64,
    i64::MAX as u64,
    u64::MAX,
];

pub struct Damaged {
    pub bytes: Vec<u8>,
    /// What was done, such as `.threads.list[].state.id: 1 became 255`.
    pub changes: String,
}

/// How a loader has dealt with the damaged states that still decoded.
#[derive(Debug, Default)]
pub struct Tally {
    pub refused: u32,
    pub accepted: u32,
}

/// Gives `load` a damaged `state` for each seed. It restores and uses the state, or refuses it.
///
/// # Panics
/// If `load` does. The message names the seed and the damage.
pub fn check<T: Serialize + DeserializeOwned, E>(
    state: &T,
    seeds: Range<u64>,
    mut load: impl FnMut(T) -> Result<(), E>,
) -> Tally {
    let (original, mut tally) = (Original::new(&rove_saved::encode(state)), Tally::default());
    for seed in seeds {
        let Damaged { bytes, changes } = original.damage(seed);
        let Ok(state) = rove_saved::decode(&bytes) else {
            continue;
        };
        match catch_unwind(AssertUnwindSafe(|| load(state))) {
            Ok(Ok(())) => tally.accepted += 1,
            Ok(Err(_)) => tally.refused += 1,
            Err(_) => panic!("seed {seed} led to a panic: {changes}"),
        }
    }
    tally
}

/// A sound state, ready to be damaged many times.
pub struct Original {
    root: Value,
    /// Each field with the paths to its values. A field is chosen first, so that a long list draws
    /// no more damage than a lone number.
    fields: Vec<(String, Vec<Vec<usize>>)>,
}

impl Original {
    pub fn new(mut encoded: &[u8]) -> Self {
        let root = rmpv::decode::read_value(&mut encoded).expect("the state is MessagePack");
        let mut fields = BTreeMap::new();
        list_fields(&root, "", &mut Vec::new(), &mut fields);
        let fields = fields.into_iter().collect();
        Self { root, fields }
    }

    /// Makes one change for most seeds, and up to three for the rest.
    pub fn damage(&self, seed: u64) -> Damaged {
        let (mut rng, mut root) = (Rng::with_seed(seed), self.root.clone());
        let (wanted, mut changes) = ([1, 1, 1, 2, 3][rng.usize(..5)], Vec::new());
        // Some values cannot be changed, such as an empty list, and some paths are gone by now.
        for _ in 0..100 {
            let (name, paths) = &self.fields[rng.usize(..self.fields.len())];
            let [path, other] = [(); 2].map(|()| &paths[rng.usize(..paths.len())]);
            let other = find(&mut root, other).map(|other| other.clone());
            let change = find(&mut root, path).and_then(|value| change(value, other, &mut rng));
            changes.extend(change.map(|change| format!("{name}: {change}")));
            if changes.len() == wanted {
                break;
            }
        }
        let mut bytes = Vec::new();
        rmpv::encode::write_value(&mut bytes, &root).expect("a vector takes any bytes");
        let changes = changes.join("; ");
        Damaged { bytes, changes }
    }
}

/// A step of a path is an index into a list, or into a map's keys and values taken in turn.
fn list_fields(
    value: &Value,
    name: &str,
    path: &mut Vec<usize>,
    fields: &mut BTreeMap<String, Vec<Vec<usize>>>,
) {
    fields.entry(name.into()).or_default().push(path.clone());
    let mut visit = |step, child, suffix: &str| {
        path.push(step);
        list_fields(child, &format!("{name}{suffix}"), path, fields);
        path.pop();
    };
    match value {
        Value::Array(items) => (items.iter().enumerate()).for_each(|(i, it)| visit(i, it, "[]")),
        Value::Map(entries) => {
            for (index, (key, value)) in entries.iter().enumerate() {
                if let Some(field) = key.as_str() {
                    visit(2 * index + 1, value, &format!(".{field}"));
                } else {
                    visit(2 * index, key, "{key}");
                    visit(2 * index + 1, value, "{}");
                }
            }
        }
        _ => {}
    }
}

fn find<'a>(root: &'a mut Value, path: &[usize]) -> Option<&'a mut Value> {
    path.iter().try_fold(root, |value, &step| match value {
        Value::Array(items) => items.get_mut(step),
        Value::Map(entries) => {
            let (key, value) = entries.get_mut(step / 2)?;
            Some(if step % 2 == 0 { key } else { value })
        }
        _ => None,
    })
}

/// `other` is a value of the same field from elsewhere in the state. Says what was done.
fn change(value: &mut Value, other: Option<Value>, rng: &mut Rng) -> Option<String> {
    if let Some(other) = other.filter(|other| other != value && rng.u8(..4) == 0) {
        *value = other;
        return Some("took the value of another entry".into());
    }
    let new = match value {
        Value::Nil => Value::from(rng.u8(..4)),
        _ if rng.u8(..16) == 0 => Value::Nil,
        Value::Boolean(flag) => Value::from(!*flag),
        Value::Integer(number) => {
            let old = number.as_u64().or(number.as_i64().map(|n| n as u64))?;
            match rng.u8(..8) {
                0 | 1 => Value::from(old.wrapping_add(1)),
                2 => Value::from((old as i64).wrapping_sub(1)),
                3 => Value::from(rng.u8(..8)),
                4 => Value::from(old ^ (1 << rng.u8(..32))),
                5 => Value::from([-1, i32::MIN.into(), i64::MIN][rng.usize(..3)]),
                _ => Value::from(EDGES[rng.usize(..EDGES.len())]),
            }
        }
        Value::F32(_) | Value::F64(_) => {
            Value::from([0.0, -1.0, f64::MAX, f64::INFINITY, f64::NAN][rng.usize(..5)])
        }
        Value::String(_) => Value::from(["", "..", "/", "\0"][rng.usize(..4)]),
        Value::Binary(bytes) if !bytes.is_empty() && rng.bool() => {
            // A header comes first, and is where most checks are.
            let reach = if rng.bool() { 64 } else { usize::MAX };
            let index = rng.usize(..bytes.len().min(reach));
            bytes[index] ^= 1 << rng.u8(..8);
            return Some(format!("flipped a bit of byte {index}"));
        }
        Value::Binary(bytes) => return rearrange(bytes, rng),
        Value::Array(items) => return rearrange(items, rng),
        // A struct that lacks a field would only test the decoder.
        Value::Map(entries) if entries.iter().any(|(key, _)| key.is_str()) => return None,
        Value::Map(entries) => return rearrange(entries, rng),
        Value::Ext(..) => return None,
    };
    let old = std::mem::replace(value, new);
    (old != *value).then(|| format!("{:.60} became {value}", old.to_string()))
}

fn rearrange<T: Clone>(items: &mut Vec<T>, rng: &mut Rng) -> Option<String> {
    let [a, b] = [rng.choice(0..items.len())?, rng.choice(0..items.len())?];
    Some(match rng.u8(..4) {
        0 => {
            items.remove(a);
            format!("dropped entry {a}")
        }
        1 => {
            items.truncate(a);
            format!("kept only {a} entries")
        }
        2 if a != b => {
            items.swap(a, b);
            format!("swapped entries {a} and {b}")
        }
        _ => {
            items.insert(b, items[a].clone());
            format!("repeated entry {a} at {b}")
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    type Tasks = (Vec<u32>, BTreeMap<u32, Option<usize>>);

    fn tasks() -> Tasks {
        (vec![7; 1000], BTreeMap::from([(0, None), (1, Some(999))]))
    }

    #[test]
    fn a_seed_always_does_the_same_damage() {
        let encoded = rove_saved::encode(&tasks());
        let [first, second] = [(); 2].map(|()| Original::new(&encoded));
        for seed in 0..100 {
            assert_eq!(first.damage(seed).bytes, second.damage(seed).bytes);
            assert!(!first.damage(seed).changes.is_empty());
        }
    }

    #[test]
    #[should_panic(expected = "led to a panic")]
    fn an_unchecked_index_is_found() {
        check(&tasks(), 0..100, |(list, links)| {
            let sum: u64 = links.values().flatten().map(|&i| u64::from(list[i])).sum();
            std::hint::black_box(sum);
            Ok::<_, ()>(())
        });
    }
}
