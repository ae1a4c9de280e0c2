//! What clang leaves undone in an object file.

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasm_encoder::{RawSection, Section};
use wasmparser::{Parser, Payload};

/// Gives the module's object a section with a line of JSON for each record.
pub fn add_records(
    module: &rove_llvm::Module,
    section: &str,
    records: &[impl Serialize],
) -> Result<()> {
    let mut lines = Vec::new();
    for record in records {
        serde_json::to_writer(&mut lines, record)?;
        lines.push(b'\n');
    }
    module.add_section(section, &lines);
    Ok(())
}

/// The records of an object, or of all objects that went into a linked module.
pub fn records<T: DeserializeOwned>(wasm: &[u8], name: &str) -> Result<Vec<T>> {
    for payload in Parser::new(0).parse_all(wasm) {
        if let Payload::CustomSection(section) = payload?
            && section.name() == name
        {
            let lines = serde_json::Deserializer::from_slice(section.data()).into_iter();
            return lines.collect::<Result<_, _>>().context(
                "an object or a library was built by another version of Rove: build it again",
            );
        }
    }
    Ok(Vec::new())
}

/// A linked module without those custom sections. Its debug information does not depend on where sections lie.
pub fn without_sections(module: &[u8], names: &[&str]) -> Result<Vec<u8>> {
    let mut rest = wasm_encoder::Module::HEADER.to_vec();
    for payload in Parser::new(0).parse_all(module) {
        let payload = payload?;
        let is_wanted =
            !matches!(&payload, Payload::CustomSection(it) if names.contains(&it.name()));
        if let Some((id, range)) = payload.as_section().filter(|_| is_wanted) {
            RawSection {
                id,
                data: &module[range],
            }
            .append_to(&mut rest);
        }
    }
    Ok(rest)
}
