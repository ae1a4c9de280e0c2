//! Where `rove server` keeps its state.

use anyhow::Result;
use rove_server::storage::Settings;

#[derive(clap::Args)]
pub struct StorageFlags {}

impl StorageFlags {
    pub fn settings(self) -> Result<Settings> {
        Ok(Settings {})
    }
}
