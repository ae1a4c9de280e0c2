//! A scratch folder in which to build and run guests with the real `rove`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rove_test_support::{Finished, finish, repository, rove};
use tempfile::TempDir;

use crate::STOPPED;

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
            if entry.path().is_file() {
                fs::copy(entry.path(), folder.0.path().join(entry.file_name())).unwrap();
            }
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

    /// A program and its words, with the folder of `rove setup --bin` first on the PATH.
    pub fn on_path(&self, words: &str) -> Command {
        let commands = self.rove("setup --bin").succeeds();
        let path = format!("{}:{}", commands.trim_end(), std::env::var("PATH").unwrap());
        let (program, words) = words.split_once(' ').unwrap_or((words, ""));
        let mut command = self.command(program, words);
        command.env("PATH", path);
        command
    }

    pub fn rove(&self, words: &str) -> Finished {
        finish(&mut self.command(rove(), words))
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
