//! All that Rove downloads itself, each pinned by a digest.
//!
//! A source's digest covers the files that Rove takes from an archive, not the archive. So a project's own
//! release and Debian's repacking of it both serve, and no origin has to be trusted.

mod debian;
mod download;
mod unpack;

use std::env::consts::ARCH;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::{Result, bail};
use sha2::{Digest, Sha256};

use crate::cache;
use download::Origins;

pub struct Source {
    pub name: &'static str,
    /// What `find . -type f -printf '%P\0' | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum` prints
    /// in the unpacked folder.
    pub digest: &'static str,
    /// The files and folders that are taken, below the archive's top folder.
    parts: &'static [&'static str],
    origins: Origins,
}

pub const MUSL: Source = Source {
    name: "musl-1.2.5",
    digest: "35bda977782c9fdc52f815d0841c708249bc8bfd53c840051c0c88136e2ce5e7",
    parts: &[
        "COPYRIGHT",
        "VERSION",
        "arch",
        "crt",
        "include",
        "src",
        "tools",
    ],
    origins: Origins {
        upstream: "https://musl.libc.org/releases/musl-1.2.5.tar.gz",
        debian: Some("m/musl/musl_1.2.5.orig.tar.gz"),
    },
};

/// The parts for Fortran add little to those that C needs, and spare a second download of the whole archive.
pub const LLVM_PROJECT: Source = Source {
    name: "llvm-project-22.1.8",
    digest: "9e18a71a539fbacfc6e4debbc8c46d7d329869d234b7f4364ad7475d33731673",
    parts: &[
        "compiler-rt/LICENSE.TXT",
        "compiler-rt/lib/builtins",
        "flang-rt/LICENSE.TXT",
        "flang-rt/include",
        "flang-rt/lib/quadmath",
        "flang-rt/lib/runtime",
        "flang/include/flang/Common",
        "flang/include/flang/Decimal",
        "flang/include/flang/ISO_Fortran_binding.h",
        "flang/include/flang/Runtime",
        "flang/lib/Decimal",
        "flang/module",
    ],
    origins: Origins {
        upstream: "https://github.com/llvm/llvm-project/releases/download/llvmorg-22.1.8/llvm-project-22.1.8.src.tar.xz",
        debian: Some("l/llvm-toolchain-22/llvm-toolchain-22_22.1.8.orig.tar.xz"),
    },
};

pub const GCC: Source = Source {
    name: "gcc-14.2.0",
    digest: "78978fd0224a409da63c252988508b2143ab010fb9a4d5eb5376e4fb4b68aa01",
    parts: &[
        "COPYING.RUNTIME",
        "COPYING3",
        "include/ansidecl.h",
        "include/demangle.h",
        "include/libiberty.h",
        "libgcc/gthr-posix.h",
        "libgcc/gthr.h",
        "libgcc/unwind-pe.h",
        "libiberty/cp-demangle.c",
        "libiberty/cp-demangle.h",
        "libstdc++-v3/config",
        "libstdc++-v3/include",
        "libstdc++-v3/libsupc++",
        "libstdc++-v3/src",
    ],
    origins: Origins {
        upstream: "https://ftp.gnu.org/gnu/gcc/gcc-14.2.0/gcc-14.2.0.tar.xz",
        debian: Some("g/gcc-14/gcc-14_14.2.0.orig.tar.gz"),
    },
};

pub const SIMDE: Source = Source {
    name: "simde-0.8.2",
    digest: "c92ad9d5f30cbfc7753ba7bf71a3a70f8984af2fcafb89ca08f0b0c611772dfc",
    parts: &["COPYING", "simde"],
    origins: Origins {
        upstream: "https://github.com/simd-everywhere/simde/archive/refs/tags/v0.8.2.tar.gz",
        debian: Some("s/simde/simde_0.8.2.orig.tar.xz"),
    },
};

#[rustfmt::skip]
const OPENBLAS_PARTS: &[&str] = &[
    "LICENSE", "Makefile.rule", "Makefile.system", "Makefile.tail", "cblas.h", "common.h", "common_c.h", "common_d.h",
    "common_interface.h", "common_lapack.h", "common_level1.h", "common_level2.h", "common_level3.h", "common_macro.h",
    "common_param.h", "common_q.h", "common_s.h", "common_sb.h", "common_stackalloc.h", "common_x.h", "common_z.h",
    "driver/level2", "driver/level3", "interface", "kernel/Makefile", "kernel/Makefile.L1", "kernel/Makefile.L2",
    "kernel/Makefile.L3", "kernel/Makefile.LA", "kernel/arm", "kernel/generic", "kernel/simd", "l1param.h",
    "openblas_config_template.h", "param.h", "symcopy.h",
];

pub const OPENBLAS: Source = Source {
    name: "openblas-0.3.29",
    digest: "980fb47ac9f06b68497cdc29b1dae789b03759ae3b05eb3497e37ba400d2da7d",
    parts: OPENBLAS_PARTS,
    origins: Origins {
        upstream: "https://github.com/OpenMathLib/OpenBLAS/archive/refs/tags/v0.3.29.tar.gz",
        debian: Some("o/openblas/openblas_0.3.29+ds.orig.tar.xz"),
    },
};

pub const LAPACK: Source = Source {
    name: "lapack-3.12.1",
    digest: "e25cafe54a837720a644698aea3f460251f81e17e25874f0d24bcc3c2d3e2e7f",
    parts: &[
        "INSTALL",
        "LAPACKE/include",
        "LAPACKE/src",
        "LAPACKE/utils",
        "LICENSE",
        "SRC",
        "TESTING/MATGEN",
    ],
    origins: Origins {
        upstream: "https://github.com/Reference-LAPACK/lapack/archive/refs/tags/v3.12.1.tar.gz",
        debian: Some("l/lapack/lapack_3.12.1.orig.tar.gz"),
    },
};

pub const WASI_LIBC: Source = Source {
    name: "wasi-libc-574b88d",
    digest: "9cfb00dec85701017469bbbfa9abd3d20832710884002d19c59fd85076a0e8a9",
    parts: &[
        "LICENSE",
        "Makefile",
        "dlmalloc",
        "expected",
        "fts",
        "libc-bottom-half",
        "libc-top-half",
        "linker-provided-symbols.txt",
        "scripts",
    ],
    origins: Origins {
        upstream: "https://github.com/WebAssembly/wasi-libc/archive/574b88da481569b65a237cb80daf9a2d5aeaf82d.tar.gz",
        debian: Some("w/wasi-libc/wasi-libc_0.0~git20241209.574b88d.orig.tar.xz"),
    },
};

impl Source {
    /// The folder that holds the parts, fetched and verified at first use. Builds must not write to it.
    pub fn unpacked(&self) -> Result<PathBuf> {
        let name = format!("source-{}-{}", self.name, &self.digest[..16]);
        cache::ensure(&name, |workshop| {
            self.origins.fetch(self.name, workshop, |archive| {
                // An earlier origin, or an earlier try, may have left other files.
                let folder = workshop.product();
                fs::remove_dir_all(&folder)?;
                fs::create_dir(&folder)?;
                let digest = unpack::unpack(archive, self.parts, &folder)?;
                download::verify(&digest, self.digest)
            })
        })
    }
}

/// The program that fetches LLVM, for a user who has neither.
pub fn micromamba() -> Result<PathBuf> {
    let (upstream, digest) = match ARCH {
        "x86_64" => (
            "https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0/micromamba-linux-64",
            "366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3",
        ),
        "aarch64" => (
            "https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0/micromamba-linux-aarch64",
            "9f93b974adcb4d166996af969b6cd371287d1a3e52733704727884d9b74cb7a7",
        ),
        _ => bail!("Rove knows no micromamba for {ARCH}"),
    };
    let entry = cache::ensure(&format!("micromamba-{}", &digest[..16]), |workshop| {
        let origins = Origins {
            upstream,
            debian: None,
        };
        origins.fetch("micromamba", workshop, |file| {
            let contents = fs::read(file)?;
            download::verify(&hex::encode(Sha256::digest(&contents)), digest)?;
            workshop.write("micromamba", &contents)
        })?;
        let program = workshop.product().join("micromamba");
        Ok(fs::set_permissions(program, Permissions::from_mode(0o755))?)
    })?;
    Ok(entry.join("micromamba"))
}
