//! `rove agent`.

use std::net::IpAddr;
use std::path::PathBuf;

use anyhow::Result;
use rove_protocol::limits::MAX_CORES;
use rove_protocol::link::check_name;
use rove_protocol::{SpecError, parse_size};

use crate::Usage;
use crate::grid::connection::{ServerFlag, data_home};
use crate::grid::services::{serve, stop_signal};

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
