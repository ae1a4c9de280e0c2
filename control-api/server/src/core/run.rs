//! An attempt on its hosts, and what it is doing there. These are stored within the job's record.

use rove_protocol::link::{Finish, Origin, Round};
use rove_protocol::{Share, name_hosts};
use serde::{Deserialize, Serialize};

use super::record::Checkpoint;

/// A runner process on each of some hosts, or a reservation for them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// The offset of the job's next event when the run was planned, which no other run shares.
    pub number: u64,
    /// The first is the home, with rank 0.
    #[serde(rename = "members")]
    pub parts: Vec<Part>,
    pub from_checkpoint: Option<u64>,
    /// While it is a migration's target.
    #[serde(rename = "supply")]
    pub precopy: Box<Precopy>,
    /// The number of ranks that the program has, or is asked to adapt to.
    pub world: u32,
    pub started: bool,
    /// Whether a request waits for each part's `cores` to become its `wanted_cores`.
    pub resizing: bool,
    /// The newest request for a checkpoint.
    pub request: u64,
    /// The newest checkpoint that was called, if there are several parts.
    pub round: Round,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub host: String,
    pub agent_instance: String,
    pub ranks: Vec<u32>,
    pub cores: u32,
    pub wanted_cores: u32,
    /// Handed in after its output and files, so its host is needed no longer.
    pub result: Option<Finish>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Running,
    /// One of its hosts is lost. It waits for others, and goes on where it is if that returns first.
    Stranded {
        host: String,
    },
    Suspending,
    /// It has reached a limit, and stands still until it is saved.
    Halting(Halt),
    /// A migration's first phase: the source runs on while the target gets ready.
    Copying(Migration),
    /// The second: the source stops and stores a checkpoint.
    Saving(Migration),
    /// The third: the target restores it, and the source stands ready to go on instead.
    Loading(Migration),
    /// The fourth, past the point of no return: the target has the job, and is told to run it.
    Arriving {
        from: Vec<Share>,
    },
    Cancelling,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Halt {
    pub reason: String,
    /// None if the limit is its host's alone, so that it is to go on elsewhere.
    pub exit_code: Option<u8>,
    pub failed_saves: u32,
    /// Why the last save failed, until the next begins.
    pub trouble: Option<String>,
}

/// Any change of which ranks are where.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Migration {
    pub target: Run,
    /// The user has named the target's hosts.
    pub names_hosts: bool,
    /// The cores that the user has asked for, from the point of no return on.
    pub named_cores: Option<u32>,
}

/// How much a migration's target has been sent while the source runs on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Precopy {
    /// The checkpoint that it is to load. The store keeps it for as long as it is named here.
    pub preview: Option<Checkpoint>,
    pub previews: u32,
    /// The source has been asked for the next.
    pub is_awaited: bool,
    pub needs_another: bool,
    /// The request that began the migration.
    pub request: u64,
}

impl Part {
    /// With the cores that nothing else may have.
    pub fn held(&self) -> Share {
        Share {
            host: self.host.clone(),
            cores: self.cores.max(self.wanted_cores),
            ranks: self.ranks.clone(),
        }
    }
}

impl Run {
    pub fn origin(&self, is_target: bool) -> Origin {
        let preview = self.precopy.preview.as_ref().map(|it| it.number);
        match self.from_checkpoint {
            Some(number) => Origin::Checkpoint(number),
            None if is_target => Origin::Upcoming { preview },
            None => Origin::Beginning,
        }
    }

    /// Those whose loss would interrupt the job.
    pub fn needed(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| part.result.is_none())
    }

    pub fn has_a_result(&self) -> bool {
        self.parts.iter().any(|part| part.result.is_some())
    }

    pub fn part_on(&self, host: &str) -> Option<&Part> {
        self.parts.iter().find(|part| part.host == host)
    }

    pub fn hosts(&self) -> Vec<String> {
        self.parts.iter().map(|it| it.host.clone()).collect()
    }

    /// `host a`, or `hosts a,b`.
    pub fn place(&self) -> String {
        name_hosts(&self.hosts())
    }

    pub fn cores(&self) -> u32 {
        self.parts.iter().map(|part| part.cores).sum()
    }

    pub fn shares(&self) -> Vec<Share> {
        let share = |part: &Part| Share {
            cores: part.cores,
            ..part.held()
        };
        self.parts.iter().map(share).collect()
    }

    pub fn has_wanted_cores(&self) -> bool {
        self.parts.iter().all(|it| it.cores == it.wanted_cores)
    }
}
