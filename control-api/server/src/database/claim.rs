//! Keeps other servers out of the database. PostgreSQL's lock belongs to the one connection that
//! writes jobs, so a server that has lost it cannot write.

use std::collections::HashSet;
use std::fs::File;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use sqlx::any::AnyConnectOptions;
use sqlx::{AnyConnection, AssertSqlSafe, ConnectOptions, Connection};

use super::{DatabaseAddress, Fact, fact, wal};
use crate::exclusion::{Superseded, lock_file};
use crate::limits::{CONNECT_TIMEOUT, LOCK_LAPSE};

/// One lock a schema. The first key is "Rove" in ASCII.
const TRY_LOCK: &str = "SELECT pg_try_advisory_lock(1383036517, \
                        hashtext(coalesce(current_schema(), '')) & 2147483647)";
const HOLDER_S_LAST_QUERY: &str = "SELECT query_start::text FROM pg_locks \
     JOIN pg_stat_activity USING (pid) WHERE locktype = 'advisory' AND classid = 1383036517 \
     AND objid = (hashtext(coalesce(current_schema(), '')) & 2147483647)::oid \
     AND datname = current_database() AND query_start IS NOT NULL";
/// A server that was just killed may have had the steps of one more query on their way.
const SIGNS_OF_LIFE: usize = 6;
const POLL: Duration = Duration::from_millis(50);
const TAKEN: &str = "another server is using it: stop that one, or name another with --database";

pub struct Claim {
    options: AnyConnectOptions,
    /// SQLite's lock.
    file: Option<File>,
    /// None while it is in use, and after any failure.
    pub(super) connection: Option<AnyConnection>,
}

impl Claim {
    pub async fn take(address: &DatabaseAddress) -> Result<Self> {
        let file = match address {
            DatabaseAddress::Sqlite(path) => {
                Some(lock_file(&path.with_added_extension("lock"))?.context(TAKEN)?)
            }
            DatabaseAddress::Postgres(_) => None,
        };
        let is_damaged = match address {
            DatabaseAddress::Sqlite(path) => wal::copy_if_damaged(path)?,
            DatabaseAddress::Postgres(_) => false,
        };
        let mut claim = Self {
            options: address.options()?,
            file,
            connection: None,
        };
        let mut connection = claim.connect().await?;
        if is_damaged {
            wal::check_what_is_left(&mut connection).await?;
        }
        let (start, mut signs) = (Instant::now(), HashSet::<String>::new());
        while !claim.try_lock(&mut connection).await? {
            let last_query = sqlx::query_scalar::<_, String>(HOLDER_S_LAST_QUERY);
            signs.extend(last_query.fetch_optional(&mut connection).await?);
            if signs.len() >= SIGNS_OF_LIFE || start.elapsed() > 2 * LOCK_LAPSE {
                bail!(TAKEN);
            }
            tokio::time::sleep(POLL).await;
        }
        claim.connection = Some(connection);
        Ok(claim)
    }

    pub fn is_sqlite(&self) -> bool {
        self.file.is_some()
    }

    /// The connection, or a new one if no other server has had the database in between. The caller
    /// puts it back once its work has succeeded.
    pub async fn borrow(&mut self, instance: &str) -> Result<AnyConnection> {
        if let Some(connection) = self.connection.take() {
            return Ok(connection);
        }
        let mut connection = self.connect().await?;
        let is_locked = self.try_lock(&mut connection).await?;
        if fact(&mut connection, Fact::Server).await?.as_deref() != Some(instance) {
            bail!(Superseded("database"));
        }
        ensure!(is_locked, "an earlier connection still has its lock");
        Ok(connection)
    }

    /// PostgreSQL's lock lasts a moment longer, for which [`Self::take`] waits.
    pub async fn release(&mut self) {
        if let Some(connection) = self.connection.take() {
            let _ = connection.close().await;
        }
        if let Some(file) = &self.file {
            let _ = file.unlock();
        }
    }

    async fn connect(&mut self) -> Result<AnyConnection> {
        let connecting = tokio::time::timeout(CONNECT_TIMEOUT, self.options.connect());
        let connected = connecting.await.context("it does not answer")?;
        let mut connection = connected.map_err(explain)?;
        let settings = match self.file {
            Some(_) => "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL".into(),
            // So the lock of a server whose machine has died does not last for hours.
            None => format!(
                "SELECT set_config(name, '{}', false) FROM pg_settings \
                 WHERE name IN ('idle_session_timeout', 'idle_in_transaction_session_timeout')",
                LOCK_LAPSE.as_millis()
            ),
        };
        let settings = sqlx::raw_sql(AssertSqlSafe(settings));
        settings.execute(&mut connection).await?;
        Ok(connection)
    }

    async fn try_lock(&mut self, connection: &mut AnyConnection) -> Result<bool> {
        Ok(self.file.is_some() || sqlx::query_scalar(TRY_LOCK).fetch_one(connection).await?)
    }
}

/// sqlx's errors repeat their causes, so only the innermost is kept.
fn explain(error: sqlx::Error) -> anyhow::Error {
    if let Some(cure) = super::address::tls_cure(&error) {
        return anyhow::anyhow!("{error}: {cure}");
    }
    match &error {
        sqlx::Error::Io(cause) => anyhow::anyhow!("it cannot be reached: {cause}"),
        sqlx::Error::Database(cause) => {
            let cure = match cause.code().as_deref() {
                Some("28P01" | "28000") => ": check the user and the password",
                Some("3D000") => ": make it with `createdb`",
                _ => "",
            };
            anyhow::anyhow!("{}{cure}", cause.message())
        }
        _ => anyhow::anyhow!("{error}"),
    }
}
