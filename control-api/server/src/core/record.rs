//! What is stored of a job. The database holds this as JSON, so a field that the last release did
//! not write must be optional or have a default.

use std::borrow::Cow;
use std::collections::BTreeMap;

use jiff::Timestamp;
use rove_checkpoint::{Blob, Digest, Manifest, Rank};
use rove_protocol::link::SubmittedFile;
use rove_protocol::rest::{self, ArrayMember, JobState};
use rove_protocol::{Attempt, CoreRange, JobId, JobSpec, Share};
use rove_settings::Shape;
use rove_status::Usage;
use serde::{Deserialize, Serialize};

use super::run::{Activity, Run};
use super::setbacks::Setbacks;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct JobRecord {
    pub id: JobId,
    pub submission: Submission,
    pub submitted: Timestamp,
    pub started: Option<Timestamp>,
    pub array: Option<ArrayMember>,
    pub attempt: Attempt,
    pub phase: Phase,
    /// As it was first placed.
    pub shape: Option<Shape>,
    /// The number of ranks that the program has, or is asked to adapt to.
    pub world: u32,
    /// The number that it has, until it has adapted.
    pub adapting_from: Option<u32>,
    /// The cores that the user last asked for, if that came after the spec.
    pub resized: Option<CoreRange>,
    /// The hosts that the user last named.
    pub pinned: Vec<String>,
    /// The newest that is not known to be damaged.
    pub checkpoint: Option<Checkpoint>,
    /// The one before it. No other is kept.
    pub fallback: Option<Checkpoint>,
    /// How many it has had.
    pub checkpoints: u64,
    /// Whether placing it anew would lose work. Only a suspension loses none.
    pub ran_past_checkpoint: bool,
    pub displaced: Option<Displacement>,
    pub setbacks: Setbacks,
    /// Why it is suspended, if no user has asked for that.
    pub suspended_for: Option<String>,
    /// As of the record's last change. A live job may have newer ones.
    #[serde(flatten)]
    pub(super) stored_measurements: Measurements,
    /// The lengths of its stdout and stderr when it was last resumed after an end. The limit on logs
    /// counts from there.
    #[serde(default)]
    pub logs_at_resume: [u64; 2],
    /// Its last attempt before it went back to its beginning.
    pub given_up: Option<Attempt>,
    /// How many events it has had.
    pub events: u64,
}

/// What a job is seen to use.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Measurements {
    pub usage: Usage,
    /// The memory that it has touched.
    pub resident_bytes: Option<u64>,
    #[serde(default)]
    pub files_bytes: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Submission {
    /// The name of the token that submitted it.
    pub owner: String,
    /// With an admin's token, so it may run on hosts that cannot confine it.
    #[serde(default)]
    pub by_admin: bool,
    /// With its name and its checkpoint period filled in.
    pub spec: JobSpec,
    pub has_stdin: bool,
    /// For a job that was submitted as a checkpoint.
    pub saved: Option<Beginning>,
    /// Its module uses Elastic MPI.
    pub malleable: bool,
    pub idempotency: Option<Idempotency>,
    /// Its module, stdin and inputs, by the names under which the store has them.
    pub parts: BTreeMap<String, Digest>,
}

impl Submission {
    pub fn has(&self, file: SubmittedFile) -> bool {
        self.parts.contains_key(&file.to_string())
    }

    pub fn may_have_several_ranks(&self) -> bool {
        self.malleable || self.spec.rank_count() > 1
    }
}

/// How far a job had got before it was submitted.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Beginning {
    pub ranks: Vec<SavedRank>,
    pub adapting_from: Option<u32>,
    pub usage: Usage,
    /// The memory that has data. A 64-bit program may have far more that it has never touched.
    pub resident_bytes: Option<u64>,
    pub files_bytes: u64,
}

impl Beginning {
    fn measurements(self) -> Measurements {
        Measurements {
            usage: self.usage,
            resident_bytes: self.resident_bytes,
            files_bytes: self.files_bytes,
        }
    }
}

impl From<&Manifest> for Beginning {
    fn from(manifest: &Manifest) -> Self {
        Self {
            ranks: manifest.ranks.iter().map(SavedRank::from).collect(),
            adapting_from: manifest.change.map(|change| change.from),
            usage: Usage {
                running_seconds: manifest.running_time.as_secs_f64(),
                memory_bytes: manifest.ranks.iter().map(|rank| rank.memory.length).sum(),
                ..Usage::default()
            },
            resident_bytes: Some(manifest.ranks.iter().map(|it| it.memory.data_bytes()).sum()),
            files_bytes: manifest.files.blobs().map(Blob::data_bytes).sum(),
        }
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
pub struct End {
    pub state: JobState,
    pub exit_code: u8,
    pub reason: Option<String>,
    pub time: Timestamp,
    pub placement: Vec<Share>,
    /// Whether its attempt handed in a result, and so any files that it made.
    pub delivered: bool,
    /// It keeps its module, inputs and checkpoints. The first release removed them.
    #[serde(default)]
    pub resumable: bool,
}

/// Why the planner has taken a job off its hosts, or is doing so. The job resumes by itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Displacement {
    pub reason: String,
    /// For a higher priority, and so it counts as suspended. Otherwise it is pending.
    pub is_outranked: bool,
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

    /// For its event, without what it cost to take.
    pub(super) fn view(&self, time: Timestamp) -> rest::Checkpoint {
        rest::Checkpoint {
            number: self.number,
            attempt: self.attempt,
            time,
            running_seconds: self.usage.running_seconds,
            in_parallel_region: self.usage.in_parallel_region,
            bytes_sent: 0,
            kept: true,
            pause_seconds: 0.0,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct SavedRank {
    /// The lengths of its logs.
    pub output: [u64; 2],
    pub has_exited: bool,
}

impl From<&Rank> for SavedRank {
    fn from(rank: &Rank) -> Self {
        let (output, has_exited) = (rank.output, rank.exit.is_some());
        Self { output, has_exited }
    }
}

impl JobRecord {
    pub(super) fn new(id: JobId, submission: Submission, submitted: Timestamp) -> Self {
        let beginning = submission.saved.clone().unwrap_or_default();
        Self {
            id,
            pinned: submission.spec.host.clone(),
            world: submission.spec.rank_count(),
            adapting_from: beginning.adapting_from,
            submission,
            submitted,
            started: None,
            array: None,
            attempt: Attempt::FIRST,
            phase: Phase::Waiting,
            shape: None,
            resized: None,
            checkpoint: None,
            fallback: None,
            checkpoints: 0,
            ran_past_checkpoint: false,
            displaced: None,
            setbacks: Setbacks::default(),
            suspended_for: None,
            stored_measurements: beginning.measurements(),
            logs_at_resume: [0; 2],
            given_up: None,
            events: 0,
        }
    }

    pub fn spec(&self) -> &JobSpec {
        &self.submission.spec
    }

    /// A job that is resized before it is first placed gets the threads that it would have got if it
    /// had been submitted with those cores.
    pub(super) fn spec_with(&self, resized: Option<CoreRange>) -> Cow<'_, JobSpec> {
        let mut spec = Cow::Borrowed(self.spec());
        if resized.is_some() {
            spec.to_mut().cores = resized;
        }
        spec
    }

    pub fn state(&self) -> JobState {
        let is_outranked = self.displaced.as_ref().is_some_and(|it| it.is_outranked);
        match &self.phase {
            Phase::Waiting if !is_outranked => JobState::Pending,
            Phase::Waiting | Phase::Suspended => JobState::Suspended,
            Phase::Ended(end) => end.state,
            Phase::Placed { run, activity } => match activity {
                Activity::Arriving { .. } => JobState::Migrating,
                _ if self.target().is_some() => JobState::Migrating,
                _ if run.started && !self.is_stranded() => JobState::Running,
                _ => JobState::Pending,
            },
        }
    }

    pub fn end(&self) -> Option<&End> {
        match &self.phase {
            Phase::Ended(end) => Some(end),
            _ => None,
        }
    }

    /// Whether it needs its module, inputs and checkpoints: until it succeeds or is removed.
    pub fn may_run_again(&self) -> bool {
        self.end().is_none_or(|end| end.resumable)
    }

    /// Whether `resume` carries it on.
    pub fn is_resumable(&self) -> bool {
        self.may_run_again() && (self.state().has_ended() || self.state() == JobState::Suspended)
    }

    pub fn placed(&self) -> Option<(&Run, &Activity)> {
        match &self.phase {
            Phase::Placed { run, activity } => Some((run, activity)),
            _ => None,
        }
    }

    pub fn run(&self) -> Option<&Run> {
        Some(self.placed()?.0)
    }

    pub fn activity(&self) -> Option<&Activity> {
        Some(self.placed()?.1)
    }

    /// The run that a migration is preparing.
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
        self.run().into_iter().chain(self.target())
    }

    /// The run that has orders under an attempt's number.
    pub fn run_of(&self, attempt: Attempt) -> Option<&Run> {
        match attempt == self.attempt {
            true => self.run(),
            false => self.target().filter(|_| attempt == self.attempt.next()),
        }
    }

    /// Only for a job that is on hosts.
    pub(super) fn run_mut(&mut self) -> &mut Run {
        match &mut self.phase {
            Phase::Placed { run, .. } => run,
            _ => unreachable!("job {} is on no host", self.id),
        }
    }

    pub fn is_stranded(&self) -> bool {
        matches!(self.activity(), Some(Activity::Stranded { .. }))
    }

    pub fn is_cancelling(&self) -> bool {
        self.activity() == Some(&Activity::Cancelling)
    }

    pub fn wants_a_host(&self) -> bool {
        self.phase == Phase::Waiting || self.is_stranded()
    }

    /// It has not ended, and runs nowhere as far as the server knows.
    pub fn is_idle(&self) -> bool {
        self.wants_a_host() || self.phase == Phase::Suspended
    }

    /// After going back to a checkpoint, a program may have to adapt a second time.
    pub(super) fn is_adapting(&self) -> bool {
        let parts = self.run().into_iter().flat_map(|run| &run.parts);
        let mut ranks = parts.flat_map(|part| &part.ranks);
        self.adapting_from.is_some() || ranks.any(|&rank| rank >= self.world)
    }

    /// What it has now.
    pub fn cores(&self) -> u32 {
        let run = self.run().filter(|_| !self.is_stranded());
        run.map_or(0, Run::cores)
    }

    /// Where it runs, or where it ended.
    pub fn placement(&self) -> Vec<Share> {
        let shares = self.run().filter(|_| !self.is_stranded()).map(Run::shares);
        (shares.or_else(|| Some(self.end()?.placement.clone()))).unwrap_or_default()
    }

    pub fn checkpoint_number(&self) -> Option<u64> {
        self.checkpoint.as_ref().map(|checkpoint| checkpoint.number)
    }

    /// Whether the checkpoint of this number is still stored.
    pub fn keeps(&self, number: u64) -> bool {
        let mut kept = self.checkpoint.iter().chain(&self.fallback);
        self.may_run_again() && kept.any(|it| it.number == number)
    }

    /// Those of its last checkpoint, or else of the one that it was submitted as.
    pub fn saved_ranks(&self) -> &[SavedRank] {
        let first = self.submission.saved.as_ref().map(|it| &it.ranks[..]);
        let last = self.checkpoint.as_ref().map(|it| &it.ranks[..]);
        last.or(first).unwrap_or_default()
    }

    /// What it had used by its last checkpoint, or else by its submission.
    pub(super) fn saved_usage(&self, from_start: bool) -> Usage {
        let first = self.submission.saved.as_ref().map(|it| &it.usage);
        let last = self.checkpoint.as_ref().filter(|_| !from_start);
        (last.map(|it| &it.usage).or(first).cloned()).unwrap_or_default()
    }

    /// How many ranks it has ever had.
    pub fn most_ranks(&self) -> u32 {
        self.world.max(self.saved_ranks().len() as u32)
    }

    /// Where its next attempt would begin.
    pub(super) fn starting_point(&self) -> String {
        (self.checkpoint_number()).map_or("the beginning".into(), |it| format!("checkpoint {it}"))
    }

    pub(super) fn add_checkpoint(
        &mut self,
        (serial, manifest): (u64, Digest),
        ranks: Vec<SavedRank>,
        usage: Usage,
    ) -> &Checkpoint {
        self.checkpoints += 1;
        self.fallback = self.checkpoint.take();
        self.checkpoint.insert(Checkpoint {
            number: self.checkpoints,
            attempt: self.attempt,
            serial,
            manifest,
            ranks,
            usage,
        })
    }

    /// Its next attempt is to start as its first did.
    pub(super) fn forget_progress(&mut self) {
        self.ran_past_checkpoint |= self.checkpoint.is_some();
        (self.checkpoint, self.fallback) = (None, None);
        self.given_up = Some(self.attempt);
        let beginning = self.submission.saved.clone().unwrap_or_default();
        (self.world, self.resized) = (self.spec().rank_count(), None);
        self.adapting_from = beginning.adapting_from;
        self.stored_measurements = beginning.measurements();
    }

    /// Notes why it is taken off its hosts.
    pub(super) fn displace(&mut self, reason: String, is_outranked: bool) {
        self.displaced = Some(Displacement {
            reason,
            is_outranked,
        });
    }

    /// The user's choice of hosts ends when the job goes to any other.
    pub(super) fn unpin_unless_on<'a>(&mut self, hosts: impl IntoIterator<Item = &'a String>) {
        if !hosts.into_iter().all(|host| self.pinned.contains(host)) {
            self.pinned.clear();
        }
    }
}
