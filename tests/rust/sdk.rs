//! What `rove-guest` promises.

use rove_protocol::rest::Job;
use rove_test_cli::STOPPED;
use rove_test_cli::grid::{self, Grid};
use rustix::process::Signal;

use crate::{module, scene_with};

#[test]
fn reductions_have_the_same_bits_on_any_threads_and_natively() {
    let (scene, native) = (scene_with("probe"), rove_test_sums::sums());
    for shape in [
        "--cores 1",
        "--cores 2",
        "--cores 7",
        "--threads 7 --cores 2",
    ] {
        let ended = scene.run(&format!("run probe.wasm {shape} -- sums"), 0);
        assert_eq!(ended.text(), native, "{shape}");
    }
}

#[test]
fn a_running_loop_is_divided_anew_after_a_restore_on_more_cores() {
    let scene = scene_with("probe");
    let mut job = scene.start("run probe.wasm --elastic --cores 1 --checkpoint saved -- grow");
    job.until_it_prints();
    assert_eq!(job.stop().text(), "begun on 1 of 64\n");
    // Without another core, no other thread joins.
    scene.run("restore saved --stop-after 100ms", STOPPED);
    let ended = scene.run("restore saved --cores 2", 0);
    assert_eq!(ended.text(), "499999500000 by 2 threads\n");
}

#[test]
fn a_running_loop_takes_up_a_core_from_a_resize() {
    let (grid, probe) = (Grid::new(&["a"]), module("probe"));
    let submit = [
        "submit",
        probe.to_str().unwrap(),
        "--threads",
        "2",
        "--cores",
        "1",
        "--",
        "grow",
    ];
    let id = grid.rove(&submit).succeeds().trim().to_owned();
    grid::until("the loop", || {
        grid.logs(&id).contains("begun").then_some(())
    });
    grid.rove(&["resize", &id, "--cores", "2"]).succeeds();
    grid.rove(&["wait", &id]).succeeds();
    assert_eq!(
        grid.logs(&id),
        "begun on 1 of 2\n499999500000 by 2 threads\n"
    );
    assert_eq!(grid.job(&id).checkpoints, 0);
}

#[test]
fn a_requested_checkpoint_is_taken_at_the_request() {
    let scene = scene_with("probe");
    let mut job = scene.start("run probe.wasm --checkpoint saved -- request");
    job.reach_gate(1);
    assert_eq!(job.crash().text(), "before\nafter\n");
    assert_eq!(scene.run("restore saved", 0).text(), "after\n");
    // With nowhere to put one, the job goes on.
    assert_eq!(
        scene.run("run probe.wasm -- request", 0).text(),
        "before\nafter\n"
    );
}

#[test]
fn no_checkpoint_lands_inside_the_scope() {
    let scene = scene_with("probe");
    let mut job = scene.start("run probe.wasm --threads 2 --checkpoint saved -- defer");
    job.reach_gate(1);
    job.signal(Signal::TERM);
    job.feed(b"x");
    assert_eq!(job.wait(STOPPED).text(), "inside\n");
    assert_eq!(scene.run("restore saved", 0).text(), "outside\n");
}

#[test]
fn a_request_inside_the_scope_is_served_after_it() {
    let scene = scene_with("probe");
    let mut job = scene.start("run probe.wasm --checkpoint saved -- request-in-scope");
    job.until("a checkpoint", |_| {
        scene.path("saved/manifest-00000001").exists()
    });
    assert_eq!(job.crash().text(), "inside\n");
    assert_eq!(scene.run("restore saved", 0).text(), "");
}

#[test]
fn a_panic_on_a_worker_ends_the_job_with_its_message() {
    let ended = scene_with("probe").run("run probe.wasm --cores 2 -- panic", 134);
    ended.says("panicked at").says("the mesh is tangled");
    ended.says("in rove_guest::parallel::pool::serve\n");
}

#[test]
fn status_shows_the_progress_and_the_time_left() {
    let (grid, probe) = (Grid::new(&["a"]), module("probe"));
    let submit = ["submit", probe.to_str().unwrap(), "--", "progress"];
    let id = grid.rove(&submit).succeeds().trim().to_owned();
    let left = |job: &Job| job.usage.progress.as_ref()?.seconds_left;
    let job = grid.until_job(&id, |job| left(job).is_some());
    // Two threads sleep through 4,000 items, for at least a second each.
    assert!(left(&job).unwrap() > 1500.0, "{job:?}");
    let status = grid.rove(&["status", &id]).succeeds();
    let line = status
        .lines()
        .find(|line| line.contains("progress"))
        .unwrap();
    assert!(
        line.contains(" of 4000 (") && line.ends_with(" left"),
        "{status}"
    );
}
