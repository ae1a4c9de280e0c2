//! The MPI imports.

use super::HostFunction;

pub fn functions() -> Vec<HostFunction> {
    Vec::new()
}
