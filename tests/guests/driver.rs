//! Runs a guest in this process, and takes it through checkpoints as an agent would.

use rove_checkpoint::{Directory, Manifest, Settings};
use rove_engine::{Event, Host, Job, Outcome, Stdin};
use rove_test_support::{build_guest, scratch};
use std::fs::File;
use std::path::Path;
use std::time::{Duration, Instant};
use tempfile::{NamedTempFile, TempDir};

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(15);

pub struct Guest {
    pub wasm: Vec<u8>,
    source: String,
}

impl Guest {
    pub fn build(source: &Path) -> Self {
        let wasm = std::fs::read(build_guest(source)).unwrap();
        Self {
            wasm,
            source: std::fs::read_to_string(source).unwrap(),
        }
    }

    pub fn directive(&self, name: &str) -> Option<&str> {
        let mut lines = self
            .source
            .lines()
            .map_while(|line| line.strip_prefix("// "));
        lines.find_map(|line| Some(line.strip_prefix(name)?.trim_start_matches(": ")))
    }

    pub fn number(&self, name: &str) -> Option<u32> {
        self.directive(name).map(|text| text.parse().unwrap())
    }

    pub fn settings(&self) -> Settings {
        let elastic = self.directive("elastic").is_some();
        let variables = self.directive("env").unwrap_or("").split_whitespace();
        let pairs = variables.filter_map(|variable| variable.split_once('='));
        Settings {
            name: "guest".into(),
            env: pairs
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
            threads: self
                .number("threads")
                .unwrap_or(if elastic { 64 } else { 4 }),
            elastic,
            memory_limit: self
                .number("memory")
                .map(|mebibytes| u64::from(mebibytes) << 20),
            ..Settings::default()
        }
    }

    /// Leaves the job paused before its first instruction.
    pub fn start(&self, cores: u32) -> Run {
        self.start_with(self.settings(), cores)
    }

    pub fn start_with(&self, settings: Settings, cores: u32) -> Run {
        let streams = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let (workdir, saved) = (folder(), folder());
        let job = Job::load(self.wasm.clone(), settings, host(&workdir, &streams, cores)).unwrap();
        let directory = Directory::create(saved.path()).unwrap();
        Run {
            job,
            directory,
            streams,
            workdir,
            _saved: saved,
        }
    }
}

pub struct Run {
    pub job: Job,
    pub directory: Directory,
    streams: [NamedTempFile; 2],
    workdir: TempDir,
    _saved: TempDir,
}

/// In memory where there is room: these tests take thousands of checkpoints, and each syncs.
fn folder() -> TempDir {
    let roomy = rustix::fs::statvfs("/dev/shm").is_ok_and(|fs| fs.f_bavail * fs.f_frsize > 1 << 30);
    if roomy {
        TempDir::new_in("/dev/shm")
    } else {
        TempDir::new()
    }
    .unwrap()
}

fn host(workdir: &TempDir, streams: &[NamedTempFile; 2], cores: u32) -> Host {
    let append = |stream| Box::new(File::options().append(true).open(stream).unwrap());
    Host {
        workdir: workdir.path().into(),
        cores,
        code_cache: Some(scratch("code")),
        stdin: Stdin::Empty,
        stdout: append(&streams[0]),
        stderr: append(&streams[1]),
        terminal: [true, false],
    }
}

impl Run {
    /// Lets the job run, and returns its outcome if it ends within `time`.
    pub fn run_for(&self, time: Duration) -> Option<Outcome> {
        let deadline = Instant::now() + time;
        self.job.resume();
        loop {
            if let Event::Ended(outcome) = self.job.wait(deadline - Instant::now())? {
                return Some(outcome);
            }
        }
    }

    /// Lets the job run until it has printed `words`.
    pub fn run_until(&self, words: &str) {
        let start = Instant::now();
        while !self.printed(0).contains(words) {
            let outcome = self.run_for(Duration::from_millis(1));
            let hopeful = outcome.is_none() && start.elapsed() < PATIENCE;
            assert!(
                hopeful || self.printed(0).contains(words),
                "no {words:?}: {outcome:?}"
            );
        }
    }

    pub fn printed(&self, stream: usize) -> String {
        std::fs::read_to_string(&self.streams[stream]).unwrap()
    }

    /// The outcome, stdout and stderr.
    pub fn finish(&mut self) -> (Outcome, String, String) {
        let outcome = self.run_for(PATIENCE).expect("the guest hangs");
        (outcome, self.printed(0), self.printed(1))
    }

    pub fn checkpoint(&self) -> Manifest {
        self.job.checkpoint(&self.directory).unwrap().0
    }

    /// Kills the job, cuts its output back, and rebuilds it, paused.
    pub fn restore(&mut self, manifest: &Manifest, cores: u32) {
        self.job.cancel();
        self.run_for(PATIENCE).expect("a cancelled job ends");
        for (stream, length) in self.streams.iter().zip(manifest.ranks[0].output) {
            stream.as_file().set_len(length).unwrap();
        }
        self.workdir = folder();
        let host = host(&self.workdir, &self.streams, cores);
        self.job = Job::restore(&self.directory, manifest, host).unwrap();
    }
}
