//! Builds flang-rt, the library that Fortran's input and output and its intrinsic procedures call.
//!
//! That takes only clang, so the release archive can hold it. The entry also has the sources of the intrinsic
//! modules, which each machine's own flang must compile.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::{assignment, build_archive, copy_tree, entry_name, files_ending, libstdcxx, musl};
use crate::cache::{self, Workshop};
use crate::sources::LLVM_PROJECT;
use crate::target::Target;
use crate::toolchain::Toolchain;
use crate::{flags, fortran};

const ARCHIVE: &str = "lib/libflang_rt.a";

/// The files of `guest-sdk/fortran/runtime` join those of this folder, or replace them.
const RUNTIME: &str = "flang-rt/lib/runtime";
const QUADMATH: &str = "flang-rt/lib/quadmath";
const DECIMAL: &str = "flang/lib/Decimal";
const BINDING_HEADER: &str = "flang/include/flang/ISO_Fortran_binding.h";

#[rustfmt::skip]
const FLAGS: &[&str] = &[
    "-w", "-DNDEBUG", "-D_GNU_SOURCE", "-DFLANG_LITTLE_ENDIAN=1", "-DHAS_LIBM",
    // The paths start at the folder of an object, so that the library holds none of this machine.
    "-I../../source/flang-rt/include", "-I../../source/flang/include",
];

/// Nothing of the C++ library is linked, so its inline functions must not call into it.
#[rustfmt::skip]
const CXX_FLAGS: &[&str] = &[
    "-std=c++17", "-fno-exceptions", "-fno-rtti", "-D_GLIBCXX_NO_ASSERTIONS", "-nostdinc++",
];

/// These have code for each pair of types, and would take three quarters of the build. Flang's optimizer
/// puts loops of its own in place of most calls to them.
const HEAVY: [&str; 5] = [
    "findloc",
    "matmul",
    "matmul-transpose",
    "extrema",
    "dot-product",
];
#[rustfmt::skip]
const HEAVY_FLAGS: &[&str] = &["-O1", "-mllvm", "-inline-threshold=20", "-mllvm", "-inlinehint-threshold=20"];

/// A file below [`RUNTIME`], a text in it, and what replaces that everywhere.
#[rustfmt::skip]
const EDITS: &[[&str; 3]] = &[
    // Standard output is written after each statement, so that a job which is killed has shown its lines.
    ["file.cpp", "isTerminal_ = fd == 2 || IsATerminal(fd_);", "isTerminal_ = true;"],
    // What C has printed of a line comes first, as with gfortran.
    ["file.cpp", "  std::size_t put{0};\n", "  std::size_t put{0};\n  if (fd_ == 1) std::fflush(stdout);\n"],
    // New files get the same permissions as with gfortran and C.
    ["file.cpp", ", 0600)", ", 0666)"],
    // Programs open a file with any record length to read its header, which gfortran allows.
    ["external-unit.cpp", "totalBytes && (*totalBytes % *openRecl != 0)", "false"],
    // Each rank would report a plain STOP, and the inexact results that nearly every program has.
    ["../../include/flang-rt/runtime/environment.h", "noStopMessage{false}", "noStopMessage{true}"],
    ["stop.cpp", "fetestexcept(FE_ALL_EXCEPT)", "fetestexcept(FE_ALL_EXCEPT & ~FE_INEXACT)"],
    // After an error at run time, files have what was written to them, as with gfortran.
    ["external-unit.cpp", "  if (defaultOutput) {\n    defaultOutput->FlushOutput(", "  if (unitMap) {\n    unitMap->FlushAll("],
    // A namelist can be read back only if its strings have quotes, which gfortran writes unless told otherwise.
    ["../../include/flang-rt/runtime/format.h", "// DELIM=", "bool isDelimChosen{false};"],
    ["io-api.cpp", "io.mutableModes().delim = ", "io.mutableModes().isDelimChosen = true, io.mutableModes().delim = "],
    [
        "namelist.cpp",
        "<Direction::Output>(\"OutputNamelist\");",
        "<Direction::Output>(\"OutputNamelist\"); if (!io.mutableModes().isDelimChosen) io.mutableModes().delim = '\"';",
    ],
    // See subrecords.cpp.
    [
        "unit.h",
        "  RT_API_ATTRS void CommitWrites();",
        "  void CommitWrites(); bool isJoined_{false};
         bool JoinSubrecords(IoErrorHandler &), SplitLongRecord(IoErrorHandler &);
         void ForgetJoinedRecord(IoErrorHandler &), BackspaceLaterSubrecords(IoErrorHandler &);",
    ],
    [
        "unit.cpp",
        "  } else {\n    header = ReadHeaderOrFooter(",
        "  } else if (!JoinSubrecords(handler)) {\n    header = ReadHeaderOrFooter(",
    ],
    ["unit.cpp", "// Retain footer in frame", "ForgetJoinedRecord(handler); //"],
    [
        "unit.cpp",
        "  if (frameOffsetInFile_ <= headerBytes) {",
        "  BackspaceLaterSubrecords(handler);\n  if (frameOffsetInFile_ <= headerBytes) {",
    ],
    ["unit.cpp", "if (header != *recordLength) {", "if (header != *recordLength && -header != *recordLength) {"],
    [
        "unit.cpp",
        "if (access == Access::Sequential) {\n        // Append the length",
        "if (access == Access::Sequential && !SplitLongRecord(handler)) {\n        // Append the length",
    ],
    // Underflow is always gradual.
    ["exceptions.cpp", "== 0;\n#else\n  return false;", "== 0;\n#else\n  return true;"],
    // RAND is meant to be gfortran's generator, whose product needs 64 bits.
    ["extensions.cpp", "#define GFC_RAND_A 16807", "#define GFC_RAND_A 16807UL"],
    // Old programs have a QSORT or a FLUSH of their own.
    ["extensions.cpp", "\nvoid FORTRAN_PROCEDURE_NAME(", "\n[[gnu::weak]] void FORTRAN_PROCEDURE_NAME("],
    ["extensions.cpp", "\nint FORTRAN_PROCEDURE_NAME(", "\n[[gnu::weak]] int FORTRAN_PROCEDURE_NAME("],
    ["extensions.cpp", "\nfloat FORTRAN_PROCEDURE_NAME(", "\n[[gnu::weak]] float FORTRAN_PROCEDURE_NAME("],
    ["extensions.cpp", "\ndouble FORTRAN_PROCEDURE_NAME(", "\n[[gnu::weak]] double FORTRAN_PROCEDURE_NAME("],
    ["extensions.cpp", "_t FORTRAN_PROCEDURE_NAME(", "_t __attribute__((weak)) FORTRAN_PROCEDURE_NAME("],
    ["stop.cpp", "void FORTRAN_PROCEDURE_NAME(", "__attribute__((weak)) void FORTRAN_PROCEDURE_NAME("],
];

pub struct FortranRuntime {
    pub folder: PathBuf,
    pub archive: PathBuf,
    /// The sources of the intrinsic modules.
    pub modules: PathBuf,
}

/// Builds the library, and the C++ library for its headers, if this is their first use.
pub fn ensure(toolchain: &Toolchain) -> Result<FortranRuntime> {
    let sysroot = musl::ensure(toolchain)?;
    let triple = format!("--target={}", Target::Linux64.triple());
    let flags = [
        &[triple.as_str(), "-O2"],
        FLAGS,
        Target::Linux64.flags(),
        flags::CODE_GENERATION,
    ]
    .concat();
    let port = fortran::embedded("runtime");
    let texts = Vec::from_iter(port.iter().map(|(_, it)| String::from_utf8_lossy(it)));
    let tables = (CXX_FLAGS, HEAVY, HEAVY_FLAGS, EDITS);
    let recipe = (sysroot.file_name(), &flags, texts, tables);
    let folder = cache::ensure(&entry_name("flang-rt", &LLVM_PROJECT, recipe), |workshop| {
        let cxx_headers = libstdcxx::ensure(toolchain)?.headers;
        eprintln!("rove: building the Fortran library for guests, once (about a minute)");
        let source = workshop.directory().join("source");
        copy_tree(&LLVM_PROJECT.unpacked()?, &source, &|_| true)?;
        for (name, contents) in &port {
            fs::write(source.join(RUNTIME).join(name), contents)?;
        }
        edit(&source)?;
        install_files(workshop, &source)?;

        let mut c_flags = Vec::from_iter(flags.iter().map(OsString::from));
        c_flags.push(assignment("--sysroot", &sysroot));
        let mut cxx_flags = c_flags.clone();
        cxx_flags.extend(CXX_FLAGS.iter().map(Into::into));
        cxx_flags.extend(["-isystem".into(), cxx_headers.into()]);
        let groups = groups(&source, &c_flags, &cxx_flags)?;
        build_archive(workshop, toolchain, ARCHIVE, groups)
    })?;
    Ok(FortranRuntime {
        archive: folder.join(ARCHIVE),
        modules: folder.join("flang/module"),
        folder,
    })
}

/// Adds the header with which C reads Fortran's descriptors. A C compiler has it even without Fortran.
pub fn install_binding_header(workshop: &Workshop, folder: &Path) -> Result<()> {
    let header = fs::read(LLVM_PROJECT.unpacked()?.join(BINDING_HEADER))?;
    workshop.write(folder.join("ISO_Fortran_binding.h"), &header)
}

fn edit(source: &Path) -> Result<()> {
    for [file, old, new] in EDITS {
        let path = source.join(RUNTIME).join(file);
        let text = fs::read_to_string(&path)?;
        ensure!(text.contains(old), "flang-rt's {file} lacks {old:?}");
        fs::write(path, text.replace(old, new))?;
    }
    // No program can multiply UNSIGNED matrices by others, which flang refuses.
    let path = source.join("flang/include/flang/Runtime/matmul-instances.inc");
    let text = fs::read_to_string(&path)?;
    let lines = text.split_inclusive('\n');
    let is_mixed = |line: &&str| line.matches("Unsigned").count() == 1;
    Ok(fs::write(
        path,
        String::from_iter(lines.filter(|it| !is_mixed(it))),
    )?)
}

fn install_files(workshop: &Workshop, source: &Path) -> Result<()> {
    let licence = fs::read(source.join("flang-rt/LICENSE.TXT"))?;
    workshop.write("licenses/flang-rt.txt", &licence)?;
    let for_modules = |path: &Path| {
        path.ends_with("magic-numbers.h") || path.extension().is_some_and(|it| it == "f90")
    };
    copy_tree(
        &source.join("flang"),
        &workshop.product().join("flang"),
        &for_modules,
    )
}

/// Each file with its flags, the slowest first.
fn groups(
    source: &Path,
    c_flags: &[OsString],
    cxx_flags: &[OsString],
) -> Result<Vec<(Vec<OsString>, Vec<PathBuf>)>> {
    // Each of these has a few lines, and would spend its time on the same headers.
    let mut joined = String::new();
    for path in files_ending(&source.join(QUADMATH), "cpp")? {
        joined += &format!("#include {:?}\n", path.file_name().unwrap_or_default());
    }
    let mut files = vec![source.join(QUADMATH).join("all.cc")];
    fs::write(&files[0], joined)?;
    for (folder, ending) in [
        (RUNTIME, "cpp"),
        (DECIMAL, "cpp"),
        (RUNTIME, "c"),
        (QUADMATH, "c"),
    ] {
        files.extend(files_ending(&source.join(folder), ending)?);
    }

    let is_heavy = |path: &Path| HEAVY.iter().any(|it| path.file_stem() == Some(it.as_ref()));
    files.sort_by_key(|path| !is_heavy(path));
    let group = |path: &PathBuf| {
        let mut flags = match path.extension().is_some_and(|it| it == "c") {
            true => c_flags.to_vec(),
            false => cxx_flags.to_vec(),
        };
        if is_heavy(path) {
            flags.extend(HEAVY_FLAGS.iter().map(Into::into));
        }
        Ok((
            flags,
            vec![Path::new("../../source").join(path.strip_prefix(source)?)],
        ))
    };
    files.iter().map(group).collect()
}
