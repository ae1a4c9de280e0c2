//! What a job tells whoever drives it.

use parking_lot::{Condvar, Mutex};
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

const DISK_IS_FULL: &str = "a disk is full, or its quota is used up: the job waits until there is \
                            room for its files and its output";

/// How a job ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    Exited(u8),
    /// The program did something that has no meaning, or can never go on.
    Trapped(String),
    TimeLimit,
    Cancelled,
    /// A failure of the host or of Rove itself. The job can go on from its last checkpoint.
    Failed(String),
    /// Another host's part is gone. The job can go on from its last checkpoint.
    Disconnected(String),
}

impl Outcome {
    pub fn exit_code(&self) -> u8 {
        match self {
            Self::Exited(code) => *code,
            Self::Trapped(_) => 134,
            Self::TimeLimit => 124,
            Self::Cancelled | Self::Failed(_) | Self::Disconnected(_) => 125,
        }
    }

    /// The program has come to its own end, so its files are its result.
    pub(crate) fn is_the_programs(&self) -> bool {
        matches!(self, Self::Exited(_) | Self::Trapped(_))
    }

    /// A part is cancelled whenever its agent gives it up, which need not be the user's wish.
    pub(crate) fn for_other_parts(&self) -> Self {
        match self {
            Self::Cancelled => {
                Self::Disconnected("the job's part on another host was stopped".into())
            }
            outcome => outcome.clone(),
        }
    }
}

impl rove_scheduler::Ending for Outcome {
    fn leaves_threads_whole(&self) -> bool {
        matches!(self, Self::TimeLimit | Self::Cancelled)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "exited with code {code}"),
            Self::Trapped(cause) | Self::Failed(cause) | Self::Disconnected(cause) => {
                f.write_str(cause)
            }
            Self::TimeLimit => f.write_str("reached its time limit"),
            Self::Cancelled => f.write_str("cancelled"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Ended(Outcome),
    /// The thread that asked waits until the driver next waits for an event.
    CheckpointRequested,
    Warning(String),
}

/// The part waits for room on a disk for as long as anyone holds one.
pub type DiskWait = Arc<()>;

#[derive(Default)]
pub struct Events {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    warnings: VecDeque<String>,
    outcome: Option<Outcome>,
    interrupted: bool,
    disk_wait: Weak<()>,
    /// Requests for a checkpoint: made, told to the driver, and dealt with by it.
    requested: u64,
    delivered: u64,
    served: u64,
}

impl Events {
    fn post<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.state.lock());
        self.changed.notify_all();
        result
    }

    pub fn warn(&self, warning: String) {
        self.post(|state| state.warnings.push_back(warning));
    }

    /// Warns once for all the waits that overlap.
    pub fn wait_for_disk(&self) -> DiskWait {
        self.post(|state| {
            let wait = state.disk_wait.upgrade().unwrap_or_else(|| {
                state.warnings.push_back(DISK_IS_FULL.into());
                Arc::new(())
            });
            state.disk_wait = Arc::downgrade(&wait);
            wait
        })
    }

    pub fn waits_for_disk(&self) -> bool {
        self.state.lock().disk_wait.strong_count() > 0
    }

    pub fn end(&self, outcome: Outcome) {
        self.post(|state| state.outcome = Some(outcome));
    }

    pub fn interrupt(&self) {
        self.post(|state| state.interrupted = true);
    }

    /// Returns a ticket for [`Events::has_served`]. Requests that pile up are told as one.
    pub fn request_checkpoint(&self) -> u64 {
        self.post(|state| {
            state.requested += 1;
            state.requested
        })
    }

    pub fn has_served(&self, ticket: u64) -> bool {
        self.state.lock().served >= ticket
    }

    pub fn wait(&self, timeout: Duration) -> Option<Event> {
        let deadline = Instant::now() + timeout.min(Duration::from_secs(u32::MAX.into()));
        let mut state = self.state.lock();
        state.served = state.delivered;
        loop {
            if let Some(warning) = state.warnings.pop_front() {
                return Some(Event::Warning(warning));
            }
            if let Some(outcome) = &state.outcome {
                return Some(Event::Ended(outcome.clone()));
            }
            if state.requested > state.delivered {
                state.delivered = state.requested;
                return Some(Event::CheckpointRequested);
            }
            if std::mem::take(&mut state.interrupted)
                || self.changed.wait_until(&mut state, deadline).timed_out()
            {
                return None;
            }
        }
    }
}
