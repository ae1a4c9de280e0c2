//! `rove token`.

use std::io::IsTerminal;

use anyhow::{Result, bail};
use jiff::Timestamp;
use rove_protocol::access::{Grant, NewToken, Role, Token, sign_in_link};

use super::connection::ServerFlag;
use super::report::{ListArgs, local_time, print_table};
use crate::Usage;
use crate::terminal::{self, print, print_json};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a token, and print it this once
    Create(CreateArgs),
    /// List the tokens, without their secrets
    #[command(alias = "list")]
    Ls(ListArgs),
    /// End a token at once, and all that is open with it
    Revoke(RevokeArgs),
    /// Print the link that signs in to the web UI with your own token
    Link(ServerFlag),
}

#[derive(clap::Args)]
pub struct CreateArgs {
    /// Whose it is; tokens of one name own the same jobs
    name: String,
    /// admin, user, viewer or agent
    #[arg(long, default_value_t)]
    role: Role,
    /// For an agent: the only host that it may be, and that no other token may then be
    #[arg(long, value_name = "HOST")]
    host: Option<String>,
    /// For a user: the highest --priority of its jobs [default: 0]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    max_priority: Option<i32>,
    /// When it ends by itself: a duration such as 30d, a date in UTC, or an RFC 3339 time [default: never]
    #[arg(long, value_name = "WHEN")]
    expires: Option<String>,
    #[command(flatten)]
    common: ListArgs,
}

#[derive(clap::Args)]
pub struct RevokeArgs {
    /// A token's id, or a name for all of its tokens
    #[arg(value_name = "ID|NAME")]
    which: String,
    #[command(flatten)]
    common: ListArgs,
}

impl Command {
    pub async fn run(self) -> Result<()> {
        match self {
            Self::Create(args) => args.run().await,
            Self::Ls(args) => list(args).await,
            Self::Revoke(args) => args.run().await,
            Self::Link(server) => {
                let client = server.client()?;
                client.get::<Token>("/me").await?;
                Ok(print(&sign_in_link(client.url(), client.token()))?)
            }
        }
    }
}

impl CreateArgs {
    async fn run(self) -> Result<()> {
        let grant = Grant {
            name: self.name,
            role: self.role,
            host: self.host,
            max_priority: self.max_priority,
            expires: self.expires,
        };
        let checked = grant.validate().and(grant.expiry(Timestamp::now()));
        checked.map_err(|problem| Usage(problem.detail))?;
        let client = self.common.server.client()?;
        let new: NewToken = client.post("/tokens", &grant).await?;
        if self.common.json {
            return Ok(print_json(&new)?);
        }
        let (Grant { name, role, .. }, id) = (grant, terminal::line(&new.details.id));
        let until = (new.details.expires).map(|time| format!(", until {}", local_time(time)));
        let until = until.unwrap_or_default();
        eprintln!("rove: made token {id} for {name}, as {role}{until}; it cannot be shown again");
        if role != Role::Agent && std::io::stderr().is_terminal() {
            eprintln!(
                "rove: it signs in at {}",
                sign_in_link(client.url(), &new.token)
            );
        }
        Ok(print(&terminal::line(&new.token))?)
    }
}

async fn list(args: ListArgs) -> Result<()> {
    let tokens: Vec<Token> = args.server.client()?.get("/tokens").await?;
    if args.json {
        return Ok(print_json(&tokens)?);
    }
    let rows = tokens.into_iter().map(|token| {
        let verb = if token.has_expired() {
            "expired"
        } else {
            "expires"
        };
        let notes = [
            (token.expires).map(|time| format!("{verb} {}", local_time(time))),
            token.file.map(|file| format!("in DATA/{file}")),
            token.host.map(|host| format!("only host {host}")),
            (token.max_priority).map(|most| format!("priority up to {most}")),
        ];
        let notes: Vec<String> = notes.into_iter().flatten().collect();
        let (role, created) = (token.role.to_string(), local_time(token.created));
        [token.id, token.name, role, created, notes.join(", ")]
    });
    print_table(["ID", "NAME", "ROLE", "CREATED", "NOTE"], rows)
}

impl RevokeArgs {
    async fn run(self) -> Result<()> {
        let client = self.common.server.client()?;
        let mut tokens: Vec<Token> = client.get("/tokens").await?;
        match tokens.iter().position(|token| token.id == self.which) {
            Some(index) => tokens = vec![tokens.swap_remove(index)],
            None => tokens.retain(|token| token.name == self.which),
        }
        if tokens.is_empty() {
            bail!("no token has this id or name: see `rove token ls`");
        }
        // The caller's own goes last, since the others are revoked with it.
        let own: Token = client.get("/me").await?;
        tokens.sort_by_key(|token| token.id == own.id);
        for Token { id, name, file, .. } in &tokens {
            client.delete(&format!("/tokens/{id}")).await?;
            let renewal = (file.as_ref()).map(|file| format!("; DATA/{file} has a new one"));
            let message = format!(
                "revoked token {id} of {name}{}",
                renewal.unwrap_or_default()
            );
            if !self.common.json {
                eprintln!("rove: {}", terminal::line(&message));
            }
        }
        if self.common.json {
            print_json(&tokens)?;
        }
        Ok(())
    }
}
