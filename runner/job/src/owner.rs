//! What passes between a job's supervisor and whoever the job runs for.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use rove_checkpoint::{Directory, Manifest};
use rove_engine::Error;
use rove_status::{Status, Usage};
use serde::{Deserialize, Serialize};

pub trait Owner {
    /// The next command. If one may be on its way, this waits for it for as long as `patience`.
    /// Whoever has a command at another time calls [`rove_engine::Job::interrupt`].
    fn command(&mut self, patience: Duration) -> Option<Command>;

    /// An error ends the supervisor.
    fn hear(&mut self, report: Report) -> Result<()>;

    /// Where the next checkpoint goes.
    fn directory(&mut self) -> Result<Arc<Directory>, Error>;

    /// Whether a command waits for which a checkpoint should not go on copying ahead.
    fn is_impatient(&self) -> bool {
        false
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Command {
    Run,
    Resize(u32),
    Save(Reason),
    /// The job has passed a limit of its owner's, and is to run no further.
    Halt,
    Cancel,
}

/// Why a checkpoint is taken, which decides what follows it. One checkpoint serves all the reasons
/// that there are, and the last of them in this order counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Reason {
    Period,
    Guest,
    Request,
    /// The job stands still from then on, until it is told to run.
    Hold,
    /// The supervisor ends once the job is saved. Until then the job goes on, and the save is retried.
    Stop,
    /// Likewise, but the job stands still meanwhile.
    TimeLimit,
}

pub enum Report<'a> {
    /// Given several times a second, and after each command.
    Status(Status),
    Warning(String),
    /// Only a [`Command::Save`] takes a checkpoint, since all of a job's parts must take the same ones.
    SaveIsDue(Reason),
    /// The job stands still for a [`Reason::Hold`], and is being saved.
    Held,
    Saved(Reason, &'a Saved),
    SaveFailed(Reason, &'a Error),
}

pub struct Saved {
    pub manifest: Manifest,
    /// The checkpoint's number within its folder.
    pub sequence: u64,
    /// Of the job as it stood still, and for how long it did.
    pub usage: Usage,
    pub pause: Duration,
    /// The memory that could not be copied while the job ran.
    pub hot_bytes: u64,
}
