//! One-sided windows: the memory that a rank exposes, its lock, and flushing. The guest builds
//! fences and the other epochs from these and from messages.

use crate::call::{Attempt, Halt, Wanted};
use crate::endpoint::Endpoint;
use crate::packet::{Answer, Packet};
use crate::request::Requests;
use crate::saved::{Allowance, Claim, RequestId, Window, Work};
use rove_abi::mpi::Class;
use rove_abi::{Address, Rank};
use rove_saved::{Invalid, ensure};
use std::collections::BTreeMap;

impl Window {
    pub fn exposes(&self, address: Address, length: usize) -> bool {
        let region = self.regions.range(..=address).next_back();
        region.is_some_and(|(&start, &size)| address + length as u64 <= start + size as u64)
    }

    /// Readers may pass a waiting writer: making them queue could deadlock `MPI_Win_lock_all`.
    fn grant(&mut self) -> Option<Claim> {
        let fits = |claim: &Claim| self.holders == 0 || !(self.is_exclusive || claim.exclusive);
        let index = self.claims.iter().position(fits)?;
        let claim = self.claims.remove(index)?;
        self.holders = self.holders.saturating_add(1);
        self.is_exclusive = claim.exclusive;
        Some(claim)
    }

    /// In entries of the allowance.
    fn cost(&self) -> usize {
        4 + self.regions.len()
    }
}

/// By the context of each window's own communicator.
#[derive(Default)]
pub struct Windows(BTreeMap<u64, Window>);

impl Windows {
    pub fn save(&self) -> BTreeMap<u64, Window> {
        self.0.clone()
    }

    pub fn restore(saved: BTreeMap<u64, Window>, requests: &Requests) -> Result<Self, Invalid> {
        let mut accesses = BTreeMap::new();
        for (_, request) in requests.iter() {
            if let Work::Access(access) = &request.work {
                *accesses.entry(access.context).or_default() += 1;
            }
        }
        let fits =
            |(context, it): (_, &Window)| it.unfinished <= *accesses.get(context).unwrap_or(&0);
        ensure(
            saved.iter().all(fits),
            "a window waits for an access that is not there",
        )?;
        Ok(Self(saved))
    }

    pub fn cost(&self) -> usize {
        self.0.values().map(Window::cost).sum()
    }

    pub fn get(&self, context: u64) -> Result<&Window, Class> {
        self.0.get(&context).ok_or(Class::WIN)
    }

    fn get_mut(&mut self, context: u64) -> Result<&mut Window, Class> {
        self.0.get_mut(&context).ok_or(Class::WIN)
    }

    pub fn create(&mut self, context: u64, allowance: &mut Allowance) -> Result<(), Class> {
        Class::WIN.unless(self.get(context).is_err())?;
        let window = Window::default();
        allowance.take(window.cost())?;
        self.0.insert(context, window);
        Ok(())
    }

    pub fn free(&mut self, context: u64, allowance: &mut Allowance) -> Result<(), Class> {
        allowance.give_back(self.0.remove(&context).ok_or(Class::WIN)?.cost());
        Ok(())
    }

    pub fn attach(
        &mut self,
        context: u64,
        address: Address,
        size: usize,
        allowance: &mut Allowance,
    ) -> Result<(), Class> {
        let window = self.get_mut(context)?;
        let within = address..=address + size.saturating_sub(1) as u64;
        let overlaps = window.exposes(address, 1) || window.regions.range(within).count() > 0;
        Class::RMA_ATTACH.unless(!overlaps)?;
        allowance.take(1)?;
        window.regions.insert(address, size);
        Ok(())
    }

    pub fn detach(
        &mut self,
        context: u64,
        address: Address,
        allowance: &mut Allowance,
    ) -> Result<(), Class> {
        (self.get_mut(context)?.regions.remove(&address)).ok_or(Class::BASE)?;
        allowance.give_back(1);
        Ok(())
    }

    pub fn begin_access(&mut self, context: u64) -> Result<(), Class> {
        self.get_mut(context)?.unfinished += 1;
        Ok(())
    }

    /// The next flush reports the error.
    pub fn end_access(&mut self, context: u64, error: Class) {
        if let Ok(window) = self.get_mut(context) {
            window.unfinished = window.unfinished.saturating_sub(1);
            window.error.record(error);
        }
    }

    pub fn flush(&mut self, context: u64) -> Attempt<()> {
        let window = self.get_mut(context)?;
        if window.unfinished > 0 {
            return Err(Halt::Wants(Wanted::Answers));
        }
        Ok(std::mem::take(&mut window.error).into_result()?)
    }

    fn grant_locks(&mut self, endpoint: &mut Endpoint, context: u64) {
        while let Some(claim) = self.0.get_mut(&context).and_then(Window::grant) {
            answer(endpoint, claim.from, claim.request, Class::SUCCESS);
        }
    }

    pub fn on_lock(&mut self, endpoint: &mut Endpoint, context: u64, claim: Claim) {
        match self.get_mut(context) {
            Ok(window) => window.claims.push_back(claim),
            Err(error) => answer(endpoint, claim.from, claim.request, error),
        }
        self.grant_locks(endpoint, context);
    }

    pub fn on_unlock(&mut self, endpoint: &mut Endpoint, from: Rank, context: u64, id: RequestId) {
        let released = self.get_mut(context).and_then(|window| {
            window.holders = window.holders.checked_sub(1).ok_or(Class::RMA_SYNC)?;
            Ok(())
        });
        answer(endpoint, from, id, released.err().unwrap_or_default());
        self.grant_locks(endpoint, context);
    }
}

fn answer(endpoint: &mut Endpoint, to: Rank, request: RequestId, error: Class) {
    let answer = Answer {
        request,
        offset: 0,
        length: 0,
        error,
    };
    endpoint.tell(to, Packet::Answer(answer));
}
