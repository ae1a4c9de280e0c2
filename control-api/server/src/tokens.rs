//! Who may call what. Tokens are random, so a plain hash protects them.

use std::collections::HashMap;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use rove_checkpoint::Digest;
use rove_protocol::access::Role;

use crate::database::Database;
use crate::limits::MIN_TOKEN_BYTES;

/// The file in the data folder from which the operator takes a role's token.
pub fn token_file(role: Role) -> &'static str {
    match role {
        Role::Agent => "agent-token",
        _ => "token",
    }
}

pub struct Tokens(HashMap<String, Role>);

impl Tokens {
    /// A token whose file has been removed is replaced by a new one.
    pub async fn load(data: &Path, database: &Database) -> Result<Self> {
        for role in [Role::Admin, Role::Agent] {
            let path = data.join(token_file(role));
            let token =
                read_or_make(data, &path).with_context(|| format!("cannot use {path:?}"))?;
            database.set_token(&role.to_string(), &hash(&token)).await?;
        }
        let roles = database
            .tokens()
            .await?
            .into_iter()
            .filter_map(|(hash, name)| Some((hash, name.parse().ok()?)));
        Ok(Self(roles.collect()))
    }

    pub fn role_of(&self, token: &str) -> Option<Role> {
        self.0.get(&hash(token)).copied()
    }
}

fn hash(token: &str) -> String {
    Digest::of(token.as_bytes()).to_string()
}

fn read_or_make(data: &Path, path: &Path) -> Result<String> {
    match std::fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        text => {
            let token = text?.trim().to_string();
            ensure!(
                token.len() >= MIN_TOKEN_BYTES,
                "it holds no token: remove it to get a new one"
            );
            return Ok(token);
        }
    }
    let mut random = [0; 32];
    getrandom::fill(&mut random).map_err(|error| anyhow!("no random numbers: {error}"))?;
    let token = hex::encode(random);
    // A temporary file has mode 0600 from the start.
    let mut file = tempfile::NamedTempFile::new_in(data)?;
    writeln!(file, "{token}")?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(token)
}

impl Database {
    /// Makes this the role's only token.
    pub async fn set_token(&self, role: &str, sha256: &str) -> Result<()> {
        let mut transaction = self.pool().begin().await?;
        sqlx::query("DELETE FROM tokens WHERE role = $1")
            .bind(role)
            .execute(&mut *transaction)
            .await?;
        sqlx::query("INSERT INTO tokens (sha256, role) VALUES ($1, $2)")
            .bind(sha256)
            .bind(role)
            .execute(&mut *transaction)
            .await?;
        Ok(transaction.commit().await?)
    }

    /// Each token's hash and role.
    pub async fn tokens(&self) -> Result<Vec<(String, String)>> {
        let query = sqlx::query_as("SELECT sha256, role FROM tokens");
        Ok(query.fetch_all(self.pool()).await?)
    }
}
