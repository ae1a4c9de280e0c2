//! The parts of a rank, which lie behind its lock.

use crate::access::Accesses;
use crate::collective::{KeptPlans, Schedules};
use crate::communicator::Communicators;
use crate::datatype::Datatypes;
use crate::matching::Queues;
use crate::membership::Membership;
use crate::request::Requests;
use crate::saved::{self, Allowance};
use crate::transfer::Transfers;
use crate::window::Windows;
use rove_abi::Width;
use rove_saved::{Invalid, ensure};

pub struct State {
    pub membership: Membership,
    pub communicators: Communicators,
    pub datatypes: Datatypes,
    pub requests: Requests,
    pub transfers: Transfers,
    pub schedules: Schedules,
    pub plans: KeptPlans,
    pub windows: Windows,
    pub accesses: Accesses,
    pub allowance: Allowance,
}

impl State {
    pub fn new(membership: Membership, width: Width) -> Self {
        Self {
            membership,
            communicators: Communicators::default(),
            datatypes: Datatypes::new(width),
            requests: Requests::default(),
            transfers: Transfers::default(),
            schedules: Schedules::default(),
            plans: KeptPlans::default(),
            windows: Windows::default(),
            accesses: Accesses::default(),
            allowance: Allowance::default(),
        }
    }

    pub fn save(&self) -> saved::State {
        let (queues, claimed) = self.transfers.queues().save();
        saved::State {
            membership: self.membership.save(),
            communicators: self.communicators.save(),
            datatypes: self.datatypes.save(),
            requests: self.requests.save(),
            queues,
            claimed,
            flow: self.transfers.save(self.accesses.save()),
            schedules: self.schedules.save(&self.requests),
            windows: self.windows.save(),
            allowance: self.allowance,
        }
    }

    /// Each part is checked against those before it. `size` is the world's.
    pub fn restore(saved: saved::State, size: u32, width: Width) -> Result<Self, Invalid> {
        let held = saved
            .requests
            .entries
            .iter()
            .flatten()
            .flat_map(|it| &it.held);
        let datatypes = Datatypes::restore(saved.datatypes, held.copied(), width)?;
        let requests = Requests::restore(saved.requests, &saved.schedules.ready, &datatypes)?;
        let queues = Queues::restore(saved.queues, saved.claimed, &requests)?;
        let mut state = Self {
            membership: Membership::restore(saved.membership, size)?,
            communicators: Communicators::restore(saved.communicators)?,
            accesses: Accesses::restore(saved.flow.access_bytes, &requests, &datatypes)?,
            transfers: Transfers::restore(saved.flow, queues, &requests)?,
            schedules: Schedules::restore(saved.schedules, &requests)?,
            plans: KeptPlans::default(),
            windows: Windows::restore(saved.windows, &requests)?,
            allowance: Allowance::default(),
            datatypes,
            requests,
        };
        let tables = state.communicators.cost() + state.datatypes.cost() + state.windows.cost();
        let actions = state.requests.schedules().map(|(_, it)| it.actions.len());
        let fits = state
            .allowance
            .take(tables + actions.sum::<usize>())
            .is_ok();
        ensure(
            fits && state.allowance == saved.allowance,
            "its tables have another size than it says",
        )?;
        Ok(state)
    }
}
