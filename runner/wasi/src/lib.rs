//! WASI preview 1 over a private work directory, as state that can be saved.
//!
//! No call waits, but for one round trip to the host that has the files. One that would, or that has more to do than fits a time slice, answers
//! [`Outcome::Retry`], and is repeated with the same arguments and its [`Progress`]. So is one that answers [`Outcome::DiskFull`].

mod abi;
mod calls;
mod descriptor;
mod host_error;
pub mod limits;
mod state;
mod stdio;
mod volume;

use std::cell::UnsafeCell;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;
use serde::{Deserialize, Serialize};

use abi::Stop;
pub use abi::{Function, ValueType};
use descriptor::{Descriptor, Device, Folder, Object, Table};
pub use state::State;
pub use stdio::{Backlog, Stdin};
use stdio::{Holding, Input, Output};
use volume::protocol::Request;
pub use volume::{Connect, Connection, SavedVolume, Volume, VolumeState};

/// The module that guests import these functions from.
pub const MODULE: &str = "wasi_snapshot_preview1";

pub struct Config {
    /// From `argv[0]`.
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    /// The guest's `/`, and all that it can see.
    pub workdir: Volume,
    pub stdin: Stdin,
    /// If a write answers `WouldBlock`, or that the disk is full, the guest's thread waits without
    /// its core, and can be saved. Neither sink is ever flushed, so they must not buffer.
    pub stdout: Box<dyn Write + Send>,
    pub stderr: Box<dyn Write + Send>,
    /// Whether stdout and stderr look like terminals, which makes C's stdout line-buffered.
    /// A restore keeps what the job started with.
    pub terminal: [bool; 2],
    /// Keeps back the start of a line until its end comes, so that the lines of ranks do not mix.
    /// Without it, only a flood of writes to stdout is gathered. Either way the caller must see to
    /// [`Wasi::show_unfinished_lines`].
    pub whole_lines: bool,
    pub max_descriptors: u32,
    /// The job's running time.
    pub monotonic_ns: Arc<dyn Fn() -> u64 + Send + Sync>,
}

/// One rank's view of the system. Many threads may call it at once.
pub struct Wasi {
    args: Vec<String>,
    /// As `KEY=VALUE`.
    env: Vec<String>,
    volume: Volume,
    table: RwLock<Table>,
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
    /// Call again later, when there may be room. What the call has done so far is in its progress.
    DiskFull,
    /// Let other threads run, and then return 0.
    Yield,
    Exit(i32),
    /// The guest passed a bad pointer, or raised a signal.
    Fault(String),
    /// The host with the files, or one that caches them, is out of reach. The call may be half done,
    /// so the job can go on only from a checkpoint.
    Disconnected(String),
    /// The host has failed, through no fault of the guest's. Here too the call may be half done.
    Failed(String),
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
    /// An append has claimed its room from `start`.
    Appending {
        bytes: u32,
        start: u64,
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
    #[error(
        "the job has {open} files open, and this host allows {most}: raise its hard limit (ulimit -Hn)"
    )]
    TooManyFiles { open: usize, most: usize },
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
        let mut wasi = Wasi::without_descriptors(config)?;
        wasi.open_standard_descriptors();
        Ok(wasi)
    }

    fn without_descriptors(config: Config) -> Result<Wasi, Error> {
        let env: Vec<String> = config.env.iter().map(|(k, v)| format!("{k}={v}")).collect();
        if let Some(text) = config.args.iter().chain(&env).find(|s| s.contains('\0')) {
            return Err(Error::Nul(text.clone()));
        }
        let (on_stdout, on_stderr) = match config.whole_lines {
            true => (Holding::UnfinishedLines, Holding::UnfinishedLines),
            false => (Holding::Floods, Holding::Nothing),
        };
        Ok(Wasi {
            args: config.args,
            env,
            volume: config.workdir,
            table: RwLock::new(Table::new(config.max_descriptors)),
            stdin: Input::new(config.stdin),
            outputs: [
                Output::new(config.stdout, config.terminal[0], on_stdout),
                Output::new(config.stderr, config.terminal[1], on_stderr),
            ],
            monotonic_ns: config.monotonic_ns,
        })
    }

    fn open_standard_descriptors(&mut self) {
        let table = self.table.get_mut();
        for (number, device) in (0..).zip([Device::Stdin, Device::Stdout, Device::Stderr]) {
            table.place(
                number,
                Descriptor::of_device(device, number == 0, number != 0),
            );
        }
        let folder = Object::Folder(Folder::new(true, None));
        table.place(3, Descriptor::new(folder, volume::ROOT, true, false));
    }

    /// Closes the files of a rank that has ended while others go on. Dropping it does not, since
    /// the job may only be moving.
    pub fn close_files(&self) {
        let table = std::mem::replace(&mut *self.table.write(), Table::new(0));
        for (_, descriptor) in table.iter() {
            // The rank is past caring, and whoever needs the home next finds it gone.
            let _ = self.release(descriptor);
        }
    }

    /// For a descriptor that has left the table.
    fn release(&self, descriptor: &Descriptor) -> Result<(), Stop> {
        match (&descriptor.object, descriptor.inode) {
            (Object::Device(_), _) | (_, volume::ROOT) => Ok(()),
            (_, inode) => self.volume.tell(Request::Close { inode }),
        }
    }

    /// Bytes of stdout and stderr that the sinks of this [`Config`] have taken.
    pub fn output_offsets(&self) -> [u64; 2] {
        self.outputs.each_ref().map(Output::offset)
    }

    /// Writes out what has been gathered from a flood, and an unfinished line that has been kept
    /// back for `age` of running time.
    pub fn show_unfinished_lines(&self, age: Duration) -> Backlog {
        let now_ns = (self.monotonic_ns)();
        let [stdout, stderr] = &self.outputs;
        (stdout.show_held(age, now_ns)).max(stderr.show_held(age, now_ns))
    }

    /// Makes one call. `args` has a word for each of the function's parameters, and `progress` is
    /// the calling thread's: it is `Some` only while a call is to be repeated.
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
            .filter(|_| matches!(outcome, Outcome::Retry { .. } | Outcome::DiskFull));
        outcome
    }
}
