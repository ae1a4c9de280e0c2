//! Between an agent and the server.
//!
//! The WebSocket carries states, not commands: the server sends everything that the host should
//! be doing, and the agent everything that it is doing. So a lost message or connection is
//! repaired by the next one. Whatever must be stored goes by plain requests, which name their
//! attempt and can be repeated.

use std::collections::BTreeMap;
use std::fmt;
use std::net::SocketAddr;
use std::time::Duration;

use rove_settings::{BadSetting, Shape, refuse};
use rove_status::{Status, Usage};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::limits::MAX_HOST_NAME_BYTES;
use crate::rest::Link;
use crate::{Attempt, JobId, JobSpec};

pub const PREFIX: &str = "/agent/v1";
pub const DEFAULT_SITE: &str = "default";
/// The version of all that passes between a job's hosts. Only agents with the same can share a job.
pub const LINK_VERSION: u32 = 4;
/// That of the first agents which run 64-bit modules, and read the checkpoints that the server stores.
pub const LEAST_LINK_VERSION: u32 = 3;

pub fn encode(message: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec_named(message).expect("messages are plain data")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, rmp_serde::decode::Error> {
    rmp_serde::from_slice(bytes)
}

/// Names of hosts and sites stand in lists, paths and tables, so they are kept plain.
pub fn check_name(name: &str) -> Result<(), BadSetting> {
    let plain = name.starts_with(char::is_alphanumeric)
        && (name.chars()).all(|c| c.is_alphanumeric() || "._-".contains(c));
    if plain && name.len() <= MAX_HOST_NAME_BYTES {
        return Ok(());
    }
    refuse(
        "host",
        format!(
            "{name:?} cannot name a host or site: use up to {MAX_HOST_NAME_BYTES} letters, digits, \
         dots, dashes and underscores, starting with a letter or digit"
        ),
    )
}

/// For a message about a host that is not known: ` (did you mean a?)`, if one differs only in its
/// case or its domain. Names such as `node1` and `node2` are different hosts, and get no hint.
pub fn name_hint<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let (name, mut known) = (name.to_lowercase(), known.into_iter());
    let is_within = |short: &str, long: &str| long.split('.').next() == Some(short);
    let meant = known.find(|other| {
        let other = other.to_lowercase();
        other == name || is_within(&name, &other) || is_within(&other, &name)
    });
    meant.map_or(String::new(), |meant| format!(" (did you mean {meant}?)"))
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum ToServer {
    /// The first message.
    Hello(Hello),
    /// Sent on every change, and often enough to keep the lease.
    Reports(Vec<Report>),
    /// Why the host cannot start jobs, or that it can again. It comes before the report of any run
    /// that has failed for that cause.
    Health(Option<String>),
    /// The agent is going, after `time_left` at the latest, so its jobs must leave now.
    Leaving { time_left: Duration },
    /// Where this agent answers others' probes. Sent after each welcome.
    Answering(Listener),
    /// Answers [`ToAgent::Measure`], unless the other host cannot be reached.
    Measured(Link),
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
    /// Answers [`ToServer::Leaving`]: no job is left here, and none will come.
    Drained,
    /// Asks the agent to probe its link to another of its site.
    Measure(Listener),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Hello {
    pub name: String,
    /// Differs at each start of an agent, whose runners do not outlive it.
    pub instance: String,
    pub arch: String,
    pub site: String,
    pub cores: u32,
    pub memory_bytes: u64,
    /// Of one core, where 1 is the reference.
    pub speed: f64,
    /// From this message until the host's reservation ends.
    pub time_left: Option<Duration>,
    /// It has said [`ToServer::Leaving`] on an earlier link, and `time_left` is what remains.
    pub leaving: bool,
    /// Its [`LINK_VERSION`], or 0 from an agent that cannot encrypt links.
    #[serde(default)]
    pub link_version: u32,
    /// The most that one job's files may take.
    pub job_disk_bytes: Option<u64>,
    /// It cannot confine its runners, and its operator has not said to trust users.
    pub admins_only: bool,
    /// The last [`ToServer::Health`].
    pub fault: Option<String>,
}

impl Default for Hello {
    fn default() -> Self {
        Self {
            name: String::new(),
            instance: String::new(),
            arch: std::env::consts::ARCH.into(),
            site: DEFAULT_SITE.into(),
            cores: 1,
            memory_bytes: 0,
            speed: 1.0,
            time_left: None,
            leaving: false,
            link_version: LINK_VERSION,
            job_disk_bytes: None,
            admins_only: false,
            fault: None,
        }
    }
}

/// Names a runner process on each of an attempt's hosts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RunId {
    pub job: JobId,
    pub attempt: Attempt,
    /// Unique within the job. The attempt is not: a migration that fails leaves its number to the
    /// next run, which may have the same hosts, but other ranks on them.
    pub number: u64,
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "job{}-attempt{}", self.job, self.attempt)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Order {
    pub run: RunId,
    pub origin: Origin,
    /// This host's place among the run's hosts. The first is the home, with rank 0.
    #[serde(rename = "member")]
    pub part: usize,
    pub goal: Goal,
    pub cores: u32,
    /// Rises when a checkpoint is wanted. Requests that pile up are served by one checkpoint.
    pub request: u64,
    /// Several hosts must take the same checkpoints, so the server calls each. A host that has the
    /// whole job gets none, and calls its own.
    pub round: Option<Round>,
    /// Every part listens, so the [`Group`] can be fetched.
    pub gathered: bool,
}

/// What a run starts from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    Beginning,
    Checkpoint(u64),
    /// A checkpoint that has yet to be taken. Meanwhile the host compiles, and loads an earlier one.
    Upcoming {
        preview: Option<u64>,
    },
}

/// One checkpoint of an attempt.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Round {
    /// From 1, so that a repeated request commits once.
    pub serial: u64,
    /// It answers the requests up to this one.
    pub request: u64,
    /// The job is to stand still from it on.
    pub hold: bool,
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
    /// For [`Stage::Broken`].
    #[serde(default)]
    pub blame: Blame,
    pub status: Status,
    /// Once it listens for the other parts.
    #[serde(rename = "door")]
    pub listener: Option<Listener>,
    /// The last [`Origin::Upcoming`] for which it has done all that it can.
    pub prepared: Option<Origin>,
    /// It has stopped for a checkpoint from which it is not to go on.
    pub stands_still: bool,
    /// What it downloaded of the checkpoint from which it starts, and of those before.
    pub bytes_fetched: u64,
    /// The serial of the last round that it has stored, or has failed to.
    pub rounds_over: u64,
    /// The period has passed, or the guest asks.
    pub checkpoint_due: bool,
}

impl Report {
    pub fn loading(order: Order) -> Self {
        Self {
            run: order.run,
            stage: Stage::Loading,
            blame: Blame::Host,
            status: Status {
                cores: order.cores,
                ..Status::default()
            },
            listener: None,
            prepared: None,
            stands_still: false,
            bytes_fetched: 0,
            rounds_over: 0,
            checkpoint_due: false,
        }
    }
}

/// What an agent knows of why a run has broken down.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Blame {
    /// Or the server, the store or the network.
    #[default]
    Host,
    /// Its runner has died or failed, though the host passes its check.
    Job,
    /// The kernel has killed its runner for want of memory.
    Memory,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    Loading,
    Ready,
    Started,
    /// It will give no result.
    Broken(String),
    /// It has stopped because another part has, and all its output is stored.
    Disconnected(String),
}

/// By which the parts of one attempt know each other. It is never stored.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Secret(pub [u8; 32]);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listener {
    pub address: SocketAddr,
    /// The home's is the attempt's.
    pub secret: Secret,
    /// Its host wants its links encrypted.
    #[serde(default = "unless_told_otherwise")]
    pub encrypted: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Group {
    pub secret: Secret,
    /// By part.
    pub addresses: Vec<SocketAddr>,
    /// One of them wants it.
    pub encrypted: bool,
}

fn unless_told_otherwise() -> bool {
    true
}

/// What an agent needs to start a run, besides files.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Assignment {
    pub job: JobId,
    pub spec: JobSpec,
    /// As the job was first placed.
    pub shape: Shape,
    pub has_stdin: bool,
    /// The job's beginning is a [`SubmittedFile::Checkpoint`], in place of inputs and stdin.
    pub was_saved: bool,
    /// The ranks that the world is to have, whatever the checkpoint has.
    pub world: u32,
    /// The ranks of each part.
    #[serde(rename = "members")]
    pub parts: Vec<Vec<u32>>,
}

/// One part's share of a checkpoint.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Commit {
    #[serde(rename = "member")]
    pub part: usize,
    /// With `hold` only if the part has stood still since.
    pub round: Round,
    pub usage: Usage,
    pub bytes_sent: u64,
    /// Of memory that could not be copied while the job ran.
    pub hot_bytes: u64,
    pub pause_seconds: f64,
    #[serde(with = "serde_bytes")]
    pub manifest: Vec<u8>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Notice {
    CheckpointFailed {
        request: u64,
        reason: String,
        /// The job is beyond what a checkpoint can hold, so another try would fail too.
        #[serde(default)]
        is_lasting: bool,
    },
    Warning(String),
}

/// A result counts only if the server has all the output that came before it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Handover {
    pub finish: Finish,
    /// For each stream, the lengths of its ranks' logs.
    pub printed: [BTreeMap<u32, u64>; 2],
}

/// A part's result. Its output and files are stored first.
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
    /// That of a job that has reached its time limit.
    pub const TIME_LIMIT: u8 = 124;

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
pub enum SubmittedFile {
    Module,
    Stdin,
    Inputs,
    /// An archive of a checkpoint's folder, with one manifest, whose ranks have printed nothing.
    Checkpoint,
}

serde_plain::derive_display_from_serialize!(SubmittedFile);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_differs_in_case_or_domain_is_hinted_at() {
        let hint = |name| name_hint(name, ["node1", "gpu.lab.test"]);
        assert_eq!(hint("NODE1"), " (did you mean node1?)");
        assert_eq!(hint("node1.lab.test"), " (did you mean node1?)");
        assert_eq!(hint("gpu"), " (did you mean gpu.lab.test?)");
        assert_eq!(hint("node2"), "");
    }
}
