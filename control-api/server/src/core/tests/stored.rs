//! A database of version 1 must open in every later release.

use super::*;
use crate::database::Database;

const FIXTURE: &[u8] = include_bytes!("../../../fixtures/version-1.db");

#[tokio::test]
async fn version_1_opens_and_its_jobs_go_on() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rove.db");
    std::fs::write(&path, FIXTURE).unwrap();
    let database = Database::open(&path).await.unwrap();
    let mut grid = Grid::new(&[]);
    grid.core = Core::new(database.jobs().await.unwrap(), LEASE, Timestamp::UNIX_EPOCH);

    let standings = [1, 2, 3, 4, 5].map(|id| grid.standing(JobId(id)));
    let expected = [
        "failed [a] 1",
        "migrating [a] 1",
        "suspended [] 1",
        "running [d] 1",
        "pending [] 1",
    ];
    assert_eq!(standings, expected);
    assert_eq!(grid.job(JobId(1)).exit_code, Some(3));
    assert_eq!(grid.resume(JobId(1)), Err(Code::WrongState));
    assert_eq!(grid.job(JobId(2)).spec.memory, Some(1 << 30));
    assert_eq!(database.tokens().await.unwrap().len(), 1);
    for job in grid.core.jobs() {
        let events = database.events(job.id, 0).await.unwrap();
        assert_eq!(events.len() as u64, job.events);
        assert!(events.iter().all(|event| event.kind != EventKind::Unknown));
    }

    grid.connect("b");
    grid.report("b", Stage::Ready);
    assert_eq!(grid.standing(JobId(2)), "migrating [b] 2");
    assert_eq!(grid.submit("{}"), JobId(6));
    let jobs: Vec<_> = grid.core.jobs().collect();
    database.save(&jobs, &grid.events).await.unwrap();
}
