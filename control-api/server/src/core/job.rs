//! A job as the server knows it. The database holds this as JSON, so a new field needs a default.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use rove_checkpoint::Digest;
use rove_planner::Scaling;
use rove_protocol::link::{Goal, Order, RunId, SubmittedFile};
use rove_protocol::rest::{ArrayMember, JobState, Usage};
use rove_protocol::{Attempt, CoreRange, JobId, JobSpec, Shape, Share};
use serde::{Deserialize, Serialize};

use super::halting::Halt;
use super::setbacks::Setbacks;
use super::snapshot::Notes;
use super::{Displacement, Part, Run};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub id: JobId,
    pub submission: Submission,
    pub submitted: Timestamp,
    #[serde(default)]
    pub started: Option<Timestamp>,
    #[serde(default)]
    pub array: Option<ArrayMember>,
    pub attempt: Attempt,
    pub phase: Phase,
    /// As it was first placed.
    pub shape: Option<Shape>,
    /// The number of ranks that the program has, or is asked to adapt to.
    pub world: u32,
    /// The number that it has, until it has adapted.
    pub adapting_from: Option<u32>,
    /// The user's last word on cores, if it came after the spec.
    pub resized: Option<CoreRange>,
    /// The user's last word on hosts.
    pub pinned: Vec<String>,
    /// The newest that is not known to be damaged.
    pub checkpoint: Option<Checkpoint>,
    /// The one before it. No other is kept.
    pub fallback: Option<Checkpoint>,
    /// How many it has had.
    pub checkpoints: u64,
    /// Whether placing it anew would lose work. Only a suspension loses none.
    pub ran_past_checkpoint: bool,
    #[serde(default)]
    pub displaced: Option<Displacement>,
    pub setbacks: Setbacks,
    /// Why it is suspended, if no user has asked for that.
    #[serde(default)]
    pub suspended_for: Option<String>,
    pub usage: Usage,
    /// Of its memory, what it was last seen to have touched.
    #[serde(default)]
    pub resident_bytes: Option<u64>,
    /// What its files were last seen to take.
    #[serde(default)]
    pub files_bytes: u64,
    /// The lengths of its stdout and stderr when it was last resumed after an end. The limit on logs
    /// counts from there.
    #[serde(default)]
    pub logs_at_resume: [u64; 2],
    /// Its last attempt before it went back to its beginning.
    #[serde(default)]
    pub given_up: Option<Attempt>,
    /// How many events it has had.
    pub events: u64,
    /// By the core's clock, when the present activity is given up, or a setback stops holding the
    /// job back. A restart sets it anew.
    #[serde(skip)]
    pub deadline: Option<Duration>,
    /// When it stopped for the present migration.
    #[serde(skip)]
    pub stood_still: Option<Timestamp>,
    /// The planner's last word, while the job waits.
    #[serde(skip)]
    pub obstacle: Option<Arc<str>>,
    #[serde(skip)]
    pub notes: Notes,
    /// By rank, the cores that it has lately kept busy.
    #[serde(skip)]
    pub loads: BTreeMap<u32, f32>,
    /// Its predicted speedup, by cores.
    #[serde(skip)]
    pub scaling: Scaling,
    /// What the store holds for it, as last measured.
    #[serde(skip)]
    pub stored_bytes: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Submission {
    /// The name of the token that submitted it.
    #[serde(default = "first_owner")]
    pub owner: String,
    /// With an admin's token, so it may run on hosts that cannot confine it.
    #[serde(default)]
    pub by_admin: bool,
    /// With its name and its checkpoint period filled in.
    pub spec: JobSpec,
    pub has_stdin: bool,
    /// For a job that was submitted as a checkpoint.
    #[serde(default)]
    pub saved: Option<Beginning>,
    /// Its module uses Elastic MPI.
    pub malleable: bool,
    pub idempotency: Option<Idempotency>,
    /// Its module, stdin and inputs, by the names under which the store has them.
    #[serde(default)]
    pub parts: BTreeMap<String, Digest>,
}

/// How far a job had got before it was submitted.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Beginning {
    pub ranks: Vec<SavedRank>,
    pub adapting_from: Option<u32>,
    pub usage: Usage,
    pub files_bytes: u64,
}

/// Jobs from before there were users came with the token in the data folder.
fn first_owner() -> String {
    "admin".into()
}

impl Submission {
    pub fn has(&self, part: SubmittedFile) -> bool {
        self.parts.contains_key(&part.to_string())
    }

    pub fn may_have_several_ranks(&self) -> bool {
        self.malleable || self.spec.rank_count() > 1
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Idempotency {
    pub key: String,
    /// Of everything that was uploaded.
    pub fingerprint: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Waiting,
    Placed { run: Run, activity: Activity },
    Suspended,
    Ended(End),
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

/// Any change of which ranks are where.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Migration {
    pub target: Run,
    /// The user has named the target's hosts.
    pub names_hosts: bool,
    /// The user's word on cores from the point of no return on.
    pub named_cores: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct End {
    pub state: JobState,
    pub exit_code: u8,
    pub reason: Option<String>,
    pub time: Timestamp,
    pub placement: Vec<Share>,
    /// Whether its attempt handed in a result, and so any files that it made.
    pub delivered: bool,
    /// It keeps its module, inputs and checkpoints. Earlier releases removed them.
    #[serde(default)]
    pub resumable: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub number: u64,
    pub attempt: Attempt,
    pub serial: u64,
    pub manifest: Digest,
    pub ranks: Vec<SavedRank>,
    pub usage: Usage,
}

impl Checkpoint {
    /// The lengths of its stdout and stderr, over all ranks.
    pub fn printed(&self) -> [u64; 2] {
        [0, 1].map(|stream| self.ranks.iter().map(|rank| rank.output[stream]).sum())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct SavedRank {
    /// The lengths of its logs.
    pub output: [u64; 2],
    pub has_exited: bool,
}

impl Job {
    pub fn spec(&self) -> &JobSpec {
        &self.submission.spec
    }

    /// Whether the checkpoint of this number is still stored.
    pub fn keeps(&self, number: u64) -> bool {
        let mut kept = self.checkpoint.iter().chain(&self.fallback);
        self.may_run_again() && kept.any(|it| it.number == number)
    }

    /// Whether it needs its module, inputs and checkpoints: until it succeeds or is removed.
    pub fn may_run_again(&self) -> bool {
        match &self.phase {
            Phase::Ended(end) => end.resumable,
            _ => true,
        }
    }

    pub fn placed(&self) -> Option<(&Run, &Activity)> {
        match &self.phase {
            Phase::Placed { run, activity } => Some((run, activity)),
            _ => None,
        }
    }

    pub fn placed_mut(&mut self) -> Option<(&mut Run, &mut Activity)> {
        match &mut self.phase {
            Phase::Placed { run, activity } => Some((run, activity)),
            _ => None,
        }
    }

    pub fn activity(&self) -> Option<&Activity> {
        Some(self.placed()?.1)
    }

    pub fn target(&self) -> Option<&Run> {
        match self.activity()? {
            Activity::Copying(it) | Activity::Saving(it) | Activity::Loading(it) => {
                Some(&it.target)
            }
            _ => None,
        }
    }

    /// Everything that holds cores for it.
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        let run = self.placed().map(|(run, _)| run);
        run.into_iter().chain(self.target())
    }

    pub fn is_stranded(&self) -> bool {
        matches!(self.activity(), Some(Activity::Stranded { .. }))
    }

    pub fn is_cancelling(&self) -> bool {
        self.activity() == Some(&Activity::Cancelling)
    }

    /// The run that has orders under an attempt's number.
    pub fn run_of(&self, attempt: Attempt) -> Option<&Run> {
        match self.placed()? {
            (run, _) if attempt == self.attempt => Some(run),
            _ => self.target().filter(|_| attempt == self.attempt.next()),
        }
    }

    pub fn part_mut(&mut self, id: RunId, host: &str) -> Option<&mut Part> {
        let attempt = self.attempt;
        let run = match self.placed_mut()? {
            (run, _) if id.attempt == attempt => run,
            (_, Activity::Copying(it) | Activity::Saving(it) | Activity::Loading(it))
                if id.attempt == attempt.next() =>
            {
                &mut it.target
            }
            _ => return None,
        };
        let is_that_run = run.number == id.number;
        (run.parts.iter_mut()).find(|part| is_that_run && part.host == host)
    }

    /// Those of its last checkpoint, or else of the one that it was submitted as.
    pub fn saved_ranks(&self) -> &[SavedRank] {
        let first = self.submission.saved.as_ref().map(|it| &it.ranks[..]);
        let last = self.checkpoint.as_ref().map(|it| &it.ranks[..]);
        last.or(first).unwrap_or_default()
    }

    /// How many ranks it has ever had.
    pub fn most_ranks(&self) -> u32 {
        self.world.max(self.saved_ranks().len() as u32)
    }

    pub fn wants_a_host(&self) -> bool {
        self.phase == Phase::Waiting || self.is_stranded()
    }

    /// It has not ended, and runs nowhere as far as the server knows.
    pub fn is_idle(&self) -> bool {
        self.wants_a_host() || self.phase == Phase::Suspended
    }

    /// It waits out a pause before its next attempt.
    pub fn backs_off(&self) -> bool {
        let awaits_memory = self.setbacks.least_rank_memory.is_some();
        self.phase == Phase::Waiting && self.deadline.is_some() && !awaits_memory
    }

    /// Whether `resume` carries it on.
    pub fn is_resumable(&self) -> bool {
        self.may_run_again() && (self.state().has_ended() || self.state() == JobState::Suspended)
    }

    /// Its next attempt is to start as its first did.
    pub fn forget_progress(&mut self) {
        self.ran_past_checkpoint |= self.checkpoint.is_some();
        (self.checkpoint, self.fallback) = (None, None);
        self.given_up = Some(self.attempt);
        let beginning = self.submission.saved.clone().unwrap_or_default();
        (self.world, self.resized, self.resident_bytes) = (self.spec().rank_count(), None, None);
        (self.usage, self.files_bytes) = (beginning.usage, beginning.files_bytes);
        self.adapting_from = beginning.adapting_from;
        self.loads.clear();
    }

    pub fn checkpoint_number(&self) -> Option<u64> {
        self.checkpoint.as_ref().map(|checkpoint| checkpoint.number)
    }

    /// What each of its hosts should be doing for it.
    pub fn orders(&self) -> Vec<(&str, Order)> {
        let Some((run, activity)) = self.placed() else {
            return Vec::new();
        };
        let has_result = run.parts.iter().any(|part| part.result.is_some());
        let goal = |part: usize| match activity {
            // This changes nothing for those that have ended with it, and ends those that still load.
            _ if has_result => Goal::Cancel,
            Activity::Running
            | Activity::Copying(_)
            | Activity::Stranded { .. }
            | Activity::Arriving { .. } => Goal::Run,
            // The home goes first: if it saw another part go, it would not hand in the files.
            Activity::Cancelling if part == 0 => Goal::Cancel,
            _ => Goal::Hold,
        };
        let mut orders = self.orders_for(run, self.attempt, goal);
        if let Some(target) = self.target() {
            orders.extend(self.orders_for(target, self.attempt.next(), |_| Goal::Load));
        }
        orders
    }

    fn orders_for<'a>(
        &self,
        run: &'a Run,
        attempt: Attempt,
        goal: impl Fn(usize) -> Goal,
    ) -> Vec<(&'a str, Order)> {
        let gathered = run.group().is_some();
        let order = |(index, part): (usize, &'a Part)| {
            let order = Order {
                run: RunId {
                    job: self.id,
                    attempt,
                    number: run.number,
                },
                origin: run.origin(attempt != self.attempt),
                part: index,
                goal: goal(index),
                cores: part.wanted_cores,
                request: run.request,
                round: (run.parts.len() > 1).then_some(run.round),
                gathered,
            };
            (part.host.as_str(), order)
        };
        run.parts.iter().enumerate().map(order).collect()
    }
}
