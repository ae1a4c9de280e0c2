//! WASI preview 1 over a private work directory, as state that can be saved.
//!
//! No call waits. One that would, or that has more to do than fits a time slice, answers
//! [`Outcome::Retry`], and is repeated with the same arguments and its [`Progress`].

mod abi;
mod calls;
mod descriptor;
mod inodes;
pub mod limits;
mod state;
mod stdio;

use std::cell::UnsafeCell;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use cap_std::fs::Dir;
use parking_lot::{Mutex, RwLock};
use rustix::process::{Resource, getrlimit, setrlimit};
use serde::{Deserialize, Serialize};

pub use abi::{Function, ValueType};
use descriptor::{Descriptor, Device, Folder, Object, Table};
use inodes::Inodes;
pub use state::{Saved, State};
pub use stdio::Stdin;
use stdio::{Input, Output};

/// The module that guests import these functions from.
pub const MODULE: &str = "wasi_snapshot_preview1";

pub struct Config {
    /// From `argv[0]`.
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    /// The guest's `/`, and all that it can see.
    pub workdir: PathBuf,
    pub stdin: Stdin,
    /// If a write answers `WouldBlock`, the guest's thread waits without its core, and can be saved.
    pub stdout: Box<dyn Write + Send>,
    pub stderr: Box<dyn Write + Send>,
    /// Whether stdout and stderr look like terminals, which makes C's stdout line-buffered.
    /// A restore keeps what the job started with.
    pub terminal: [bool; 2],
    pub max_descriptors: u32,
    /// The job's running time.
    pub monotonic_ns: Arc<dyn Fn() -> u64 + Send + Sync>,
}

/// One rank's view of the system. Many threads may call it at once.
pub struct Wasi {
    args: Vec<String>,
    /// As `KEY=VALUE`.
    env: Vec<String>,
    root: Dir,
    table: RwLock<Table>,
    inodes: Mutex<Inodes>,
    /// Held from finding a file's end until the write there, so that appends never overlap.
    appending: Mutex<()>,
    stdin: Input,
    outputs: [Output; 2],
    monotonic_ns: Arc<dyn Fn() -> u64 + Send + Sync>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// With this error number, or 0.
    Done(i32),
    /// Call again once the running time has reached this, which it may have already.
    Retry {
        at_ns: u64,
    },
    /// Let other threads run, and then return 0.
    Yield,
    Exit(i32),
    /// The guest passed a bad pointer, or raised a signal.
    Fault(String),
}

/// How far a thread's unfinished call has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    /// Both clocks when a wait began. Its deadlines follow from them, all in running time.
    Waiting {
        since_ns: u64,
        since_wall_ns: u64,
    },
    Transferred {
        bytes: u32,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {path:?}: {cause}")]
    Io {
        action: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    #[error("the checkpoint's descriptors are invalid: {0}")]
    InvalidState(String),
    #[error("{0:?} holds a NUL byte, which no argument or environment variable can")]
    Nul(String),
}

impl Error {
    fn io(action: &'static str, path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Error {
        move |cause| Error::Io {
            action,
            path: path.into(),
            cause,
        }
    }
}

impl Wasi {
    pub fn new(config: Config) -> Result<Wasi, Error> {
        let failed = Error::io("open", config.workdir.clone());
        let mut wasi = Wasi::without_descriptors(config)?;
        wasi.open_standard_descriptors().map_err(failed)?;
        Ok(wasi)
    }

    fn without_descriptors(config: Config) -> Result<Wasi, Error> {
        let env: Vec<String> = config.env.iter().map(|(k, v)| format!("{k}={v}")).collect();
        if let Some(text) = config.args.iter().chain(&env).find(|s| s.contains('\0')) {
            return Err(Error::Nul(text.clone()));
        }
        let root = Dir::open_ambient_dir(&config.workdir, cap_std::ambient_authority())
            .map_err(Error::io("open", config.workdir))?;
        make_room_for(config.max_descriptors);
        Ok(Wasi {
            args: config.args,
            env,
            root,
            table: RwLock::new(Table::new(config.max_descriptors)),
            inodes: Mutex::default(),
            appending: Mutex::default(),
            stdin: Input::new(config.stdin),
            outputs: [
                Output::new(config.stdout, config.terminal[0]),
                Output::new(config.stderr, config.terminal[1]),
            ],
            monotonic_ns: config.monotonic_ns,
        })
    }

    fn open_standard_descriptors(&mut self) -> io::Result<()> {
        let table = self.table.get_mut();
        for (number, device) in (0..).zip([Device::Stdin, Device::Stdout, Device::Stderr]) {
            table.place(
                number,
                Descriptor::of_device(device, number == 0, number != 0),
            );
        }
        let inode = self.inodes.get_mut().number(&self.root.dir_metadata()?);
        let folder = Folder::new(Some(self.root.try_clone()?), true);
        table.place(
            3,
            Descriptor::new(Object::Folder(folder), inode, true, false),
        );
        Ok(())
    }

    /// Bytes of stdout and stderr since the job's very start.
    pub fn output_offsets(&self) -> [u64; 2] {
        self.outputs.each_ref().map(Output::offset)
    }

    /// Makes one call. `args` has a word for each of the function's parameters, and `progress` is
    /// the calling thread's: it is `Some` only between a [`Outcome::Retry`] and the next call.
    pub fn call(
        &self,
        function: Function,
        args: &[u64],
        memory: &[UnsafeCell<u8>],
        progress: &mut Option<Progress>,
    ) -> Outcome {
        let mut call = calls::Call::new(self, memory, *progress);
        let outcome = abi::dispatch(&mut call, function, args, memory);
        *progress = call
            .progress
            .filter(|_| matches!(outcome, Outcome::Retry { .. }));
        outcome
    }
}

/// Lifts the usual soft limit of 1,024, so that the guest meets the same limit on every host.
fn make_room_for(descriptors: u32) {
    let mut limit = getrlimit(Resource::Nofile);
    let wanted = u64::from(descriptors) + limits::HOST_DESCRIPTORS;
    if limit.current.is_some_and(|current| current < wanted) {
        limit.current = Some(wanted.min(limit.maximum.unwrap_or(u64::MAX)));
        let _ = setrlimit(Resource::Nofile, limit);
    }
}
