//! Who calls the API, and with which tokens.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::limits::MAX_USER_NAME_BYTES;
use crate::link::check_name;
use crate::{Code, Problem};

/// Carries the secret that an agent makes at its start. Agents may share a token, and this tells
/// them apart.
pub const AGENT_KEY_HEADER: &str = "rove-agent-key";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Does everything that a client can.
    Admin,
    /// Submits jobs, and sees and changes only its own.
    #[default]
    User,
    /// Sees every job, and changes nothing.
    Viewer,
    /// Runs the jobs that are placed on it.
    Agent,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for Role {
    type Err = serde::de::value::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::deserialize(text.into_deserializer())
    }
}

/// What a token allows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    /// Whose it is. Tokens of one name own the same jobs.
    pub name: String,
    #[serde(default)]
    pub role: Role,
    /// For an agent: the only host that it may be. No token that is not bound to it may be that host.
    pub host: Option<String>,
    /// For a user: the highest priority of its jobs. The default is 0.
    pub max_priority: Option<i32>,
}

impl Grant {
    pub fn validate(&self) -> Result<(), Problem> {
        let refuse = |field, detail: String| Err(Code::BadRequest.because(detail).at(field));
        let Self { name, role, .. } = self;
        let is_plain = name.starts_with(char::is_alphanumeric)
            && (name.chars()).all(|c| c.is_alphanumeric() || "._-@+".contains(c));
        if !is_plain || name.len() > MAX_USER_NAME_BYTES {
            let detail = format!(
                "{name:?} cannot name a token: use up to {MAX_USER_NAME_BYTES} letters, digits \
                 and `._-@+`, starting with a letter or digit"
            );
            return refuse("name", detail);
        }
        if self.max_priority.is_some() && *role != Role::User {
            return refuse(
                "max_priority",
                format!("--max-priority is for the role user, not {role}"),
            );
        }
        match self.host.as_deref().map(check_name) {
            Some(_) if *role != Role::Agent => {
                refuse("host", format!("--host is for the role agent, not {role}"))
            }
            Some(Err(error)) => refuse("host", error.to_string()),
            _ => Ok(()),
        }
    }
}

/// A token, without its secret.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Token {
    pub id: String,
    pub name: String,
    pub role: Role,
    pub host: Option<String>,
    pub max_priority: Option<i32>,
    pub created: Timestamp,
    /// The file in the server's data folder that holds it, for the two that the server makes itself.
    pub file: Option<String>,
}

/// The only time that a token's secret is shown.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct NewToken {
    /// For `Authorization: Bearer`, and `ROVE_TOKEN`.
    pub token: String,
    #[serde(flatten)]
    pub details: Token,
}

/// Signs in to the web UI. Browsers send no fragment, so the token reaches no log of requests.
pub fn sign_in_link(url: &str, token: &str) -> String {
    let escape = |byte: u8| match byte.is_ascii_alphanumeric() {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    let token: String = token.bytes().map(escape).collect();
    format!("{}/#token={token}", url.trim_end_matches('/'))
}
