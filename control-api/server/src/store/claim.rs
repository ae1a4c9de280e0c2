//! Ties a store to one database, which one server has. Two databases would give the same ids to
//! different jobs.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::blobs::Blobs;
use crate::database::{Database, Fact};
use crate::exclusion::StaysDown;
use crate::limits::{HANDOVER_TIME, LAST_WORD_TIMEOUT};
use crate::random::random_name;

pub const KEY: &str = "grid.json";

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Claim {
    grid: String,
    /// The start of a server that last opened the store.
    pub server: String,
    /// That server's machine and data folder. The store's first layout has none.
    home: Option<String>,
}

/// A server that is about to claim a store.
pub struct Claimant<'a> {
    pub database: &'a Database,
    pub data: &'a Path,
    /// Where the store is, for a later message.
    pub place: &'a str,
    /// The claim that the operator has told it to override.
    pub takes_over: Option<&'a str>,
}

pub fn elsewhere(known: &str) -> String {
    format!(
        "the database's jobs are not there: mount their store, or name it with --store; \
         it was {known}"
    )
}

impl Claim {
    async fn get(blobs: &Blobs) -> Result<Option<Self>> {
        let json = blobs.get(KEY).await?;
        let claim = json.map(|json| serde_json::from_slice(&json)).transpose();
        claim.with_context(|| format!("its {KEY} is damaged"))
    }

    /// Gives the one before as well.
    pub async fn take(blobs: &Blobs, claimant: Claimant<'_>) -> Result<(Self, Option<Self>)> {
        let (database, before) = (claimant.database, Self::get(blobs).await?);
        let machine = rustix::system::uname();
        let (machine, data) = (machine.nodename(), claimant.data.canonicalize()?);
        let claim = Self {
            grid: claimant.grid(blobs, before.as_ref()).await?,
            server: database.instance().into(),
            home: Some(format!("{}:{}", machine.to_string_lossy(), data.display())),
        };
        // A lock keeps other servers out of a folder.
        let rival = (before.as_ref()).filter(|_| matches!(blobs, Blobs::Bucket(_)));
        if let Some(rival) = rival {
            claimant.refuse_if_superseded(&claim, rival).await?;
        }
        let json = serde_json::to_string(&claim)?;
        // In this order, a crash between any two steps leaves what the checks above accept.
        database.set_fact(Fact::Grid, &claim.grid).await?;
        blobs.put(KEY, json.clone().into()).await?;
        database.set_fact(Fact::Claim, &json).await?;
        database.set_fact(Fact::Store, claimant.place).await?;
        if rival.is_some_and(|rival| rival.is_from_elsewhere(&claim)) {
            tracing::info!("another server had the store last, and gets a moment to stop");
            tokio::time::sleep(HANDOVER_TIME).await;
        }
        Ok((claim, before))
    }

    fn is_from_elsewhere(&self, own: &Self) -> bool {
        self.home.is_some() && self.home != own.home
    }

    /// To a server with a copy of the database, which no lock keeps out.
    pub async fn is_lost(&self, blobs: &Blobs) -> Result<bool> {
        let claim = Self::get(blobs).await?;
        Ok(claim.with_context(|| format!("the store is away: it has no {KEY}"))? != *self)
    }

    /// Has the database remember that this claim is lost.
    pub async fn concede(&self, database: &Database) {
        let note = database.set_fact(Fact::Superseded, &self.server);
        // Without the note, the next start still sees that its home is not the store's.
        let _ = tokio::time::timeout(LAST_WORD_TIMEOUT, note).await;
    }
}

impl Claimant<'_> {
    fn overrides(&self, claim: &Claim) -> bool {
        self.takes_over == Some(&claim.server)
    }

    /// The name that the database and the store are to share, if they belong together.
    async fn grid(&self, blobs: &Blobs, before: Option<&Claim>) -> Result<String> {
        let database = self.database;
        let (grid, has_jobs) = (database.fact(Fact::Grid).await?, database.has_jobs().await?);
        let foreign = "it belongs to another server's database: name that one with --database, \
                       or another store with --store";
        match (before, database.fact(Fact::Store).await?) {
            (Some(before), _) if Some(&before.grid) == grid.as_ref() => {}
            (Some(before), None) if !has_jobs => {
                ensure!(
                    self.overrides(before),
                    "{foreign}; if that database is lost, add --take-over-store {}",
                    before.server
                );
                return Ok(before.grid.clone());
            }
            (Some(_), _) => bail!(foreign),
            (None, Some(known)) => bail!(elsewhere(&known)),
            (None, None) => ensure!(
                blobs.list("jobs").await?.is_empty() && blobs.list("parts").await?.is_empty(),
                "it holds jobs that the database does not know: name an empty one with --store"
            ),
        }
        grid.map_or_else(random_name, Ok)
    }

    /// Otherwise two servers that are restarted when they exit would evict each other for ever.
    async fn refuse_if_superseded(&self, own: &Claim, rival: &Claim) -> Result<()> {
        let Some(last) = self.database.fact(Fact::Claim).await? else {
            return Ok(());
        };
        let last: Claim = serde_json::from_str(&last).context("the database's claim is damaged")?;
        let has_conceded = self.database.fact(Fact::Superseded).await? == Some(last.server);
        // A copy of the database has another home, and a backup in its place has the store's.
        let was_replaced_while_down = last.home == own.home && rival.is_from_elsewhere(own);
        if (has_conceded || was_replaced_while_down) && !self.overrides(rival) {
            bail!(StaysDown(format!(
                "another server ({}) has taken it over, with its own copy of the database: \
                 use that server, or stop it and add --take-over-store {}",
                rival.home.as_deref().unwrap_or("of an earlier release"),
                rival.server
            )));
        }
        Ok(())
    }
}
