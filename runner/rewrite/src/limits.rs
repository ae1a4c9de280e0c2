//! What the rewriter accepts, and how much work may lie between two polls.

/// The payload of an exception that is held as an `exnref`. Clang and rustc throw one pointer.
pub const MAX_HELD_PAYLOAD_BYTES: u32 = 12;
/// Mutable globals in a module.
pub const MAX_MUTABLE_GLOBALS: usize = 50_000;
/// Locals of a function, with those that rewriting adds. This is wasmtime's limit.
pub const MAX_LOCALS: usize = 50_000;
/// The size of a function once rewritten. This is wasmtime's limit.
pub const MAX_FUNCTION_BYTES: usize = 7_654_321;
/// Operands that wait on the stack, summed over the calls and blocks of a function.
pub const MAX_WAITING_OPERANDS: usize = 1 << 22;
/// Live locals, summed over the sites of a function.
pub const MAX_LIVE_LOCALS: usize = 1 << 26;

/// What a module with a guard leaves unused at address 0. An access there may trap.
pub const GUARD_BYTES: u32 = 32 << 10;
/// The most that is moved from an address into an offset, and the most that it may have already.
pub const MOVED_OFFSET: u32 = GUARD_BYTES / 2;

/// `memory.copy` and `memory.fill` poll after this many bytes.
pub const BULK_STEP_BYTES: u32 = 256 << 10;
/// A function whose unpolled calls and loops add up to more instructions polls on entry.
pub const MAX_UNPOLLED_INSTRUCTIONS: u64 = 20_000;
/// A small innermost loop is repeated up to this many instructions, with one poll for them all.
pub const UNROLLED_INSTRUCTIONS: usize = 300;
/// The most iterations between two polls of such a loop.
pub const MAX_UNROLLED_ITERATIONS: usize = 8;
