mod blobs;
mod faults;
mod files;
mod loading;
mod mirrors;

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::error::Result;
use crate::limits::CHUNK_BYTES;
use crate::{Committed, Digest, Directory, Manifest, Rank};

fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// A memory of one chunk for each seed.
fn memory(seeds: &[u64]) -> Vec<u8> {
    seeds
        .iter()
        .flat_map(|&seed| noise(seed, CHUNK_BYTES))
        .collect()
}

fn new_directory() -> (TempDir, Directory) {
    let folder = TempDir::new().unwrap();
    let directory = Directory::create(folder.path()).unwrap();
    (folder, directory)
}

fn save(directory: &Directory, memory: &[u8]) -> Result<(Manifest, Committed)> {
    let writer = directory.writer()?;
    let manifest = Manifest {
        module: writer.put_bytes(b"module")?,
        module_digest: Digest::of(b"module"),
        ranks: vec![Rank {
            memory: writer.put_bytes(memory)?,
            ..Rank::default()
        }],
        ..Manifest::default()
    };
    let committed = writer.commit(&manifest)?;
    Ok((manifest, committed))
}

/// The memory that a new process would restore.
fn restored(path: &Path) -> Result<Vec<u8>> {
    let directory = Directory::open(path)?;
    directory.read_vec(&directory.latest()?.manifest.ranks[0].memory)
}

fn chunk_path(directory: &Directory, manifest: &Manifest, index: usize) -> PathBuf {
    let digest = manifest.ranks[0].memory.chunks[index].digest;
    directory.chunks().path().join(digest.to_string())
}

fn flip_byte(path: &Path, index: usize) {
    let mut bytes = fs::read(path).unwrap();
    bytes[index] ^= 0x10;
    fs::write(path, bytes).unwrap();
}

/// The names of the manifests and chunks, and of anything else.
fn listing(directory: &Directory) -> Vec<std::ffi::OsString> {
    let mut names = crate::disk::names_in(directory.path()).unwrap();
    names.extend(crate::disk::names_in(directory.chunks().path()).unwrap());
    names.sort();
    names
}
