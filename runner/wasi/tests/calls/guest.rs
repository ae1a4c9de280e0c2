//! Makes calls as a guest would: through words and a linear memory.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use rove_abi::{Args, Rank, ThreadId, Width};
use rove_memory::Memory;
use rove_wasi::saved::Progress;
use rove_wasi::{Config, Function, Outcome, Stdin, Volume, Wasi};

use crate::job::{HOME, HOSTS, Host, Job};

pub const ROOT: u64 = 3;
pub const MAX_DESCRIPTORS: u32 = 20;

pub mod errno {
    pub const AGAIN: i32 = 6;
    pub const BADF: i32 = 8;
    pub const EXIST: i32 = 20;
    pub const INVAL: i32 = 28;
    pub const ISDIR: i32 = 31;
    pub const LOOP: i32 = 32;
    pub const MFILE: i32 = 33;
    pub const NOENT: i32 = 44;
    pub const NOTDIR: i32 = 54;
    pub const NOTSOCK: i32 = 57;
    pub const PERM: i32 = 63;
    pub const SPIPE: i32 = 70;
}

/// A call's argument. Text stands for a pointer and a length.
#[derive(Clone, Copy)]
pub enum Arg<'a> {
    Word(u64),
    Text(&'a [u8]),
}

impl From<u64> for Arg<'_> {
    fn from(word: u64) -> Self {
        Arg::Word(word)
    }
}

impl<'a> From<&'a str> for Arg<'a> {
    fn from(text: &'a str) -> Self {
        Arg::Text(text.as_bytes())
    }
}

/// Calls a function to its end, and gives its error number as a `Result`.
macro_rules! call {
    ($guest:expr, $function:ident $(, $arg:expr)*) => {
        $guest.call(stringify!($function), &[$($crate::guest::Arg::from($arg)),*])
    };
}
pub(crate) use call;

#[derive(Clone, Default)]
pub struct Capture(pub Arc<Mutex<Vec<u8>>>);

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

// Everything lies above 2 GiB, where a pointer is a negative `i32`.
pub const RESULT: u64 = 1 << 31;
pub const VECTORS: u64 = RESULT + 0x100;
const TEXT: u64 = RESULT + 0x1000;
pub const DATA: u64 = RESULT + 0x10000;
pub const MEMORY_BYTES: u64 = DATA + (16 << 20);

/// Each guest is a rank of its own.
static RANKS: AtomicU32 = AtomicU32::new(0);

pub struct Guest {
    pub wasi: Wasi,
    pub job: Arc<Job>,
    pub host: Host,
    /// Other hosts hear from it only when a test says so, and not after each of its calls.
    pub is_silent: bool,
    pub clock: Arc<AtomicU64>,
    pub stdout: Capture,
    pub rank: Rank,
    pub width: Width,
    pub thread: ThreadId,
    pub progress: Option<Progress>,
    memory: Vec<u8>,
}

pub fn config(rank: Rank, volume: &Volume, clock: &Arc<AtomicU64>, stdout: &Capture) -> Config {
    let (workdir, clock) = (volume.clone(), clock.clone());
    Config {
        rank,
        args: vec!["app".into(), String::new(), "é b".into()],
        env: vec![("K".into(), "a=b".into())],
        workdir,
        stdin: Stdin::Empty,
        stdout: Box::new(stdout.clone()),
        stderr: Box::new(io::sink()),
        terminal: [false; 2],
        whole_lines: false,
        max_descriptors: MAX_DESCRIPTORS,
        monotonic_ns: Arc::new(move || clock.load(Ordering::Relaxed)),
    }
}

#[derive(Debug, PartialEq)]
pub struct Stat {
    pub inode: u64,
    pub links: u64,
    pub size: u64,
    pub modified: u64,
}

impl Guest {
    /// The only rank of a new job.
    pub fn on(host: Host) -> Guest {
        Guest::of(&Job::new(), host)
    }

    pub fn with(adjust: impl FnOnce(&mut Config)) -> Guest {
        Guest::build(&Job::new(), HOME, adjust)
    }

    pub fn of(job: &Arc<Job>, host: Host) -> Guest {
        Guest::build(job, host, |_| {})
    }

    fn build(job: &Arc<Job>, host: Host, adjust: impl FnOnce(&mut Config)) -> Guest {
        let (clock, stdout) = (Arc::default(), Capture::default());
        let rank = Rank(RANKS.fetch_add(1, Ordering::Relaxed));
        let mut config = config(rank, &job.volumes[host], &clock, &stdout);
        adjust(&mut config);
        let (wasi, memory) = (Wasi::new(config).unwrap(), vec![0; MEMORY_BYTES as usize]);
        Guest {
            wasi,
            job: job.clone(),
            host,
            is_silent: false,
            clock,
            stdout,
            rank,
            width: Width::Bits32,
            thread: ThreadId(0),
            progress: None,
            memory,
        }
    }

    pub fn workdir(&self) -> PathBuf {
        self.job.workdir()
    }

    pub fn migrate(&mut self) {
        self.migrate_with(|_| {});
    }

    pub fn migrate_with(&mut self, adjust: impl FnOnce(&mut Config)) {
        self.follow(&self.job.moved(), adjust);
    }

    /// Goes on in a job that has moved, on the host after its own.
    pub fn follow(&mut self, job: &Arc<Job>, adjust: impl FnOnce(&mut Config)) {
        (self.job, self.host) = (job.clone(), (self.host + 1) % HOSTS);
        let mut config = config(
            self.rank,
            &job.volumes[self.host],
            &self.clock,
            &self.stdout,
        );
        adjust(&mut config);
        let bytes = rmp_serde::to_vec_named(&(self.wasi.save(), self.progress)).unwrap();
        let state;
        (state, self.progress) = rmp_serde::from_slice(&bytes).unwrap();
        self.wasi = Wasi::restore(config, state).unwrap();
    }

    pub fn bytes(&mut self, at: u64, length: usize) -> &mut [u8] {
        &mut self.memory[at as usize..][..length]
    }

    pub fn put(&mut self, at: u64, bytes: &[u8]) {
        self.bytes(at, bytes.len()).copy_from_slice(bytes);
    }

    pub fn word(&mut self, at: u64) -> u64 {
        u64::from_le_bytes(self.bytes(at, 8).try_into().unwrap())
    }

    /// Makes one attempt at a call.
    pub fn attempt(&mut self, name: &str, words: &[u64]) -> Outcome {
        let (function, mut args) = (Function::named(name).unwrap(), Args::default());
        assert_eq!(words.len(), function.import().params(self.width).count());
        args[..words.len()].copy_from_slice(words);
        let memory = Memory::new(self.memory.as_mut_slice(), self.width);
        let outcome = (self.wasi).call(function, &args, memory, self.thread, &mut self.progress);
        let waits = matches!(
            outcome,
            Outcome::Retry { .. } | Outcome::Wait(_) | Outcome::Yield
        );
        assert!(function.import().pauses || !waits);
        if let Some(links) = self.job.links.as_ref().filter(|_| !self.is_silent) {
            links.tell_all(self.host);
        }
        outcome
    }

    /// Repeats a call for as long as it only waits for another host.
    pub fn step(&mut self, name: &str, words: &[u64]) -> Outcome {
        loop {
            match self.attempt(name, words) {
                Outcome::Wait(reply) => reply.wait(),
                outcome => return outcome,
            }
        }
    }

    /// Puts the texts into the memory.
    pub fn words(&mut self, args: &[Arg]) -> Vec<u64> {
        let (mut words, mut next_text) = (Vec::new(), TEXT);
        for arg in args {
            match *arg {
                Arg::Word(word) => words.push(word),
                Arg::Text(text) => {
                    self.put(next_text, text);
                    words.extend([next_text, text.len() as u64]);
                    next_text += text.len() as u64;
                }
            }
        }
        words
    }

    /// Gives the word at `RESULT`.
    pub fn call(&mut self, function: &str, args: &[Arg]) -> Result<u64, i32> {
        let words = self.words(args);
        self.put(RESULT, &[0; 8]);
        loop {
            match self.step(function, &words) {
                Outcome::Done(0) => return Ok(self.word(RESULT)),
                Outcome::Done(errno) => return Err(errno),
                Outcome::Retry { at_ns } => self.clock.store(at_ns, Ordering::Relaxed),
                other => panic!("{other:?}"),
            }
        }
    }

    /// `mode` has letters for read, write, create, exclusive, truncate, append, directory, and
    /// not following a link.
    pub fn open_at<'a>(
        &mut self,
        base: u64,
        path: impl Into<Arg<'a>>,
        mode: &str,
    ) -> Result<u64, i32> {
        let bits = |table: &[(char, u64)]| -> u64 {
            table
                .iter()
                .filter(|(letter, _)| mode.contains(*letter))
                .map(|(_, bit)| bit)
                .sum()
        };
        let how = bits(&[('c', 1), ('d', 2), ('x', 4), ('t', 8)]);
        let (rights, flags) = (bits(&[('r', 2), ('w', 64)]), bits(&[('a', 1)]));
        let follow = 1 - bits(&[('n', 1)]);
        call!(
            self,
            path_open,
            base,
            follow,
            path.into(),
            how,
            rights,
            0,
            flags,
            RESULT
        )
    }

    pub fn open(&mut self, path: &str, mode: &str) -> Result<u64, i32> {
        self.open_at(ROOT, path, mode)
    }

    /// Lays buffers of these lengths end to end at `DATA`.
    pub fn vectors(&mut self, lengths: &[usize]) -> u64 {
        let mut next = DATA as u32;
        for (at, &length) in (VECTORS..).step_by(8).zip(lengths) {
            self.put(
                at,
                [next.to_le_bytes(), (length as u32).to_le_bytes()].as_flattened(),
            );
            next += length as u32;
        }
        lengths.len() as u64
    }

    pub fn write(&mut self, fd: u64, text: &str) -> Result<u64, i32> {
        self.put(DATA, text.as_bytes());
        let count = self.vectors(&[text.len()]);
        call!(self, fd_write, fd, VECTORS, count, RESULT)
    }

    pub fn read(&mut self, fd: u64, most: usize) -> Result<String, i32> {
        let count = self.vectors(&[0, most]);
        let length = call!(self, fd_read, fd, VECTORS, count, RESULT)?;
        Ok(String::from_utf8_lossy(self.bytes(DATA, length as usize)).into())
    }

    pub fn create(&mut self, path: &str, text: &str) {
        let fd = self.open(path, "wct").unwrap();
        self.write(fd, text).unwrap();
        call!(self, fd_close, fd).unwrap();
    }

    pub fn content(&self, path: &str) -> String {
        // It waits for the writes that have reached the home.
        drop(self.job.volumes[HOME].freeze());
        std::fs::read_to_string(self.workdir().join(path)).unwrap()
    }

    fn last_stat(&mut self) -> Stat {
        let [inode, links, size, modified] = [8, 24, 32, 48].map(|at| self.word(RESULT + at));
        Stat {
            inode,
            links,
            size,
            modified,
        }
    }

    pub fn stat(&mut self, path: &str) -> Result<Stat, i32> {
        call!(self, path_filestat_get, ROOT, 1, path, RESULT).map(|_| self.last_stat())
    }

    pub fn fstat(&mut self, fd: u64) -> Stat {
        call!(self, fd_filestat_get, fd, RESULT).unwrap();
        self.last_stat()
    }

    /// The entry at `cookie`, which moves on: its name and inode.
    pub fn next_entry(&mut self, fd: u64, cookie: &mut u64) -> Option<(String, u64)> {
        if call!(self, fd_readdir, fd, DATA, 40, *cookie, RESULT).unwrap() == 0 {
            return None;
        }
        *cookie = self.word(DATA);
        let length = self.word(DATA + 16) as u32 as usize;
        let name = String::from_utf8_lossy(self.bytes(DATA + 24, length)).into();
        Some((name, self.word(DATA + 8)))
    }
}
