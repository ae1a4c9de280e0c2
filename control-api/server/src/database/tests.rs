use rove_test_support::Postgres;
use sqlx::{AssertSqlSafe, ConnectOptions};

use super::*;

const FIXTURE: &[u8] = include_bytes!("../../fixtures/schema-3.db");

/// The fixture, and a PostgreSQL database of schema 3 with the same rows.
async fn schema_3(folder: &std::path::Path) -> [DatabaseAddress; 2] {
    sqlx::any::install_default_drivers();
    std::fs::write(folder.join("a b?%41.db"), FIXTURE).unwrap();
    let sqlite = DatabaseAddress::Sqlite(folder.join("a b?%41.db"));
    let postgres: DatabaseAddress = Postgres::create().url().parse().unwrap();
    let mut from = sqlite.options().unwrap().connect().await.unwrap();
    let mut to = postgres.options().unwrap().connect().await.unwrap();
    let migrator = Migrator::with_migrations(migrations().unwrap());
    migrator.run_direct(Some(3), &mut to, false).await.unwrap();
    for (table, row) in [
        ("jobs", "id || ',' || quote(state) || ',' || quote(record)"),
        ("events", "job || ',' || number || ',' || quote(record)"),
        (
            "tokens",
            "quote(sha256) || ',' || quote(role) || ',' || quote(record)",
        ),
        ("facts", "quote(name) || ',' || quote(value)"),
    ] {
        let rows = sqlx::query_scalar(AssertSqlSafe(format!("SELECT {row} FROM {table}")));
        let rows: Vec<String> = rows.fetch_all(&mut from).await.unwrap();
        let insert = format!("INSERT INTO {table} VALUES ({})", rows.join("), ("));
        let insert = sqlx::raw_sql(AssertSqlSafe(insert));
        insert.execute(&mut to).await.unwrap();
    }
    [sqlite, postgres]
}

#[tokio::test]
async fn both_databases_upgrade_from_schema_3_take_changes_twice_and_refuse_a_later_version() {
    let folder = tempfile::tempdir().unwrap();
    let mut contents = Vec::new();
    for address in schema_3(folder.path()).await {
        let database = Database::connect(&address).await.unwrap();
        let jobs = database.jobs().await.unwrap();
        assert_eq!(jobs.len(), 12);
        assert_eq!(database.tokens().await.unwrap().len(), 3);
        let first = database.events(JobId(1), 0, u64::MAX).await.unwrap();
        assert_eq!(first.len() as u64, jobs[0].events);

        let message = "'; DROP TABLE jobs; -- \0 é $1 ROWS".to_string();
        let event = |offset| Event {
            offset,
            message: message.clone(),
            ..first[0].clone()
        };
        let events: Vec<_> = (100..600).map(|it| (JobId(2), event(it))).collect();
        let mut changes = Changes::of(&jobs[1..4], &events).unwrap();
        for job in jobs[..1].iter().chain(&jobs[4..]) {
            changes.remove(job.id);
        }
        let ledger = Ledger {
            last_removed: 16,
            ..Ledger::default()
        };
        changes.set_ledger(&ledger).unwrap();
        database.write(&changes).await.unwrap();
        database.write(&changes).await.unwrap();
        database.close().await;

        let database = Database::connect(&address).await.unwrap();
        assert_eq!(database.jobs().await.unwrap(), jobs[1..4]);
        assert_eq!(database.events(JobId(1), 0, u64::MAX).await.unwrap(), []);
        let page = database.events(JobId(2), 598, 5).await.unwrap();
        assert_eq!(page, [event(598), event(599)]);
        assert_eq!(database.ledger().await.unwrap(), ledger);
        contents.push((jobs, first));

        let later = "UPDATE _sqlx_migrations SET version = 9999 WHERE version = 3";
        sqlx::query(later).execute(database.pool()).await.unwrap();
        database.close().await;
        let refusal = Database::connect(&address).await.err().unwrap();
        assert!(refusal.to_string().contains("version 9999"), "{refusal}");
    }
    assert_eq!(contents[0], contents[1]);
}
