//! How `rove fc` introduces itself to CMake.
//!
//! An old CMake knows little more of LLVM's flang than its name: it finds no OpenMP for it, and builds releases
//! without optimization. It has all that for the compiler's predecessor, whose flags `rove fc` takes too.

use std::env;
use std::path::Path;

use crate::llvm::LLVM_VERSION;

const PROBE: &str = "CMakeFortranCompilerId.F";

/// The first release that has all of it.
const KNOWS_FLANG: (u32, u32) = (3, 31);

/// The predecessor's macros, if `source` is the probe of an old CMake.
pub fn identity(source: &Path) -> Vec<String> {
    if !source.ends_with(PROBE) || release().is_none_or(|it| it >= KNOWS_FLANG) {
        return Vec::new();
    }
    let major = format!("-D__FLANG_MAJOR__={LLVM_VERSION}");
    vec!["-D__FLANG".into(), major, "-D__FLANG_MINOR__=1".into()]
}

/// CMake compiles its probe in a folder such as `CMakeFiles/3.25.1/CompilerIdFortran`.
fn release() -> Option<(u32, u32)> {
    let folder = env::current_dir().ok()?;
    let mut numbers = folder.parent()?.file_name()?.to_str()?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}
