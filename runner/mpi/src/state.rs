//! What a rank holds behind its lock. Its serialized form is part of a checkpoint.

use crate::abi::Class;
use crate::adapt::Membership;
use crate::collective::Schedules;
use crate::communicator::Communicators;
use crate::datatype::Datatypes;
use crate::inbox::Letter;
use crate::limits;
use crate::matching::{Arrival, Queues};
use crate::request::Request;
use crate::slab::Slab;
use crate::transfer::Flow;
use crate::window::Window;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A rank, as a checkpoint holds it.
#[derive(Clone, Serialize, Deserialize)]
pub struct RankState {
    pub(crate) state: State,
    pub(crate) mail: Vec<Letter>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub membership: Membership,
    pub communicators: Communicators,
    pub datatypes: Datatypes,
    pub requests: Slab<Request>,
    pub queues: Queues,
    /// Messages that a matched probe has taken.
    pub claimed: Slab<Arrival>,
    pub flow: Flow,
    pub schedules: Schedules,
    /// By the context of each window's own communicator.
    pub windows: BTreeMap<u64, Window>,
    pub allowance: Allowance,
    /// A thread may have gone to sleep since all were last woken.
    #[serde(skip)]
    pub has_sleepers: bool,
}

/// Counts the host memory of the tables whose size the guest chooses.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Allowance {
    used: u64,
}

impl Allowance {
    /// What any entry is counted as: no entry is larger, and saved counts mean the same anywhere.
    const ENTRY_BYTES: u64 = 64;

    #[inline]
    pub fn take(&mut self, entries: usize) -> Result<(), Class> {
        let used = (self.used).saturating_add(entries as u64 * Self::ENTRY_BYTES);
        Class::NO_MEM.unless(used <= limits::TABLE_BYTES)?;
        self.used = used;
        Ok(())
    }

    #[inline]
    pub fn give_back(&mut self, entries: usize) {
        self.used = (self.used).saturating_sub(entries as u64 * Self::ENTRY_BYTES);
    }
}
