//! Between an agent and the server.
//!
//! The WebSocket carries states, not commands: the server sends everything that the host should
//! be doing, and the agent everything that it is doing. So a lost message or connection is
//! repaired by the next one. Whatever must be stored goes by plain requests, which name their
//! attempt and can be repeated.

use std::fmt;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::limits::MAX_HOST_NAME_BYTES;
use crate::rest::Usage;
use crate::spec::refuse;
use crate::{Attempt, JobId, JobSpec, Shape, SpecError};

pub const PREFIX: &str = "/agent/v1";

pub fn encode(message: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec_named(message).expect("messages are plain data")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, rmp_serde::decode::Error> {
    rmp_serde::from_slice(bytes)
}

/// Names of hosts and sites stand in lists, paths and tables, so they are kept plain.
pub fn check_name(name: &str) -> Result<(), SpecError> {
    let plain = name.starts_with(char::is_alphanumeric)
        && (name.chars()).all(|c| c.is_alphanumeric() || "._-".contains(c));
    if plain && name.len() <= MAX_HOST_NAME_BYTES {
        return Ok(());
    }
    refuse(format!(
        "{name:?} cannot name a host or site: use up to {MAX_HOST_NAME_BYTES} letters, digits, \
         dots, dashes and underscores, starting with a letter or digit"
    ))
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum ToServer {
    /// The first message.
    Hello(Hello),
    /// Sent on every change, and often enough to keep the lease.
    Reports(Vec<Report>),
    /// The agent has stopped its runners and exits.
    Goodbye,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum ToAgent {
    Welcome {
        lease: Duration,
    },
    /// The name is in use. Its holder may be dead, which shows within a lease.
    NameTaken {
        lease: Duration,
    },
    Refused {
        reason: String,
    },
    /// Runs that are not listed must be stopped.
    Orders(Vec<Order>),
    /// Answers reports, so that an agent notices a dead connection.
    Heard,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hello {
    pub name: String,
    /// Differs at each start of an agent, whose runners do not outlive it.
    pub instance: String,
    pub arch: String,
    pub site: String,
    pub cores: u32,
    pub memory_bytes: u64,
}

/// Names one runner process. A migration that fails leaves its attempt number unused, and the
/// next one has it again, but never with the same checkpoint.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RunId {
    pub job: JobId,
    pub attempt: Attempt,
    /// The number of the checkpoint from which it starts.
    pub checkpoint: Option<u64>,
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let checkpoint = self.checkpoint.unwrap_or(0);
        write!(
            f,
            "job{}-attempt{}-from{checkpoint}",
            self.job, self.attempt
        )
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Order {
    pub run: RunId,
    pub goal: Goal,
    pub cores: u32,
    /// Rises when a checkpoint is wanted. Requests that pile up are served by one checkpoint.
    pub request: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Goal {
    /// Get ready, but run no guest code.
    Load,
    Run,
    /// Stand still from the requested checkpoint on.
    Hold,
    Cancel,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub run: RunId,
    pub stage: Stage,
    pub cores: u32,
    pub usage: Usage,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    Loading,
    Ready,
    Started,
    /// It will give no result, through no fault that the guest could be blamed for.
    Broken(String),
}

/// What an agent needs to start a job from its beginning, besides files.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Brief {
    pub spec: JobSpec,
    pub shape: Shape,
    pub has_stdin: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Commit {
    /// Counts the attempt's checkpoints, so that a repeated request commits once.
    pub serial: u64,
    /// The order's request when the checkpoint was begun.
    pub request: u64,
    /// The job has stood still since.
    pub held: bool,
    pub usage: Usage,
    pub bytes_sent: u64,
    #[serde(with = "serde_bytes")]
    pub manifest: Vec<u8>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Notice {
    CheckpointFailed { request: u64, reason: String },
    Warning(String),
}

/// An attempt's result. Its output and files are stored first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finish {
    pub exit_code: u8,
    pub cancelled: bool,
    pub reason: Option<String>,
    pub usage: Usage,
}

impl Finish {
    /// The exit code of Rove's own failures, and of a cancelled job.
    pub const FAILURE: u8 = 125;

    pub fn failed(reason: impl Into<String>) -> Self {
        Self {
            exit_code: Self::FAILURE,
            cancelled: false,
            reason: Some(reason.into()),
            usage: Usage::default(),
        }
    }

    pub fn cancelled() -> Self {
        Self {
            cancelled: true,
            ..Self::failed("cancelled by request")
        }
    }
}

/// The files of a job as it was submitted. `Inputs` is an archive.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Module,
    Stdin,
    Inputs,
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
