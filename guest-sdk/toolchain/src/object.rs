//! What clang leaves undone in an object file.

use std::borrow::Cow;

use anyhow::Result;
use wasm_encoder::{CustomSection, Section};
use wasmparser::{KnownCustom, Linking, Parser, Payload, SymbolFlags, SymbolInfo};

pub struct Object {
    bytes: Vec<u8>,
    /// Where the flags of each local `critical` lock's symbol are.
    critical_flags: Vec<usize>,
    has_parallel_region: bool,
}

impl Object {
    pub fn parse(bytes: Vec<u8>) -> Result<Object> {
        let mut critical_flags = Vec::new();
        let mut has_parallel_region = false;
        for payload in Parser::new(0).parse_all(&bytes) {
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
        Ok(Object {
            bytes,
            critical_flags,
            has_parallel_region,
        })
    }

    pub fn has_parallel_region(&self) -> bool {
        self.has_parallel_region
    }

    /// On this target clang gives every file its own lock for each name of a `critical`. As weak
    /// symbols, the linker merges them.
    pub fn share_critical_locks(&mut self) {
        for &offset in &self.critical_flags {
            self.bytes[offset] &= !(SymbolFlags::BINDING_LOCAL.bits() as u8);
            self.bytes[offset] |= SymbolFlags::BINDING_WEAK.bits() as u8;
        }
    }

    /// The linker joins the sections of one name from all objects that it uses.
    pub fn add_section(&mut self, name: &str, data: &[u8]) {
        CustomSection {
            name: Cow::Borrowed(name),
            data: Cow::Borrowed(data),
        }
        .append_to(&mut self.bytes);
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}
