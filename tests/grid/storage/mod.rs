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

pub use rove_test_cli::grid::Storage;
use rove_test_cli::grid::{Grid, LONG_LEASE, signal, until};

pub fn grid_on(storage: Storage, hosts: &[&str]) -> Grid {
    let mut grid = Grid::unstarted(LONG_LEASE);
    grid.storage = storage;
    grid.start_server();
    hosts.iter().for_each(|host| grid.start_agent(host));
    grid
}

/// Kills the server, and starts one that has nothing of the data folder.
fn replace_server(grid: &mut Grid) {
    grid.server = None;
    std::fs::remove_dir_all(grid.path("rove/server")).unwrap();
    grid.start_server();
}

/// As its operator would.
fn stop_server(grid: &mut Grid) {
    let server = grid.server.take().unwrap();
    signal(server.child.id(), Signal::TERM);
    server.finish().succeeds();
}

fn server_log(grid: &Grid) -> String {
    grid.server.as_ref().unwrap().stderr()
}

#[track_caller]
fn until_gone(grid: &Grid, parent: &str) {
    until(&format!("{parent} to go"), || {
        grid.blobs(parent).is_empty().then_some(())
    });
}

/// Restarts the server, and returns once it has cleaned up after the job. It counts a job's
/// bytes only then.
fn restart_and_sweep(grid: &mut Grid, id: &str) {
    grid.server = None;
    grid.start_server();
    until_counted(grid, id);
}

fn bytes_under(grid: &Grid, parent: &str) -> u64 {
    let size = |key: &String| grid.blob(key).map_or(0, |it| it.len() as u64);
    grid.blobs(parent).iter().map(size).sum()
}

/// For a job that has all the parts that the store has.
#[track_caller]
fn until_counted(grid: &Grid, id: &str) -> u64 {
    until("the job's bytes to be counted", || {
        let bytes = bytes_under(grid, &format!("jobs/{id}")) + bytes_under(grid, "parts");
        (grid.job(id).stored_bytes == bytes).then_some(bytes)
    })
}

/// Gives the answer's headers, in lower case, and its body.
#[track_caller]
fn get(grid: &Grid, path: &str) -> (String, String) {
    let reply = grid.curl(path, &["-D", "headers"]);
    assert_eq!(reply.status, 200, "{reply:?}");
    (grid.read("headers").to_lowercase(), reply.body)
}

/// Gives the folder that a checkpoint's archive holds.
#[track_caller]
fn unpack(grid: &Grid, archive: &str, id: &str, number: u64) -> String {
    let mut tar = std::process::Command::new("tar");
    rove_test_support::finish(tar.current_dir(grid.path("")).args(["-xf", archive])).succeeds();
    format!("job-{id}-checkpoint-{number}")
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
