//! Says where a thread was when it trapped.

use crate::ending::Crash;
use crate::programs::Programs;

/// A line for each call, from the innermost. A recursion is named once.
pub fn describe(_: &Programs, crash: &Crash) -> String {
    let names = crash.backtrace.iter().filter_map(|it| it.function.as_ref());
    let mut lines = Vec::from_iter(names.map(|name| format!("\n    in {}", name.escape_debug())));
    lines.dedup();
    lines.concat()
}
