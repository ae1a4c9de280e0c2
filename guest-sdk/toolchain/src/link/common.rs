//! Gives each common symbol the definition that GNU ld would.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use anyhow::Result;

use super::inputs::{Argument, Objects};
use crate::common;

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

/// C source for the module's common symbols whose definitions differ, if there are any. Each has the
/// largest size and alignment, and wins if it is linked first.
pub fn largest(module: &[u8]) -> Result<Option<String>> {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for common in common::read(module)? {
        (by_name.entry(common.name).or_default()).push((common.size, common.alignment));
    }
    let mut source = String::new();
    for (number, (name, shapes)) in by_name.into_iter().enumerate() {
        let (size, alignment) =
            (shapes.iter()).fold((0, 0), |most, it| (it.0.max(most.0), it.1.max(most.1)));
        if shapes.iter().any(|&shape| shape != (size, alignment)) {
            let attributes = format!("[[gnu::weak, gnu::aligned({alignment})]]");
            writeln!(
                source,
                "{attributes} char common{number}[{size}] __asm__(\"{name}\");"
            )?;
        }
    }
    Ok((!source.is_empty()).then_some(source))
}
