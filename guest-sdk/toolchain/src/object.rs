//! What clang leaves undone in an object file.

use anyhow::Result;
use wasm_encoder::{CustomSection, Section};
use wasmparser::{Parser, Payload};

pub fn has_parallel_region(object: &[u8]) -> Result<bool> {
    for payload in Parser::new(0).parse_all(object) {
        if let Payload::ImportSection(imports) = payload? {
            for import in imports.into_imports() {
                if import?.name == "__kmpc_fork_call" {
                    return Ok(true);
                }
            }
        }
    }
    Ok(false)
}

/// The linker joins the sections of one name from all objects that it uses.
pub fn add_section(object: &mut Vec<u8>, name: &str, data: &[u8]) {
    let (name, data) = (name.into(), data.into());
    CustomSection { name, data }.append_to(object);
}
