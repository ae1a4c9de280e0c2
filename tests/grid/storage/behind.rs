//! A database that has lost its latest changes, or is a backup, or is gone.

use std::fs;
use std::os::unix::fs::FileExt;

use rove_protocol::rest::{Job, JobState};
use rove_protocol::storage::Storage as Report;
use rove_test_support::S3;

use super::Storage;
use crate::harness::{Grid, until};

const DATABASE: &str = "rove/server/rove.db";

fn with_bucket() -> Storage {
    Storage {
        database: None,
        bucket: Some(S3::create()),
    }
}

impl Grid {
    fn back_up(&mut self) {
        self.stop_server();
        fs::copy(self.path(DATABASE), self.path("backup")).unwrap();
        self.start_server();
    }

    fn remove_database(&mut self) {
        self.server = None;
        for suffix in ["", "-wal", "-shm"] {
            let _ = fs::remove_file(self.path(&format!("{DATABASE}{suffix}")));
        }
    }

    fn restore_backup(&mut self) {
        self.remove_database();
        fs::copy(self.path("backup"), self.path(DATABASE)).unwrap();
        self.start_server();
    }

    fn set_aside(&self) -> Vec<String> {
        let report: Report = self.json(&["storage"]);
        report
            .set_aside
            .iter()
            .map(|job| job.id.to_string())
            .collect()
    }

    /// Returns once the store's copy of the job says what the database does.
    fn until_copied(&self, id: &str) {
        let events = format!("\"events\":{}", self.job(id).events);
        until("the job's record in the store", || {
            let record = self.blob(&format!("jobs/{id}/job.json"))?;
            String::from_utf8(record)
                .ok()?
                .contains(&events)
                .then_some(())
        });
    }

    fn run_act(&self, word: &str) -> String {
        let id = self.submit("act", &[], &["say", word, "write", "file", word]);
        self.rove(&["wait", &id]).succeeds();
        self.until_copied(&id);
        id
    }

    #[track_caller]
    fn has_result(&self, id: &str, word: &str) {
        assert_eq!(self.logs(id), format!("{word}\n"));
        assert_eq!(self.get(&format!("/jobs/{id}/files/file")).1, word);
    }
}

#[test]
fn a_damaged_write_ahead_log_is_reported_and_costs_no_id_and_no_work() {
    let mut grid = Grid::on(Storage::default(), &["a"]);
    let ids: Vec<String> = (0..11).map(|it| grid.run_act(&it.to_string())).collect();
    grid.agents.clear();
    grid.write("data", "only here\n");
    let pending = grid.submit("act", &["--input", "data"], &["show", "data"]);
    grid.until_copied(&pending);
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
    let said = grid.server_log();
    let lost = format!("the ids {}-12 are missing", known + 1);
    assert!(
        said.contains("rove.db-wal\" is damaged") && said.contains(&lost),
        "{said}"
    );
    assert_eq!(
        grid.set_aside(),
        [&ids[known..], std::slice::from_ref(&pending)].concat()
    );
    assert_eq!(grid.submit("steps", &["--cores", "64"], &[]), "13");

    grid.server = None;
    grid.start_server();
    assert!(!grid.server_log().contains("damaged"));
    until("a sweep", || (grid.job("1").stored_bytes > 0).then_some(()));
    assert!(stored.iter().all(|key| grid.blob(key).is_some()));
    grid.rove(&["storage", "recover", "--all"]).succeeds();
    for (word, id) in ids.iter().enumerate() {
        assert_eq!(grid.job(id).state, JobState::Succeeded);
        grid.has_result(id, &word.to_string());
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
    let mut grid = Grid::on(storage, &["a"]);
    let long = grid.start_steps(&[]);
    grid.rove(&["suspend", &long]).succeeds();
    grid.agents.clear();
    let ended = grid.submit("act", &[], &["say", "once", "write", "file", "once"]);
    grid.back_up();

    grid.start_agent("a");
    grid.rove(&["wait", &ended]).succeeds();
    let [unknown, unwanted, removed] = ["kept", "unwanted", "removed"].map(|it| grid.run_act(it));
    grid.rove(&["rm", &removed]).succeeds();
    grid.until_gone(&format!("jobs/{removed}"));
    for _ in 0..3 {
        grid.rove(&["resume", &long]).succeeds();
        grid.until_job(&long, |job| job.state == JobState::Running);
        grid.until_more_output(&long);
        grid.rove(&["suspend", &long]).succeeds();
    }
    let printed = grid.logs(&long);
    grid.agents.clear();
    grid.restore_backup();

    assert!(grid.server_log().contains("the ids 3-5 are missing"));
    assert_eq!(grid.job(&ended).state, JobState::Succeeded);
    grid.has_result(&ended, "once");
    assert_eq!(grid.job(&long).last_checkpoint, Some(4));
    grid.rove(&["fetch", &long, "--checkpoint"])
        .fails(0, "checkpoint 4");
    assert_eq!(grid.logs(&long), printed);

    assert_eq!(grid.set_aside(), [&*unknown, &unwanted]);
    assert!(
        grid.rove(&["storage"])
            .succeeds()
            .contains("rove storage recover")
    );
    grid.rove(&["storage", "rm", &long])
        .fails(125, "not set aside");
    grid.rove(&["storage", "rm", &unwanted]).succeeds();
    grid.until_gone(&format!("jobs/{unwanted}"));
    grid.rove(&["storage", "recover", &unknown]).succeeds();
    grid.has_result(&unknown, "kept");
    assert!(grid.set_aside().is_empty());

    grid.start_agent("a");
    assert_eq!(grid.run_act("new"), "6");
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
    let mut grid = Grid::on(Storage::default(), &["a"]);
    let ended = grid.run_act("gone");
    let pending = grid.submit("steps", &["--cores", "64"], &[]);
    grid.back_up();
    grid.rove(&["cancel", &pending]).succeeds();
    grid.rove(&["rm", &ended, &pending]).succeeds();
    grid.until_gone("jobs");
    grid.until_gone("parts");
    grid.restore_backup();
    assert!(
        grid.server_log()
            .contains("the store has nothing of job 1,")
    );
    (grid.rove(&["wait", &pending])).fails(125, "no longer has its module");
}

/// The first layout had neither the copies of records nor the last id.
#[test]
fn a_store_of_the_first_layout_gives_its_newer_checkpoints_and_its_unknown_jobs() {
    let mut grid = Grid::on(Storage::default(), &["a"]);
    let known = grid.start_steps(&[]);
    grid.rove(&["suspend", &known]).succeeds();
    grid.back_up();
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
    let ended = grid.run_act("done");
    grid.server = None;
    for id in [&known, &unknown, &ended] {
        fs::remove_file(grid.on_disk(&format!("jobs/{id}/job.json"))).unwrap();
    }
    fs::remove_file(grid.on_disk("last-id")).unwrap();
    grid.restore_backup();

    assert_eq!(grid.set_aside(), [&*unknown, &ended]);
    grid.rove(&["storage", "recover", "--all"]).succeeds();
    grid.has_result(&ended, "done");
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
    let mut grid = Grid::on(Storage::default(), &["a"]);
    let id = grid.run_act("saved");
    grid.agents.clear();
    grid.remove_database();
    let refused = grid.rove(&["server", "--listen", "127.0.0.1:0"]);
    refused.fails(125, "if that database is lost");
    let claim = refused.stderr.trim_end().rsplit(' ').next().unwrap();
    grid.server_flags.push(format!("--take-over-store={claim}"));
    grid.start_server();
    grid.rove(&["storage", "recover", &id]).succeeds();
    grid.has_result(&id, "saved");
}
