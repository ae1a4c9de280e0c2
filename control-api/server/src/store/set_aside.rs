//! Jobs that the store has, and that the database neither knows nor has removed. They stay as
//! they are until an admin recovers or removes them.

use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::Timestamp;
use parking_lot::Mutex;
use rove_checkpoint::Digest;
use rove_protocol::storage::SetAsideJob;
use rove_protocol::{Code, JobId, Problem};

use super::submitted::FileHold;

#[derive(Default)]
pub struct SetAside(Mutex<State>);

#[derive(Default)]
struct State {
    jobs: BTreeMap<JobId, SetAsideJob>,
    /// Any submitted file that the store had when they were found may be one of theirs.
    files: HashMap<Digest, FileHold>,
    /// Retention counts from then, or an old job would go as soon as it is back.
    recovered: HashMap<JobId, Timestamp>,
}

impl SetAside {
    pub(super) fn keep_files(&self, files: HashMap<Digest, FileHold>) {
        self.0.lock().files.extend(files);
    }

    pub(super) fn add(&self, jobs: Vec<SetAsideJob>) {
        (self.0.lock().jobs).extend(jobs.into_iter().map(|job| (job.id, job)));
    }

    pub fn jobs(&self) -> Vec<SetAsideJob> {
        self.0.lock().jobs.values().cloned().collect()
    }

    pub fn check(&self, id: JobId) -> Result<(), Problem> {
        let refusal = || format!("job {id} is not set aside: see `rove storage`");
        match self.0.lock().jobs.contains_key(&id) {
            true => Ok(()),
            false => Err(Code::NoSuchJob.because(refusal())),
        }
    }

    pub(super) fn note_recovery(&self, id: JobId) {
        self.0.lock().recovered.insert(id, Timestamp::now());
        self.strike_off(id);
    }

    /// The jobs that were recovered at a time that is not old yet.
    pub fn lately_recovered(&self, is_old: impl Fn(Timestamp) -> bool) -> HashSet<JobId> {
        let recovered = &mut self.0.lock().recovered;
        recovered.retain(|_, time| !is_old(*time));
        recovered.keys().copied().collect()
    }

    /// Only in the owner's task.
    pub fn strike_off(&self, id: JobId) {
        let mut state = self.0.lock();
        state.jobs.remove(&id);
        if state.jobs.is_empty() {
            state.files.clear();
        }
    }
}
