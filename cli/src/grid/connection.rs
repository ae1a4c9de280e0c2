//! Finds the server and the token.

use std::env::{self, VarError};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use reqwest::Url;
use rove_client::{Client, is_loopback, parse_url, parse_url_or};
use rove_protocol::access::{Fingerprint, Role};
use rove_server::{URL_FILE, token_file};

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:7683";
/// Enough for a server to make its database and tokens.
const FIRST_START: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct ServerFlag {
    /// The server's address [default: the server on this machine]
    #[arg(long, env = "ROVE_SERVER", value_name = "URL", hide_env_values = true)]
    server: Option<String>,
    /// For https: a PEM file of the authorities to trust, besides the key that the token names [default: the system's]
    #[arg(long, env = "ROVE_CA", value_name = "FILE", hide_env_values = true)]
    ca: Option<OsString>,
}

/// Where services keep their data unless they are given `--data`.
pub fn data_home() -> Result<PathBuf> {
    let home = dirs::data_dir().context("there is no home folder: set HOME or XDG_DATA_HOME")?;
    Ok(home.join("rove"))
}

pub fn default_server_data() -> Result<PathBuf> {
    Ok(data_home()?.join("server"))
}

impl ServerFlag {
    pub fn ca(&self) -> Option<&Path> {
        self.ca
            .as_deref()
            .filter(|it| !it.is_empty())
            .map(Path::new)
    }

    pub fn client(&self) -> Result<Client> {
        self.client_for(Role::Admin)
    }

    /// A server that was started just before its agent may not have written its files yet.
    pub fn agent_client(&self) -> Result<Client> {
        let start = Instant::now();
        loop {
            match self.client_for(Role::Agent) {
                Err(error) if error.is::<NoToken>() && start.elapsed() < FIRST_START => {
                    std::thread::sleep(Duration::from_millis(50));
                }
                result => return result?.with_agent_key(),
            }
        }
    }

    fn client_for(&self, role: Role) -> Result<Client> {
        let local_file = |name| fs::read_to_string(default_server_data().ok()?.join(name)).ok();
        let local_url = local_file(URL_FILE).and_then(|text| parse_url(&text).ok());
        let local_at = |url: &Url| (local_url.as_ref()).filter(|local| is_same_server(local, url));
        let url = match self.server.as_deref().filter(|text| !text.is_empty()) {
            Some(text) => parse_url_or(text, |url| {
                // Whoever names an authority does not mean to send the token in the clear.
                let has_tls = local_at(url).is_some_and(|local| local.scheme() == "https");
                match has_tls || self.ca().is_some() || !is_loopback(url) {
                    true => "https",
                    false => "http",
                }
            })
            .map_err(|error| crate::Usage(format!("{error:#}")))?,
            None => (local_url.clone()).map_or_else(|| parse_url(DEFAULT_ADDRESS), Ok)?,
        };
        // The token of this machine's server is for no other.
        let local_token = local_at(&url).and_then(|_| local_file(token_file(role)));
        let token = match env::var("ROVE_TOKEN") {
            Ok(token) if !token.is_empty() => Some(complete(token, local_token)),
            Err(VarError::NotUnicode(_)) => bail!("ROVE_TOKEN is not text: copy the token again"),
            _ => local_token,
        };
        match token {
            Some(token) => Client::trusting(&url, &token, self.ca()),
            None => Err(NoToken { url, role }.into()),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "there is no token for {url}: start `rove server` on this machine, or set ROVE_SERVER to a \
     server's address and ROVE_TOKEN to a token of its, such as that in its DATA/{}",
    token_file(*role)
)]
struct NoToken {
    url: Url,
    role: Role,
}

/// A token without a fingerprint takes that of another token of the same server.
fn complete(token: String, other: Option<String>) -> String {
    let fingerprint = other.and_then(|other| Fingerprint::split(other.trim()).1);
    match (Fingerprint::split(token.trim()), fingerprint) {
        ((secret, None), Some(fingerprint)) => fingerprint.join(secret),
        _ => token,
    }
}

fn is_same_server(a: &Url, b: &Url) -> bool {
    a.port() == b.port() && (a.host() == b.host() || is_loopback(a) && is_loopback(b))
}
