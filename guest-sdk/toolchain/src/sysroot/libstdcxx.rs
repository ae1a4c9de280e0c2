//! Builds GCC's C++ library with clang, so that guests sort, hash, draw random numbers and read
//! streams as they do with g++.
//!
//! Its configure and makefiles need GCC, so the tables here and `guest-sdk/libstdcxx` stand for them.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use include_dir::{Dir, include_dir};

use super::{assignment, build_archive, copy_tree, entries, entry_name, musl};
use crate::cache::{self, Workshop};
use crate::flags;
use crate::sources::GCC;
use crate::target::Target;
use crate::toolchain::Toolchain;

static PORT: Dir = include_dir!("$CARGO_MANIFEST_DIR/../libstdcxx");

/// The library's folder in the workshop. The paths of the tables start there.
const TOP: &str = "source/libstdc++-v3";

/// The macros that the makefiles give a value in `c++config`.
#[rustfmt::skip]
const VALUES: [(&str, u32); 9] = [
    ("__GLIBCXX__", 20240801),
    ("_GLIBCXX_RELEASE", 14),
    ("_GLIBCXX_EXTERN_TEMPLATE", 1),
    ("_GLIBCXX_HAVE_ATTRIBUTE_VISIBILITY", 1),
    ("_GLIBCXX_INLINE_VERSION", 0),
    ("_GLIBCXX_USE_ALLOCATOR_NEW", 1),
    ("_GLIBCXX_USE_CXX11_ABI", 1),
    ("_GLIBCXX_USE_DUAL_ABI", 1),
    ("_GLIBCXX_USE_FLOAT128", 1),
];

const CONFIG: &str = "include/bits/c++config";
const SELECTION: &str = "include/parallel/multiseq_selection.h";

/// A file, a text in it, and what replaces that.
#[rustfmt::skip]
const EDITS: [[&str; 3]; 10] = [
    [CONFIG, "#undef _GLIBCXX_VERBOSE_ASSERT", "#define _GLIBCXX_VERBOSE_ASSERT 1"],
    // GCC folds these logarithms. Clang would compute them in software for each random number.
    ["include/bits/random.tcc", "std::log(__r) / std::log(2.0L)", "__builtin_ilogb(double(__r))"],
    // Clang refuses this attribute on a function that was declared with GNU's.
    ["src/c++11/assert_fail.cc", "[[__noreturn__]]", ""],
    // Clang would warn each caller of the parallel sort of these unused, deprecated bases.
    [SELECTION, ": public std::binary_function<_T1, _T2, bool>", ""],
    [SELECTION, ": public std::binary_function<std::pair<_T1, _T2>,\n\t\t\t\t  std::pair<_T1, _T2>, bool>", ""],
    // The locales for BSD need only POSIX. The generic ones would call setlocale for each number.
    ["config/locale/dragonfly/c_locale.h", "#include <xlocale.h>", ""],
    // See once.cc, classic_table.cc and unwind.cc.
    [
        "include/std/mutex",
        "void __once_proxy(void);",
        "void __once_proxy(void);\n  extern \"C\" int __rove_call_once(__gthread_once_t*, void (*)());",
    ],
    ["include/std/mutex", "__gthread_once(&", "__rove_call_once(&"],
    [
        "config/os/generic/ctype_configure_char.cc",
        "const ctype_base::mask*\n  ctype<char>::classic_table() throw()\n  { return 0; }",
        "",
    ],
    [
        "libsupc++/eh_terminate.cc",
        "void\nstd::terminate () throw()\n{",
        "extern \"C\" void __rove_catch_in_flight() noexcept;\n\
         void\nstd::terminate () throw()\n{ __rove_catch_in_flight();",
    ],
];

/// A folder of the source, the folder of the installed headers to which its parts go, and those parts.
/// `a>b` gives a part another name, and `a>` takes what a folder holds.
#[rustfmt::skip]
const HEADERS: [[&str; 3]; 14] = [
    ["include", "", "std> c_global> backward> backward bits debug experimental ext parallel pstl tr1 tr2"],
    ["include/c_compatibility", "", "complex.h fenv.h math.h stdatomic.h stdlib.h tgmath.h"],
    ["include/bits", "bits", "c++config>c++config.h"],
    ["include/precompiled", "bits", "extc++.h stdc++.h stdtr1c++.h"],
    ["libsupc++", "", "compare cxxabi.h exception initializer_list new typeinfo"],
    [
        "libsupc++",
        "bits",
        "atomic_lockfree_defines.h cxxabi_forced.h cxxabi_init_exception.h exception.h \
         exception_defines.h exception_ptr.h hash_bytes.h nested_exception.h",
    ],
    ["config/allocator", "bits", "new_allocator_base.h>c++allocator.h"],
    ["config/cpu/generic", "bits", "atomic_word.h cpu_defines.h cxxabi_tweaks.h"],
    ["config/cpu/generic/opt", "", "bits ext"],
    ["config/io", "bits", "basic_file_stdio.h>basic_file.h c_io_stdio.h>c++io.h"],
    ["config/locale/dragonfly", "bits", "c_locale.h>c++locale.h time_members.h"],
    ["config/locale/generic", "bits", "messages_members.h"],
    ["config/os/generic", "bits", "ctype_base.h ctype_inline.h error_constants.h os_defines.h"],
    ["../libgcc", "bits", "gthr.h gthr-posix.h>gthr-default.h"],
];

/// Which of a folder's sources are compiled, by the beginnings of their names.
#[derive(Debug)]
enum Files {
    Only(&'static str),
    AllBut(&'static str),
}
use Files::{AllBut, Only};

/// A folder, its files and their flags. What is left out serves programs that were built with an older
/// GCC, or other processors. `cxx/thread_local.c` stands for `atexit_thread.cc`.
#[rustfmt::skip]
const SOURCES: [(&str, Files, &str); 17] = [
    ("src/c++20", AllBut(""), "-std=gnu++20"),
    ("src/c++17", AllBut(""), "-std=gnu++17"),
    ("src/c++23", Only("print"), "-std=gnu++26"),
    ("src/filesystem", AllBut("cow"), "-std=gnu++17"),
    ("src/c++11", AllBut("compat"), "-std=gnu++11 -fchar8_t"),
    ("src/c++98", AllBut("compat concept hash-long math_stubs"), "-std=gnu++98"),
    ("src/c++98", Only("compatibility.cc"), "-std=gnu++98"),
    ("config/io", AllBut(""), "-std=gnu++11"),
    ("config/os/generic", AllBut(""), "-std=gnu++11"),
    ("config/locale/generic", Only("ctype"), "-std=gnu++11"),
    ("config/locale/generic", Only("messages monetary numeric"), "-std=gnu++98"),
    ("config/locale/generic", Only("messages monetary numeric"), "-std=gnu++98 -D_GLIBCXX_USE_CXX11_ABI=0"),
    ("config/locale/dragonfly", Only("c_locale codecvt collate time"), "-std=gnu++98"),
    ("config/locale/dragonfly", Only("collate"), "-std=gnu++98 -D_GLIBCXX_USE_CXX11_ABI=0"),
    ("libsupc++", AllBut("atexit eh_arm eh_tm vtv"), "-std=gnu++17 -D__USING_SJLJ_EXCEPTIONS__"),
    ("../libiberty", AllBut(""), "-DIN_GLIBCPP_V3 -DHAVE_LIMITS_H -DHAVE_STDLIB_H -DHAVE_STRING_H"),
    ("../port", AllBut(""), "-std=gnu++20"),
];

const ARCHIVE: &str = "lib/libstdc++.a";

pub struct CxxLibrary {
    pub folder: PathBuf,
    /// They must come before the C library's, some of which they wrap.
    pub headers: PathBuf,
    pub archives: Vec<PathBuf>,
}

/// Builds the library, and musl below it, if this is their first use.
pub fn ensure(toolchain: &Toolchain) -> Result<CxxLibrary> {
    let sysroot = musl::ensure(toolchain)?;
    let triple = format!("--target={}", Target::Linux64.triple());
    let flags = [
        &[&triple, "-O2", "-w", "-D_GNU_SOURCE"],
        Target::Linux64.flags(),
        flags::CODE_GENERATION,
        flags::EXCEPTIONS,
    ]
    .concat();
    let port: Vec<_> = PORT.files().map(|file| file.contents_utf8()).collect();
    let tables = (VALUES, EDITS, HEADERS, SOURCES);
    let name = entry_name(
        "libstdcxx",
        &GCC,
        (sysroot.file_name(), &flags, port, tables),
    );
    let folder = cache::ensure(&name, |workshop| {
        eprintln!("rove: building the C++ library for guests, once (about a minute)");
        prepare_source(workshop, &GCC.unpacked()?)?;
        install_headers(workshop)?;
        compile(workshop, toolchain, &sysroot, &flags)
    })?;
    Ok(CxxLibrary {
        headers: folder.join("include"),
        archives: vec![folder.join(ARCHIVE)],
        folder,
    })
}

fn prepare_source(workshop: &Workshop, pristine: &Path) -> Result<()> {
    let source = workshop.directory().join("source");
    copy_tree(pristine, &source, &|_| true)?;
    fs::create_dir_all(source.join("port"))?;
    PORT.extract(source.join("port"))?;

    let top = workshop.directory().join(TOP);
    let edit = |file: &str, old: &str, new: &str| {
        let text = fs::read_to_string(top.join(file))?;
        ensure!(text.contains(old), "libstdc++'s {file} lacks {old:?}");
        Ok(fs::write(top.join(file), text.replacen(old, new, 1))?)
    };
    for (name, value) in VALUES {
        edit(
            CONFIG,
            &format!("define {name}"),
            &format!("define {name} {value}"),
        )?;
    }
    for [file, old, new] in EDITS {
        edit(file, old, new)?;
    }
    let config = [
        fs::read(top.join(CONFIG))?,
        fs::read(source.join("port/config.h"))?,
    ];
    Ok(fs::write(top.join(CONFIG), config.concat())?)
}

fn install_headers(workshop: &Workshop) -> Result<()> {
    let top = workshop.directory().join(TOP);
    for [from, to, parts] in HEADERS {
        for part in parts.split(' ') {
            let (old, new) = part.split_once('>').unwrap_or((part, part));
            let old = top.join(from).join(old);
            let new = Path::new("include").join(to).join(new);
            if old.is_dir() {
                copy_tree(&old, &workshop.product().join(new), &|_| true)?;
            } else {
                workshop.write(new, &fs::read(old)?)?;
            }
        }
    }
    // Offsets in files always have 64 bits.
    workshop.write("include/bits/largefile-config.h", b"")?;
    workshop.write(
        "licenses/libstdc++.txt",
        &fs::read(top.join("../COPYING3"))?,
    )?;
    workshop.write(
        "licenses/libstdc++-exception.txt",
        &fs::read(top.join("../COPYING.RUNTIME"))?,
    )
}

fn compile(
    workshop: &Workshop,
    toolchain: &Toolchain,
    sysroot: &Path,
    flags: &[&str],
) -> Result<()> {
    // Paths are relative to the folders of the objects, so that the library holds none of this machine.
    let top = Path::new("../..").join(TOP);
    let mut common: Vec<OsString> = flags.iter().map(Into::into).collect();
    common.push(assignment("--sysroot", sysroot));
    for folder in [
        "libsupc++",
        "config/locale/generic",
        "../include",
        "../libgcc",
        "../port",
    ] {
        common.extend(["-I".into(), top.join(folder).into()]);
    }
    let mut groups = Vec::new();
    for (folder, files, own_flags) in SOURCES {
        for name in files.among(&workshop.directory().join(TOP).join(folder))? {
            let mut flags = common.clone();
            flags.extend(own_flags.split(' ').map(Into::into));
            if name.ends_with(".cc") {
                flags.extend(["-nostdinc++", "-I../../product/include"].map(Into::into));
            }
            groups.push((flags, vec![top.join(folder).join(name)]));
        }
    }
    build_archive(workshop, toolchain, ARCHIVE, groups)
}

impl Files {
    /// The chosen C and C++ sources of `folder`, in the order of their names.
    fn among(&self, folder: &Path) -> Result<Vec<String>> {
        let (Only(beginnings) | AllBut(beginnings)) = self;
        let paths = entries(folder)?;
        let names = paths.iter().flat_map(|path| path.file_name()?.to_str());
        let chosen = names.filter(|name| {
            let is_listed = beginnings.split_whitespace().any(|it| name.starts_with(it));
            (name.ends_with(".cc") || name.ends_with(".c")) && is_listed == matches!(self, Only(_))
        });
        Ok(chosen.map(Into::into).collect())
    }
}
