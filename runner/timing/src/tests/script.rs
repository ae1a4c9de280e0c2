//! Clocks that only the test moves. A test that has not set them has the real ones.

use std::cell::Cell;

thread_local! {
    /// The quick clock, and the processor time.
    static CLOCKS: Cell<Option<(u64, u64)>> = const { Cell::new(None) };
}

pub fn quick_ns() -> u64 {
    CLOCKS
        .get()
        .map_or_else(rove_scheduler::quick_ns, |it| it.0)
}

pub fn given_ns() -> u64 {
    CLOCKS
        .get()
        .map_or_else(crate::clocks::processor_ns, |it| it.1)
}

fn advance(ns: u64, given_ns: u64) {
    let clocks = CLOCKS.get().unwrap_or_default();
    CLOCKS.set(Some((clocks.0 + ns, clocks.1 + given_ns)));
}

/// Time passes on a processor.
pub fn pass(ns: u64) {
    advance(ns, ns);
}

/// Time passes while another process has the processor.
pub fn lose(ns: u64) {
    advance(ns, 0);
}
