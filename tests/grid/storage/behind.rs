//! A database that has lost its latest changes, or is a backup, or is gone.

use std::fs;
use std::os::unix::fs::FileExt;

use rove_protocol::rest::{Job, JobState};
use rove_protocol::storage::Storage as Report;
use rove_test_cli::grid::{Grid, until};
use rove_test_support::S3;

use super::{Storage, get, grid_on, server_log, stop_server, until_gone};

const DATABASE: &str = "rove/server/rove.db";

fn with_bucket() -> Storage {
    Storage {
        database: None,
        bucket: Some(S3::create()),
    }
}

fn back_up(grid: &mut Grid) {
    stop_server(grid);
    fs::copy(grid.path(DATABASE), grid.path("backup")).unwrap();
    grid.start_server();
}

fn remove_database(grid: &mut Grid) {
    grid.server = None;
    for suffix in ["", "-wal", "-shm"] {
        let _ = fs::remove_file(grid.path(&format!("{DATABASE}{suffix}")));
    }
}

fn restore_backup(grid: &mut Grid) {
    remove_database(grid);
    fs::copy(grid.path("backup"), grid.path(DATABASE)).unwrap();
    grid.start_server();
}

fn set_aside(grid: &Grid) -> Vec<String> {
    let report: Report = grid.json(&["storage"]);
    report
        .set_aside
        .iter()
        .map(|job| job.id.to_string())
        .collect()
}

/// Returns once the store's copy of the job says what the database does.
fn until_copied(grid: &Grid, id: &str) {
    let events = format!("\"events\":{}", grid.job(id).events);
    until("the job's record in the store", || {
        let record = grid.blob(&format!("jobs/{id}/job.json"))?;
        String::from_utf8(record)
            .ok()?
            .contains(&events)
            .then_some(())
    });
}

fn run_act(grid: &Grid, word: &str) -> String {
    let id = grid.submit("act", &[], &["say", word, "write", "file", word]);
    grid.rove(&["wait", &id]).succeeds();
    until_copied(grid, &id);
    id
}

#[track_caller]
fn has_result(grid: &Grid, id: &str, word: &str) {
    assert_eq!(grid.logs(id), format!("{word}\n"));
    assert_eq!(get(grid, &format!("/jobs/{id}/files/file")).1, word);
}

#[test]
fn a_damaged_write_ahead_log_is_reported_and_costs_no_id_and_no_work() {
    let mut grid = grid_on(Storage::default(), &["a"]);
    let ids: Vec<String> = (0..11).map(|it| run_act(&grid, &it.to_string())).collect();
    grid.agents.clear();
    grid.write("data", "only here\n");
    let pending = grid.submit("act", &["--input", "data"], &["show", "data"]);
    until_copied(&grid, &pending);
    grid.server = None;
    let stored = grid.blobs("jobs");
    let log = fs::File::options()
        .write(true)
        .open(grid.path(&format!("{DATABASE}-wal")));
    let log = log.unwrap();
    (log.write_all_at(&[0; 4096], log.metadata().unwrap().len() / 2)).unwrap();

    grid.start_server();
    let known = grid.json::<Vec<Job>>(&["ls"]).len();
    assert!((1..11).contains(&known), "{known}");
    let said = server_log(&grid);
    let lost = format!("the ids {}-12 are missing", known + 1);
    assert!(
        said.contains("rove.db-wal\" is damaged") && said.contains(&lost),
        "{said}"
    );
    assert_eq!(
        set_aside(&grid),
        [&ids[known..], std::slice::from_ref(&pending)].concat()
    );
    assert_eq!(grid.submit("steps", &["--cores", "64"], &[]), "13");

    grid.server = None;
    grid.start_server();
    assert!(!server_log(&grid).contains("damaged"));
    until("a sweep", || (grid.job("1").stored_bytes > 0).then_some(()));
    assert!(stored.iter().all(|key| grid.blob(key).is_some()));
    grid.rove(&["storage", "recover", "--all"]).succeeds();
    for (word, id) in ids.iter().enumerate() {
        assert_eq!(grid.job(id).state, JobState::Succeeded);
        has_result(&grid, id, &word.to_string());
    }
    grid.start_agent("a");
    assert_eq!(
        grid.rove(&["logs", "-f", &pending]).succeeds(),
        "only here\n"
    );
}

mod a_backup_loses_no_job_and_no_checkpoint {
    #[test]
    fn with_a_folder() {
        super::a_backup_loses_no_job_and_no_checkpoint(super::Storage::default());
    }

    #[test]
    fn with_a_bucket() {
        super::a_backup_loses_no_job_and_no_checkpoint(super::with_bucket());
    }
}

fn a_backup_loses_no_job_and_no_checkpoint(storage: Storage) {
    let mut grid = grid_on(storage, &["a"]);
    let long = grid.start_steps(&[]);
    grid.rove(&["suspend", &long]).succeeds();
    grid.agents.clear();
    let ended = grid.submit("act", &[], &["say", "once", "write", "file", "once"]);
    back_up(&mut grid);

    grid.start_agent("a");
    grid.rove(&["wait", &ended]).succeeds();
    let [unknown, unwanted, removed] = ["kept", "unwanted", "removed"].map(|it| run_act(&grid, it));
    grid.rove(&["rm", &removed]).succeeds();
    until_gone(&grid, &format!("jobs/{removed}"));
    for _ in 0..3 {
        grid.rove(&["resume", &long]).succeeds();
        grid.until_job(&long, |job| job.state == JobState::Running);
        grid.until_more_output(&long);
        grid.rove(&["suspend", &long]).succeeds();
    }
    let printed = grid.logs(&long);
    grid.agents.clear();
    restore_backup(&mut grid);

    assert!(server_log(&grid).contains("the ids 3-5 are missing"));
    assert_eq!(grid.job(&ended).state, JobState::Succeeded);
    has_result(&grid, &ended, "once");
    assert_eq!(grid.job(&long).last_checkpoint, Some(4));
    grid.rove(&["fetch", &long, "--checkpoint"])
        .fails(0, "checkpoint 4");
    assert_eq!(grid.logs(&long), printed);

    assert_eq!(set_aside(&grid), [&*unknown, &unwanted]);
    assert!(
        grid.rove(&["storage"])
            .succeeds()
            .contains("rove storage recover")
    );
    grid.rove(&["storage", "rm", &long])
        .fails(125, "not set aside");
    grid.rove(&["storage", "rm", &unwanted]).succeeds();
    until_gone(&grid, &format!("jobs/{unwanted}"));
    grid.rove(&["storage", "recover", &unknown]).succeeds();
    has_result(&grid, &unknown, "kept");
    assert!(set_aside(&grid).is_empty());

    grid.start_agent("a");
    assert_eq!(run_act(&grid, "new"), "6");
    // It is still suspended, unless the store's copy was a moment behind too.
    if grid.job(&long).state == JobState::Suspended {
        grid.rove(&["resume", &long]).succeeds();
    }
    grid.until_log_exceeds(&long, printed.len());
    grid.stop_and_verify(&long);
    assert_eq!(grid.job(&long).attempt.0, 5);
}

#[test]
fn a_backup_s_jobs_that_were_removed_since_are_named_and_do_not_wait_for_ever() {
    let mut grid = grid_on(Storage::default(), &["a"]);
    let ended = run_act(&grid, "gone");
    let pending = grid.submit("steps", &["--cores", "64"], &[]);
    back_up(&mut grid);
    grid.rove(&["cancel", &pending]).succeeds();
    grid.rove(&["rm", &ended, &pending]).succeeds();
    until_gone(&grid, "jobs");
    until_gone(&grid, "parts");
    restore_backup(&mut grid);
    assert!(server_log(&grid).contains("the store has nothing of job 1,"));
    (grid.rove(&["wait", &pending])).fails(125, "no longer has its module");
}

/// The first layout had neither the copies of records nor the last id.
#[test]
fn a_store_of_the_first_layout_gives_its_newer_checkpoints_and_its_unknown_jobs() {
    let mut grid = grid_on(Storage::default(), &["a"]);
    let known = grid.start_steps(&[]);
    grid.rove(&["suspend", &known]).succeeds();
    back_up(&mut grid);
    grid.rove(&["resume", &known]).succeeds();
    grid.until_job(&known, |job| job.state == JobState::Running);
    let unknown = grid.start_steps(&[]);
    for (change, id) in [
        ("checkpoint", &known),
        ("suspend", &known),
        ("suspend", &unknown),
    ] {
        grid.rove(&[change, id]).succeeds();
    }
    let printed = [&known, &unknown].map(|id| grid.logs(id));
    until("the first checkpoint to go", || {
        (grid.stored_manifests(&known)?.len() == 2).then_some(())
    });
    let ended = run_act(&grid, "done");
    grid.server = None;
    for id in [&known, &unknown, &ended] {
        fs::remove_file(grid.on_disk(&format!("jobs/{id}/job.json"))).unwrap();
    }
    fs::remove_file(grid.on_disk("last-id")).unwrap();
    restore_backup(&mut grid);

    assert_eq!(set_aside(&grid), [&*unknown, &ended]);
    grid.rove(&["storage", "recover", "--all"]).succeeds();
    has_result(&grid, &ended, "done");
    assert_eq!(grid.logs(&unknown), printed[1]);
    grid.rove(&["fetch", &unknown, "--checkpoint"]).succeeds();
    (grid.rove(&["restore", "steps.checkpoint", "--stop-after", "50ms"])).fails(75, "");

    assert_eq!(grid.job(&known).last_checkpoint, Some(3));
    grid.rove(&["resume", &known]).succeeds();
    grid.until_log_exceeds(&known, printed[0].len());
    assert!(grid.stop_and_verify(&known).starts_with(&printed[0]));
}

#[test]
fn a_new_database_takes_over_a_store_only_at_the_operator_s_word() {
    let mut grid = grid_on(Storage::default(), &["a"]);
    let id = run_act(&grid, "saved");
    grid.agents.clear();
    remove_database(&mut grid);
    let refused = grid.rove(&["server", "--listen", "127.0.0.1:0"]);
    refused.fails(125, "if that database is lost");
    let claim = refused.stderr.trim_end().rsplit(' ').next().unwrap();
    grid.server_flags.push(format!("--take-over-store={claim}"));
    grid.start_server();
    grid.rove(&["storage", "recover", &id]).succeeds();
    has_result(&grid, &id, "saved");
}
