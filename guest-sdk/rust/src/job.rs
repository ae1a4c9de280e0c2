//! What a job may tell Rove, and ask of it.

use crate::host;

/// The most cores that this rank can ever use: the job's `--threads`. It never changes.
///
/// Use it in place of [`std::thread::available_parallelism`], which fails in WebAssembly. Natively
/// it is the machine's number of cores.
pub fn threads() -> usize {
    host::cores() as usize
}

/// The cores that this rank has at this moment. A result that depends on it is not reproducible.
///
/// ```
/// assert!((1..=rove_guest::threads()).contains(&rove_guest::cores()));
/// ```
pub fn cores() -> usize {
    (host::current_cores() as usize).min(threads()).max(1)
}

/// Says that `done` of `total` units of work are done. `rove status` shows it, with the time left.
///
/// The estimate takes the units to be equally long. It starts afresh when `total` changes, and when
/// the job is moved or resized. A report costs about as much as reading the clock.
///
/// ```
/// let steps = 1000;
/// for step in 1..=steps {
///     // …
///     rove_guest::progress(step, steps);
/// }
/// ```
pub fn progress(done: u64, total: u64) {
    host::progress(done, total);
}

/// Asks for a checkpoint, and returns once it has been taken. A job restored from it goes on here.
///
/// Inside [`defer_checkpoints`], on any thread, it returns at once, and the checkpoint is taken when
/// the scope ends. A job that has nowhere to keep checkpoints just goes on.
///
/// ```
/// let mesh: Vec<u32> = (0..1000).collect(); // Too costly to do twice.
/// rove_guest::checkpoint();
/// ```
pub fn checkpoint() {
    host::checkpoint();
}

/// Runs `work` with no checkpoint inside it, and so with no move. Scopes may nest.
///
/// No program needs this to be correct. It is for a stretch that would make a checkpoint large, or
/// whose files should be seen whole. Rove waits for 60 seconds at most, then warns and saves the job
/// anyway.
///
/// ```
/// let median = rove_guest::defer_checkpoints(|| {
///     let mut scratch: Vec<u32> = (0..1001).rev().collect();
///     *scratch.select_nth_unstable(500).1
/// });
/// assert_eq!(median, 500);
/// ```
pub fn defer_checkpoints<T>(work: impl FnOnce() -> T) -> T {
    struct Scope;
    impl Drop for Scope {
        fn drop(&mut self) {
            host::defer_checkpoints(false.into());
        }
    }
    host::defer_checkpoints(true.into());
    let _scope = Scope;
    work()
}
