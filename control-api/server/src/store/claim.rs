//! Ties a store to one database, which one server has. With any other database, clean-up would take
//! all that the store holds for leftovers.

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::blobs::Blobs;
use crate::database::{Database, Fact};
use crate::storage::random_name;

pub const KEY: &str = "grid.json";

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Claim {
    grid: String,
    /// The start of a server that last opened the store.
    pub server: String,
}

impl Claim {
    async fn get(blobs: &Blobs) -> Result<Option<Self>> {
        let json = blobs.get(KEY).await?;
        let claim = json.map(|json| serde_json::from_slice(&json)).transpose();
        claim.with_context(|| format!("its {KEY} is damaged"))
    }

    /// Gives the one before as well. `place` is for a later message.
    pub async fn take(
        blobs: &Blobs,
        database: &Database,
        place: &str,
    ) -> Result<(Self, Option<Self>)> {
        let (before, grid) = (Self::get(blobs).await?, database.fact(Fact::Grid).await?);
        match (&before, database.fact(Fact::Store).await?) {
            (Some(before), _) => ensure!(
                Some(&before.grid) == grid.as_ref(),
                "it belongs to another server's database: name that one with --database, \
                 or another store with --store"
            ),
            (None, Some(known)) => bail!(
                "the database's jobs are not there: name their store with --store; it was {known}"
            ),
            // Only a folder from before stores were claimed may hold anything.
            (None, None) => {
                let is_empty =
                    blobs.list("jobs").await?.is_empty() && blobs.list("parts").await?.is_empty();
                match database.has_jobs().await? {
                    true => ensure!(
                        !is_empty,
                        "the database's jobs are not there: name their store with --store"
                    ),
                    false => ensure!(
                        is_empty,
                        "it holds jobs that the database does not know: name an empty one with --store"
                    ),
                }
            }
        }
        let claim = Self {
            grid: grid.map_or_else(random_name, Ok)?,
            server: database.instance().into(),
        };
        // In this order, a crash between any two steps leaves what the checks above accept.
        database.set_fact(Fact::Grid, &claim.grid).await?;
        blobs.put(KEY, serde_json::to_vec(&claim)?.into()).await?;
        database.set_fact(Fact::Store, place).await?;
        Ok((claim, before))
    }

    /// To a server with a copy of the database, which no lock keeps out.
    pub async fn is_lost(&self, blobs: &Blobs) -> bool {
        matches!(Self::get(blobs).await, Ok(Some(claim)) if claim != *self)
    }
}
