//! A job that did not succeed keeps its work until it is removed.

use rove_protocol::rest::{Checkpoint, JobState};
use rove_test_cli::grid::{Grid, until};

use super::absence::verify_undisturbed_resume;
use super::{Storage, get, grid_on, restart_and_sweep, until_counted, until_gone};

super::on_both!(
    a_cancelled_job_keeps_its_uploads_files_and_checkpoints_until_rm,
    a_resumed_job_logs_each_line_once_and_replaces_its_result
);

fn a_cancelled_job_keeps_its_uploads_files_and_checkpoints_until_rm(storage: Storage) {
    let mut grid = grid_on(storage, &["a"]);
    grid.write("data", "an input\n");
    let id = grid.start_steps(&["--input", "data"]);
    for _ in 0..3 {
        grid.rove(&["checkpoint", &id]).succeeds();
    }
    let parts = grid.blobs("parts");
    grid.rove(&["cancel", &id]).succeeds();
    restart_and_sweep(&mut grid, &id);

    let job = grid.job(&id);
    assert_eq!((job.state, job.resumable), (JobState::Cancelled, true));
    assert_eq!(grid.blobs("parts"), parts);
    assert_eq!(grid.stored_manifests(&id).unwrap().len(), 2);
    let fetched: Checkpoint = grid.json(&["fetch", &id, "--checkpoint"]);
    assert_eq!(Some(fetched.number), job.last_checkpoint);
    (grid.rove(&["restore", "steps.checkpoint", "--stop-after", "50ms"])).fails(75, "");
    grid.rove(&["fetch", &id]).fails(0, "fetched 1 file");

    grid.rove(&["rm", &id]).succeeds();
    until_gone(&grid, "jobs");
    until_gone(&grid, "parts");
}

fn a_resumed_job_logs_each_line_once_and_replaces_its_result(storage: Storage) {
    let mut grid = grid_on(storage, &["a"]);
    let id = grid.start_steps(&[]);
    let is_from_checkpoint = |grid: &Grid| {
        let (headers, _) = get(grid, &format!("/jobs/{id}/files"));
        headers.contains("x-checkpoint")
    };
    for round in 0..2 {
        grid.rove(&["checkpoint", &id]).succeeds();
        grid.until_more_output(&id);
        grid.rove(&["cancel", &id]).succeeds();
        let printed = grid.logs(&id).len();
        assert!(!is_from_checkpoint(&grid));
        grid.agents.clear();
        // The second time, a bucket's logs must come back into the cache.
        if round == 1 {
            grid.server_flags.push("--store-cache=1B".into());
            restart_and_sweep(&mut grid, &id);
            let is_cached = || grid.on_disk(&format!("jobs/{id}")).exists();
            until("its logs to leave the cache", || {
                (grid.storage.bucket.is_none() || !is_cached()).then_some(())
            });
        }
        grid.rove(&["resume", &id]).succeeds();
        assert!(is_from_checkpoint(&grid));
        grid.start_agent("a");
        grid.until_job(&id, |job| job.state == JobState::Running);
        grid.until_log_exceeds(&id, printed);
    }
    grid.stop_and_verify(&id);
    until_gone(&grid, "parts");
    until_gone(&grid, &format!("jobs/{id}/live"));
    until_counted(&grid, &id);
    let mut archives = grid.blobs(&format!("jobs/{id}"));
    archives.retain(|key| key.ends_with(".tar"));
    assert_eq!(
        archives,
        [format!("jobs/{id}/files-{}.tar", grid.job(&id).attempt)]
    );
}

#[test]
fn no_chunk_goes_while_a_kept_manifest_cannot_be_read() {
    let mut grid = grid_on(Storage::default(), &["a"]);
    let id = grid.start_steps(&[]);
    grid.rove(&["suspend", &id]).succeeds();
    until_counted(&grid, &id);
    let live = grid.blobs(&format!("jobs/{id}/live"));
    let manifest = live.iter().find(|key| key.contains("manifests")).unwrap();
    let intact = grid.blob(manifest).unwrap();
    grid.put_blob(manifest, "half restored");
    restart_and_sweep(&mut grid, &id);
    assert_eq!(grid.blobs(&format!("jobs/{id}/live")), live);

    std::fs::write(grid.on_disk(manifest), intact).unwrap();
    grid.rove(&["resume", &id]).succeeds();
    verify_undisturbed_resume(&grid, &id);
}
