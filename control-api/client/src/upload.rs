//! Sending a file.

use futures_util::TryStreamExt;
use reqwest::Body;
use tokio_util::io::ReaderStream;

const PIECE_BYTES: usize = 256 << 10;

/// A body that tells `advance` the size of each piece that it hands on.
pub fn file_body(file: std::fs::File, advance: impl Fn(u64) + Send + 'static) -> Body {
    let pieces = ReaderStream::with_capacity(tokio::fs::File::from_std(file), PIECE_BYTES);
    Body::wrap_stream(pieces.inspect_ok(move |piece| advance(piece.len() as u64)))
}
