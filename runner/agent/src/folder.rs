//! The files that a supervisor and its runner share.

use std::path::{Path, PathBuf};

use rove_protocol::link::SubmittedFile;
use rove_protocol::rest::Stream;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Folder(pub PathBuf);

impl Folder {
    /// All that the guest can see.
    pub fn work(&self) -> PathBuf {
        self.0.join("work")
    }

    pub fn submitted(&self, file: SubmittedFile) -> PathBuf {
        self.0.join(format!("{file}.submitted"))
    }

    /// What this run's ranks have printed, in pieces.
    pub fn spool(&self, stream: Stream) -> PathBuf {
        self.0.join(stream.to_string())
    }

    /// A cache of compiled code that is this run's alone.
    pub fn code(&self) -> PathBuf {
        self.0.join("code")
    }

    pub fn checkpoint(&self) -> PathBuf {
        self.0.join("checkpoint")
    }

    /// The folders of the same job's other runs on this host.
    pub fn siblings(&self) -> Vec<Self> {
        let job = |path: &Path| Some(path.file_name()?.to_str()?.split_once('-')?.0.to_owned());
        let runs = self.0.parent().and_then(|runs| runs.read_dir().ok());
        (runs.into_iter().flatten().flatten())
            .map(|entry| entry.path())
            .filter(|path| *path != self.0 && job(path) == job(&self.0))
            .map(Self)
            .collect()
    }

    /// Of the checkpoint to restore, and later of the one to send.
    pub fn manifest(&self) -> PathBuf {
        self.0.join("manifest")
    }

    pub fn summary(&self) -> PathBuf {
        self.0.join("summary")
    }
}
