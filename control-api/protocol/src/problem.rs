//! Errors of the HTTP APIs, as `application/problem+json`.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Scripts rely on these names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    BadRequest,
    BadSpec,
    BadModule,
    BadCheckpoint,
    BadPath,
    Unsupported,
    Unauthorized,
    Forbidden,
    NoSuchRoute,
    NoSuchJob,
    NoSuchFile,
    NoSuchHost,
    NoSuchToken,
    NoProfile,
    MethodNotAllowed,
    TimedOut,
    TooLarge,
    WrongState,
    HostUnavailable,
    NoRoom,
    TooFewThreads,
    TooFewRanks,
    NotMalleable,
    IdempotencyConflict,
    /// For agents: a newer attempt has the job, or it has ended.
    Fenced,
    /// For agents: chunks or output must be sent first.
    Incomplete,
    Internal,
    /// The database or the blob store is away. The request may be repeated.
    Unavailable,
    DiskFull,
    /// From a later release.
    #[serde(other)]
    Unknown,
}

impl Code {
    fn status_and_title(self) -> (u16, &'static str) {
        use Code::*;
        match self {
            BadRequest | BadSpec | BadModule | BadCheckpoint | BadPath | Unsupported => {
                (400, "Bad Request")
            }
            Unauthorized => (401, "Unauthorized"),
            Forbidden => (403, "Forbidden"),
            NoSuchRoute | NoSuchJob | NoSuchFile | NoSuchHost | NoSuchToken | NoProfile => {
                (404, "Not Found")
            }
            MethodNotAllowed => (405, "Method Not Allowed"),
            TimedOut => (408, "Request Timeout"),
            WrongState | HostUnavailable | NoRoom | TooFewThreads | TooFewRanks | NotMalleable
            | IdempotencyConflict | Fenced | Incomplete => (409, "Conflict"),
            TooLarge => (413, "Content Too Large"),
            Internal | Unknown => (500, "Internal Server Error"),
            Unavailable => (503, "Service Unavailable"),
            DiskFull => (507, "Insufficient Storage"),
        }
    }

    pub fn because(self, detail: impl ToString) -> Problem {
        let (status, title) = self.status_and_title();
        Problem {
            title: title.into(),
            status,
            code: self,
            detail: detail.to_string(),
            field: None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema, thiserror::Error)]
#[error("{detail}")]
pub struct Problem {
    pub title: String,
    pub status: u16,
    pub code: Code,
    /// The cause and the cure, for people.
    pub detail: String,
    /// The part of an upload, or the field of its spec, that is at fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
}

impl Problem {
    pub fn at(self, field: impl Into<String>) -> Self {
        let field = Some(field.into());
        Self { field, ..self }
    }
}

impl From<rove_settings::BadSetting> for Problem {
    fn from(bad: rove_settings::BadSetting) -> Self {
        Code::BadSpec.because(bad.cause).at(bad.field)
    }
}
