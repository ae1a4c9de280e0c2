//! The tokens that are valid. They are random, so a plain hash protects them.

use std::collections::HashMap;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use parking_lot::RwLock;
use rove_checkpoint::Digest;
use rove_protocol::access::{Fingerprint, Grant, NewToken, Role, Token};
use rove_protocol::{Code, Problem};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use crate::database::Database;
use crate::limits::{MAX_TOKENS, MIN_TOKEN_BYTES};
use crate::random::random_bytes;

/// A token's id is the start of its hash.
const ID_DIGITS: usize = 12;
/// Timers do not follow the wall clock when it is set, so an expiry is looked at again after this.
const CLOCK_CHECK: Duration = Duration::from_secs(60);
/// The roles for which the server keeps a token in a file, and those tokens' names.
const BUILT_IN: [(Role, &str); 2] = [(Role::Admin, "admin"), (Role::Agent, "agents")];

/// The file in the data folder from which the operator takes a role's token.
pub fn token_file(role: Role) -> &'static str {
    match role {
        Role::Agent => "agent-token",
        _ => "token",
    }
}

pub struct Valid {
    pub token: Token,
    revoked: CancellationToken,
}

impl Valid {
    /// Returns when whatever was opened with it must end, and says why: it "was revoked" or "has expired".
    pub async fn ended(&self) -> &'static str {
        let expiry = async {
            while !self.token.has_expired() {
                match self.token.time_left() {
                    Some(left) => tokio::time::sleep(left.min(CLOCK_CHECK)).await,
                    None => std::future::pending().await,
                }
            }
        };
        match self.revoked.run_until_cancelled(expiry).await {
            Some(()) => "has expired",
            None => "was revoked",
        }
    }
}

pub struct Tokens {
    data: PathBuf,
    database: Database,
    /// Every new token ends in it.
    fingerprint: Fingerprint,
    by_hash: RwLock<HashMap<String, Arc<Valid>>>,
    /// Held through a change, so that the database and the map agree.
    changing: Mutex<()>,
}

impl Tokens {
    /// The token files decide: one that was removed or rewritten replaces its old token.
    ///
    /// A new data folder beside an old database replaces none, since they are still in use.
    pub async fn load(
        data: &Path,
        database: &Database,
        fingerprint: Fingerprint,
        clients_need_fingerprint: bool,
    ) -> Result<Self> {
        let tokens = Self {
            data: data.into(),
            database: database.clone(),
            fingerprint,
            by_hash: RwLock::default(),
            changing: Mutex::default(),
        };
        for (hash, record) in database.tokens().await? {
            let token = serde_json::from_str(&record).context("a token's record is damaged")?;
            tokens.admit(hash, token);
        }
        for (role, name) in BUILT_IN {
            let path = data.join(token_file(role));
            if !path.exists() && !data.join(crate::URL_FILE).exists() {
                tokens.release(token_file(role)).await?;
            }
            let entered = tokens.enter_file(role, name).await;
            let token = entered.with_context(|| format!("cannot use {path:?}"))?;
            let (secret, carried) = Fingerprint::split(&token);
            if carried.map_or(clients_need_fingerprint, |carried| carried != fingerprint)
                && let Err(error) = tokens.write_file(token_file(role), secret)
            {
                tracing::warn!("{error:#}; clients need its secret with .{fingerprint} after it");
            }
        }
        Ok(tokens)
    }

    /// It may have expired. A fingerprint is for the client, and does not count here.
    pub fn find(&self, token: &str) -> Option<Arc<Valid>> {
        let (secret, _) = Fingerprint::split(token);
        self.by_hash.read().get(&hash(secret)).cloned()
    }

    /// Oldest first.
    pub fn list(&self) -> Vec<Token> {
        let by_hash = self.by_hash.read();
        let mut tokens: Vec<Token> = by_hash.values().map(|it| it.token.clone()).collect();
        tokens.sort_by_key(|token| token.created);
        tokens
    }

    pub fn is_bound(&self, host: &str) -> bool {
        (self.search(|token| token.host.as_deref() == Some(host))).is_some()
    }

    /// The outer error is the server's own.
    pub async fn create(&self, grant: Grant) -> Result<Result<NewToken, Problem>> {
        let _changing = self.changing.lock().await;
        if self.by_hash.read().len() >= MAX_TOKENS {
            // One that is bound to a host still keeps others from taking that name.
            while let Some((hash, _)) = self.search(|it| it.has_expired() && it.host.is_none()) {
                self.remove(&hash).await?;
            }
        }
        let expires = match self.check(&grant).and(grant.expiry(Timestamp::now())) {
            Ok(expires) => expires,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let secret = new_secret()?;
        let details = self.enter(&secret, grant, expires, None).await?;
        let token = self.fingerprint.join(&secret);
        Ok(Ok(NewToken { token, details }))
    }

    /// A file's token is replaced by a new one, so that nobody can be locked out.
    pub async fn revoke(&self, id: &str) -> Result<Option<Token>> {
        let _changing = self.changing.lock().await;
        let Some((hash, token)) = self.search(|token| token.id == id) else {
            return Ok(None);
        };
        match &token.file {
            Some(file) => {
                self.write_file(file, &new_secret()?)?;
                self.enter_file(token.role, &token.name).await?;
            }
            None => self.remove(&hash).await?,
        }
        Ok(Some(token))
    }

    fn check(&self, grant: &Grant) -> Result<(), Problem> {
        grant.validate()?;
        let Grant { name, role, .. } = grant;
        if let Some((_, other)) = self.search(|it| it.name == *name && it.role != *role) {
            let role = other.role;
            let detail = format!("{name} has a token as {role}: choose another name, or that role");
            return Err(Code::BadRequest.because(detail).at("name"));
        }
        if self.by_hash.read().len() >= MAX_TOKENS {
            let detail = format!("a server has at most {MAX_TOKENS} tokens: revoke some");
            return Err(Code::TooLarge.because(detail));
        }
        Ok(())
    }

    fn search(&self, wanted: impl Fn(&Token) -> bool) -> Option<(String, Token)> {
        let by_hash = self.by_hash.read();
        let (hash, valid) = by_hash.iter().find(|(_, valid)| wanted(&valid.token))?;
        Some((hash.clone(), valid.token.clone()))
    }

    /// Makes a file's token an ordinary one.
    async fn release(&self, file: &str) -> Result<()> {
        if let Some((hash, mut token)) = self.search(|token| token.file.as_deref() == Some(file)) {
            let id = &token.id;
            tracing::warn!(
                "the last data folder's {file} stays valid until `rove token revoke {id}`"
            );
            token.file = None;
            self.keep(hash, token).await?;
        }
        Ok(())
    }

    /// Gives the token.
    fn write_file(&self, file: &str, secret: &str) -> Result<String> {
        let token = self.fingerprint.join(secret);
        write_private(&self.data, file, &format!("{token}\n"))?;
        Ok(token)
    }

    /// Gives the token as the file has it.
    async fn enter_file(&self, role: Role, name: &str) -> Result<String> {
        let file = token_file(role);
        let token = match std::fs::read_to_string(self.data.join(file)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.write_file(file, &new_secret()?)?
            }
            text => text?.trim().to_string(),
        };
        let (secret, _) = Fingerprint::split(&token);
        ensure!(
            secret.len() >= MIN_TOKEN_BYTES && secret.bytes().all(|it| it.is_ascii_graphic()),
            "it holds no token: remove it to get a new one"
        );
        let (hash, in_file) = (hash(secret), Some(file.to_string()));
        match self.find(&token).map(|known| known.token.clone()) {
            Some(known) if known.file == in_file => {}
            Some(mut known) if known.name == name && known.role == role => {
                (known.file, known.expires) = (in_file, None);
                self.keep(hash.clone(), known).await?;
            }
            Some(known) => bail!(
                "it holds the token of {}: remove it to get a new one",
                known.name
            ),
            None => {
                let grant = Grant {
                    name: name.into(),
                    role,
                    host: None,
                    max_priority: None,
                    expires: None,
                };
                self.enter(secret, grant, None, in_file).await?;
            }
        }
        let id = &hash[..ID_DIGITS];
        let is_replaced = |token: &Token| token.file.as_deref() == Some(file) && token.id != id;
        while let Some((hash, _)) = self.search(is_replaced) {
            self.remove(&hash).await?;
        }
        Ok(token)
    }

    async fn enter(
        &self,
        secret: &str,
        grant: Grant,
        expires: Option<Timestamp>,
        file: Option<String>,
    ) -> Result<Token> {
        let hash = hash(secret);
        let token = Token {
            id: hash[..ID_DIGITS].into(),
            name: grant.name,
            role: grant.role,
            host: grant.host,
            max_priority: (grant.role == Role::User).then_some(grant.max_priority.unwrap_or(0)),
            created: Timestamp::now(),
            expires,
            file,
        };
        self.keep(hash, token.clone()).await?;
        Ok(token)
    }

    async fn keep(&self, hash: String, token: Token) -> Result<()> {
        self.database.put_token(&hash, &token).await?;
        self.admit(hash, token);
        Ok(())
    }

    fn admit(&self, hash: String, token: Token) {
        let revoked = CancellationToken::new();
        (self.by_hash.write()).insert(hash, Arc::new(Valid { token, revoked }));
    }

    async fn remove(&self, hash: &str) -> Result<()> {
        self.database.remove_token(hash).await?;
        if let Some(valid) = self.by_hash.write().remove(hash) {
            valid.revoked.cancel();
        }
        Ok(())
    }
}

pub fn hash(secret: &str) -> String {
    Digest::of(secret.as_bytes()).to_string()
}

fn new_secret() -> Result<String> {
    Ok(hex::encode(random_bytes::<32>()?))
}

/// Replaces a file of the data folder whole, with one that only this user can read.
pub fn write_private(data: &Path, name: &str, text: &str) -> Result<()> {
    let path = data.join(name);
    let write = || {
        // A temporary file has mode 0600 from the start.
        let mut file = tempfile::NamedTempFile::new_in(data)?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        // Otherwise a crash could bring a revoked token back.
        std::fs::File::open(data)?.sync_all()
    };
    write().with_context(|| format!("cannot write {path:?}"))
}

impl Database {
    /// Each token's hash and record.
    pub async fn tokens(&self) -> Result<Vec<(String, String)>> {
        let query = sqlx::query_as("SELECT sha256, record FROM tokens");
        Ok(query.fetch_all(self.pool()).await?)
    }

    async fn put_token(&self, sha256: &str, token: &Token) -> Result<()> {
        sqlx::query(
            "INSERT INTO tokens (sha256, role, record) VALUES ($1, $2, $3) \
             ON CONFLICT (sha256) DO UPDATE SET record = excluded.record",
        )
        .bind(sha256)
        .bind(token.role.to_string())
        .bind(serde_json::to_string(token)?)
        .execute(self.pool())
        .await?;
        Ok(())
    }

    async fn remove_token(&self, sha256: &str) -> Result<()> {
        let query = sqlx::query("DELETE FROM tokens WHERE sha256 = $1").bind(sha256);
        query.execute(self.pool()).await?;
        Ok(())
    }
}
