//! What clang leaves undone in an object file.

use anyhow::Result;
use wasm_encoder::{CustomSection, Section};
use wasmparser::{KnownCustom, Linking, Parser, Payload, SymbolFlags, SymbolInfo};

/// On this target clang gives every file its own lock for each name of a `critical`. As weak
/// symbols, the linker merges them. Returns whether the object has a parallel region.
pub fn share_critical_locks(object: &mut [u8]) -> Result<bool> {
    let mut critical_flags = Vec::new();
    let mut has_parallel_region = false;
    for payload in Parser::new(0).parse_all(object) {
        match payload? {
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    has_parallel_region |= import?.name == "__kmpc_fork_call";
                }
            }
            Payload::CustomSection(section) => {
                let KnownCustom::Linking(linking) = section.as_known() else {
                    continue;
                };
                for subsection in linking {
                    let Linking::SymbolTable(symbols) = subsection? else {
                        continue;
                    };
                    for symbol in symbols.into_iter_with_offsets() {
                        if let (offset, SymbolInfo::Data { flags, name, .. }) = symbol?
                            && name.starts_with(".gomp_critical_user_")
                            && flags.contains(SymbolFlags::BINDING_LOCAL)
                        {
                            // A symbol is one byte for its kind, then its flags, low bits first.
                            critical_flags.push(offset + 1);
                        }
                    }
                }
            }
            _ => {}
        }
    }
    for offset in critical_flags {
        object[offset] &= !(SymbolFlags::BINDING_LOCAL.bits() as u8);
        object[offset] |= SymbolFlags::BINDING_WEAK.bits() as u8;
    }
    Ok(has_parallel_region)
}

/// The linker joins the sections of one name from all objects that it uses.
pub fn add_section(object: &mut Vec<u8>, name: &str, data: &[u8]) {
    let (name, data) = (name.into(), data.into());
    CustomSection { name, data }.append_to(object);
}
