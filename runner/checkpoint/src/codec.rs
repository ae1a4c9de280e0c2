//! A chunk as it is stored and sent: one byte that names the encoding, then the payload.

use std::borrow::Cow;

use crate::Digest;
use crate::limits::{CHUNK_BYTES, ENCODED_CHUNK_BYTES};

const RAW: u8 = 0;
const ZSTD: u8 = 1;
const LEVEL: i32 = 1;
const SAMPLES: usize = 8;
const SAMPLE_BYTES: usize = 2048;

/// The tag and the payload. Bytes that do not compress are not copied.
pub(crate) fn encode(bytes: &[u8]) -> (u8, Cow<'_, [u8]>) {
    if looks_compressible(bytes)
        && let Some(packed) = compress_if_it_pays(bytes)
    {
        return (ZSTD, Cow::Owned(packed));
    }
    (RAW, Cow::Borrowed(bytes))
}

/// Floating-point arrays, the bulk of most jobs, take long to compress and hardly shrink.
fn looks_compressible(bytes: &[u8]) -> bool {
    if bytes.len() <= 4 * SAMPLES * SAMPLE_BYTES {
        return true;
    }
    let samples: Vec<&[u8]> = bytes
        .chunks_exact(bytes.len() / SAMPLES)
        .map(|part| &part[part.len() / 2..][..SAMPLE_BYTES])
        .collect();
    compress_if_it_pays(&samples.concat()).is_some()
}

fn compress_if_it_pays(bytes: &[u8]) -> Option<Vec<u8>> {
    let packed = zstd::bulk::compress(bytes, LEVEL).ok()?;
    (packed.len() < bytes.len() - bytes.len() / 4).then_some(packed)
}

/// Whether `encoded` is the chunk that `digest` names, as it is stored and sent.
pub fn is_chunk(encoded: &[u8], digest: &Digest) -> bool {
    encoded.len() <= ENCODED_CHUNK_BYTES && decode(encoded, digest).is_some()
}

/// None unless [`is_chunk`].
pub fn decode_chunk(encoded: &[u8], digest: &Digest) -> Option<Vec<u8>> {
    decode(encoded, digest).map(Cow::into_owned)
}

/// The chunk's bytes, if they are what `digest` names. They never exceed one chunk's size,
/// whatever the payload claims.
pub(crate) fn decode<'a>(encoded: &'a [u8], digest: &Digest) -> Option<Cow<'a, [u8]>> {
    let bytes = match encoded.split_first()? {
        (&RAW, payload) => Cow::Borrowed(payload),
        (&ZSTD, payload) => {
            let mut bytes = Vec::with_capacity(CHUNK_BYTES);
            let mut decompressor = zstd::bulk::Decompressor::new().ok()?;
            decompressor
                .decompress_to_buffer(payload, &mut bytes)
                .ok()?;
            Cow::Owned(bytes)
        }
        _ => return None,
    };
    (bytes.len() <= CHUNK_BYTES && Digest::of(&bytes) == *digest).then_some(bytes)
}
