//! Tells what a file is, and which unsupported proposal a module needs.

use wasmparser::{BinaryReader, Validator, WasmFeatures};

use crate::Refusal;

pub const SUPPORTED: WasmFeatures = WasmFeatures::WASM2
    .union(WasmFeatures::THREADS)
    .union(WasmFeatures::MEMORY64)
    .union(WasmFeatures::TAIL_CALL)
    .union(WasmFeatures::EXCEPTIONS)
    .union(WasmFeatures::EXTENDED_CONST)
    .union(WasmFeatures::RELAXED_SIMD);

const MAGIC: &[u8] = b"\0asm";
const PREAMBLE_BYTES: usize = 8;
const WITHOUT_IT: &str = "build it without that feature";

/// Proposals with their names and cures. One that builds on another comes first.
const UNSUPPORTED: [(WasmFeatures, &str, &str); 8] = [
    (
        WasmFeatures::LEGACY_EXCEPTIONS,
        "the legacy encoding of exceptions",
        "build it with `rove c++`, or with `-mllvm -wasm-use-legacy-eh=false`",
    ),
    (
        WasmFeatures::MULTI_MEMORY,
        "several memories",
        "link it with one memory",
    ),
    (
        WasmFeatures::SHARED_EVERYTHING_THREADS,
        "shared-everything threads",
        "build it for wasm32-wasip1-threads",
    ),
    (WasmFeatures::STACK_SWITCHING, "stack switching", WITHOUT_IT),
    (
        WasmFeatures::GC,
        "garbage-collected (GC) types",
        "use a compiler that keeps its heap in linear memory",
    ),
    (
        WasmFeatures::FUNCTION_REFERENCES,
        "typed function references",
        WITHOUT_IT,
    ),
    (WasmFeatures::WIDE_ARITHMETIC, "wide arithmetic", WITHOUT_IT),
    (
        WasmFeatures::CUSTOM_PAGE_SIZES,
        "a custom page size",
        WITHOUT_IT,
    ),
];

/// Refuses whatever is not a whole core module in the binary format.
pub fn check_container(bytes: &[u8]) -> Result<(), Refusal> {
    match bytes {
        [] => Err(Refusal::Empty),
        [0x7f, b'E', b'L', b'F', ..] => Err(Refusal::Native("ELF")),
        [0xcf, 0xfa, 0xed, 0xfe, ..] => Err(Refusal::Native("Mach-O")),
        [b'M', b'Z', ..] => Err(Refusal::Native("Windows")),
        [0, b'a', b's', b'm', _, _, 1, 0, ..] => Err(Refusal::Component),
        _ if bytes.starts_with(MAGIC) || MAGIC.starts_with(bytes) => match is_cut_short(bytes) {
            true => Err(Refusal::CutShort(bytes.len())),
            false => Ok(()),
        },
        _ if matches!(bytes.trim_ascii_start(), [b'(', ..] | [b';', b';', ..]) => {
            Err(Refusal::Text)
        }
        _ => Err(Refusal::NotWasm),
    }
}

/// Whether the file ends inside a section, or before the code that it announces.
fn is_cut_short(bytes: &[u8]) -> bool {
    const FUNCTION_SECTION: u8 = 3;
    const CODE_SECTION: u8 = 10;
    let Some(sections) = bytes.get(PREAMBLE_BYTES..) else {
        return true;
    };
    let mut reader = BinaryReader::new(sections, 0);
    let mut awaits_code = false;
    while let Ok(id) = reader.read_u8() {
        let Ok(size) = reader.read_var_u32() else {
            return reader.eof();
        };
        match (id, reader.read_bytes(size as usize)) {
            (_, Err(_)) => return true,
            (FUNCTION_SECTION, Ok(section)) => awaits_code = section != [0],
            (CODE_SECTION, _) => awaits_code = false,
            _ => {}
        }
    }
    awaits_code
}

/// Names the proposal that would make an invalid module valid, if there is one.
pub fn explain(wasm: &[u8], refusal: Refusal) -> Refusal {
    let is_valid = |features| {
        let mut validator = Validator::new_with_features(features);
        validator.validate_all(wasm).is_ok()
    };
    let mut features = UNSUPPORTED.iter().fold(SUPPORTED, |all, row| all | row.0);
    if !matches!(refusal, Refusal::Invalid { .. }) || !is_valid(features) {
        return refusal;
    }
    for (proposal, feature, cure) in UNSUPPORTED {
        features.remove(proposal);
        if !is_valid(features) {
            return Refusal::Feature { feature, cure };
        }
    }
    refusal
}
