//! Other databases and stores, and clean-up.

mod absence;
mod accounting;
mod behind;
mod cleaning;
mod downloads;
mod fetching;
mod keeping;
mod outages;
mod production;
mod refusals;
mod rivals;

use rustix::process::Signal;

pub use crate::harness::Storage;
use crate::harness::{Grid, LONG_LEASE, signal, until};

impl Grid {
    pub fn on(storage: Storage, hosts: &[&str]) -> Self {
        let mut grid = Self::unstarted(LONG_LEASE);
        grid.storage = storage;
        grid.start_server();
        hosts.iter().for_each(|host| grid.start_agent(host));
        grid
    }

    /// Kills the server, and starts one that has nothing of the data folder.
    fn replace_server(&mut self) {
        self.server = None;
        std::fs::remove_dir_all(self.path("rove/server")).unwrap();
        self.start_server();
    }

    /// As its operator would.
    fn stop_server(&mut self) {
        let server = self.server.take().unwrap();
        signal(server.child.id(), Signal::TERM);
        server.finish().succeeds();
    }

    fn server_log(&self) -> String {
        self.server.as_ref().unwrap().stderr()
    }

    #[track_caller]
    fn until_gone(&self, parent: &str) {
        until(&format!("{parent} to go"), || {
            self.blobs(parent).is_empty().then_some(())
        });
    }

    /// Restarts the server, and returns once it has cleaned up after the job. It counts a job's
    /// bytes only then.
    fn restart_and_sweep(&mut self, id: &str) {
        self.server = None;
        self.start_server();
        self.until_counted(id);
    }

    fn bytes_under(&self, parent: &str) -> u64 {
        let size = |key: &String| self.blob(key).map_or(0, |it| it.len() as u64);
        self.blobs(parent).iter().map(size).sum()
    }

    /// For a job that has all the parts that the store has.
    #[track_caller]
    fn until_counted(&self, id: &str) -> u64 {
        until("the job's bytes to be counted", || {
            let bytes = self.bytes_under(&format!("jobs/{id}")) + self.bytes_under("parts");
            (self.job(id).stored_bytes == bytes).then_some(bytes)
        })
    }

    /// Gives the answer's headers, in lower case, and its body.
    #[track_caller]
    fn get(&self, path: &str) -> (String, String) {
        let reply = self.curl(path, &["-D", "headers"]);
        assert_eq!(reply.status, 200, "{reply:?}");
        (self.read("headers").to_lowercase(), reply.body)
    }

    /// Gives the folder that a checkpoint's archive holds.
    #[track_caller]
    fn unpack(&self, archive: &str, id: &str, number: u64) -> String {
        let mut tar = std::process::Command::new("tar");
        rove_test_support::finish(tar.current_dir(self.path("")).args(["-xf", archive])).succeeds();
        format!("job-{id}-checkpoint-{number}")
    }
}

/// What `act flood` prints.
fn flood(lines: usize) -> String {
    (0..lines).map(|line| format!("{line:063}\n")).collect()
}

/// Makes a test of the default storage and one of PostgreSQL with S3, from a function of either.
macro_rules! on_both {
    ($($name:ident),+) => {$(
        mod $name {
            #[test]
            fn by_default() {
                super::$name(crate::storage::Storage::default());
            }

            #[test]
            fn in_production() {
                super::$name(crate::storage::Storage::production());
            }
        }
    )+};
}
use on_both;
