//! Where `rove server` keeps its state.

use std::str::FromStr;
use std::time::Duration;

use anyhow::{Result, ensure};
use rove_server::limits::{BUCKET_SILENCE, DEFAULT_CACHE_BYTES};
use rove_server::{DatabaseAddress, StaysDown, StoreSettings};
use rove_units::{parse_duration, parse_size};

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
    /// How long S3 may be silent before a request to it fails [default: 1m]
    #[arg(long, value_name = "DURATION", value_parser = parse_at_least_a_second)]
    store_timeout: Option<Duration>,
    /// Remove each job, with all its work, this long after its end [default: only `rove rm` does]
    #[arg(long, value_name = "DURATION", value_parser = parse_at_least_a_second)]
    retention: Option<Duration>,
    /// Take the store from the server or the lost database that a refusal has named by this word
    #[arg(long, value_name = "CLAIM")]
    take_over_store: Option<String>,
}

impl StorageFlags {
    pub fn settings(self) -> Result<(Option<DatabaseAddress>, StoreSettings)> {
        let database = parse(self.database, "--database or ROVE_DATABASE")?;
        let store = StoreSettings {
            address: parse(self.store, "--store or ROVE_STORE")?,
            instance_credentials: self.store_instance_credentials,
            cache_bytes: self.store_cache.unwrap_or(DEFAULT_CACHE_BYTES),
            silence: self.store_timeout.unwrap_or(BUCKET_SILENCE),
            retention: self.retention,
            takes_over: self.take_over_store,
        };
        Ok((database, store))
    }
}

/// Zero could be meant as "never", and would do the opposite.
fn parse_at_least_a_second(text: &str) -> Result<Duration> {
    let duration = parse_duration(text)?;
    ensure!(
        duration >= Duration::from_secs(1),
        "it must be at least 1s; leave the flag out for its default"
    );
    Ok(duration)
}

/// The systemd unit does not restart a server that exits as for a mistake in its command line.
pub fn keep_down_if_superseded(error: anyhow::Error) -> anyhow::Error {
    match error.is::<StaysDown>() {
        true => Usage(format!("{error:#}")).into(),
        false => error,
    }
}

fn parse<T: FromStr<Err = anyhow::Error>>(
    text: Option<String>,
    source: &str,
) -> Result<Option<T>, Usage> {
    let address = text.map(|text| text.parse()).transpose();
    address.map_err(|error| Usage(format!("bad {source}: {error:#}")))
}
