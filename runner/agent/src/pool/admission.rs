//! The address and the token that a pool hands to its agents.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use reqwest::Url;
use rove_client::{Client, Error, is_loopback};
use rove_protocol::access::{Role, Token};

/// Finds now what each agent would find after its wait in the queue. Waits for the server.
pub async fn check(client: &Client, period: Duration) -> Result<()> {
    if is_loopback(&Url::parse(client.url())?) {
        tracing::warn!(
            "only this machine can reach {}: give --server an address that the nodes can",
            client.url()
        );
    }
    let mut has_warned = false;
    let token: Token = loop {
        match client.get("/me").await {
            Err(error @ Error::Unreachable { .. }) => {
                if !std::mem::replace(&mut has_warned, true) {
                    tracing::warn!("{error}; trying on");
                }
                tokio::time::sleep(period).await;
            }
            answer => break answer?,
        }
    };
    ensure!(
        token.role == Role::Agent && token.host.is_none(),
        "a pool needs an agents' token that is not tied to one host, such as the server's \
         DATA/agent-token, and {:?} is not one",
        token.name
    );
    Ok(())
}

/// Replaces the file whole, since an agent may be reading it. Only this user can.
pub fn write_token(client: &Client, folder: &Path) -> Result<PathBuf> {
    let (mut file, path) = (
        tempfile::NamedTempFile::new_in(folder)?,
        folder.join("token"),
    );
    file.write_all(client.token().as_bytes())?;
    file.persist(&path)?;
    Ok(path)
}
