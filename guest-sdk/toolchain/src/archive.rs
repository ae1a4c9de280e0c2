//! Reads static libraries.

use std::fs;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use object::archive::{MAGIC, THIN_MAGIC};
use object::read::archive::ArchiveFile;

const ELF_MAGIC: &[u8; 4] = b"\x7fELF";

pub struct Member {
    /// Without folders. Several members may have one name.
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Member {
    pub fn is_wasm(&self) -> bool {
        wasmparser::Parser::is_core_wasm(&self.bytes[rove_abi::launcher::length(&self.bytes)..])
    }
}

pub fn is_archive(path: &Path) -> bool {
    starts_with(path, &MAGIC) || starts_with(path, &THIN_MAGIC)
}

/// Whether a file is the host's own: an object, a program or a shared library.
pub fn is_native(path: &Path) -> bool {
    starts_with(path, ELF_MAGIC)
}

/// Likewise for an archive.
pub fn holds_native(path: &Path) -> bool {
    let members = members(path).unwrap_or_default();
    (members.first()).is_some_and(|first| first.bytes.starts_with(ELF_MAGIC))
}

fn starts_with<const N: usize>(path: &Path, magic: &[u8; N]) -> bool {
    let mut start = [0; N];
    let read = fs::File::open(path).and_then(|mut file| file.read_exact(&mut start));
    read.is_ok() && start == *magic
}

/// The members of an archive. Any other file is its own only member.
pub fn members(path: &Path) -> Result<Vec<Member>> {
    let member = |name: &Path, bytes| Member {
        name: (name.file_name().unwrap_or_default().to_string_lossy()).into(),
        bytes,
    };
    let read = || {
        let bytes = fs::read(path)?;
        if !is_archive(path) {
            return Ok(vec![member(path, bytes)]);
        }
        let mut members = Vec::new();
        for entry in ArchiveFile::parse(&*bytes)?.members() {
            let entry = entry?;
            let name = Path::new(str::from_utf8(entry.name())?);
            let contents = match entry.is_thin() {
                true => fs::read(path.with_file_name("").join(name))?,
                false => entry.data(&*bytes)?.to_vec(),
            };
            members.push(member(name, contents));
        }
        anyhow::Ok(members)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}
