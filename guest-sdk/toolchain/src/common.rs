//! Common symbols, which several files may define and which WebAssembly lacks: Fortran's COMMON blocks,
//! C's variables under `-fcommon`, and the locks of OpenMP's `critical`.
//!
//! They are compiled as weak ones, so a definition with a value wins. Of weak ones the linker takes the
//! first, so each object lists its own in a section, and `link::common` sees that the largest wins.

use anyhow::Result;
use rove_llvm::{Linkage, Module};
use serde::{Deserialize, Serialize};

use crate::object;

/// One line of JSON for each symbol.
pub const SECTION: &str = "rove.common";

#[derive(Serialize, Deserialize)]
pub struct Common {
    pub name: String,
    pub size: u64,
    pub alignment: u32,
}

pub fn weaken(module: &Module) -> Result<()> {
    let mut commons = Vec::new();
    for variable in module.variables() {
        if !variable.has_linkage(Linkage::Common) {
            continue;
        }
        variable.set_linkage(Linkage::Weak);
        // The locks are all alike, so the link step need not look at them.
        if !variable.name().starts_with(".gomp_critical_user_") {
            commons.push(Common {
                name: variable.name(),
                size: variable.content_type().size(),
                alignment: variable.alignment(),
            });
        }
    }
    object::add_records(module, SECTION, &commons)
}

/// The common symbols of the objects that went into a module, once for each object that has them.
pub fn read(module: &[u8]) -> Result<Vec<Common>> {
    object::records(module, SECTION)
}
