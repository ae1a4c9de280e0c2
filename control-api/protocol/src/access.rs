//! Who calls the API, and with which tokens.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;
use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rove_units::{MAX_DURATION_DAYS, parse_duration};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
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
    /// Sees every job but for its variables and checkpoints, and changes nothing.
    Viewer,
    /// Runs the jobs that are placed on it.
    Agent,
}

serde_plain::derive_display_from_serialize!(Role);

serde_plain::derive_fromstr_from_deserialize!(Role);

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
    /// When it ends by itself: after a duration such as `30d`, at an RFC 3339 time, or at the start
    /// of a date in UTC. By default it lasts until it is revoked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires: Option<String>,
}

impl Grant {
    /// When a token that is made `now` ends.
    pub fn expiry(&self, now: Timestamp) -> Result<Option<Timestamp>, Problem> {
        let Some(text) = self.expires.as_deref().map(str::trim) else {
            return Ok(None);
        };
        let refuse = |detail: String| Err(Code::BadRequest.because(detail).at("expires"));
        // A date's parser would also take a time without its zone, and drop the time.
        let date = (text.parse::<Date>().ok()).filter(|date| date.to_string() == text);
        let time = (text.parse().ok())
            .or_else(|| Offset::UTC.to_timestamp(date?.into()).ok())
            .or_else(|| now.checked_add(parse_duration(text).ok()?).ok());
        match time {
            Some(time) if time > now => Ok(Some(time)),
            Some(_) => refuse(format!(
                "--expires must lie in the future, and {text} does not"
            )),
            None => refuse(format!(
                "{text:?} is no time for --expires: give a duration of up to {MAX_DURATION_DAYS}d, \
                 such as 30d, or a date or time, such as 2030-01-31 or 2030-01-31T18:00+01:00"
            )),
        }
    }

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
    /// After this it is refused, and stays listed until it is revoked.
    pub expires: Option<Timestamp>,
    /// The file in the server's data folder that holds it, for the two that the server makes itself.
    pub file: Option<String>,
}

impl Token {
    /// None if it never expires, and zero if it has.
    pub fn time_left(&self) -> Option<Duration> {
        let left = self.expires?.duration_since(Timestamp::now());
        Some(left.try_into().unwrap_or_default())
    }

    pub fn has_expired(&self) -> bool {
        self.time_left() == Some(Duration::ZERO)
    }
}

/// The only time that a token's secret is shown.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct NewToken {
    /// For `Authorization: Bearer`, and `ROVE_TOKEN`.
    pub token: String,
    #[serde(flatten)]
    pub details: Token,
}

/// The SHA-256 of a server's own public key. A token is `SECRET.FINGERPRINT`, so whoever has one can
/// recognize the server before showing it the secret.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Fingerprint([u8; 32]);

impl Fingerprint {
    /// The key is a SubjectPublicKeyInfo in DER, which is also what browsers and curl hash.
    pub fn of(public_key: &[u8]) -> Self {
        Self(Sha256::digest(public_key).into())
    }

    /// A token's secret, and its fingerprint if it has one.
    pub fn split(token: &str) -> (&str, Option<Self>) {
        let parts = token.rsplit_once('.');
        let parts = parts.and_then(|(secret, end)| Some((secret, Some(end.parse().ok()?))));
        parts.unwrap_or((token, None))
    }

    /// The token that has this fingerprint.
    pub fn join(self, secret: &str) -> String {
        format!("{secret}.{self}")
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl FromStr for Fingerprint {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bytes = hex::FromHex::from_hex(text).map(Self);
        bytes.map_err(|_| "a fingerprint is the 64 hexadecimal digits after a token's dot")
    }
}

/// Whether traffic to this name or address stays on the machine.
pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse();
    host == "localhost" || address.is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback())
}

/// Signs in to the web UI. Browsers send no fragment, so the token reaches no log of requests.
pub fn sign_in_link(url: &str, token: &str) -> String {
    const ESCAPED: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'.');
    let token = utf8_percent_encode(token, ESCAPED);
    format!("{}/#token={token}", url.trim_end_matches('/'))
}
