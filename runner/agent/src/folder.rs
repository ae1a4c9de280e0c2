//! The files that a supervisor and its runner share.

use std::path::PathBuf;

use rove_protocol::link::Part;
use rove_protocol::rest::Stream;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Folder(pub PathBuf);

impl Folder {
    /// All that the guest can see.
    pub fn work(&self) -> PathBuf {
        self.0.join("work")
    }

    pub fn part(&self, part: Part) -> PathBuf {
        self.0.join(part.to_string())
    }

    /// What this run has printed.
    pub fn spool(&self, stream: Stream) -> PathBuf {
        self.0.join(stream.to_string())
    }

    pub fn checkpoint(&self) -> PathBuf {
        self.0.join("checkpoint")
    }

    /// Of the checkpoint to restore, and later of the one to send.
    pub fn manifest(&self) -> PathBuf {
        self.0.join("manifest")
    }

    /// Made at the end, if the job has made or changed any files.
    pub fn outputs(&self) -> PathBuf {
        self.0.join("files.tar")
    }
}
