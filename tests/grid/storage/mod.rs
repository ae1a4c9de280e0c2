//! Other databases and stores, and clean-up.

mod cleaning;
mod downloads;
mod outages;
mod production;
mod refusals;

pub use crate::harness::Storage;
use crate::harness::{Grid, LONG_LEASE};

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
