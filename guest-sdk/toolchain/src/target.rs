//! The two machines that guests are built for.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Target {
    /// LP64, with musl and x86-64 Linux's types: all C and C++ programs.
    #[default]
    Linux64,
    /// With wasi-libc. Rust has no other, so this is for Rust jobs and the C code in them.
    Wasi32,
}

impl Target {
    pub const fn triple(self) -> &'static str {
        match self {
            // Clang knows no Linux on wasm64, so [`Self::flags`] adds what that would define.
            Target::Linux64 => "wasm64-unknown-unknown",
            Target::Wasi32 => "wasm32-wasip1-threads",
        }
    }

    /// The one that `--target` names, whichever system follows the processor.
    pub fn named(triple: &str) -> Option<Target> {
        match triple.split('-').next()? {
            "wasm64" => Some(Target::Linux64),
            "wasm32" => Some(Target::Wasi32),
            _ => None,
        }
    }

    /// For code that uses this target's C library.
    pub fn flags(self) -> &'static [&'static str] {
        match self {
            Target::Linux64 => &[
                "-D__linux__",
                "-D__linux",
                "-D__unix__",
                "-D__unix",
                // Clang would say `long long`. libstdc++ makes `streamoff` and durations of these.
                "-U__INT64_TYPE__",
                "-D__INT64_TYPE__=long",
                "-U__UINT64_TYPE__",
                "-D__UINT64_TYPE__=unsigned long",
                // WebAssembly's instruction ignores the rounding mode, and the library follows it.
                "-fno-builtin-rint",
                "-fno-builtin-rintf",
                "-fno-builtin-nearbyint",
                "-fno-builtin-nearbyintf",
            ],
            Target::Wasi32 => &[
                "-D_WASI_EMULATED_GETPID",
                "-D_WASI_EMULATED_MMAN",
                "-D_WASI_EMULATED_PROCESS_CLOCKS",
                "-D_WASI_EMULATED_SIGNAL",
            ],
        }
    }
}
