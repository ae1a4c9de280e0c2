//! A rank's threads and runtimes as a checkpoint holds them: plain data, in checkpoint format 2.
//!
//! Nothing in it is trusted. [`Rank::check`] covers what the engine owns, each runtime checks its
//! own share as it restores it, and frames and globals are checked against the module's layout as
//! they go into an instance.

use crate::limits;
use rove_abi::limits::{MEMORY_BYTES, NARROW_MEMORY_BYTES};
use rove_abi::{Address, ThreadId, Unknown};
use rove_backend::FloatEnvironment;
use rove_checkpoint::Manifest;
use rove_rewrite::{ModuleInfo, ThreadImage};
use rove_saved::{Invalid, ensure};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::time::Duration;

#[derive(Serialize, Deserialize)]
pub struct Rank {
    pub threads: Threads,
    pub openmp: rove_openmp::saved::Shared,
    pub mpi: rove_mpi::saved::Rank,
    /// Packets that other hosts had sent to this rank.
    pub in_flight: Vec<Packet>,
    pub wasi: rove_wasi::saved::Wasi,
    pub progress: Progress,
    /// Format 1 allows a state without it, and without its threads' recorders.
    #[serde(default)]
    pub ledger: rove_timing::saved::Ledger,
}

#[derive(Serialize, Deserialize)]
pub struct Threads {
    /// In the order in which they get a core.
    pub list: Vec<Thread>,
    /// The number that the guest was given for its latest thread.
    pub last_number: u32,
    /// At each address, from the one that has waited longest.
    pub waiters: Vec<Waiter>,
}

#[derive(Serialize, Deserialize)]
pub struct Thread {
    pub state: ThreadState,
    pub position: Position,
}

/// The fields are those of [`crate::host::ThreadState`].
#[derive(Serialize, Deserialize)]
pub struct ThreadState {
    pub id: ThreadId,
    pub number: u32,
    pub stack: Option<Stack>,
    #[serde(default, skip_serializing_if = "Float::is_initial")]
    pub float: Float,
    pub wait: Option<Wait>,
    pub wasi: Option<rove_wasi::saved::Progress>,
    pub openmp: Option<rove_openmp::saved::Thread>,
    pub mpi: rove_mpi::saved::Thread,
    pub deferrals: u32,
    pub requested_checkpoint: bool,
    #[serde(default, skip_serializing_if = "Duration::is_zero")]
    pub busy: Duration,
    #[serde(default)]
    pub recorder: rove_timing::saved::Recorder,
}

/// The bounds of a thread's stack in the guest's memory.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Stack {
    pub low: Address,
    pub high: Address,
}

/// A thread's floating-point environment, in the numbers of [`rove_abi::float`].
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Float {
    pub exceptions: u32,
    pub rounding: u32,
}

impl Float {
    fn is_initial(&self) -> bool {
        *self == Self::default()
    }
}

impl From<FloatEnvironment> for Float {
    fn from(live: FloatEnvironment) -> Self {
        Self {
            exceptions: live.exceptions.0,
            rounding: live.rounding as u32,
        }
    }
}

impl TryFrom<Float> for FloatEnvironment {
    type Error = Invalid;

    fn try_from(saved: Float) -> Result<Self, Invalid> {
        let invalid = |unknown: Unknown| Invalid(unknown.to_string());
        Ok(Self {
            exceptions: saved.exceptions.try_into().map_err(invalid)?,
            rounding: saved.rounding.try_into().map_err(invalid)?,
        })
    }
}

/// An unfinished `memory.atomic.wait`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Wait {
    pub until_ns: Option<u64>,
}

/// A thread that waits at an address, and has not been notified.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Waiter {
    pub address: Address,
    pub thread: ThreadId,
}

/// Where a thread is in its code.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Position {
    /// The main thread, before it has run.
    Initial,
    /// Another thread, before it has run.
    Spawned {
        argument: Address,
    },
    Paused(ThreadImage),
}

/// A packet that has been sent and not delivered.
#[derive(Clone, Serialize, Deserialize)]
pub struct Packet {
    pub to: rove_abi::Rank,
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Progress {
    /// The guest's last report: its work done, and its work in all.
    pub latest: Option<(u64, u64)>,
}

/// Checks the numbers in a manifest that only the engine gives a meaning.
pub fn check_manifest(manifest: &Manifest) -> Result<(), Invalid> {
    ensure(
        manifest.settings.ranks as usize <= manifest.ranks.len(),
        "the job has more ranks than are stored",
    )?;
    ensure(
        manifest.running_time < limits::RUNNING_TIME,
        "the job has run for longer than any can",
    )
}

impl Rank {
    /// For the rank `id` of a job that runs `module`, with a memory of `memory_bytes`.
    pub fn check(
        &self,
        id: rove_abi::Rank,
        module: &ModuleInfo,
        memory_bytes: u64,
    ) -> Result<(), Invalid> {
        self.threads.check(module, memory_bytes)?;
        ensure(
            self.in_flight.iter().all(|packet| packet.to == id),
            "a packet in flight is for another rank",
        )?;
        ensure(
            (self.progress.latest).is_none_or(|(done, total)| done <= total),
            "more work is done than there is",
        )
    }
}

impl Threads {
    fn check(&self, module: &ModuleInfo, memory_bytes: u64) -> Result<(), Invalid> {
        let (mut ids, mut numbers, mut waiting) =
            <(BTreeSet<_>, BTreeSet<_>, BTreeSet<_>)>::default();
        let most = module.width.pick(NARROW_MEMORY_BYTES, MEMORY_BYTES);
        let is_pointer = |address: Address| address <= module.width.last_address();
        for Thread { state, position } in &self.list {
            ensure(
                state.id.0 < limits::THREADS && ids.insert(state.id),
                "a thread's id is repeated or out of range",
            )?;
            ensure(
                state.number < limits::THREAD_NUMBERS && numbers.insert(state.number),
                "a thread's number is repeated or out of range",
            )?;
            let has_its_entry = match position {
                Position::Initial => state.number == 0,
                Position::Spawned { argument } => {
                    state.number > 0 && module.has_thread_entry && is_pointer(*argument)
                }
                Position::Paused(_) => true,
            };
            ensure(has_its_entry, "a thread is to start where it cannot")?;
            ensure(
                (state.stack).is_none_or(|stack| stack.low.max(stack.high).0 < most),
                "a thread's stack is beyond any memory",
            )?;
            ensure(
                state.busy < limits::RUNNING_TIME,
                "a thread has worked for longer than any can",
            )?;
            waiting.extend(state.wait.map(|_| state.id));
        }
        ensure(numbers.contains(&0), "there is no main thread")?;
        self.waiters.iter().try_for_each(|waiter| {
            ensure(
                waiting.remove(&waiter.thread) && waiter.address.0 < memory_bytes,
                "a futex has a waiter that cannot be waiting there",
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rmpv::Value;
    use rove_checkpoint::Directory;

    /// Each plain value with its path, in the order of the encoding.
    fn leaves(path: String, value: &Value) -> Vec<String> {
        let inner: Vec<(String, &Value)> = match value {
            Value::Map(map) => map.iter().map(|(k, it)| (k.to_string(), it)).collect(),
            Value::Array(list) => (0..).map(|at: usize| at.to_string()).zip(list).collect(),
            _ => Vec::new(),
        };
        if inner.is_empty() {
            return vec![format!("{path} = {value}")];
        }
        let inner = inner.into_iter();
        (inner.flat_map(|(key, it)| leaves(format!("{path}/{key}"), it))).collect()
    }

    #[test]
    fn all_that_the_first_release_stored_is_read_and_written_again() {
        let list = |mut bytes: &[u8]| {
            leaves(
                String::new(),
                &rmpv::decode::read_value(&mut bytes).unwrap(),
            )
        };
        for name in ["tasks", "messages", "files"] {
            let path = format!("tests/local/fixtures/held/v1/{name}");
            let directory = Directory::open(rove_test_support::repository(&path)).unwrap();
            for rank in directory.latest().unwrap().manifest.ranks {
                let stored = directory.read_vec(&rank.state).unwrap();
                let state: Rank = rove_saved::decode(&stored).unwrap();
                let (stored, mut written) = (list(&stored), list(&rove_saved::encode(&state)));
                // The one field that has been added since.
                written.retain(|leaf| !leaf.ends_with("/\"sections\" = 0"));
                let difference = stored.iter().zip(&written).find(|(a, b)| a != b);
                assert_eq!((difference, stored.len()), (None, written.len()), "{name}");
            }
        }
    }
}
