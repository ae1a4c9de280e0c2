//! What the REST API takes and gives.

use std::time::Duration;

use jiff::Timestamp;
pub use rove_profile::predict::{Effect, MeasuredLink as Link};
use rove_status::Usage;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::spec::one_or_many;
use crate::{Attempt, JobId, JobSpec, Move, Share};

pub const PREFIX: &str = "/api/v1";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Pending,
    Running,
    Migrating,
    Suspended,
    Succeeded,
    Failed,
    Cancelled,
}

impl JobState {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed | Self::Cancelled)
    }
}

serde_plain::derive_display_from_serialize!(JobState);

/// What a user can ask of a job.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RequestKind {
    Migrate,
    Resize,
    Checkpoint,
    Suspend,
    Resume,
    Cancel,
    Remove,
}

impl RequestKind {
    pub const ALL: [Self; 7] = [
        Self::Migrate,
        Self::Resize,
        Self::Checkpoint,
        Self::Suspend,
        Self::Resume,
        Self::Cancel,
        Self::Remove,
    ];
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Job {
    pub id: JobId,
    pub name: String,
    /// The user who submitted it.
    pub owner: String,
    pub array: Option<ArrayMember>,
    pub state: JobState,
    /// Why the job waits, what it is in the middle of, or why it did not succeed.
    pub reason: Option<String>,
    /// Those that its state allows now, whoever asks.
    pub requests: Vec<RequestKind>,
    /// While one of its hosts is unreachable: when it is placed anew, unless that host returns.
    pub lease_end: Option<Timestamp>,
    pub exit_code: Option<u8>,
    /// What it has now.
    pub cores: u32,
    /// The size of its world. It changes when the program has adapted.
    pub ranks: u32,
    /// Its program uses Elastic MPI, so its ranks can be changed while it runs.
    pub malleable: bool,
    /// For each rank. Fixed when the job is first placed.
    pub threads: Option<u32>,
    /// Where it is, or where it ended.
    pub hosts: Vec<String>,
    /// For each of `hosts`. The first has rank 0.
    pub placement: Vec<Share>,
    /// The hosts that its user has last named, to which the planner keeps it.
    pub pinned_hosts: Vec<String>,
    /// The cores that its user has last asked for with a resize.
    pub resized_cores: Option<u32>,
    pub attempt: Attempt,
    /// How many have been committed.
    pub checkpoints: u64,
    /// The number of the newest checkpoint that is kept, from which it would go on.
    pub last_checkpoint: Option<u64>,
    /// It is suspended, or has failed or was cancelled, and `resume` carries it on.
    pub resumable: bool,
    /// It has ended, and its host has handed in its files. Otherwise it has those of its last
    /// checkpoint.
    pub handed_in: bool,
    /// What the server stores for it: its module, inputs, logs, files and checkpoints.
    pub stored_bytes: u64,
    /// The offset of its next event.
    pub events: u64,
    #[serde(flatten)]
    pub usage: Usage,
    pub submitted: Timestamp,
    /// When it first ran.
    pub started: Option<Timestamp>,
    pub ended: Option<Timestamp>,
    pub spec: JobSpec,
}

/// A job's place in an array.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ArrayMember {
    /// The array's own id, which no job has. Those of its members follow it.
    pub id: JobId,
    pub index: u32,
    /// How many members were submitted.
    pub size: u32,
    /// How many of them may be on hosts at once.
    pub limit: Option<u32>,
}

/// The answer to a request that takes time.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Accepted {
    /// The offset of the request's own event. A later event tells how it turned out.
    pub request: u64,
    #[serde(flatten)]
    pub job: Job,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Migrate {
    #[serde(deserialize_with = "one_or_many")]
    pub to: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Resize {
    pub cores: Option<u32>,
    pub ranks: Option<u32>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Resume {
    /// A new limit on the whole running time.
    #[serde(
        with = "rove_units::duration_text",
        skip_serializing_if = "Option::is_none"
    )]
    #[schema(value_type = Option<String>, example = "2h")]
    pub time: Option<Duration>,
    /// Give up the job's checkpoints, and run it from its beginning.
    pub from_start: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DryRun {
    #[serde(flatten)]
    pub preview: Preview,
    /// None until the job has run long enough to have a profile.
    pub effect: Option<Effect>,
}

/// What a migration or a resize would do if it were asked for now.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Preview {
    /// What the job has.
    pub before: Vec<Share>,
    /// What it would have. It is empty if the job is on no host.
    pub placement: Vec<Share>,
    pub cores: u32,
    pub ranks: u32,
    pub moves: Vec<Move>,
    /// An estimate of how long the change would take. It is 0 if it needs no checkpoint.
    pub move_seconds: f64,
    /// The same in words.
    pub reason: String,
    /// For a job that is on no host, why it would have to wait for one as the grid is now.
    pub obstacle: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stream {
    #[default]
    Stdout,
    Stderr,
}

impl Stream {
    /// In the order of a checkpoint's output offsets.
    pub const BOTH: [Self; 2] = [Self::Stdout, Self::Stderr];
}

serde_plain::derive_display_from_serialize!(Stream);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Event {
    pub offset: u64,
    pub time: Timestamp,
    pub attempt: Attempt,
    #[serde(flatten)]
    pub kind: EventKind,
    pub message: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum EventKind {
    Submitted,
    /// Here and below, several hosts are joined by commas.
    Placed {
        host: String,
        cores: u32,
        placement: Vec<Share>,
    },
    Started {
        host: String,
    },
    /// A user asked for a change.
    Requested,
    /// The server moves, resizes or stops the job, for the reason in the message.
    Planned,
    Checkpointed {
        /// It answers the requests up to this offset.
        request: u64,
        checkpoint: Checkpoint,
    },
    CheckpointFailed {
        request: u64,
    },
    Migrated {
        from: String,
        to: String,
        in_parallel_region: bool,
        /// Every other rank has stayed.
        moves: Vec<Move>,
        /// Of the checkpoint's chunks, those that the hosts did not have.
        bytes_fetched: u64,
        /// How long the job stood still.
        #[serde(default)]
        pause_seconds: Option<f64>,
        #[serde(default)]
        placement: Vec<Share>,
    },
    MigrationFailed,
    /// A job that is on no host was migrated, and so is to be placed on these.
    Pinned {
        hosts: Vec<String>,
    },
    /// The program has taken up its new number of ranks. `Resized` follows once its cores fit them.
    Adapted {
        ranks: u32,
    },
    Resized {
        cores: u32,
        in_parallel_region: bool,
        /// Empty if the job is on no host.
        #[serde(default)]
        placement: Vec<Share>,
        /// How long the job stood still for the change, as its `Migrated` events have told.
        #[serde(default)]
        pause_seconds: Option<f64>,
    },
    /// It has left its hosts or the queue, and has lost no work.
    Suspended {
        /// What it is now: `pending` if it had to leave a host, and otherwise `suspended`.
        #[serde(default)]
        state: Option<JobState>,
    },
    Resumed,
    /// Its host was lost, or its runner died.
    Interrupted,
    /// It goes on from an earlier point, and its logs were cut back to these lengths, over all ranks.
    RolledBack {
        stdout: u64,
        stderr: u64,
    },
    Warning,
    Ended {
        state: JobState,
        exit_code: u8,
    },
    /// From a later release.
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Checkpoint {
    /// Counts from 1 in each job.
    pub number: u64,
    pub attempt: Attempt,
    pub time: Timestamp,
    pub running_seconds: f64,
    pub in_parallel_region: bool,
    /// What had to be sent to the server.
    pub bytes_sent: u64,
    /// The server still has it. In an event, it is as of that event.
    #[serde(default)]
    pub kept: bool,
    /// How long the job stood still for it.
    #[serde(default)]
    pub pause_seconds: f64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct File {
    pub path: String,
    pub size: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum HostState {
    Up,
    /// Its jobs are leaving, and it takes no others.
    Draining,
    /// It has no jobs, and takes none.
    Drained,
    /// It cannot start jobs, and takes none until its own check passes. Those that it has stay.
    Closed,
    /// Not connected, but its lease still runs.
    Unreachable,
    /// Its lease has run out, or its agent's token has ended.
    Lost,
    /// Its agent has stopped, and said so.
    Left,
}

serde_plain::derive_display_from_serialize!(HostState);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Host {
    pub name: String,
    pub arch: String,
    pub site: String,
    pub state: HostState,
    /// Why it takes no jobs.
    pub reason: Option<String>,
    /// A user has drained it, which lasts until `undrain`, whatever its agent does.
    pub drain_requested: bool,
    /// Of one core, where 1 is the reference.
    pub speed: f64,
    pub reservation_end: Option<Timestamp>,
    pub link: Option<Link>,
    pub cores: u32,
    pub free_cores: u32,
    pub memory_bytes: u64,
    pub free_memory_bytes: u64,
    /// The most that one job's files may take.
    pub job_disk_bytes: Option<u64>,
    /// It cannot confine jobs, and so takes only those that an admin has submitted.
    pub admins_only: bool,
    pub jobs: Vec<JobId>,
}

/// The kind of agent that a pool could start.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct Offer {
    /// `default`, if none is given.
    pub site: Option<String>,
    pub cores: u32,
    /// Enough for any job, if none is given.
    pub memory_bytes: Option<u64>,
    /// The length of its reservation.
    pub time_seconds: Option<u64>,
    /// Hosts whose jobs must leave within this time count as gone.
    #[serde(default)]
    pub ahead_seconds: u64,
}

/// The work that agents of an offered kind would get, besides the hosts that are up.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Demand {
    /// How many more such agents the jobs below could use.
    pub agents: u32,
    /// Jobs that wait for a host.
    pub waiting_jobs: u32,
    /// Jobs that must soon leave their hosts, and have nowhere to go.
    pub leaving_jobs: u32,
    /// Jobs that would gain clearly from more cores.
    pub growable_jobs: u32,
    /// The site's connected hosts, which are counted already.
    pub hosts: Vec<String>,
}
