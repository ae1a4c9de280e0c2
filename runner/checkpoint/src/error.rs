use std::io;
use std::path::{Path, PathBuf};

use crate::{Digest, FORMAT_VERSION};

/// Paths are printed quoted and escaped, since a guest may have chosen them.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {path:?}: {cause}")]
    Io {
        action: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    #[error("{0:?} holds no checkpoint; name the folder that a job was saved in")]
    NoCheckpoint(PathBuf),
    #[error("{dir:?} holds {name:?}, which is no part of a checkpoint; use a new or empty folder")]
    ForeignFile { dir: PathBuf, name: PathBuf },
    #[error("{0:?} is in use by another job; stop that job, or use a copy of the folder")]
    Locked(PathBuf),
    #[error("the manifest does not begin as a Rove checkpoint does")]
    BadMagic,
    #[error(
        "the checkpoint has format version {0}, and this Rove reads up to version \
         {FORMAT_VERSION}; use a newer Rove"
    )]
    NewerVersion(u32),
    #[error("the manifest is cut short; copy the checkpoint again")]
    ManifestCutShort,
    #[error("the manifest is damaged: it does not match its digest")]
    ManifestDamaged,
    #[error("the manifest cannot be decoded: {0}")]
    ManifestMalformed(String),
    #[error("the manifest is invalid: {0}")]
    ManifestInvalid(String),
    #[error("chunk {0} is missing; copy the whole checkpoint folder")]
    MissingChunk(Digest),
    #[error("chunk {0} is damaged: it does not match its digest")]
    DamagedChunk(Digest),
    #[error("{what} has {size} bytes, and the limit is {limit}")]
    TooLarge {
        what: &'static str,
        size: u64,
        limit: u64,
    },
    #[error("{0:?} is not a SHA-256 digest of 64 hexadecimal digits")]
    BadDigest(String),
    #[error("{0:?} is not a file, a folder or a symbolic link")]
    SpecialFile(PathBuf),
    #[error("two inputs are named {0:?}; rename one, or give the folders that hold them")]
    DuplicateInput(PathBuf),
    #[error("the link {0:?} leads out of the work directory; replace it with a copy of its target")]
    LinkLeadsOut(PathBuf),
    #[error(
        "the input {0:?} has folders more than {depth} deep; give the inner ones instead",
        depth = crate::limits::INPUT_DEPTH
    )]
    TooDeep(PathBuf),
}

impl Error {
    /// Whether a full disk, a quota or a limit on the size of files is the cause.
    pub fn lacks_room(&self) -> bool {
        matches!(self, Error::Io { cause, .. }
            if rove_units::is_disk_full(cause) || cause.kind() == io::ErrorKind::FileTooLarge)
    }
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Says what was being done, and to which file, when the operating system refused.
pub(crate) trait During<T> {
    fn during(self, action: &'static str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<io::Error>> During<T> for std::result::Result<T, E> {
    fn during(self, action: &'static str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Error::Io {
            action,
            path: path.as_ref().to_owned(),
            cause: cause.into(),
        })
    }
}

pub(crate) fn check_size(what: &'static str, size: u64, limit: u64) -> Result<()> {
    if size > limit {
        return Err(Error::TooLarge { what, size, limit });
    }
    Ok(())
}
