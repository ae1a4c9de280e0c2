//! What a module needs for its threads: wasi-threads, and the calls that the rewriter puts in place
//! of instructions.

use crate::{Address, Ptr, ROVE};

/// The module name of the imports that rewriting adds. A user's module may not import from it.
pub const REWRITTEN: &str = "rove:pause";

describe! {
    /// What `thread-spawn` and `memory.grow` answer at a limit.
    const REFUSED: i32 = -1;

    enum Waited: u32 { Woken, NotEqual, TimedOut }

    trait Spawn in "wasi", "" {
        /// Gives the new thread's number.
        fn thread_spawn(argument: Address) -> i32 = "thread-spawn";
    }

    trait Sleep in ROVE, "" {
        /// As `memory.atomic.wait32` on a word that is zero, but the time counts as asleep.
        fn sleep(word: Ptr<u32>, timeout_ns: i64) -> Waited, pauses;
    }

    trait Instructions in REWRITTEN, "" {
        /// `memory.atomic.wait32`. A negative timeout is none.
        fn wait32(word: Ptr<u32>, expected: u32, timeout_ns: i64) -> Waited, pauses;
        fn wait64(word: Ptr<u64>, expected: u64, timeout_ns: i64) -> Waited, pauses;
        fn notify(word: Ptr<u32>, most: u32) -> u32;
        /// `memory.grow`. Only the host can tell a program's limit from its own lack of memory.
        /// It pauses only in a 64-bit module, which may have to go on in another form of its code.
        fn grow(pages: usize) -> isize, pauses;
    }
}
