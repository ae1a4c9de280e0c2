//! Chooses and opens the database and the blob store.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::database::Database;
use crate::store::Store;

pub struct Settings {}

pub(crate) async fn open(data: &Path, _: Settings) -> Result<(Database, Arc<Store>)> {
    let path = data.join("rove.db");
    let database = (Database::open(&path).await)
        .with_context(|| format!("cannot open the database {path:?}"))?;
    let store = Store::open(data.join("store")).context("cannot open the blob folder")?;
    Ok((database, Arc::new(store)))
}
