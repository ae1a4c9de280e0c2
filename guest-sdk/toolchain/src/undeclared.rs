//! Old C calls `time` without including its header, so it is taken to return an `int`. On Linux that
//! happens to work; in WebAssembly the call's type must be exact.

use anyhow::Result;
use wasmparser::{Parser, Payload, TypeRef, ValType};

const PROTOTYPES: &[(&str, &str)] = &[
    ("time", "long time(long *);\n"),
    ("clock", "long clock(void);\n"),
];

/// The prototypes that an object's source lacked.
pub fn missing_prototypes(object: &[u8]) -> Result<String> {
    let mut returns_int = Vec::new();
    let mut prototypes = String::new();
    for payload in Parser::new(0).parse_all(object) {
        match payload? {
            Payload::TypeSection(types) => {
                for function in types.into_iter_err_on_gc_types() {
                    // A type with too many parameters is explained when linking.
                    let Ok(function) = function else { break };
                    returns_int.push(function.results() == [ValType::I32]);
                }
            }
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    let import = import?;
                    if let TypeRef::Func(index) = import.ty
                        && returns_int.get(index as usize) == Some(&true)
                    {
                        let known = PROTOTYPES.iter().filter(|(name, _)| *name == import.name);
                        prototypes.extend(known.map(|(_, prototype)| *prototype));
                    }
                }
                break;
            }
            _ => {}
        }
    }
    Ok(prototypes)
}
