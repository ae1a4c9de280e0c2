//! What the machine gives a job.

use crate::{Error, Group};
use rove_abi::Rank;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

/// A rank's stdout and stderr.
pub type Outputs = [Box<dyn Write + Send>; 2];

pub struct HostResources {
    pub workdir: Workdir,
    pub cores: u32,
    pub code_cache: Option<PathBuf>,
    /// For rank 0. A restored job that began with [`Stdin::Bytes`] goes on with those instead.
    pub stdin: Stdin,
    /// Called once for each rank that runs here.
    pub outputs: Box<dyn FnMut(Rank) -> io::Result<Outputs> + Send>,
    /// Whether stdout and stderr look like terminals to a new job.
    pub terminal: [bool; 2],
    /// `None` if every rank runs here.
    pub group: Option<Group>,
}

/// The files that a job sees.
pub enum Workdir {
    /// It holds the inputs for a new job, and nothing for a restored one.
    Private(PathBuf),
    /// All that this process can reach, with its current folder, its umask and the descriptors that
    /// it was started with. This is no sandbox, and the job cannot be saved.
    Callers,
}

impl Workdir {
    pub(crate) fn path(&self) -> Result<&Path, Error> {
        match self {
            Workdir::Private(path) => Ok(path),
            Workdir::Callers => Err(Error::NoWorkdir),
        }
    }
}

pub enum Stdin {
    Empty,
    /// Kept in checkpoints.
    Bytes(Vec<u8>),
    /// Likewise, but read in place and from its start, without moving its offset.
    File(File),
    /// A pipe or a terminal.
    Stream(OwnedFd),
}
