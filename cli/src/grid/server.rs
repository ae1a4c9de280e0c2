//! `rove server`.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use rove_protocol::JobSpec;
use rove_protocol::access::Fingerprint;
use rove_protocol::limits::Limits;
use rove_server::limits::MIN_LEASE;
use rove_server::{Bounds, PemFiles, Tls, Verdict};
use rove_settings::BadSetting;
use rove_units::{format_duration, format_size, parse_duration, parse_size};
use rustix::fs::Mode;
use rustix::process::{Resource, getrlimit, setrlimit, umask};

use super::connection::{DEFAULT_ADDRESS, default_server_data};
use super::services::{LogFlags, stop_signal};
use super::storage::StorageFlags;
use crate::Usage;

#[derive(clap::Args)]
pub struct ServerArgs {
    /// The address and port; port 0 takes any that is free
    #[arg(long, value_name = "ADDRESS", default_value = DEFAULT_ADDRESS)]
    listen: String,
    /// The address by which clients know the server, for DATA/url and the sign-in link [default: that of --listen]
    #[arg(long, value_name = "URL")]
    url: Option<String>,
    /// The folder for the database, blobs and tokens [default: ~/.local/share/rove/server]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// How long a host may be silent before its jobs are placed anew
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = parse_duration)]
    lease: Duration,
    /// Speak https with this PEM certificate and its chain [default: one of its own, except on loopback]
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Speak plain http even on an address that others can reach, as behind a proxy
    #[arg(long, conflicts_with_all = ["tls_cert", "tls_key"])]
    plaintext: bool,
    /// Replace the server's own key if it is this one, as after a leak; clients then need the new fingerprint
    #[arg(long, value_name = "FINGERPRINT")]
    retire_key: Option<Fingerprint>,
    #[command(flatten)]
    log: LogFlags,
    #[command(flatten)]
    storage: StorageFlags,
    #[command(flatten)]
    limits: LimitFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
struct LimitFlags {
    /// The largest module [default and most: 512M]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_module: Option<u64>,
    /// The largest standard input [default and most: 1G]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_stdin: Option<u64>,
    /// A job's input files together [default and most: 256G]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_inputs: Option<u64>,
    /// A job's output files together [default: 4T]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_outputs: Option<u64>,
    /// Each of a job's stdout and stderr; a job that prints more is saved and fails [default: 16G]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_log: Option<u64>,
    /// Refuse new jobs and checkpoints that would leave less room on the data folder's disk
    #[arg(long, value_name = "SIZE", default_value = "256M", value_parser = parse_size)]
    min_free: u64,
    #[command(flatten)]
    check: CheckFlags,
}

#[derive(clap::Args)]
pub struct CheckFlags {
    /// How long checking an uploaded module may take
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = parse_duration)]
    check_time: Duration,
    /// How much memory that may take
    #[arg(long, value_name = "SIZE", default_value = "4G", value_parser = parse_size)]
    check_memory: u64,
}

impl ServerArgs {
    pub fn run(self) -> Result<()> {
        if self.lease < MIN_LEASE {
            let least = format_duration(MIN_LEASE);
            return Err(Usage(format!("--lease must be at least {least}")).into());
        }
        let url = self.url.as_deref().map(|text| match self.plaintext {
            true => rove_client::parse_url_or(text, |_| "http"),
            false => rove_client::parse_url(text),
        });
        let tls = match self.tls_cert.zip(self.tls_key) {
            Some((certificate, key)) => Tls::Given(PemFiles { certificate, key }),
            None if self.plaintext => Tls::Off,
            None => Tls::Automatic,
        };
        let (database, store) = self.storage.settings()?;
        let config = rove_server::Config {
            listen: self.listen,
            url: (url.transpose()).map_err(|error| Usage(format!("--url: {error:#}")))?,
            tls,
            retired_key: self.retire_key,
            shows_link: self.log.is_watched(),
            data: self.data.map_or_else(default_server_data, Ok)?,
            lease: self.lease,
            database,
            store,
            limits: self.limits.sizes()?,
            min_free_bytes: self.limits.min_free,
            checks: rove_server::Checks {
                module: CheckFlags::command,
                bounds: self.limits.check.bounds()?,
                spec: check_spec,
            },
        };
        // The database and the store may lie in folders that other users can enter.
        umask(Mode::RWXG | Mode::RWXO);
        // Every agent and every follower holds a descriptor, and the usual soft limit is 1024.
        let mut files = getrlimit(Resource::Nofile);
        files.current = files.maximum;
        let _ = setrlimit(Resource::Nofile, files);
        (self.log).serve(async { rove_server::serve(config, stop_signal()?).await })
    }
}

impl LimitFlags {
    fn sizes(&self) -> Result<Limits, Usage> {
        let usual = Limits::default();
        // Runners and agents take no more than the defaults.
        let lowered = |flag: &str, given: Option<u64>, most: u64| match given {
            Some(bytes) if bytes > most => Err(Usage(format!(
                "{flag} can be at most {}",
                format_size(most)
            ))),
            _ => Ok(given.unwrap_or(most)),
        };
        Ok(Limits {
            module_bytes: lowered("--max-module", self.max_module, usual.module_bytes)?,
            stdin_bytes: lowered("--max-stdin", self.max_stdin, usual.stdin_bytes)?,
            inputs_bytes: lowered("--max-inputs", self.max_inputs, usual.inputs_bytes)?,
            outputs_bytes: self.max_outputs.unwrap_or(usual.outputs_bytes),
            log_bytes: self.max_log.unwrap_or(usual.log_bytes),
        })
    }
}

impl CheckFlags {
    fn bounds(&self) -> Result<Bounds, Usage> {
        if self.check_time.is_zero() || self.check_memory == 0 {
            return Err(Usage(
                "--check-time and --check-memory must be above zero".into(),
            ));
        }
        Ok(Bounds {
            time: self.check_time,
            memory_bytes: self.check_memory,
        })
    }

    fn command(bounds: Bounds) -> Command {
        // This is still the running program after an upgrade has replaced its file.
        let mut command = Command::new("/proc/self/exe");
        command.arg("check-module");
        command.args(["--check-time", &format_duration(bounds.time)]);
        command.args(["--check-memory", &format_size(bounds.memory_bytes)]);
        command
    }

    pub fn run(self) -> Result<()> {
        let confine = rove_agent::confine::to_standard_streams;
        rove_server::check_within(self.bounds()?, confine, check_module)
    }
}

fn check_module(wasm: &[u8]) -> Verdict {
    rove_engine::inspect(wasm)
        .map(|report| report.malleable)
        .map_err(|error| error.to_string())
}

pub fn check_spec(spec: &JobSpec) -> Result<(), BadSetting> {
    rove_engine::check_settings(&spec.settings(spec.shape(1)?, 0))
}
