//! The work directory as a checkpoint holds it.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::{Blob, Error, limits};

/// Each entry comes after its folder, and a hard link after what it links to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileTree {
    /// Of the work directory itself.
    pub modified: Timestamp,
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub path: RawPath,
    pub modified: Timestamp,
    pub kind: EntryKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    Folder,
    File {
        content: Blob,
    },
    /// The target may be anything: links are confined when they are followed, not when made.
    SymbolicLink {
        target: RawPath,
    },
    HardLink {
        to: RawPath,
    },
}

/// A path as bytes, since the name of an input need not be UTF-8.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RawPath(#[serde(with = "serde_bytes")] pub Vec<u8>);

impl RawPath {
    pub fn new(path: impl AsRef<Path>) -> RawPath {
        RawPath(path.as_ref().as_os_str().as_bytes().to_vec())
    }

    pub fn as_path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.0))
    }

    fn is_nameable(&self) -> bool {
        (1..=limits::PATH_BYTES).contains(&self.0.len()) && !self.0.contains(&0)
    }

    fn is_plain_and_relative(&self) -> bool {
        let mut names = self.0.split(|&byte| byte == b'/');
        self.is_nameable() && names.all(|name| !matches!(name, b"" | b"." | b".."))
    }
}

/// Since the start of 1970, in UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timestamp {
    pub secs: i64,
    pub nanos: u32,
}

impl Timestamp {
    fn is_valid(self) -> bool {
        self.nanos < 1_000_000_000
    }
}

impl FileTree {
    /// The contents of the files. Hard links share one.
    pub fn blobs(&self) -> impl Iterator<Item = &Blob> {
        self.entries.iter().filter_map(|entry| match &entry.kind {
            EntryKind::File { content } => Some(content),
            _ => None,
        })
    }

    /// Since every parent must be a folder of the tree, no path leads through a link.
    pub(crate) fn validate(&self) -> Result<()> {
        if !self.modified.is_valid() {
            return Err(Error::ManifestInvalid(
                "the work directory has an impossible time".into(),
            ));
        }
        let mut earlier: HashMap<&[u8], &EntryKind> = HashMap::new();
        for entry in &self.entries {
            if let EntryKind::File { content } = &entry.kind {
                content.validate("a file", limits::FILE_BYTES)?;
            }
            if let Some(flaw) = flaw_of(entry, &earlier) {
                let path = entry.path.as_path();
                return Err(Error::ManifestInvalid(format!("{path:?} {flaw}")));
            }
            earlier.insert(&entry.path.0, &entry.kind);
        }
        Ok(())
    }
}

fn flaw_of(entry: &Entry, earlier: &HashMap<&[u8], &EntryKind>) -> Option<&'static str> {
    let path = entry.path.0.as_slice();
    let in_a_folder = match path.iter().rposition(|&byte| byte == b'/') {
        Some(slash) => matches!(earlier.get(&path[..slash]), Some(EntryKind::Folder)),
        None => true,
    };
    match &entry.kind {
        _ if !entry.path.is_plain_and_relative() => Some("is not a path within the work directory"),
        _ if !in_a_folder => Some("is not in a folder of the work directory"),
        _ if earlier.contains_key(path) => Some("is listed twice"),
        _ if !entry.modified.is_valid() => Some("has an impossible time"),
        EntryKind::SymbolicLink { target } if !target.is_nameable() => {
            Some("is a link with an impossible target")
        }
        EntryKind::HardLink { to } => match earlier.get(to.0.as_slice()) {
            Some(EntryKind::File { .. } | EntryKind::SymbolicLink { .. }) => None,
            _ => Some("is a hard link to no file of the work directory"),
        },
        _ => None,
    }
}
