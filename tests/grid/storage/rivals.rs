//! Two servers on one bucket, each with its own copy of the database.

use std::fs;

use rove_test_cli::grid::{Grid, start, until};
use rove_test_support::{Finished, Running, S3, repository};

use super::{Storage, grid_on, stop_server};

fn spawn_server_in(grid: &Grid, data: &str, flags: &[&str]) -> Running {
    let mut command = grid.command(&["server", "--listen", "127.0.0.1:0", "--data", data]);
    start(command.args(flags).envs(grid.storage.environment()))
}

fn start_server_in(grid: &Grid, data: &str, flags: &[&str]) -> Running {
    let mut server = spawn_server_in(grid, data, flags);
    until("a server", || {
        assert_eq!(server.code(), None, "{}", server.stderr());
        server.stderr().contains("listening").then_some(())
    });
    server
}

/// It must exit in a way after which the systemd unit leaves it alone.
#[track_caller]
fn stays_down(grid: &Grid, data: &str, flags: &[&str]) -> Finished {
    let unit = fs::read_to_string(repository("packaging/rove-server.service")).unwrap();
    let mut settings = unit.lines();
    let code = settings.find_map(|it| it.strip_prefix("RestartPreventExitStatus="));
    let claim = grid.blob("grid.json");
    let refused = spawn_server_in(grid, data, flags).finish();
    refused.fails(code.unwrap().parse().unwrap(), "has taken it over");
    assert_eq!(grid.blob("grid.json"), claim);
    refused
}

/// The server is stopped, and the folder `copy` has its database.
fn with_copy() -> Grid {
    let storage = Storage {
        database: None,
        bucket: Some(S3::create()),
    };
    let mut grid = grid_on(storage, &[]);
    stop_server(&mut grid);
    grid.write(
        "copy/rove.db",
        fs::read(grid.path("rove/server/rove.db")).unwrap(),
    );
    grid
}

#[test]
fn a_superseded_server_stays_down_until_its_operator_brings_it_back() {
    let mut grid = with_copy();
    grid.start_server();
    let copy = start_server_in(&grid, "copy", &[]);
    (grid.server.take().unwrap().finish()).fails(125, "another server has taken over");
    let refused = stays_down(&grid, "rove/server", &[]);
    // As in a container, whose machine has a new name at each start.
    fs::rename(grid.path("rove/server"), grid.path("moved")).unwrap();
    stays_down(&grid, "moved", &[]);

    let claim = refused.stderr.trim_end().rsplit(' ').next().unwrap();
    let flags = ["--take-over-store", claim];
    let _back = start_server_in(&grid, "moved", &flags);
    copy.finish().fails(125, "another server has taken over");
    stays_down(&grid, "copy", &flags);
}

#[test]
fn a_server_that_was_replaced_while_it_was_down_stays_down() {
    let grid = with_copy();
    let _copy = start_server_in(&grid, "copy", &[]);
    stays_down(&grid, "rove/server", &[]);
}
