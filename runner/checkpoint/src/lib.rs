//! The checkpoint format and its chunk store, as `docs/checkpoints.md` describes them.
//!
//! A [`Manifest`] names a job's state as [`Blob`]s, whose bytes lie in a [`ChunkStore`]. A
//! [`Directory`] holds both. The crate also fills a work directory and takes the results from it.

mod blob;
mod codec;
mod digest;
mod directory;
mod disk;
mod error;
mod folder;
mod inputs;
pub mod limits;
mod manifest;
mod mirror;
mod outputs;
mod pages;
mod parts;
mod reader;
mod saved_files;
mod store;
mod tree;
mod workdir;
mod writer;

pub use blob::{Blob, Chunk};
pub use codec::{decode_chunk, is_chunk};
pub use digest::Digest;
pub use directory::{Committed, Directory, Latest, PassedOver, manifest_name};
pub use error::Error;
pub use inputs::{Inputs, copy_inputs, fingerprint};
pub use manifest::{FORMAT_VERSION, Manifest, OpenFiles, Rank};
pub use mirror::Mirror;
pub use outputs::{Output, changed_files, export, open_output, skipped_links};
pub use saved_files::SavedFile;
pub use store::ChunkStore;
pub use tree::{Entry, EntryKind, FileTree, RawPath, Timestamp};
pub use writer::Writer;

#[cfg(test)]
mod tests;
