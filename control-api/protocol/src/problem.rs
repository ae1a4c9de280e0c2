//! Errors of the HTTP APIs, as `application/problem+json`.

use serde::{Deserialize, Serialize};

/// Scripts rely on these names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    BadRequest,
    BadSpec,
    BadModule,
    BadPath,
    Unsupported,
    Unauthorized,
    Forbidden,
    NoSuchRoute,
    NoSuchJob,
    NoSuchFile,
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
    /// From a later release.
    #[serde(other)]
    Unknown,
}

impl Code {
    fn status_and_title(self) -> (u16, &'static str) {
        match self {
            Self::BadRequest
            | Self::BadSpec
            | Self::BadModule
            | Self::BadPath
            | Self::Unsupported => (400, "Bad Request"),
            Self::Unauthorized => (401, "Unauthorized"),
            Self::Forbidden => (403, "Forbidden"),
            Self::NoSuchRoute | Self::NoSuchJob | Self::NoSuchFile => (404, "Not Found"),
            Self::MethodNotAllowed => (405, "Method Not Allowed"),
            Self::TimedOut => (408, "Request Timeout"),
            Self::WrongState
            | Self::HostUnavailable
            | Self::NoRoom
            | Self::TooFewThreads
            | Self::TooFewRanks
            | Self::NotMalleable
            | Self::IdempotencyConflict
            | Self::Fenced
            | Self::Incomplete => (409, "Conflict"),
            Self::TooLarge => (413, "Content Too Large"),
            Self::Internal | Self::Unknown => (500, "Internal Server Error"),
        }
    }

    pub fn because(self, detail: impl ToString) -> Problem {
        let (status, title) = self.status_and_title();
        Problem {
            title: title.into(),
            status,
            code: self,
            detail: detail.to_string(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{detail}")]
pub struct Problem {
    pub title: String,
    pub status: u16,
    pub code: Code,
    pub detail: String,
}
