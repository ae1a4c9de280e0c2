//! Installs SIMDe's headers, which ours include.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::cache::Workshop;
use crate::sources::SIMDE;

#[rustfmt::skip]
const HEADERS: &[&str] = &[
    "check.h", "debug-trap.h", "hedley.h", "simde-align.h", "simde-arch.h", "simde-common.h", "simde-constify.h",
    "simde-detect-clang.h", "simde-diagnostic.h", "simde-f16.h", "simde-features.h", "simde-math.h",
    "x86/mmx.h", "x86/sse.h", "x86/sse2.h", "x86/sse3.h", "x86/ssse3.h", "x86/sse4.1.h", "x86/sse4.2.h",
    "x86/avx.h", "x86/avx2.h",
];

/// What a header of ours cannot correct afterwards: a file, a text in it, and its replacement.
#[rustfmt::skip]
const CORRECTIONS: &[(&str, &str, &str)] = &[
    // Operators, subscripts and C++ overloads need each vector to have the lanes that it has on x86.
    ("x86/sse.h", "v128_t simde__m128;", "float simde__m128 SIMDE_VECTOR(16) SIMDE_MAY_ALIAS;"),
    ("x86/sse2.h", "v128_t simde__m128d;", "double simde__m128d SIMDE_VECTOR(16) SIMDE_MAY_ALIAS;"),
    ("x86/sse2.h", "v128_t simde__m128i;", "long long simde__m128i SIMDE_VECTOR(16) SIMDE_MAY_ALIAS;"),
    ("x86/avx.h", "int_fast32_t  simde__m256i ", "long long simde__m256i "),
    // A gather's index may be negative.
    ("x86/avx2.h", "HEDLEY_STATIC_CAST(size_t , ", "HEDLEY_STATIC_CAST(ptrdiff_t, "),
];

/// All that decides what [`install`] writes.
pub fn recipe() -> String {
    format!("{} {}", SIMDE.digest, include_str!("simde.rs"))
}

/// `include` is a folder of the product.
pub fn install(workshop: &Workshop, include: &Path) -> Result<()> {
    let source = SIMDE.unpacked()?;
    for &name in HEADERS {
        let mut text = fs::read_to_string(source.join("simde").join(name))?;
        for (_, wrong, right) in CORRECTIONS.iter().filter(|it| it.0 == name) {
            ensure!(text.contains(wrong), "SIMDe's {name} lacks `{wrong}`");
            text = text.replace(wrong, right);
        }
        let lines = text
            .lines()
            .map(|it| plain_alias(it).unwrap_or(it.into()) + "\n");
        let text: String = lines.collect();
        workshop.write(include.join("__rove_simde").join(name), text.as_bytes())?;
    }
    let licence = fs::read(source.join("COPYING"))?;
    workshop.write("licenses/simde.txt", &licence)
}

/// Turns `#define _mm_x(a, b) simde_mm_x((a), (b))` into `#define _mm_x simde_mm_x`, which also
/// takes arguments with commas in them, such as `(__m128){1, 2, 3, 4}`.
fn plain_alias(line: &str) -> Option<String> {
    let definition = line
        .trim_start_matches([' ', '#'])
        .strip_prefix("define _m")?;
    let (name, rest) = definition.split_once('(')?;
    let (parameters, call) = rest.split_once(") ")?;
    let (function, arguments) = call.split_once('(')?;
    let bare = |list: &str| list.replace([' ', '(', ')'], "");
    (function.starts_with("simde_") && bare(parameters) == bare(arguments))
        .then(|| format!("#define _m{name} {function}"))
}
