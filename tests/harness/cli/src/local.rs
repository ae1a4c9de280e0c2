//! Runs `rove` in a folder of its own, and waits for conditions rather than for time.

use std::collections::BTreeMap;
use std::fs;
use std::io::{PipeWriter, Write};
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rove_test_support::{build_guest, repository, scratch, wait_until};
use rustix::process::{Resource, Rlimit, Signal, getrlimit, prlimit};
use tempfile::TempDir;

use crate::STOPPED;

pub fn source(path: &str) -> PathBuf {
    repository("tests/local").join(path)
}

/// The current folder of the commands that a test runs. Work directories go in its `tmp`.
pub struct Scene(TempDir);

impl Scene {
    pub fn empty() -> Scene {
        let scene = Scene(TempDir::new().unwrap());
        fs::create_dir(scene.path("tmp")).unwrap();
        scene
    }

    /// With `guests/NAME.c` built as `NAME.wasm`.
    pub fn with(guest: &str) -> Scene {
        let scene = Scene::empty();
        let module = build_guest(&source(&format!("guests/{guest}.c")));
        fs::copy(module, scene.path(&format!("{guest}.wasm"))).unwrap();
        scene
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The content of every file under a folder, by its path within.
    pub fn files(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let mut files = BTreeMap::new();
        for entry in fs::read_dir(self.path(folder)).unwrap() {
            let name = entry.unwrap().file_name().into_string().unwrap();
            let path = format!("{folder}/{name}");
            if self.path(&path).is_dir() {
                let within = self.files(&path).into_iter();
                files.extend(within.map(|(path, content)| (format!("{name}/{path}"), content)));
            } else {
                files.insert(name, fs::read(self.path(&path)).unwrap());
            }
        }
        files
    }

    pub fn copy(&self, from: &Path, to: &str) {
        let copied = Command::new("cp")
            .arg("-r")
            .args([from, &self.path(to)])
            .status();
        assert!(copied.unwrap().success());
    }

    pub fn work_directories(&self) -> usize {
        fs::read_dir(self.path("tmp")).unwrap().count()
    }

    /// `line` is split at spaces. The command's stdin is a pipe that stays open.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(rove_test_support::rove());
        command
            .args(line.split(' '))
            .current_dir(self.0.path())
            .stdin(Stdio::piped());
        command.env_clear().env("TMPDIR", self.path("tmp"));
        command.env("ROVE_CACHE", scratch("local"));
        // Without a PATH, `rove cc` would download LLVM.
        command.env("ROVE_MIRROR", self.path("no-mirror"));
        command
    }

    /// The guest stands at each gate until it is let through.
    pub fn start(&self, line: &str) -> Running {
        Running::start(&mut self.command(line))
    }

    /// With no input, so through every gate.
    #[track_caller]
    pub fn run(&self, line: &str, code: i32) -> Ended {
        self.start(line).finish(code)
    }

    /// Runs to the first gate, and stops there with a checkpoint.
    #[track_caller]
    pub fn stop_at_gate(&self, line: &str) -> Ended {
        let mut job = self.start(line);
        job.reach_gate(1);
        job.stop()
    }

    pub fn inspect(&self, name: &str) -> serde_json::Value {
        serde_json::from_slice(&self.run(&format!("inspect {name} --json"), 0).stdout).unwrap()
    }
}

/// A job, with the ways to steer one.
pub struct Running(rove_test_support::Running);

impl Deref for Running {
    type Target = rove_test_support::Running;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Running {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

pub struct Ended {
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Ended {
    pub fn text(&self) -> &str {
        str::from_utf8(&self.stdout).unwrap()
    }

    #[track_caller]
    pub fn says(&self, words: &str) -> &Ended {
        assert!(
            self.stderr.contains(words),
            "no {words:?} in: {}",
            self.stderr
        );
        self
    }
}

impl Running {
    pub fn start(command: &mut Command) -> Running {
        Running::start_with(command, None)
    }

    /// Its stdout goes to `pipe`, if there is one.
    pub fn start_with(command: &mut Command, pipe: Option<PipeWriter>) -> Running {
        Running(rove_test_support::Running::start_with(
            command,
            pipe.map(Stdio::from),
        ))
    }

    pub fn so_far(&self) -> Ended {
        Ended {
            stdout: self.stdout_bytes(),
            stderr: self.stderr(),
        }
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, holds: impl Fn(&Running) -> bool) {
        let held = wait_until(what, || {
            let (has_ended, held) = (self.code().is_some(), holds(self));
            (held || has_ended).then_some(held)
        });
        assert!(held, "the job has ended without {what}");
    }

    #[track_caller]
    pub fn until_it_says(&mut self, words: &str) {
        self.until(words, |job| job.so_far().stderr.contains(words));
    }

    #[track_caller]
    pub fn until_it_prints(&mut self) {
        self.until("output", |job| !job.so_far().stdout.is_empty());
    }

    #[track_caller]
    pub fn reach_gate(&mut self, number: u32) {
        self.until_it_says(&format!("gate {number}."));
    }

    /// A limit on the size of files fails writes as a full disk does.
    pub fn limit_file_size(&self, bytes: Option<u64>) {
        let maximum = getrlimit(Resource::Fsize).maximum;
        let current = bytes.or(maximum);
        prlimit(
            Some(self.pid()),
            Resource::Fsize,
            Rlimit { current, maximum },
        )
        .unwrap();
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.child.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    /// From the gate before it.
    #[track_caller]
    pub fn go_on_to_gate(&mut self, number: u32) {
        self.feed(b"x");
        self.reach_gate(number);
    }

    #[track_caller]
    pub fn checkpoint(&mut self, sequence: u32) {
        self.signal(Signal::USR1);
        self.until_it_says(&format!("saved checkpoint {sequence} "));
    }

    #[track_caller]
    pub fn stop(self) -> Ended {
        self.signal(Signal::TERM);
        self.wait(STOPPED)
    }

    #[track_caller]
    pub fn crash(self) -> Ended {
        self.signal(Signal::KILL);
        self.wait(-Signal::KILL.as_raw())
    }

    /// Ends the input, and waits.
    #[track_caller]
    pub fn finish(mut self, code: i32) -> Ended {
        drop(self.child.stdin.take());
        self.wait(code)
    }

    /// `code` is an exit code, or a signal's number negated.
    #[track_caller]
    pub fn wait(mut self, code: i32) -> Ended {
        assert_eq!(wait_until("the job to end", || self.code()), code);
        self.so_far()
    }
}
