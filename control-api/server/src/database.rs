//! Jobs, events and tokens, in SQL that other databases can run too.

use std::path::Path;

use anyhow::{Context, Result};
use rove_protocol::JobId;
use rove_protocol::rest::Event;
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{SqlSafeStr, SqlitePool};

use crate::core::Job;

const MIGRATIONS: [(&str, &str); 1] = [("initial", include_str!("../migrations/0001_initial.sql"))];

#[derive(Clone)]
pub struct Database(SqlitePool);

impl Database {
    /// Makes or upgrades the database.
    pub async fn open(path: &Path) -> Result<Self> {
        let options = SqliteConnectOptions::new()
            .filename(path)
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full);
        let pool = SqlitePoolOptions::new().connect_with(options).await?;
        let migrations = (1..).zip(MIGRATIONS).map(|(version, (name, sql))| {
            Migration::new(
                version,
                name.into(),
                MigrationType::Simple,
                sql.into_sql_str(),
                false,
            )
        });
        match Migrator::with_migrations(migrations.collect())
            .run(&pool)
            .await
        {
            Err(MigrateError::VersionMissing(version)) => {
                anyhow::bail!(
                    "a later release has upgraded it to version {version}: use that release"
                )
            }
            result => result?,
        }
        Ok(Self(pool))
    }

    pub async fn jobs(&self) -> Result<Vec<Job>> {
        let rows: Vec<(i64, String)> = sqlx::query_as("SELECT id, record FROM jobs ORDER BY id")
            .fetch_all(&self.0)
            .await?;
        let read = |(id, record): &(i64, String)| {
            serde_json::from_str(record)
                .with_context(|| format!("the record of job {id} is damaged"))
        };
        rows.iter().map(read).collect()
    }

    /// All or nothing, and durable when it returns.
    pub async fn save(&self, jobs: &[&Job], events: &[(JobId, Event)]) -> Result<()> {
        let mut transaction = self.0.begin().await?;
        for job in jobs {
            sqlx::query(
                "INSERT INTO jobs (id, state, record) VALUES ($1, $2, $3) \
                 ON CONFLICT (id) DO UPDATE SET state = excluded.state, record = excluded.record",
            )
            .bind(bigint(job.id.0))
            .bind(job.state().to_string())
            .bind(serde_json::to_string(job)?)
            .execute(&mut *transaction)
            .await?;
        }
        for (job, event) in events {
            sqlx::query("INSERT INTO events (job, number, record) VALUES ($1, $2, $3)")
                .bind(bigint(job.0))
                .bind(bigint(event.offset))
                .bind(serde_json::to_string(event)?)
                .execute(&mut *transaction)
                .await?;
        }
        Ok(transaction.commit().await?)
    }

    pub async fn events(&self, job: JobId, offset: u64) -> Result<Vec<Event>> {
        let records: Vec<String> = sqlx::query_scalar(
            "SELECT record FROM events WHERE job = $1 AND number >= $2 ORDER BY number",
        )
        .bind(bigint(job.0))
        .bind(bigint(offset))
        .fetch_all(&self.0)
        .await?;
        let read = |record: &String| Ok(serde_json::from_str(record)?);
        records.iter().map(read).collect()
    }

    pub fn pool(&self) -> &SqlitePool {
        &self.0
    }

    pub async fn close(&self) {
        self.0.close().await;
    }
}

fn bigint(number: u64) -> i64 {
    i64::try_from(number).unwrap_or(i64::MAX)
}
