//! Dry runs, draining, downloads, progress bars and completions.

use std::process::Command;

use rove_protocol::rest::{Checkpoint, DryRun, EventKind, Host, HostState};
use rove_test_cli::grid::{Grid, LONG_LEASE, guest, start, until};

use super::spawn_on_terminal;

#[test]
fn a_dry_run_tells_the_effect_and_changes_nothing() {
    let grid = Grid::new(&["a", "b"]);
    let id = grid.start_steps(&[]);
    let moved: DryRun = grid.json(&["migrate", &id, "--to", "b", "--dry-run"]);
    assert_eq!(
        [
            &moved.preview.before[0].host,
            &moved.preview.placement[0].host
        ],
        ["a", "b"]
    );
    let effect = until("a prediction", || {
        grid.json::<DryRun>(&["resize", &id, "--cores", "2", "--dry-run"])
            .effect
    });
    assert!((effect.speedup - effect.seconds_now / effect.seconds_then).abs() < 1e-6);
    let resized = grid
        .rove(&["resize", &id, "--cores", "2", "--dry-run"])
        .succeeds();
    assert!(
        resized.contains("then         host a: rank 0 on 2 cores"),
        "{resized}"
    );
    grid.rove(&["migrate", &id, "--to", "c", "--dry-run"])
        .fails(125, "no host");
    for path in ["migrate?dryrun=true", "cancel?dry_run=true"] {
        grid.curl(&format!("/jobs/{id}/{path}"), &["-d", r#"{"to": "b"}"#])
            .is_problem(400, "bad_request", "unknown field");
    }
    assert!(
        grid.events(&id)
            .iter()
            .all(|event| event.kind != EventKind::Requested)
    );

    grid.rove(&["migrate", &id, "--to", "b"])
        .fails(0, "stood still for");
}

#[test]
fn drain_returns_once_the_host_is_empty() {
    let grid = Grid::new(&["a", "b"]);
    let id = grid.start_steps(&[]);
    let host: Host = grid.json(&["drain", "a"]);
    assert_eq!((host.state, host.jobs), (HostState::Drained, vec![]));
    assert_eq!(grid.job(&id).hosts, ["b"]);
    assert!(grid.rove(&["hosts"]).succeeds().contains("drained"));
    grid.rove(&["undrain", "a"]).fails(0, "host a is up");
    grid.rove(&["drain", "c"]).fails(125, "there is no host");
    grid.rove(&["drain", "../jobs"])
        .fails(2, "cannot name a host");
}

#[test]
fn a_fetched_checkpoint_goes_on_under_restore() {
    let grid = Grid::new(&["a"]);
    let id = grid.start_steps(&[]);
    grid.rove(&["fetch", &id, "--checkpoint", "--output", "first"])
        .fails(0, "fetched checkpoint 1");
    for _ in 0..2 {
        grid.rove(&["checkpoint", &id]).succeeds();
    }
    grid.rove(&["fetch", &id, "--checkpoint=1"])
        .fails(125, "keeps only 2 and 3");
    assert_eq!(
        grid.json::<Checkpoint>(&["fetch", "--checkpoint", &id])
            .number,
        3
    );
    grid.rove(&["fetch", &id, "--checkpoint=2"])
        .fails(125, "not empty");
    grid.rove(&["restore", "steps.checkpoint", "--stop-after", "50ms"])
        .fails(75, "");
}

#[test]
fn a_progress_bar_shows_only_on_a_terminal() {
    let grid = Grid::new(&["a"]);
    std::fs::copy(guest("act"), grid.path("act.wasm")).unwrap();
    let shown = spawn_on_terminal(&grid, "submit act.wasm -- write file x")
        .finish()
        .succeeds();
    assert!(shown.contains("sending"), "{shown:?}");
    grid.rove(&["wait", "1"]).succeeds();
    let shown = spawn_on_terminal(&grid, "fetch 1").finish().succeeds();
    assert!(shown.contains("fetching"), "{shown:?}");
    assert_eq!(
        grid.rove(&["fetch", "1"]).stderr,
        "rove: fetched 1 file into \"act.out\"\n"
    );
}

#[test]
fn bash_completes_commands_and_flags() {
    let grid = Grid::unstarted(LONG_LEASE);
    grid.write("script", grid.rove(&["completions", "bash"]).succeeds());
    let complete = |words: &str| {
        let line = format!(
            "source ./script; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); \
             _rove rove ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[*]}}"
        );
        let mut bash = Command::new("bash");
        start(bash.args(["-c", &line]).current_dir(grid.path("")))
            .finish()
            .succeeds()
    };
    assert_eq!(complete("rove che"), "checkpoint\n");
    assert_eq!(complete("rove token rev"), "revoke\n");
    assert_eq!(complete("rove migrate --dr"), "--dry-run\n");
}
