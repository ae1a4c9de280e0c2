//! Progress bars, which show only when standard error is a terminal.

use std::path::Path;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use reqwest::Response;
use rove_client::Client;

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

/// Saves a response's body.
pub async fn download(client: &Client, response: Response, to: &Path) -> Result<()> {
    let bar = bar("fetching", response.content_length());
    Ok(client.save(response, to, |bytes| bar.inc(bytes)).await?)
}
