//! The flags that every guest is compiled with, and what becomes of flags meant for native builds.

use std::fs;
use std::path::Path;

/// For everything that runs in a guest.
pub const CODE_GENERATION: &[&str] = &[
    "-pthread",
    "-msimd128",
    // Every host must round alike.
    "-ffp-contract=off",
    // Otherwise a leaf function never stores the stack pointer, even below a huge array, and
    // escapes the overflow check. The driver ignores -mno-red-zone for this target.
    "-Xclang",
    "-disable-red-zone",
    // longjmp throws an exception, and the engine knows only their standard encoding.
    "-mllvm",
    "-wasm-enable-sjlj",
    "-mllvm",
    "-wasm-use-legacy-eh=false",
    // The rewriter unrolls small loops itself, and needs no extra loop for the remainder.
    "-mllvm",
    "-unroll-runtime=false",
    "-mllvm",
    "-unroll-partial-threshold=0",
];

pub const EXCEPTIONS: &[&str] = &["-fwasm-exceptions"];

/// Clang announces OpenMP 5.1, which the runtime lacks, and for which Debian's Meson finds no OpenMP.
pub const OPENMP_VERSION: &[&str] = &["-U_OPENMP", "-D_OPENMP=201811"];

/// On WebAssembly clang's own would always give 0.
pub const CYCLE_COUNTER: &str = "-D__builtin_readcyclecounter()=__extension__({ \
    extern unsigned long __rove_cycles(void) __asm__(\"__rove_cycles\"); __rove_cycles(); })";

/// Asking for the remarks of a pass that does not exist makes clang track source locations without
/// emitting debug information, so that OpenMP calls carry their file and line.
pub const TRACK_LOCATIONS: &str = "-Rpass=rove-source-locations";

/// Flags that only gcc knows must not stop a build with -Werror.
pub const GCC_FLAGS: &[&str] = &[
    "-Wno-ignored-optimization-argument",
    "-Wno-unknown-warning-option",
];

/// Old C that gcc only warns about. A call that cannot work is still an error, when linking.
pub const OLD_C: &[&str] = &[
    "-Wno-error=implicit-function-declaration",
    "-Wno-error=implicit-int",
    "-Wno-error=incompatible-function-pointer-types",
    "-Wno-error=incompatible-pointer-types",
    "-Wno-error=int-conversion",
];

#[derive(Debug, PartialEq)]
pub enum Treatment {
    Keep,
    Drop,
    Replace(&'static [&'static str]),
    Refuse(&'static str),
}

/// Tuning for another machine or compiler, and kinds of linking that a single module has no use for.
#[rustfmt::skip]
const MEANINGLESS: &[&str] = &[
    "-m64", "-march=*", "-mtune=*", "-mcpu=native", "-mcmodel=*", "-mfpmath=*", "-mfpu=*",
    "-mfloat-abi=*", "-mmmx", "-msse*", "-mssse3", "-mavx*", "-mno-avx*", "-mno-sse*", "-mfma*",
    "-mno-fma*", "-mbmi*", "-mf16c", "-mpopcnt", "-mlzcnt", "-maes", "-mcx16", "-maltivec", "-mvsx",
    "-mprefer-vector-width=*", "-mred-zone", "-mno-red-zone", "-mno-omit-leaf-frame-pointer",
    "-mbranch-protection=*", "-malign-*", "-mieee-fp", "-xHost", "-xHOST",
    "-ftree-*", "-fno-tree-*", "-fipa-*", "-fno-ipa-*", "-floop-*", "-fgraphite*", "-fopt-info*",
    "-fvect-cost-model*", "-fsimd-cost-model=*", "-fprefetch-loop-arrays", "-funroll-all-loops",
    "-fpeel-loops", "-fgcse*", "-fexpensive-optimizations", "-finline-limit=*", "-fwhole-program",
    "-fno-aggressive-loop-optimizations", "-fsplit-loops", "-fpredictive-commoning",
    "-falign-*", "-fstack-clash-protection", "-fcf-protection*", "-fno-plt",
    // `target` regions run on the host.
    "-foffload*", "-fopenmp-targets=*", "--offload-arch=*",
    // Objects must be WebAssembly, not bitcode, for us to finish them.
    "-flto*", "-fuse-linker-plugin", "-ffat-lto-objects", "-fno-fat-lto-objects", "-fuse-ld=*",
    "-fPIC", "-fpic", "-fPIE", "-fpie", "-pie", "-no-pie", "-rdynamic", "-static", "-static-lib*",
    "-shared-libgcc", "-stdlib=*", "-fexceptions", "-pthreads", "-nostdlib", "-nostartfiles", "-nodefaultlibs",
    // These hold the host's own C library.
    "-I/usr/include", "-L/lib", "-L/lib64", "-L/usr/lib", "-L/usr/lib64", "-L/usr/lib/x86_64-linux-gnu",
    "-L/usr/lib/aarch64-linux-gnu", "-isystem/usr/include",
    // All in the C library or Rove's runtime.
    "-lc", "-lcrypt", "-lresolv", "-lm", "-lrt", "-ldl", "-lutil", "-lpthread", "-latomic", "-lgcc", "-lgcc_s", "-lgomp", "-lomp", "-liomp5",
    "-lmpi", "-lmpi_cxx", "-lmpicxx", "-lmpich", "-lmpichcxx",
    // A link that has Fortran gets these by itself.
    "-lgfortran", "-lgfortranbegin", "-lquadmath", "-lflang_rt*", "-lFortranRuntime", "-lFortranDecimal",
    "-lmpi_mpifh", "-lmpi_usempi*", "-lmpi_f77", "-lmpi_f90", "-lmpifort", "-lmpichfort", "-lmpichf90", "-lfmpich",
];

/// Whether `word` is `pattern`, in which a trailing `*` stands for any ending.
pub fn matches(pattern: &str, word: &str) -> bool {
    match pattern.strip_suffix('*') {
        Some(prefix) => word.starts_with(prefix),
        None => word == pattern,
    }
}

pub fn treatment(flag: &str) -> Treatment {
    use Treatment::*;
    let matches = |pattern| matches(pattern, flag);
    let level = flag
        .strip_prefix("-O")
        .and_then(|level| level.parse::<u32>().ok());
    match flag {
        _ if MEANINGLESS.iter().any(|pattern| matches(pattern)) => Drop,
        _ if level.is_some_and(|level| level > 3) => Replace(&["-O3"]),
        "-Ofast" => Replace(&["-O3", "-ffast-math"]),
        "-qopenmp" | "-openmp" => Replace(&["-fopenmp"]),
        _ if matches("-fopenmp=*") => Replace(&["-fopenmp"]),
        "-r" => Refuse("Rove has no partial links: build a static library with `ar`"),
        "-m32" | "-mx32" => Refuse("guests have 64-bit pointers: leave it out"),
        "-mrelaxed-simd" => {
            Refuse("relaxed SIMD gives different results on different hosts: leave it out")
        }
        "-pg"
        | "--coverage"
        | "-fprofile-arcs"
        | "-fprofile-generate"
        | "-fprofile-instr-generate" => Refuse("guests have no profiling runtime: leave it out"),
        _ if matches("-fsanitize=*")
            && ["address", "thread", "memory", "leak"]
                .iter()
                .any(|kind| flag.contains(kind)) =>
        {
            Refuse("guests have no sanitizer runtime: use it in a native build")
        }
        _ => Keep,
    }
}

/// Whether a library such as `/usr/lib/libm.so.6` is one that every guest has built in.
pub fn is_built_in_library(path: &Path) -> bool {
    let file = path.file_name().unwrap_or_default().to_string_lossy();
    let name = file.strip_prefix("lib").and_then(|it| it.split('.').next());
    name.is_some_and(|name| treatment(&format!("-l{name}")) == Treatment::Drop)
}

/// Makefiles and pkg-config name such folders. Rove's `mpi.h` must be found first, unless a project has
/// stubs of its own.
pub fn has_hosts_mpi_header(folder: &Path) -> bool {
    let header = fs::read_to_string(folder.join("mpi.h")).unwrap_or_default();
    header.contains("#define OPEN_MPI ") || header.contains("#define MPICH_VERSION ")
}

/// Takes out the options of ELF linkers that wasm-ld refuses and that mean nothing for a module.
pub fn portable_linker_options(options: Vec<String>) -> Vec<String> {
    #[rustfmt::skip]
    const WITH_VALUE: &[&str] = &[
        "rpath", "rpath-link", "R", "soname", "h", "hash-style", "version-script", "dynamic-list", "exclude-libs",
        "retain-symbols-file", "compress-debug-sections", "icf",
    ];
    #[rustfmt::skip]
    const ALONE: &[&str] = &[
        "as-needed", "no-as-needed", "start-group", "end-group", "(", ")", "no-undefined", "enable-new-dtags",
        "disable-new-dtags", "relax", "no-relax", "sort-common", "warn-common", "export-dynamic", "E", "Bsymbolic",
        "Bsymbolic-functions", "Bstatic", "Bdynamic", "allow-shlib-undefined", "no-allow-shlib-undefined",
        "copy-dt-needed-entries", "no-copy-dt-needed-entries", "push-state", "pop-state", "eh-frame-hdr",
        "undefined-version", "no-undefined-version", "default-symver",
        // wasm-ld warns of calls that we then adapt.
        "fatal-warnings",
    ];
    let mut kept = Vec::new();
    let mut options = options.into_iter().peekable();
    while let Some(option) = options.next() {
        // GNU ld takes most options with one dash or two.
        let whole = option.strip_prefix("--").or(option.strip_prefix('-'));
        let whole = whole.unwrap_or_default();
        let name = whole.split('=').next().unwrap_or_default();
        let elf_keyword = option == "-z"
            && options
                .peek()
                .is_some_and(|word| !word.starts_with("stack-size=") && word != "muldefs");
        if elf_keyword || WITH_VALUE.contains(&whole) {
            options.next();
        } else if !WITH_VALUE.contains(&name) && !ALONE.contains(&name) {
            kept.push(option);
        }
    }
    kept
}
