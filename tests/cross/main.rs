//! Jobs that move between this machine and an aarch64 agent under qemu. `make test-cross` runs it.

use rove_protocol::rest::{EventKind, Host};
use rove_test_cli::grid::Grid;

const QEMU: &str = "qemu-aarch64 -L /usr/aarch64-linux-gnu";

/// Host a is native, and host arm is emulated.
fn mixed_grid() -> Grid {
    let binary = std::env::var("ROVE_AARCH64")
        .expect("ROVE_AARCH64 must name a binary from scripts/build-cross.sh: run make test-cross");
    let mut grid = Grid::new(&["a"]);
    let mut program: Vec<&str> = QEMU.split(' ').collect();
    program.push(&binary);
    // Under qemu one build of rove cannot be told from another, so no compiled code is kept.
    let cache = grid.path("cache").display().to_string();
    grid.environment.insert("ROVE_CACHE".into(), cache);
    grid.start_agent_as(&program, "arm", &["--launcher", QEMU]);
    grid.environment.remove("ROVE_CACHE");
    let hosts: Vec<Host> = grid.json(&["hosts"]);
    let architectures: Vec<&str> = hosts.iter().map(|host| host.arch.as_str()).collect();
    assert_eq!(architectures, ["x86_64", "aarch64"]);
    grid
}

/// Returns once the job has computed for a while on just these hosts.
fn visit(grid: &Grid, id: &str, hosts: &str) {
    grid.rove(&["migrate", id, "--to", hosts]).succeeds();
    let mut found = grid.job(id).hosts;
    found.sort();
    assert_eq!(found.join(","), hosts);
    grid.until_more_lines(id, 0, 20);
}

/// A job that went back to a checkpoint could have the right result without having moved.
fn assert_only_moved(grid: &Grid, id: &str, times: usize) {
    let events = grid.events(id);
    let count =
        |wanted: fn(&EventKind) -> bool| events.iter().filter(|event| wanted(&event.kind)).count();
    let moves = count(|kind| matches!(kind, EventKind::Migrated { .. }));
    let setbacks = count(|kind| matches!(kind, EventKind::Interrupted));
    assert_eq!((moves, setbacks), (times, 0), "{events:?}");
}

#[test]
fn an_openmp_job_goes_to_aarch64_and_back_inside_its_region() {
    visit_inside_region("pendulums");
}

#[test]
fn a_fortran_job_goes_to_aarch64_and_back_with_its_open_units() {
    visit_inside_region("orbits");
}

fn visit_inside_region(guest: &str) {
    let grid = mixed_grid();
    let id = grid.start_stepping(guest, &[]);
    visit(&grid, &id, "arm");
    grid.rove(&["resize", &id, "--cores", "2"]).succeeds();
    grid.until_more_lines(&id, 0, 100);
    visit(&grid, &id, "a");
    grid.stop_and_verify(&id);
    assert_only_moved(&grid, &id, 2);
    for event in grid.events(&id) {
        if let EventKind::Migrated {
            in_parallel_region, ..
        } = event.kind
        {
            assert!(in_parallel_region, "{event:?}");
        }
    }
}

#[test]
fn an_mpi_job_goes_to_aarch64_and_back_and_spans_both() {
    let grid = mixed_grid();
    let id = grid.start_rounds("-n 4 -c 2 --host a", &[]);
    for hosts in ["arm", "a", "a,arm"] {
        visit(&grid, &id, hosts);
    }
    grid.rove(&["checkpoint", &id]).succeeds();
    grid.stop_and_verify_rounds(&id);
    assert_only_moved(&grid, &id, 3);
}

#[test]
fn an_mpi_job_starts_on_both() {
    let grid = mixed_grid();
    // Under qemu, compiling may take longer than the other waits allow.
    grid.write("seed.txt", "");
    let first = grid.submit("rounds", &["--host", "arm", "--input", "seed.txt"], &["1"]);
    grid.rove(&["wait", &first]).succeeds();
    let id = grid.start_rounds("-n 4 -c 4 --host arm --host a", &[]);
    assert_eq!(grid.job(&id).hosts.len(), 2);
    grid.until_more_lines(&id, 3, 20);
    grid.stop_and_verify_rounds(&id);
    assert_only_moved(&grid, &id, 0);
}

#[test]
fn a_job_past_4_gib_keeps_its_rounding_mode_and_its_flags() {
    let grid = mixed_grid();
    let id = grid.submit("past_4_gib", &["--cores", "1", "--host", "a"], &[]);
    grid.until_more_lines(&id, 0, 5);
    for hosts in ["arm", "a"] {
        visit(&grid, &id, hosts);
    }
    assert_only_moved(&grid, &id, 2);
}
