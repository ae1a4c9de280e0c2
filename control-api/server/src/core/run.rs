//! An attempt on its hosts. The database holds this as JSON, within its job.

use rove_protocol::link::{Finish, Group, Origin, Report, Round, Stage, Status};
use rove_protocol::{Share, name_hosts};
use serde::{Deserialize, Serialize};

use super::copying::Supply;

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
    #[serde(default)]
    pub supply: Box<Supply>,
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
    /// Its latest. Agents repeat them, so a restarted server soon knows again.
    #[serde(skip)]
    pub report: Option<Report>,
}

impl Part {
    pub fn stage(&self) -> Option<&Stage> {
        Some(&self.report.as_ref()?.stage)
    }

    /// Why it has lost another part, if it has.
    pub fn disconnection(&self) -> Option<&str> {
        match self.stage()? {
            Stage::Disconnected(cause) => Some(cause),
            _ => None,
        }
    }

    pub fn has_stopped(&self) -> bool {
        self.result.is_some() || self.disconnection().is_some()
    }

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
        let preview = self.supply.preview.as_ref().map(|it| it.number);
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

    pub fn is_stopping(&self) -> bool {
        self.parts.iter().any(Part::has_stopped)
    }

    /// If every part has been heard.
    pub fn reports(&self) -> Option<Vec<&Report>> {
        self.parts.iter().map(|it| it.report.as_ref()).collect()
    }

    /// If every part runs.
    pub fn statuses(&self) -> Option<Vec<&Status>> {
        let reports = self.reports()?.into_iter();
        let statuses = reports.map(|it| (it.stage == Stage::Started).then_some(&it.status));
        statuses.collect()
    }

    /// The host on whose disk it waits for room. Other parts also wait for the home's, which has
    /// the files, so that is the likelier one if both wait.
    pub fn full_disk(&self) -> Option<&str> {
        let waits = |it: &&Part| {
            it.report
                .as_ref()
                .is_some_and(|it| it.status.waits_for_disk)
        };
        Some(&self.parts.iter().find(waits)?.host)
    }

    /// If every part listens.
    pub fn group(&self) -> Option<Group> {
        let listeners = self.parts.iter().map(|it| it.report.as_ref()?.listener);
        let listeners: Vec<_> = listeners.collect::<Option<_>>()?;
        Some(Group {
            secret: listeners.first()?.secret,
            encrypted: listeners.iter().any(|listener| listener.encrypted),
            addresses: listeners.iter().map(|listener| listener.address).collect(),
        })
    }
}
