//! The JSON in which jobs are stored.

use serde_json::Value;

use super::*;

/// A record in each phase and activity, as the simulation has stored them.
const RECORDS: &str = include_str!("../../../fixtures/records.jsonl");

/// With only the fields that the first release wrote. It is being moved from host a to host b.
const RELEASED: &str = r#"{"id":"2","submission":{"owner":"admin","spec":{"name":"moving","args":[],
"env":{},"cores":"1..2","elastic":false,"memory":"1GiB","host":["a"],"priority":0},"has_stdin":false,
"malleable":false,"idempotency":null,"parts":{}},"submitted":"1970-01-01T00:00:00Z",
"started":"1970-01-01T00:00:00Z","array":null,"attempt":1,"phase":{"placed":{"run":{"number":1,
"members":[{"host":"a","agent_instance":"first","ranks":[0],"cores":2,"wanted_cores":2,"result":null}],
"from_checkpoint":null,
"supply":{"preview":null,"previews":0,"is_awaited":false,"needs_another":false,"request":0},
"world":1,"started":true,"resizing":false,"request":3,"round":{"serial":0,"request":0,"hold":false}},
"activity":{"loading":{"target":{"number":4,
"members":[{"host":"b","agent_instance":"first","ranks":[0],"cores":2,"wanted_cores":2,"result":null}],
"from_checkpoint":1,
"supply":{"preview":null,"previews":0,"is_awaited":false,"needs_another":false,"request":3},
"world":1,"started":false,"resizing":false,"request":0,"round":{"serial":0,"request":0,"hold":false}},
"names_hosts":true,"named_cores":null}}}},"shape":{"ranks":1,"cores":2,"threads":2,"elastic":false},
"world":1,"adapting_from":null,"resized":null,"pinned":["a"],"checkpoint":{"number":1,"attempt":1,
"serial":1,"manifest":"e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
"ranks":[{"output":[30,4],"has_exited":false}],
"usage":{"running_seconds":7.0,"memory_bytes":0,"in_parallel_region":false,"progress":null}},
"fallback":null,"checkpoints":1,"ran_past_checkpoint":true,"displaced":null,
"setbacks":{"in_a_row":0,"total":0,"last_host":null},
"usage":{"running_seconds":7.0,"memory_bytes":0,"in_parallel_region":false,"progress":null},"events":5}"#;

#[test]
fn records_are_written_as_they_were_stored() {
    for line in RECORDS.lines() {
        let record: JobRecord = serde_json::from_str(line).unwrap();
        let stored: Value = serde_json::from_str(line).unwrap();
        assert_eq!(serde_json::to_value(record).unwrap(), stored);
    }
}

#[test]
fn a_migration_that_the_first_release_stored_goes_on() {
    let (mut grid, id) = (Grid::new(&[]), JobId(2));
    grid.stored.insert(id, RELEASED.into());
    grid.restart_server();
    assert_eq!(grid.standing(id), "migrating [a] 1");
    assert_eq!(grid.job(id).usage.running_seconds, 7.0);
    grid.connect("b");
    grid.obey(&["b"]);
    assert_eq!(grid.standing(id), "running [b] 2");
}

#[test]
fn what_a_job_uses_is_stored_with_its_next_change_and_not_for_each_report() {
    let (mut grid, id) = Grid::with_job(&["a"]);
    let stored = grid.stored.clone();
    grid.report_status("a", |status| status.usage.running_seconds = 9.0);
    assert_eq!(grid.job(id).usage.running_seconds, 9.0);
    assert_eq!(grid.stored, stored);
    grid.ask(id, Request::Checkpoint).unwrap();
    grid.restart_server();
    assert_eq!(grid.job(id).usage.running_seconds, 9.0);
}
