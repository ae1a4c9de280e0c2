//! Progress bars, which show only when standard error is a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// It vanishes when it is dropped.
pub fn bar(action: &'static str, bytes: Option<u64>) -> ProgressBar {
    let (bar, template) = match bytes {
        Some(bytes) => (
            ProgressBar::new(bytes),
            "{msg} {wide_bar} {bytes} of {total_bytes}, {bytes_per_sec}, {eta} left",
        ),
        None => (ProgressBar::no_length(), "{msg} {bytes}, {bytes_per_sec}"),
    };
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    (bar.with_style(style).with_message(action)).with_finish(ProgressFinish::AndClear)
}
