//! What can be told of a module without compiling it, including whether Rove can run it.

use crate::location::split_location;
use crate::{Error, host};
use rove_abi::Width;
use rove_abi::limits::{MEMORY_BYTES, NARROW_MEMORY_BYTES, PAGE_BYTES};
use rove_checkpoint::Digest;
use rove_rewrite::{Import, ModuleInfo, ValueType};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use wasmparser::{Parser, Payload};

const REGIONS_SECTION: &str = "rove.regions";
/// Unknown imports that a refusal names before it counts the rest.
const NAMED_IMPORTS: usize = 8;

#[derive(Clone, Debug, Serialize)]
pub struct ModuleReport {
    /// SHA-256, in hexadecimal.
    pub digest: String,
    pub bytes: u64,
    /// Of its pointers: 32 or 64.
    pub pointer_bits: u32,
    pub initial_memory: u64,
    pub maximum_memory: u64,
    /// Each as `module.name`.
    pub imports: Vec<String>,
    pub uses_threads: bool,
    pub uses_openmp: bool,
    pub uses_mpi: bool,
    /// It uses Elastic MPI, so its number of ranks can change.
    pub malleable: bool,
    /// It calls `omp_get_thread_num` or `omp_get_num_threads`, so it may rely on a team's size.
    pub asks_about_team: bool,
    /// Whether the main thread's stack, and those of other threads, are checked for overflow.
    pub checks_main_stack: bool,
    pub checks_thread_stacks: bool,
    pub regions: Vec<RegionReport>,
}

/// A parallel construct, as `rove cc` judged it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RegionReport {
    /// As clang spells it: `;file;function;line;column;;`.
    pub location: String,
    #[serde(skip_deserializing)]
    pub file: String,
    #[serde(skip_deserializing)]
    pub function: String,
    #[serde(skip_deserializing)]
    pub line: u32,
    pub redividable: bool,
    pub reason: String,
}

pub fn inspect(wasm: &[u8]) -> Result<ModuleReport, Error> {
    report(wasm, &Digest::of(wasm), &rove_rewrite::validate(wasm)?)
}

pub(crate) fn report(
    wasm: &[u8],
    digest: &Digest,
    info: &ModuleInfo,
) -> Result<ModuleReport, Error> {
    check_imports(&info.imports, info.width)?;
    let imports = |name: &str| info.imports.iter().any(|import| import.name == name);
    let imports_any = |prefix: &str| {
        info.imports
            .iter()
            .any(|import| import.name.starts_with(prefix))
    };
    let declared = info
        .memory
        .maximum_pages
        .map(|it| it.saturating_mul(PAGE_BYTES));
    Ok(ModuleReport {
        digest: digest.to_string(),
        bytes: wasm.len() as u64,
        pointer_bits: info.width.pick(32, 64),
        initial_memory: info.memory.initial_pages.saturating_mul(PAGE_BYTES),
        // The linker cannot declare more than 16 GiB, so a 64-bit module's own maximum means nothing.
        maximum_memory: (info.width).pick(declared.unwrap_or(NARROW_MEMORY_BYTES), MEMORY_BYTES),
        imports: info.imports.iter().map(full_name).collect(),
        uses_threads: imports("thread-spawn"),
        uses_openmp: imports_any("omp_"),
        uses_mpi: imports_any("mpi_"),
        malleable: imports_any("mpi_adapt_"),
        asks_about_team: imports("omp_thread_number") || imports("omp_team_size"),
        checks_main_stack: info.main_stack.is_some(),
        checks_thread_stacks: imports("stack_bounds"),
        regions: regions(wasm),
    })
}

fn full_name(import: &Import) -> String {
    format!(
        "{}.{}",
        import.module.escape_debug(),
        import.name.escape_debug()
    )
}

fn check_imports(imports: &[Import], width: Width) -> Result<(), Error> {
    let mut unknown = Vec::new();
    for import in imports {
        let Some(known) = host::find(&import.module, &import.name) else {
            unknown.push(import);
            continue;
        };
        let value_type = |ty| match ty {
            rove_abi::ValueType::I32 => ValueType::I32,
            rove_abi::ValueType::I64 => ValueType::I64,
        };
        let params: Vec<_> = known.params(width).map(value_type).collect();
        let results = Vec::from_iter(known.result(width).map(value_type));
        if params != import.params || results != import.results {
            return Err(Error::ImportType {
                name: full_name(import),
                found: signature(&import.params, &import.results),
                expected: signature(&params, &results),
            });
        }
    }
    let Some(first) = unknown.first() else {
        return Ok(());
    };
    let mut names: Vec<String> = unknown
        .iter()
        .take(NAMED_IMPORTS)
        .map(|i| full_name(i))
        .collect();
    if unknown.len() > NAMED_IMPORTS {
        names.push(format!("{} more", unknown.len() - NAMED_IMPORTS));
    }
    let cure = if first.module.starts_with("rove_") {
        "it was built for a later release, so upgrade Rove"
    } else if first.name.starts_with("__kmpc_") || first.name.starts_with("omp_") {
        "build it with `rove cc -fopenmp`, which links the OpenMP runtime"
    } else {
        "link the code that defines them, with `rove cc` or another toolchain for WASI preview 1"
    };
    Err(Error::UnknownImports {
        names: names.join(", "),
        cure,
    })
}

fn signature(params: &[ValueType], results: &[ValueType]) -> String {
    format!("{params:?} -> {results:?}").to_lowercase()
}

/// One entry a location. If constructs share one, as in a macro, a refusal by any of them stands.
/// A line that cannot be read is passed over, which leaves its region undivided.
fn regions(wasm: &[u8]) -> Vec<RegionReport> {
    let mut by_location = BTreeMap::<String, RegionReport>::new();
    let sections = Parser::new(0)
        .parse_all(wasm)
        .filter_map(|payload| match payload {
            Ok(Payload::CustomSection(section)) if section.name() == REGIONS_SECTION => {
                Some(section.data())
            }
            _ => None,
        });
    let lines = sections.flat_map(|data| data.split(|&byte| byte == b'\n'));
    for mut region in lines.filter_map(|line| serde_json::from_slice::<RegionReport>(line).ok()) {
        if let Some((file, function, line)) = split_location(&region.location) {
            (region.file, region.function, region.line) = (file.into(), function.into(), line);
        }
        if by_location
            .get(&region.location)
            .is_none_or(|known| known.redividable)
        {
            by_location.insert(region.location.clone(), region);
        }
    }
    let mut regions: Vec<RegionReport> = by_location.into_values().collect();
    regions.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    regions
}
