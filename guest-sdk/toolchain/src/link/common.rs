//! Gives each common symbol the definition that GNU ld would.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use anyhow::Result;

use super::inputs::{Argument, Objects};
use crate::common::{self, Common};

/// The inputs with those members of archives taken that give one of the module's common symbols a value.
/// `None` if there are no more.
pub fn with_values(
    inputs: &[Argument],
    module: &[u8],
    scratch: &Path,
) -> Result<Option<Vec<Argument>>> {
    let commons = common::read(module)?;
    if commons.is_empty() {
        return Ok(None);
    }
    let mut objects = Objects::read(inputs)?;
    let mut first_with_value = BTreeMap::new();
    for (number, object) in objects.parse() {
        for variable in object.variables.iter().filter(|it| !it.is_weak) {
            first_with_value.entry(variable.name).or_insert(number);
        }
    }
    let wanted = commons.iter().map(|it| first_with_value.get(&*it.name));
    let wanted: Vec<_> = wanted.flatten().copied().collect();
    let taken = wanted.into_iter().filter(|&number| objects.take(number));
    (taken.count() > 0)
        .then(|| objects.write(scratch))
        .transpose()
}

/// What gives each of the module's common symbols the largest size and alignment.
#[derive(Default)]
pub struct Largest {
    /// Those that must be defined anew. Their definitions win if they are linked first.
    pub variables: Vec<Common>,
    /// C source for the constants that hold their sizes, which likewise comes first.
    pub sizes: String,
    /// C source that lengthens the symbols that have values, if it is linked last.
    pub padding: String,
}

pub fn largest(module: &[u8]) -> Result<Largest> {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for common in common::read(module)? {
        by_name.entry(common.name.clone()).or_default().push(common);
    }
    let mut largest = Largest::default();
    for (number, (name, all)) in by_name.iter().enumerate() {
        let (size, alignment) = (all.iter()).fold((0, 0), |most, it| {
            (it.size.max(most.0), it.alignment.max(most.1))
        });
        if all.iter().any(|it| it.size != size) {
            let symbol = common::size_symbol(name);
            writeln!(
                largest.sizes,
                "[[gnu::weak]] long size{number} __asm__(\"{symbol}\") = {size};"
            )?;
        }
        let is_right =
            |it: &Common| (it.size, it.alignment) == (size, alignment) && !it.is_abridged();
        match all.iter().find(|it| it.has_value) {
            Some(valued) if valued.size < size => {
                let (section, bytes) = (common::section_of(name), size - valued.size);
                let attributes = format!(
                    "[[gnu::used, gnu::retain, gnu::aligned(1), gnu::section(\"{section}\")]]"
                );
                writeln!(
                    largest.padding,
                    "{attributes} static char padding{number}[{bytes}];"
                )?;
            }
            None if !all.iter().all(is_right) => {
                let (name, has_value) = (name.clone(), false);
                largest.variables.push(Common {
                    name,
                    size,
                    alignment,
                    has_value,
                });
            }
            _ => {}
        }
    }
    Ok(largest)
}
