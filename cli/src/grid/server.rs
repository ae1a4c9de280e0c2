//! `rove server`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use rove_protocol::{JobSpec, format_duration, parse_duration};
use rove_server::limits::MIN_LEASE;

use super::connection::{DEFAULT_ADDRESS, default_server_data};
use super::services::{serve, stop_signal};
use super::storage::StorageFlags;
use crate::Usage;

#[derive(clap::Args)]
pub struct ServerArgs {
    /// The address and port; port 0 takes any that is free
    #[arg(long, value_name = "ADDRESS", default_value = DEFAULT_ADDRESS)]
    listen: String,
    /// The folder for the database, blobs and tokens [default: ~/.local/share/rove/server]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// How long a host may be silent before its jobs are placed anew
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = parse_duration)]
    lease: Duration,
    #[command(flatten)]
    storage: StorageFlags,
}

impl ServerArgs {
    pub fn run(self) -> Result<()> {
        if self.lease < MIN_LEASE {
            return Err(Usage(format!(
                "--lease must be at least {}",
                format_duration(MIN_LEASE)
            ))
            .into());
        }
        let config = rove_server::Config {
            listen: self.listen,
            data: self.data.map_or_else(default_server_data, Ok)?,
            lease: self.lease,
            storage: self.storage.settings()?,
            checks: rove_server::Checks {
                module: check_module,
                spec: check_spec,
            },
        };
        serve(async { rove_server::serve(config, stop_signal()?).await })
    }
}

fn check_module(wasm: &[u8]) -> Result<bool, String> {
    rove_engine::inspect(wasm)
        .map(|report| report.malleable)
        .map_err(|error| error.to_string())
}

pub fn check_spec(spec: &JobSpec) -> Result<(), String> {
    let shape = spec.shape(1).map_err(|error| error.to_string())?;
    rove_engine::check_settings(&rove_agent::settings(spec, shape))
        .map_err(|error| error.to_string())
}
