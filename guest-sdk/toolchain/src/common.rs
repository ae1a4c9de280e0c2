//! Common symbols, which several files may define and which WebAssembly lacks: Fortran's COMMON blocks,
//! C's variables under `-fcommon`, and the locks of OpenMP's `critical`.
//!
//! They are compiled as weak ones, so a definition with a value wins. Of weak ones the linker takes the
//! first, so each object lists its own in a section, and `link::common` sees that the largest wins.

use anyhow::Result;
use rove_llvm::{Linkage, Module, Variable};
use serde::{Deserialize, Serialize};

use crate::limits::LARGEST_WHOLE_COMMON_BYTES;
use crate::object;

/// One line of JSON for each symbol.
pub const SECTION: &str = "rove.common";

#[derive(Serialize, Deserialize)]
pub struct Common {
    pub name: String,
    pub size: u64,
    pub alignment: u32,
    /// This object gives it a value, and keeps it alone in [`section_of`], so that it can be padded.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_value: bool,
}

impl Common {
    fn of(variable: Variable, has_value: bool) -> Common {
        Common {
            name: variable.name(),
            size: variable.content_type().size(),
            alignment: variable.alignment(),
            has_value,
        }
    }

    /// An object holds even its zeros. So it gets only one byte of a large symbol, and the link step
    /// defines the whole, once.
    pub fn is_abridged(&self) -> bool {
        !self.has_value && self.size > LARGEST_WHOLE_COMMON_BYTES
    }
}

pub fn section_of(name: &str) -> String {
    format!("common.{name}")
}

/// The symbol of a constant that holds the final size of a variable, for the code that needs it.
pub fn size_symbol(name: &str) -> String {
    format!("{name}.size")
}

/// Lets other files declare this variable, which has a value here, as a larger common symbol.
pub fn let_grow(module: &Module, variable: Variable) -> Result<()> {
    variable.set_section(&section_of(&variable.name()));
    variable.set_alignment(
        variable
            .alignment()
            .max(module.integer_type(128).alignment()),
    );
    object::add_records(module, SECTION, &[Common::of(variable, true)])
}

pub fn weaken(module: &Module) -> Result<()> {
    let mut commons = Vec::new();
    for variable in module.variables() {
        if !variable.has_linkage(Linkage::Common) {
            continue;
        }
        variable.set_linkage(Linkage::Weak);
        // The locks are all alike, so the link step need not look at them.
        if variable.name().starts_with(".gomp_critical_user_") {
            continue;
        }
        let common = Common::of(variable, false);
        if common.is_abridged() {
            let byte = module.add_variable("", Linkage::Weak, module.integer(8, 0));
            byte.set_alignment(common.alignment);
            variable.give_way_to(*byte);
        }
        commons.push(common);
    }
    object::add_records(module, SECTION, &commons)
}

/// The common symbols of the objects that went into a module, once for each object that has them.
pub fn read(module: &[u8]) -> Result<Vec<Common>> {
    object::records(module, SECTION)
}
