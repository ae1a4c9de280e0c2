//! Common symbols: the variables that `-fcommon` lets several files define, which WebAssembly lacks.
//!
//! They are compiled as weak ones, so a definition with a value wins. Of weak ones the linker takes the
//! first, so each object lists its own in a section, and `link::common` sees that the largest wins.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use wasmparser::{Parser, Payload};

use crate::object;
use crate::symbols::Object;

/// One line of JSON for each symbol.
pub const SECTION: &str = "rove.common";

#[derive(Serialize, Deserialize)]
pub struct Common {
    pub name: String,
    pub size: u32,
    pub alignment: u32,
}

/// IR in which the common symbols are weak, and their names.
pub fn weaken(ir: &str) -> (String, Vec<String>) {
    let (mut weakened, mut names) = (String::with_capacity(ir.len()), Vec::new());
    for line in ir.split_inclusive('\n') {
        let definition = line.strip_prefix('@').and_then(|it| it.split_once(" = "));
        match definition.and_then(|(name, rest)| Some((name, rest.strip_prefix("common ")?))) {
            Some((name, rest)) => {
                weakened.extend(["@", name, " = weak ", rest]);
                names.push(name.trim_matches('"').to_owned());
            }
            None => weakened.push_str(line),
        }
    }
    (weakened, names)
}

/// Adds the section to the object that was compiled from such IR.
pub fn record(object: &mut Vec<u8>, names: &[String]) -> Result<()> {
    if names.is_empty() {
        return Ok(());
    }
    let names: HashSet<_> = names.iter().map(String::as_str).collect();
    let variables = Object::parse(object)?.variables;
    let mut lines = Vec::new();
    for variable in variables.iter().filter(|it| names.contains(it.name)) {
        let common = Common {
            name: variable.name.into(),
            size: variable.size,
            alignment: variable.alignment,
        };
        lines.push(serde_json::to_string(&common)? + "\n");
    }
    ensure!(
        lines.len() == names.len(),
        "with -fcommon, the names of global variables must be ASCII"
    );
    object::add_section(object, SECTION, lines.concat().as_bytes());
    Ok(())
}

/// The common symbols of the objects that went into a module, once for each object that has them.
pub fn read(module: &[u8]) -> Result<Vec<Common>> {
    for payload in Parser::new(0).parse_all(module) {
        if let Payload::CustomSection(section) = payload?
            && section.name() == SECTION
        {
            let lines = serde_json::Deserializer::from_slice(section.data()).into_iter();
            return Ok(lines.collect::<Result<_, _>>()?);
        }
    }
    Ok(Vec::new())
}
