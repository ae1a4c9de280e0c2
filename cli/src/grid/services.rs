//! `rove server` and `rove agent`.

use std::io::IsTerminal;
use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use rove_protocol::limits::MAX_CORES;
use rove_protocol::link::check_name;
use rove_protocol::{JobSpec, SpecError, format_duration, parse_duration, parse_size};
use rove_server::limits::MIN_LEASE;
use tokio::signal::unix::{SignalKind, signal};

use super::connection::{DEFAULT_ADDRESS, ServerFlag, data_home, default_server_data};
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

#[derive(clap::Args)]
pub struct AgentArgs {
    #[command(flatten)]
    server: ServerFlag,
    /// The host's name [default: the machine's]
    #[arg(long, value_parser = parse_name)]
    name: Option<String>,
    /// Cores to offer [default: all that this process may use]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_CORES)))]
    cores: Option<u32>,
    /// Memory to offer, such as 16G [default: the machine's]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory: Option<u64>,
    /// Where other hosts of the site reach this one [default: its address towards the server]
    #[arg(long, value_name = "IP", value_parser = parse_address)]
    address: Option<IpAddr>,
    /// Hosts of one site can reach each other, and may share a job
    #[arg(long, default_value = "default", value_parser = parse_name)]
    site: String,
    /// The folder for running jobs [default: ~/.local/share/rove/agents/NAME]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
}

impl AgentArgs {
    pub fn run(self) -> Result<()> {
        let name = match self.name {
            Some(name) => name,
            None => parse_name(&rove_agent::host_name())
                .map_err(|error| Usage(format!("{error}; give --name")))?,
        };
        let available = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
        let config = rove_agent::Config {
            client: self.server.agent_client()?,
            site: self.site,
            address: self.address,
            cores: self.cores.unwrap_or(available),
            memory_bytes: self.memory.unwrap_or_else(rove_agent::host_memory_bytes),
            data: match self.data {
                Some(data) => data,
                None => data_home()?.join("agents").join(&name),
            },
            code_cache: rove_toolchain::cache_dir()
                .ok()
                .map(|cache| cache.join("code")),
            name,
        };
        serve(async { rove_agent::serve(config, stop_signal()?).await })
    }
}

fn parse_name(text: &str) -> Result<String, SpecError> {
    check_name(text).map(|()| text.into())
}

fn parse_address(text: &str) -> Result<IpAddr, &'static str> {
    let address = text.parse().ok().filter(|it: &IpAddr| !it.is_unspecified());
    address.ok_or("give one IP address of this machine, without a port, such as 10.0.0.7")
}

fn serve(service: impl Future<Output = Result<()>>) -> Result<()> {
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .with_target(false)
        // Otherwise a closed stderr is reported on stderr, which panics.
        .log_internal_errors(false)
        .init();
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(service);
    // What is still being written is safe to cut off, and could take long.
    runtime.shutdown_background();
    result
}

fn stop_signal() -> Result<impl Future<Output = ()> + Send + 'static> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
