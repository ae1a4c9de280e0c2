//! WASI preview 1 and the file calls of Linux over a private work directory, as state that can be
//! saved. A program that is run directly has its caller's files instead, and is not saved.
//!
//! No call blocks. One that has to wait, or has more to do than fits a time slice, says so in its
//! [`Outcome`], and is repeated with the same arguments and its [`saved::Progress`].

#![forbid(unsafe_code)]

mod buffers;
mod calls;
mod completion;
mod descriptor;
mod direct;
pub mod limits;
mod outcome;
mod pipes;
pub mod saved;
mod stdio;
mod volume;

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use rove_abi::Rank;
use rove_abi::wasi::Filetype;

pub use calls::Function;
pub use completion::Completion;
use descriptor::Table;
use direct::Process;
pub use outcome::Outcome;
use pipes::Pipes;
use saved::Device;
pub use stdio::{Backlog, Stdin};
use stdio::{Holding, Input, Output};
pub use volume::{Connect, Connection, Frozen, Parts, Peers, Volume};

pub struct Config {
    pub rank: Rank,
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
    rank: Rank,
    args: Vec<String>,
    /// As `KEY=VALUE`.
    env: Vec<String>,
    volume: Volume,
    table: RwLock<Table>,
    pipes: Mutex<Pipes>,
    /// `None` until a sandboxed guest sets one.
    umask: Mutex<Option<u32>>,
    /// Only in a direct run.
    process: Option<Process>,
    stdin: Input,
    outputs: [Output; 2],
    monotonic_ns: Arc<dyn Fn() -> u64 + Send + Sync>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {path:?}: {cause}")]
    Io {
        action: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    #[error("the checkpoint's open files are invalid: {0}")]
    Invalid(#[from] rove_saved::Invalid),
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
        let env: Vec<String> = config.env.iter().map(|(k, v)| format!("{k}={v}")).collect();
        if let Some(text) = config.args.iter().chain(&env).find(|s| s.contains('\0')) {
            return Err(Error::Nul(text.clone()));
        }
        let (on_stdout, on_stderr) = match config.whole_lines {
            true => (Holding::UnfinishedLines, Holding::UnfinishedLines),
            false => (Holding::Floods, Holding::Nothing),
        };
        let mut table = Table::standard(config.max_descriptors);
        let inherit = || Process::inherit(&mut table, config.rank, config.whole_lines);
        let process = config.workdir.is_direct().then(inherit).transpose();
        let process = process.map_err(Error::io("take over", "the caller's files"))?;
        Ok(Wasi {
            rank: config.rank,
            args: config.args,
            env,
            volume: config.workdir,
            table: RwLock::new(table),
            pipes: Mutex::default(),
            umask: Mutex::new(process.as_ref().map(|process| process.first_umask)),
            process,
            stdin: Input::new(config.stdin),
            outputs: [
                Output::new(config.stdout, config.terminal[0], on_stdout),
                Output::new(config.stderr, config.terminal[1], on_stderr),
            ],
            monotonic_ns: config.monotonic_ns,
        })
    }

    /// Every thread must be paused, and the run must not be a direct one.
    pub fn save(&self) -> saved::Wasi {
        let mut state = saved::Wasi {
            stdin_offset: match &self.stdin {
                Input::File(open) => open.offset.lock().at,
                Input::Empty | Input::Stream(_) => 0,
            },
            output_offsets: self.output_offsets(),
            unfinished_lines: self.outputs.each_ref().map(|output| output.held().into()),
            terminal: self.outputs.each_ref().map(|output| output.terminal),
            umask: *self.umask.lock(),
            pipes: self.pipes.lock().save(),
            ..saved::Wasi::default()
        };
        self.table.read().save(&mut state);
        state
    }

    /// The home's volume must come from the same checkpoint.
    pub fn restore(mut config: Config, mut state: saved::Wasi) -> Result<Wasi, Error> {
        config.terminal = state.terminal;
        let table = Table::restore(config.max_descriptors, &mut state)?;
        let mut wasi = Wasi::new(config)?;
        *wasi.pipes.get_mut() = Pipes::restore(state.pipes, &table)?;
        *wasi.table.get_mut() = table;
        *wasi.umask.get_mut() = state.umask;
        for (output, held) in wasi.outputs.iter_mut().zip(state.unfinished_lines) {
            output.restore(held.into_vec(), (wasi.monotonic_ns)());
        }
        if let Input::File(open) = &mut wasi.stdin {
            open.offset.get_mut().set(state.stdin_offset);
        }
        Ok(wasi)
    }

    /// Drops the descriptors of a rank that has ended while others go on, and gives the files that
    /// the home must now close with [`Volume::end_rank`].
    pub fn take_open_files(&self) -> Vec<u64> {
        self.process.iter().for_each(Process::release_all_locks);
        self.table.write().remove_all()
    }

    /// A stream that is no terminal is of no kind that WASI knows.
    fn device_type(&self, device: Device) -> Filetype {
        match device {
            Device::Stdout if self.outputs[0].terminal => Filetype::CharacterDevice,
            Device::Stderr if self.outputs[1].terminal => Filetype::CharacterDevice,
            _ if device.is_stream() => Filetype::Unknown,
            _ => Filetype::CharacterDevice,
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
}
