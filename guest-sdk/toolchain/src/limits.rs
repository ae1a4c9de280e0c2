//! Every limit of the toolchain.

/// As on Linux. The C library gives new threads the same, unless they ask for another size.
pub const STACK_BYTES: u32 = 8 << 20;

/// Regions that capture more variables than this get a dispatcher made for them when linking.
pub const BUILT_IN_REGION_ARGUMENTS: usize = 32;

/// What WebAssembly engines allow a function. A region has two besides its captured variables.
pub const MAX_FUNCTION_PARAMETERS: usize = 1000;

/// A larger common symbol costs a second link, rather than its size in each object that declares it.
pub const LARGEST_WHOLE_COMMON_BYTES: u64 = 1 << 20;

/// How much of a `#!` line every Linux reads.
pub const INTERPRETER_LINE_BYTES: usize = 127;

/// How deep response files may name one another.
pub const MAX_RESPONSE_FILE_DEPTH: usize = 16;

/// How much may be downloaded or unpacked of a source archive, which can be verified only afterwards.
pub const MAX_SOURCE_BYTES: u64 = 1 << 30;

/// How long an origin of sources may stay silent.
pub const DOWNLOAD_SILENCE: std::time::Duration = std::time::Duration::from_secs(60);

/// How long rustup may take to add our target, before the standard library is built instead.
pub const RUSTUP_WAIT: std::time::Duration = std::time::Duration::from_secs(30);

/// As with gfortran, a larger local variable of Fortran is not on the stack, and keeps its values between calls.
pub const LOCAL_ARRAY_BYTES: u64 = 64 << 10;

/// The same where several calls may be active, which gfortran leaves to a stack of any size.
pub const REENTRANT_LOCAL_ARRAY_BYTES: u64 = STACK_BYTES as u64 / 16;

/// Whatever the flags say, a variable of this size stays on the stack. Flang's descriptors are among those.
pub const SMALL_LOCAL_BYTES: u64 = 512;
