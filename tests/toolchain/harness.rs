//! A scratch folder in which to build and run guests with the real `rove`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

pub const ROVE: &str = env!("CARGO_BIN_EXE_rove");
pub const STOPPED: i32 = 75;
pub const TRAPPED: i32 = 134;

/// Only against hangs. The first test to compile may have to build the libraries.
const PATIENCE: Duration = Duration::from_secs(1200);

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

pub fn wait_until<T>(what: &str, mut ready: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = ready() {
            return value;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    /// Returns stdout.
    #[track_caller]
    pub fn succeeds(self) -> String {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn fails(&self, code: i32, words: &str) {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        assert!(
            self.stderr.contains(words),
            "no {words:?} in: {}",
            self.stderr
        );
    }
}

/// A process with its output in files. It ends with the test.
pub struct Running {
    pub child: Child,
    output: TempDir,
}

impl Running {
    pub fn start(command: &mut Command) -> Running {
        let output = TempDir::new().unwrap();
        let file = |name| File::create(output.path().join(name)).unwrap();
        let child = command
            .stdout(file("stdout"))
            .stderr(file("stderr"))
            .spawn()
            .unwrap();
        Running { child, output }
    }

    pub fn read(&self, stream: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.output.path().join(stream)).unwrap()).into_owned()
    }

    pub fn finish(mut self) -> Finished {
        let status = wait_until("a process to end", || self.child.try_wait().unwrap());
        Finished {
            code: status.code(),
            stdout: self.read("stdout"),
            stderr: self.read("stderr"),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

pub fn finish(command: &mut Command) -> Finished {
    Running::start(command).finish()
}

pub struct Folder(TempDir);

impl Folder {
    /// A folder with these files and contents.
    pub fn with(files: &[(&str, &str)]) -> Folder {
        let folder = Folder(TempDir::with_prefix("rove test ").unwrap());
        for (name, text) in files {
            fs::write(folder.path(name), text).unwrap();
        }
        folder
    }

    /// A folder with the files of one in the repository.
    pub fn copy_of(path: &str) -> Folder {
        let folder = Folder::with(&[]);
        for entry in fs::read_dir(repository(path)).unwrap() {
            let entry = entry.unwrap();
            fs::copy(entry.path(), folder.0.path().join(entry.file_name())).unwrap();
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// `words` are split at spaces.
    pub fn command(&self, program: impl AsRef<Path>, words: &str) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .args(words.split_whitespace())
            .current_dir(&self.0)
            .stdin(Stdio::null());
        for variable in ["MAKEFLAGS", "MFLAGS", "OMP_NUM_THREADS", "OMP_DYNAMIC"] {
            command.env_remove(variable);
        }
        command
    }

    pub fn rove(&self, words: &str) -> Finished {
        finish(&mut self.command(ROVE, words))
    }

    /// Runs a job with four threads, stopping and restoring it on one core and two in turn.
    /// Returns all that it printed.
    pub fn run_with_stops(&self, module: &str, arguments: &str) -> String {
        let stop = "--stop-after 20ms";
        let mut part = self.rove(&format!(
            "run {module} --threads 4 --cores 2 --checkpoint saved {stop} -- {arguments}"
        ));
        assert_eq!(part.code, Some(STOPPED), "it was never stopped: {part:?}");
        let mut printed = String::new();
        for cores in [1, 2].into_iter().cycle() {
            if part.code != Some(STOPPED) {
                break;
            }
            printed += &part.stdout;
            part = self.rove(&format!("restore saved --cores {cores} {stop}"));
        }
        printed + &part.succeeds()
    }
}
