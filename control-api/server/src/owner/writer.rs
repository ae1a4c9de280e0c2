//! The task that writes the database, and waits for it when it is away.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::sync::{mpsc, watch};
use tokio::time::{sleep, timeout};

use crate::database::{Changes, Database};
use crate::exclusion::Superseded;
use crate::limits::{DATABASE_PULSE, LAST_ID_PATIENCE, SLOWEST_WRITE};
use crate::store::Store;

pub struct Writer {
    pub database: Database,
    pub store: Arc<Store>,
    pub outage: watch::Sender<Option<String>>,
}

impl Writer {
    /// Answers each batch once it is stored. It fails only if another server has the database.
    pub async fn run(
        self,
        mut batches: mpsc::Receiver<Changes>,
        stored: mpsc::Sender<()>,
    ) -> Result<()> {
        loop {
            match timeout(DATABASE_PULSE, batches.recv()).await {
                Ok(Some(changes)) => {
                    self.write(&changes).await?;
                    // So no id that a user has seen is given out again if the database loses it.
                    if changes
                        .last_id
                        .is_some_and(|id| self.store.records.note_id(id))
                    {
                        let _ = timeout(LAST_ID_PATIENCE, self.store.records.store_last_id()).await;
                    }
                    stored.send(()).await?;
                }
                Ok(None) => return Ok(()),
                Err(_) => self.write(&Changes::default()).await?,
            }
        }
    }

    async fn write(&self, changes: &Changes) -> Result<()> {
        // The first failure may only be of a connection that has gone stale.
        let mut pause = Duration::ZERO;
        loop {
            let mut write = std::pin::pin!(self.database.write(changes));
            let written = match timeout(SLOWEST_WRITE, &mut write).await {
                Ok(written) => written,
                Err(_) => {
                    self.report(Some("it does not answer".into()));
                    write.await
                }
            };
            match written {
                Ok(()) => break,
                Err(error) if error.is::<Superseded>() => return Err(error),
                Err(_) if pause.is_zero() => {}
                Err(error) => self.report(Some(error.to_string())),
            }
            sleep(std::mem::replace(&mut pause, DATABASE_PULSE)).await;
        }
        self.report(None);
        Ok(())
    }

    fn report(&self, trouble: Option<String>) {
        match (self.outage.send_replace(trouble.clone()), trouble) {
            (None, Some(cause)) => {
                tracing::error!("cannot write the database, and will keep trying: {cause}")
            }
            (Some(_), None) => tracing::info!("the database is back"),
            _ => {}
        }
    }
}
