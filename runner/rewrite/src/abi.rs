//! The names and addresses that a rewritten module shares with its host.

/// Import: the guest's memory, shared, with the declared minimum and [`crate::Addressing::most_pages`].
/// The functions that are imported beside it are [`rove_abi::threads::Instructions`], at the module's
/// own width in either form.
pub const MEMORY: &str = "memory";

/// Export: the instance's own memory of [`CONTROL_BYTES`], which guest code cannot name.
pub const CONTROL_MEMORY: &str = "control";
/// Export: `() -> i32`. Writes the data segments, then runs the start function and `_start`.
pub const RUN_MAIN: &str = "run_main";
/// Export: `(tid: i32, arg: pointer) -> i32`. Runs the start function and `wasi_thread_start`.
/// A pointer is an `i32` or an `i64`, by [`crate::ModuleInfo::width`].
pub const RUN_THREAD: &str = "run_thread";
/// Export: `() -> i32`. Goes on from the frames in the control memory.
pub const RESUME: &str = "resume";
/// Export: `() -> ()`. Copies the mutable globals to the control memory.
pub const SAVE_GLOBALS: &str = "save_globals";
/// Export: `() -> ()`. The reverse of [`SAVE_GLOBALS`]; also drops data segments again.
pub const LOAD_GLOBALS: &str = "load_globals";
/// Export: a mutable global that holds a pointer, the lowest value that the stack pointer may take.
pub const STACK_LOW: &str = "stack_low";
/// Export: a mutable global that holds a pointer, the highest value that the stack pointer may take.
pub const STACK_HIGH: &str = "stack_high";

/// Result of an entry: the thread has returned.
pub const FINISHED: i32 = 0;
/// Result of an entry: the thread's frames are in the control memory.
pub const PAUSED: i32 = 1;

/// The size of the control memory. Untouched pages cost nothing.
pub const CONTROL_BYTES: usize = 512 << 20;
/// Control word: the host sets it, from any thread, to ask for a pause, and clears it.
pub const POLL: usize = 0;
/// Control word: a host function stores 1 to block. The module clears it.
pub const UNWINDING: usize = 8;
/// Control word: why the module trapped, if it did so on purpose.
pub const FAULT: usize = 12;
/// Value of [`FAULT`]: the stack pointer left its bounds, or the saved frames have no room.
pub const STACK_OVERFLOW: u32 = 1;
