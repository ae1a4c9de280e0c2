//! A job as the server knows it. The database holds this as JSON, so a new field needs a default.

use std::time::Duration;

use jiff::Timestamp;
use rove_checkpoint::Digest;
use rove_planner::{Cores, Needs};
use rove_protocol::link::{Goal, Order, RunId};
use rove_protocol::rest::{self, JobState, Usage};
use rove_protocol::{Attempt, CoreRange, JobId, JobSpec, Shape};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub id: JobId,
    pub submission: Submission,
    pub submitted: Timestamp,
    pub attempt: Attempt,
    pub phase: Phase,
    /// As it was first placed.
    pub shape: Option<Shape>,
    /// The user's last word on cores, if it came after the spec.
    pub resized: Option<CoreRange>,
    /// The user's last word on hosts.
    pub pinned: Vec<String>,
    /// The newest, which is the only one that is kept.
    pub checkpoint: Option<Checkpoint>,
    /// Whether placing it anew would lose work. Only a suspension loses none.
    pub ran_past_checkpoint: bool,
    pub setbacks: Setbacks,
    pub usage: Usage,
    /// How many events it has had.
    pub events: u64,
    /// When the present activity is given up, by the core's clock. A restart sets it anew.
    #[serde(skip)]
    pub deadline: Option<Duration>,
    /// The planner's last word, while the job waits.
    #[serde(skip)]
    pub obstacle: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Submission {
    /// With its name and its checkpoint period filled in.
    pub spec: JobSpec,
    pub has_stdin: bool,
    pub idempotency: Option<Idempotency>,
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
    /// Its host is lost. It waits for another, and goes on where it is if its own returns first.
    Stranded,
    Suspending,
    /// A migration's first phase: the source stops and stores a checkpoint.
    Saving {
        target: Run,
    },
    /// The second: the target restores it, and the source stands ready to go on instead.
    Loading {
        target: Run,
    },
    /// The third, past the point of no return: the target has the job, and is told to run it.
    Arriving {
        from: String,
    },
    Cancelling,
}

/// A runner process, or a reservation for one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub host: String,
    pub agent_instance: String,
    pub from_checkpoint: Option<u64>,
    pub started: bool,
    pub cores: u32,
    pub wanted_cores: u32,
    /// Whether a request waits for `cores` to become `wanted_cores`.
    pub resizing: bool,
    /// The newest request for a checkpoint.
    pub request: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct End {
    pub state: JobState,
    pub exit_code: u8,
    pub reason: Option<String>,
    pub time: Timestamp,
    pub host: Option<String>,
    /// Whether its attempt handed in a result, and so any files that it made.
    pub delivered: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub number: u64,
    pub attempt: Attempt,
    pub serial: u64,
    pub manifest: Digest,
    pub output: [u64; 2],
    pub usage: Usage,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Setbacks {
    pub in_a_row: u32,
    pub total: u32,
    pub last_host: Option<String>,
}

impl Job {
    pub fn spec(&self) -> &JobSpec {
        &self.submission.spec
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
            Activity::Saving { target } | Activity::Loading { target } => Some(target),
            _ => None,
        }
    }

    /// Everything that holds cores for it.
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        let run = self.placed().map(|(run, _)| run);
        run.into_iter().chain(self.target())
    }

    pub fn wants_a_host(&self) -> bool {
        self.phase == Phase::Waiting || self.activity() == Some(&Activity::Stranded)
    }

    pub fn checkpoint_number(&self) -> Option<u64> {
        self.checkpoint.as_ref().map(|checkpoint| checkpoint.number)
    }

    pub fn needs(&self) -> Needs {
        let spec = self.spec();
        let threads = spec.asked_threads().ok().flatten();
        let cores = match (self.resized.or(spec.cores), self.shape, threads) {
            (Some(range), ..) => Cores::Within(range),
            (None, None, None) => Cores::WholeHost,
            (None, None, Some(threads)) => Cores::AtMost(threads),
            // No number of cores was ever promised, so a job that has begun takes what there is.
            (None, Some(first), _) => Cores::Within(CoreRange {
                min: 1,
                max: threads.unwrap_or(first.cores),
            }),
        };
        let memory = spec.memory.unwrap_or(self.usage.memory_bytes);
        Needs { cores, memory }
    }

    /// What each of its hosts should be doing for it.
    pub fn orders(&self) -> impl Iterator<Item = (&str, Order)> {
        let order = |run: &Run, attempt, goal| Order {
            run: RunId {
                job: self.id,
                attempt,
                checkpoint: run.from_checkpoint,
            },
            goal,
            cores: run.wanted_cores,
            request: run.request,
        };
        let own = self.placed().map(|(run, activity)| {
            let goal = match activity {
                Activity::Running | Activity::Stranded | Activity::Arriving { .. } => Goal::Run,
                Activity::Suspending | Activity::Saving { .. } | Activity::Loading { .. } => {
                    Goal::Hold
                }
                Activity::Cancelling => Goal::Cancel,
            };
            (run.host.as_str(), order(run, self.attempt, goal))
        });
        let next = match self.activity() {
            Some(Activity::Loading { target }) => Some((
                target.host.as_str(),
                order(target, self.attempt.next(), Goal::Load),
            )),
            _ => None,
        };
        own.into_iter().chain(next)
    }

    pub fn state(&self) -> JobState {
        match &self.phase {
            Phase::Waiting => JobState::Pending,
            Phase::Suspended => JobState::Suspended,
            Phase::Ended(end) => end.state,
            Phase::Placed { run, activity } => match activity {
                Activity::Saving { .. } | Activity::Loading { .. } | Activity::Arriving { .. } => {
                    JobState::Migrating
                }
                Activity::Stranded => JobState::Pending,
                _ if run.started => JobState::Running,
                _ => JobState::Pending,
            },
        }
    }

    pub fn reason(&self) -> Option<String> {
        let (run, activity) = match &self.phase {
            Phase::Waiting => return self.obstacle.clone(),
            Phase::Suspended => return Some("suspended by request".into()),
            Phase::Ended(end) => return end.reason.clone(),
            Phase::Placed { run, activity } => (run, activity),
        };
        let host = &run.host;
        Some(match activity {
            Activity::Running if run.started => return None,
            Activity::Running | Activity::Arriving { .. } => format!("starting on host {host}"),
            Activity::Stranded => match &self.obstacle {
                Some(obstacle) => format!("host {host} was lost, and {obstacle}"),
                None => format!("host {host} was lost"),
            },
            Activity::Suspending => "saving, to be suspended".into(),
            Activity::Saving { target } => format!("saving, to move to host {}", target.host),
            Activity::Loading { target } => format!("loading on host {}", target.host),
            Activity::Cancelling => "being cancelled".into(),
        })
    }

    pub fn view(&self) -> rest::Job {
        let end = match &self.phase {
            Phase::Ended(end) => Some(end),
            _ => None,
        };
        let run = self.runs().next().filter(|_| !self.wants_a_host());
        let host = run.map(|run| &run.host).or_else(|| end?.host.as_ref());
        rest::Job {
            id: self.id,
            name: self.spec().name.clone().unwrap_or_default(),
            state: self.state(),
            reason: self.reason(),
            exit_code: end.map(|end| end.exit_code),
            cores: run.map_or(0, |run| run.cores),
            threads: self.shape.map(|shape| shape.threads),
            hosts: host.into_iter().cloned().collect(),
            attempt: self.attempt,
            checkpoints: self.checkpoint_number().unwrap_or(0),
            events: self.events,
            usage: self.usage.clone(),
            submitted: self.submitted,
            ended: end.map(|end| end.time),
            spec: self.spec().clone(),
        }
    }
}
