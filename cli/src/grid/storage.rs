//! Where `rove server` keeps its state.

use std::str::FromStr;

use anyhow::Result;
use rove_protocol::parse_size;
use rove_server::storage::Settings;
use rove_server::storage::limits::DEFAULT_CACHE_BYTES;

use crate::Usage;

// The addresses are parsed later, since clap would print a bad one with its password.
#[derive(clap::Args)]
pub struct StorageFlags {
    /// postgres://USER@HOST/NAME or sqlite:PATH [default: DATA/rove.db]
    #[arg(
        long,
        value_name = "URL",
        env = "ROVE_DATABASE",
        hide_env_values = true
    )]
    database: Option<String>,
    /// s3://BUCKET/PREFIX or a folder, for uploads, logs, files and checkpoints [default: DATA/store]
    #[arg(long, value_name = "URL", env = "ROVE_STORE", hide_env_values = true)]
    store: Option<String>,
    /// Without AWS_ACCESS_KEY_ID, ask the cloud for the role of this machine or container
    #[arg(long)]
    store_instance_credentials: bool,
    /// Disk space for copies of logs that S3 has [default: 2GiB]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    store_cache: Option<u64>,
}

impl StorageFlags {
    pub fn settings(self) -> Result<Settings> {
        Ok(Settings {
            database: parse(self.database, "--database or ROVE_DATABASE")?,
            store: parse(self.store, "--store or ROVE_STORE")?,
            instance_credentials: self.store_instance_credentials,
            cache_bytes: self.store_cache.unwrap_or(DEFAULT_CACHE_BYTES),
        })
    }
}

fn parse<T: FromStr<Err = anyhow::Error>>(
    text: Option<String>,
    source: &str,
) -> Result<Option<T>, Usage> {
    let address = text.map(|text| text.parse()).transpose();
    address.map_err(|error| Usage(format!("bad {source}: {error:#}")))
}
