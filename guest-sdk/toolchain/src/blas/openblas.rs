//! OpenBLAS, for the interfaces and drivers of the BLAS. `guest-sdk/blas` is laid over its sources, and
//! has the kernels, the buffers and the threads.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use include_dir::{Dir, include_dir};

use super::catalog::{self, Catalog, Unit};
use super::library::{Language, Library};
use crate::cache::{self, Workshop};
use crate::flags;
use crate::process::{self, find_on_path};
use crate::runtime::files_below;
use crate::sources::OPENBLAS;
use crate::sysroot::copy_tree;

static PORT: Dir = include_dir!("$CARGO_MANIFEST_DIR/../blas");

const FLAGS: &[&str] = &[
    "-I.",
    "-std=gnu23",
    "-fcx-limited-range",
    "-fopenmp",
    flags::TRACK_LOCATIONS,
];

/// The folders whose makefiles say how to compile each variant of each source.
const FOLDERS: [&str; 4] = ["interface", "driver/level2", "driver/level3", "kernel"];

/// With the first of these, the makefiles do not examine the host.
#[rustfmt::skip]
const SETTINGS: &[&str] = &[
    "GOTOBLAS_MAKEFILE=1", "OSNAME=Rove", "ARCH=wasm128", "CORE=WASM128", "BINARY64=1", "BU=_", "C_COMPILER=none",
    "CC=compile", "NO_LAPACK=1", "NOFORTRAN=1", "USE_THREAD=0", "NUM_CORES=1",
];

#[rustfmt::skip]
const SUPPORT: &[(&str, &[&str])] = &[
    ("support/about.c", &["openblas_get_config", "openblas_get_corename", "openblas_get_parallel", "openblas_get_parallel_"]),
    ("support/buffer.c", &["__rove_blas_allocate"]),
    ("support/team.c", &[
        "__rove_blas_multiply", "goto_set_num_threads", "openblas_get_num_procs", "openblas_get_num_procs_",
        "openblas_get_num_threads", "openblas_get_num_threads_", "openblas_set_num_threads", "openblas_set_num_threads_",
    ]),
    ("support/xerbla.c", &["xerbla_"]),
];

/// A file, a text in it, and its replacement.
#[rustfmt::skip]
const CORRECTIONS: &[(&str, &str, &str)] = &[
    ("common.h", "#define INFO_NUM", "#include \"common_wasm.h\"\n#define INFO_NUM"),
    // Level 3 goes through `multiply`, which chooses the buffers and the threads.
    ("interface/gemm.c", "(gemm[(transb << 2) | transa])(&args, NULL, NULL, sa, sb, 0)",
        "multiply(gemm[(transb << 2) | transa], &args, BY_BLOCKS, args.m, args.n, args.k)"),
    ("interface/symm.c", "(symm[(side << 1) | uplo ])(&args, NULL, NULL, sa, sb, 0)",
        "multiply(symm[(side << 1) | uplo], &args, BY_BLOCKS, args.m, args.n, side ? args.n : args.m)"),
    ("interface/syrk.c", "(syrk[(uplo << 1) | trans ])(&args, NULL, NULL, sa, sb, 0)",
        "multiply(syrk[(uplo << 1) | trans], &args, BY_COLUMNS_OF_UPPER + uplo, args.n, args.n, args.k)"),
    ("interface/syr2k.c", "(syr2k[(uplo << 1) | trans ])(&args, NULL, NULL, sa, sb, 0)",
        "multiply(syr2k[(uplo << 1) | trans], &args, BY_COLUMNS_OF_UPPER + uplo, args.n, args.n, args.k)"),
    ("interface/trsm.c", "(trsm[(side<<4) | (trans<<2) | (uplo<<1) | unit])(&args, NULL, NULL, sa, sb, 0)",
        "multiply(trsm[(side << 4) | (trans << 2) | (uplo << 1) | unit], &args, side ? BY_ROWS : BY_COLUMNS, \
         args.m, args.n, side ? args.n : args.m)"),
    ("driver/level3/gemm_batch_thread.c", "routine(&args_array[i], NULL, NULL, sa, sb, 0)",
        "multiply(routine, &args_array[i], BY_BLOCKS, args_array[i].m, args_array[i].n, args_array[i].k)"),
    ("interface/gemmt.c", "#include \"common.h\"", "#include \"gemmt.h\""),
    ("interface/gemmt.c", "\tif (m == 0)\n\t\treturn;", "\tif (m > 0)\n\t\tUPDATE_TRIANGLE();\n\treturn;"),
    ("interface/gemmt.c", "GEMMT \"", "GEMMTR\""),
    // These copy a vector of m elements too.
    ("interface/gbmv.c", "blas_memory_alloc(1)", "BUFFER_FOR((long)m + n)"),
    ("interface/zgbmv.c", "blas_memory_alloc(1)", "BUFFER_FOR((long)m + n)"),
    // As for real vectors, zero times a NaN is a NaN.
    ("interface/zscal.c", "x, incx, NULL, 0, NULL, 0)", "x, incx, NULL, 0, NULL, 1)"),
    // A guest's `long double` is slow, and gains this routine nothing.
    ("interface/rotg.c", "long double", "FLOAT"),
];

pub fn library() -> Result<Library> {
    let port = files_below(&PORT);
    let contents =
        (port.iter()).flat_map(|(path, bytes)| [path.as_os_str().as_encoded_bytes(), bytes]);
    let recipe = [OPENBLAS.digest, include_str!("openblas.rs")].map(str::as_bytes);
    let name = cache::keyed_name("openblas", contents.chain(recipe));
    let folder = cache::ensure(&name, |workshop| {
        let make = find_on_path("make").context("the BLAS needs `make`: install it")?;
        copy_tree(&OPENBLAS.unpacked()?, &workshop.product(), &|_| true)?;
        for (path, contents) in &port {
            workshop.write(path, contents)?;
        }
        for (file, wrong, right) in CORRECTIONS {
            let text = fs::read_to_string(workshop.product().join(file))?;
            ensure!(text.contains(wrong), "OpenBLAS's {file} lacks `{wrong}`");
            workshop.write(file, text.replace(wrong, right).as_bytes())?;
        }
        let mut catalog = catalog::of_files(SUPPORT);
        for folder in FOLDERS {
            catalog.extend(list(workshop, &make, folder)?);
        }
        catalog::write(workshop, "OpenBLAS", &catalog)
    })?;
    Library::open("OpenBLAS", &folder, Language::C(FLAGS))
}

/// What `make` would compile in a folder.
fn list(workshop: &Workshop, make: &Path, folder: &str) -> Result<Catalog> {
    let mut command = workshop.command(make);
    command.current_dir(workshop.product().join(folder));
    let output = process::capture(command.args(["--dry-run", "libs"]).args(SETTINGS))?;
    let messages = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "cannot list OpenBLAS's {folder}: {messages}"
    );
    let commands = String::from_utf8(output.stdout)?;
    (commands.lines())
        .filter_map(|line| line.strip_prefix("compile "))
        .map(|line| entry(folder, line).with_context(|| format!("cannot understand `{line}`")))
        .collect()
}

/// The symbol that a compiler's arguments make, and how. An object defines the function of its own name.
fn entry(folder: &str, arguments: &str) -> Option<(String, Unit)> {
    let words: Vec<_> = arguments.split_whitespace().collect();
    let name = words.iter().find_map(|word| word.strip_suffix(".o"))?;
    let source = words.iter().find(|word| word.ends_with(".c"))?;
    // Those with quotes are texts for debugging.
    let is_macro =
        |word: &&&str| (word.starts_with("-D") || word.starts_with("-U")) && !word.contains('"');
    let is_for_fortran = match folder {
        "interface" => !name.starts_with("cblas_"),
        _ => words.contains(&"-DF_INTERFACE"),
    };
    let unit = Unit {
        name: name.into(),
        source: format!("{folder}/{source}"),
        flags: words.iter().filter(is_macro).map(|&it| it.into()).collect(),
    };
    let ending = if is_for_fortran { "_" } else { "" };
    Some((format!("{name}{ending}"), unit))
}
