//! A job that did not succeed keeps its work until it is removed.

use rove_protocol::rest::{Checkpoint, JobState};

use super::Storage;
use crate::harness::Grid;

super::on_both!(a_cancelled_job_keeps_its_uploads_files_and_checkpoints_until_rm);

fn a_cancelled_job_keeps_its_uploads_files_and_checkpoints_until_rm(storage: Storage) {
    let mut grid = Grid::on(storage, &["a"]);
    grid.write("data", "an input\n");
    let id = grid.start_steps(&["--input", "data"]);
    for _ in 0..3 {
        grid.rove(&["checkpoint", &id]).succeeds();
    }
    let parts = grid.blobs("parts");
    grid.rove(&["cancel", &id]).succeeds();
    grid.restart_and_sweep(&id);

    let job = grid.job(&id);
    assert_eq!((job.state, job.resumable), (JobState::Cancelled, true));
    assert_eq!(grid.blobs("parts"), parts);
    assert_eq!(grid.stored_manifests(&id).unwrap().len(), 2);
    let fetched: Checkpoint = grid.json(&["fetch", &id, "--checkpoint"]);
    assert_eq!(Some(fetched.number), job.last_checkpoint);
    (grid.rove(&["restore", "steps.checkpoint", "--stop-after", "50ms"])).fails(75, "");
    grid.rove(&["fetch", &id]).fails(0, "fetched 1 file");

    grid.rove(&["rm", &id]).succeeds();
    grid.until_gone("jobs");
    grid.until_gone("parts");
}

#[test]
fn no_chunk_goes_while_a_kept_manifest_cannot_be_read() {
    let mut grid = Grid::on(Storage::default(), &["a"]);
    let id = grid.start_steps(&[]);
    grid.rove(&["suspend", &id]).succeeds();
    grid.until_counted(&id);
    let live = grid.blobs(&format!("jobs/{id}/live"));
    let manifest = live.iter().find(|key| key.contains("manifests")).unwrap();
    let intact = grid.blob(manifest).unwrap();
    grid.put_blob(manifest, "half restored");
    grid.restart_and_sweep(&id);
    assert_eq!(grid.blobs(&format!("jobs/{id}/live")), live);

    std::fs::write(grid.on_disk(manifest), intact).unwrap();
    grid.rove(&["resume", &id]).succeeds();
    grid.verify_undisturbed_resume(&id);
}
