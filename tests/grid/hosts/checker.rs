//! The server's module checker has the guards of a runner.

use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use rove_test_cli::grid::{Grid, LONG_LEASE, start, until};
use rove_test_support::Running;

use crate::access::start_server_through;

const SECRET_FILE: &str = "CHECKER_SECRET_FILE";

#[test]
fn the_checker_is_confined_before_it_reads_a_module() {
    let grid = Grid::unstarted(LONG_LEASE);
    let checker = Running::start(grid.command(&["check-module"]).stdin(Stdio::piped()));
    let path = format!("/proc/{}/status", checker.child.id());
    let filters = |path: &str| {
        let status = fs::read_to_string(path).unwrap();
        let line = status
            .lines()
            .find_map(|it| it.strip_prefix("Seccomp_filters:"));
        line.unwrap().trim().parse::<u32>().unwrap()
    };
    until("its filter", || {
        (filters(&path) > filters("/proc/self/status")).then_some(())
    });
}

#[test]
fn a_process_with_the_checker_s_guards_has_no_files_sockets_or_programs() {
    if let Some(file) = std::env::var_os(SECRET_FILE).map(PathBuf::from) {
        assert_eq!(rove_agent::confine::to_standard_streams().unwrap(), [""; 0]);
        assert_eq!(
            fs::read(&file).unwrap_err().kind(),
            ErrorKind::PermissionDenied
        );
        let written = fs::write(file.with_extension("new"), "");
        assert_eq!(written.unwrap_err().kind(), ErrorKind::PermissionDenied);
        let refusals = [
            TcpListener::bind("127.0.0.1:0").unwrap_err(),
            Command::new("/bin/true").status().unwrap_err(),
        ];
        assert_eq!(refusals.map(|it| it.kind()), [ErrorKind::Unsupported; 2]);
        return;
    }
    let grid = Grid::unstarted(LONG_LEASE);
    grid.write("token", "secret");
    let mut again = Command::new(std::env::current_exe().unwrap());
    again.args(["--exact", std::thread::current().name().unwrap()]);
    let ran = start(again.env(SECRET_FILE, grid.path("token"))).finish();
    assert!(ran.succeeds().contains("1 passed"));
}

#[test]
fn a_server_on_an_old_kernel_checks_modules_and_names_the_missing_guards() {
    let mut grid = Grid::unstarted(LONG_LEASE);
    let launcher = super::compile_c(&grid, "old_kernel", &[]);
    start_server_through(&mut grid, &[launcher.to_str().unwrap()]);
    grid.submit("act", &[], &[]);
    for missing in ["Landlock is missing", "seccomp is missing"] {
        super::until_logged(grid.server.as_ref().unwrap(), missing);
    }
}
