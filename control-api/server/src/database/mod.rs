//! Jobs and events, in SQL that both SQLite and PostgreSQL run. Columns are TEXT or BIGINT.

mod address;
mod changes;
mod claim;
#[cfg(test)]
mod tests;
mod wal;

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use include_dir::{Dir, include_dir};
use rove_protocol::JobId;
use rove_protocol::rest::Event;
use serde::de::DeserializeOwned;
use sqlx::any::AnyPoolOptions;
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::{AnyConnection, AnyPool, SqlSafeStr};
use tokio::sync::Mutex;

pub use self::address::DatabaseAddress;
pub use self::changes::Changes;
use self::claim::Claim;
use crate::core::{JobRecord, Ledger};
use crate::limits::{CONNECT_TIMEOUT, TRANSACTION_TIMEOUT};
use crate::logs::Cut;
use crate::random::random_name;

static MIGRATIONS: Dir = include_dir!("$CARGO_MANIFEST_DIR/migrations");

#[derive(Clone, Copy)]
pub enum Fact {
    /// The start of a server that last claimed the database.
    Server,
    /// What the database and its store know each other by.
    Grid,
    /// Where that store last was.
    Store,
    /// What a server with this database last wrote into the store, to claim it.
    Claim,
    /// The start of a server that has seen another take its store.
    Superseded,
    Ledger,
    TlsKey,
    TlsCertificate,
}

impl Fact {
    fn name(self) -> &'static str {
        match self {
            Self::Server => "server",
            Self::Grid => "grid",
            Self::Store => "store",
            Self::Claim => "claim",
            Self::Superseded => "superseded",
            Self::Ledger => "ledger",
            Self::TlsKey => "tls-key",
            Self::TlsCertificate => "tls-certificate",
        }
    }
}

#[derive(Clone)]
pub struct Database {
    pool: AnyPool,
    claim: Arc<Mutex<Claim>>,
    instance: Arc<str>,
}

impl Database {
    /// Claims the database, and makes or upgrades its tables.
    pub async fn connect(address: &DatabaseAddress) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let mut claim = Claim::take(address).await?;
        let instance = random_name()?;
        let mut connection = claim.borrow(&instance).await?;
        let migrator = Migrator::with_migrations(migrations()?);
        match migrator.run_direct(None, &mut connection, false).await {
            Err(MigrateError::VersionMissing(version)) => {
                bail!("a later release has upgraded it to version {version}: use that release")
            }
            Err(error) => bail!("cannot make or upgrade its tables: {error}"),
            Ok(()) => {}
        }
        set_fact(&mut connection, Fact::Server, &instance).await?;
        claim.connection = Some(connection);
        let pool = AnyPoolOptions::new().acquire_timeout(CONNECT_TIMEOUT);
        Ok(Self {
            pool: pool.connect_lazy_with(address.options()?),
            claim: Arc::new(claim.into()),
            instance: instance.into(),
        })
    }

    /// Names this start of the server.
    pub fn instance(&self) -> &str {
        &self.instance
    }

    /// All or nothing, and durable when it returns. With no changes, it keeps the claim alive.
    pub async fn write(&self, changes: &Changes) -> Result<()> {
        let mut claim = self.claim.lock().await;
        let attempt = async {
            let mut connection = claim.borrow(&self.instance).await?;
            if changes.is_empty() {
                sqlx::query("SELECT 1").execute(&mut connection).await?;
            } else {
                changes.write(&mut connection).await?;
            }
            claim.connection = Some(connection);
            Ok(())
        };
        let attempt = tokio::time::timeout(TRANSACTION_TIMEOUT, attempt);
        attempt.await.context("it does not answer")?
    }

    pub async fn jobs(&self) -> Result<Vec<JobRecord>> {
        let rows = self.records("SELECT id, record FROM jobs ORDER BY id");
        Ok(rows.await?.into_iter().map(|(_, job)| job).collect())
    }

    pub async fn cuts(&self) -> Result<HashMap<JobId, Cut>> {
        let rows = self.records("SELECT job, record FROM cuts").await?;
        Ok(rows.into_iter().collect())
    }

    async fn records<T: DeserializeOwned>(&self, sql: &'static str) -> Result<Vec<(JobId, T)>> {
        let rows: Vec<(i64, String)> = sqlx::query_as(sql).fetch_all(&self.pool).await?;
        let read = |(id, record): (i64, String)| {
            let damaged = || format!("the record of job {id} is damaged");
            let record = serde_json::from_str(&record).with_context(damaged)?;
            Ok((JobId(id as u64), record))
        };
        rows.into_iter().map(read).collect()
    }

    pub async fn has_jobs(&self) -> Result<bool> {
        let any = sqlx::query("SELECT id FROM jobs LIMIT 1");
        Ok(any.fetch_optional(&self.pool).await?.is_some())
    }

    /// Those of the ids whose jobs have been removed.
    pub async fn removed(&self, ids: RangeInclusive<JobId>) -> Result<BTreeSet<JobId>> {
        let ids: Vec<i64> =
            sqlx::query_scalar("SELECT job FROM removals WHERE job BETWEEN $1 AND $2")
                .bind(bigint(ids.start().0))
                .bind(bigint(ids.end().0))
                .fetch_all(&self.pool)
                .await?;
        Ok(ids.into_iter().map(|id| JobId(id as u64)).collect())
    }

    /// Moves all that SQLite's log holds into its main file, so that no damage to the log can take
    /// the tables, the claim or the first tokens.
    pub async fn consolidate(&self) -> Result<()> {
        if self.claim.lock().await.is_sqlite() {
            let checkpoint = sqlx::raw_sql("PRAGMA wal_checkpoint(TRUNCATE)");
            checkpoint.execute(&self.pool).await?;
        }
        Ok(())
    }

    pub async fn ledger(&self) -> Result<Ledger> {
        let json = self.fact(Fact::Ledger).await?;
        let ledger = json.map(|json| serde_json::from_str(&json)).transpose();
        Ok(ledger.context("its ledger is damaged")?.unwrap_or_default())
    }

    pub async fn events(&self, job: JobId, offset: u64, limit: u64) -> Result<Vec<Event>> {
        let records: Vec<String> = sqlx::query_scalar(
            "SELECT record FROM events WHERE job = $1 AND number >= $2 ORDER BY number LIMIT $3",
        )
        .bind(bigint(job.0))
        .bind(bigint(offset))
        .bind(bigint(limit))
        .fetch_all(&self.pool)
        .await?;
        let read = |record: &String| Ok(serde_json::from_str(record)?);
        records.iter().map(read).collect()
    }

    pub async fn fact(&self, which: Fact) -> Result<Option<String>> {
        fact(&mut *self.pool.acquire().await?, which).await
    }

    pub async fn set_fact(&self, which: Fact, value: &str) -> Result<()> {
        set_fact(&mut *self.pool.acquire().await?, which, value).await
    }

    pub fn pool(&self) -> &AnyPool {
        &self.pool
    }

    pub async fn close(&self) {
        self.pool.close().await;
        self.claim.lock().await.release().await;
    }
}

/// Each file `VERSION_NAME.sql` of the folder.
fn migrations() -> Result<Vec<Migration>> {
    let read = |file: &'static include_dir::File| {
        let (version, name) = file.path().file_stem()?.to_str()?.split_once('_')?;
        let (kind, sql) = (MigrationType::Simple, file.contents_utf8()?.into_sql_str());
        let version = version.parse().ok()?;
        Some(Migration::new(version, name.into(), kind, sql, false))
    };
    let migrations = MIGRATIONS.files().map(read).collect::<Option<_>>();
    migrations.context("a migration's file is not named VERSION_NAME.sql")
}

async fn fact(connection: &mut AnyConnection, which: Fact) -> Result<Option<String>> {
    let query = sqlx::query_scalar("SELECT value FROM facts WHERE name = $1");
    Ok(query.bind(which.name()).fetch_optional(connection).await?)
}

async fn set_fact(connection: &mut AnyConnection, which: Fact, value: &str) -> Result<()> {
    let query = sqlx::query(
        "INSERT INTO facts (name, value) VALUES ($1, $2) \
         ON CONFLICT (name) DO UPDATE SET value = excluded.value",
    );
    let query = query.bind(which.name()).bind(value);
    Ok(query.execute(connection).await.map(drop)?)
}

fn bigint(number: u64) -> i64 {
    i64::try_from(number).unwrap_or(i64::MAX)
}
