//! What any program may ask of Rove: the imports of the C library's additions and of the Rust SDK.

use crate::{Address, Ptr, ROVE};

describe! {
    /// Where one of the Rust SDK's parallel loops is in the source.
    #[derive(Default)]
    struct LoopSite {
        file: Ptr<u8> as const,
        file_length: usize,
        /// The name of the type of the loop's body.
        body: Ptr<u8> as const,
        body_length: usize,
        line: usize,
    }

    trait Process in ROVE, "" {
        /// The cores that the job was started with, wherever it runs now.
        fn cores() -> u32;
        fn process_id() -> u32;
        /// The nanoseconds for which the rank's threads have had a core and were not waiting.
        fn process_time() -> u64;
        /// Likewise for this thread alone.
        fn thread_time() -> u64;
        /// In bytes: the job's limit for a rank, or else the memory of the host that it is on now.
        fn memory_limit() -> u64;
        /// The lowest and the highest value that this thread's stack pointer may take.
        fn stack_bounds(low: Address, high: Address);
    }

    trait Job in ROVE, "" {
        fn current_cores() -> u32;
        fn progress(done: u64, total: u64);
        fn checkpoint(), pauses;
        /// Begins or ends a scope in which no checkpoint is taken. Scopes nest.
        fn defer_checkpoints(begins: bool), pauses;
        /// `construct` only tells loops apart. The loop's owner has the number 0.
        fn enter_loop(construct: Address as const, site: Ptr<LoopSite> as const, team: u32, number: u32);
        /// Only the owner tells of any claims.
        fn leave_loop(blocks: usize, claims: usize);
    }
}
