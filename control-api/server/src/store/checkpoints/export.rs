//! A checkpoint as a tar archive of a folder like those of `rove run --checkpoint`.

use std::io;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use jiff::Timestamp;
use rove_checkpoint::Manifest;
use tar::{Builder, Header};

use super::{Checkpoints, Pin};
use crate::store::TRANSFERS_AT_ONCE;

/// Two blocks of zeros end a tar archive.
pub static ARCHIVE_END: [u8; 1024] = [0; 1024];

impl Checkpoints {
    /// A damaged chunk breaks the stream. The manifest comes last, so half an archive is no
    /// checkpoint.
    pub fn export(
        self: Arc<Self>,
        pin: Arc<Pin>,
        (manifest, encoded): (Manifest, Bytes),
        folder: String,
        number: u64,
    ) -> impl Stream<Item = io::Result<Bytes>> + use<> {
        let last = entry(&format!("{folder}/manifest-{number:08}"), &encoded);
        let chunks = stream::iter(manifest.chunks()).map(move |digest| {
            let (checkpoints, pin) = (self.clone(), pin.clone());
            let path = format!("{folder}/chunks/{digest}");
            // A request to the bucket that nobody polls while the client pauses would time out.
            let read = tokio::spawn(async move {
                let chunk = checkpoints.chunk(digest).await?;
                drop(pin);
                entry(&path, &chunk.map_err(io::Error::other)?)
            });
            async move { read.await? }
        });
        let end = stream::iter([last, Ok(Bytes::from_static(&ARCHIVE_END))]);
        chunks.buffered(TRANSFERS_AT_ONCE).chain(end)
    }
}

fn entry(path: &str, content: &[u8]) -> io::Result<Bytes> {
    let (size, now) = (content.len() as u64, Timestamp::now().as_second());
    tar_entry(path.as_ref(), size, now.unsigned_abs(), content)
}

/// The header of a file of `size` bytes, which is more for a long name, and then `content`, padded.
pub fn tar_entry(path: &Path, size: u64, modified: u64, content: &[u8]) -> io::Result<Bytes> {
    let mut header = Header::new_gnu();
    header.set_size(size);
    header.set_mode(0o600);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(modified);
    let mut builder = Builder::new(Vec::new());
    builder.append_data(&mut header, path, content)?;
    Ok(std::mem::take(builder.get_mut()).into())
}
