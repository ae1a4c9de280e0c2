//! One thread's totals for each place where it has been since its last report.

use crate::limits;
use crate::saved::{Ledger, Loops, Place, Share, Times, Work};
use crate::totals::{Total, grown_to};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Account {
    place: Place,
    pub times: Times,
    pub work: Work,
}

impl Account {
    #[inline(always)]
    pub fn charge(&mut self, share: Share, ns: u64) {
        match share {
            Share::Plain => {}
            Share::Single => self.work.single_ns += ns,
            looping => self.loops(looping).ns += ns,
        }
    }

    #[inline(always)]
    pub fn loops(&mut self, share: Share) -> &mut Loops {
        match share {
            Share::Dynamic => &mut self.work.dynamic,
            Share::Guided => &mut self.work.guided,
            _ => &mut self.work.fixed,
        }
    }
}

#[derive(Default)]
pub struct Accounts {
    list: Vec<Account>,
    indices: BTreeMap<Place, usize>,
    /// Of the thread's place, and of the one before, which is usually the next too.
    index: usize,
    earlier_index: usize,
}

impl Accounts {
    pub fn starting_in(place: Place) -> Self {
        let mut accounts = Self::default();
        accounts.look_up(place);
        accounts
    }

    #[inline(always)]
    pub fn current(&mut self) -> &mut Account {
        &mut self.list[self.index]
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.list.len() > limits::TIMED_REGIONS
    }

    /// Returns whether the account is new.
    #[inline(always)]
    pub fn go_to(&mut self, place: Place) -> bool {
        std::mem::swap(&mut self.index, &mut self.earlier_index);
        self.list[self.index].place != place && self.look_up(place)
    }

    fn look_up(&mut self, place: Place) -> bool {
        self.index = *self.indices.entry(place).or_insert(self.list.len());
        let is_new = self.index == self.list.len();
        grown_to(&mut self.list, self.index).place = place;
        is_new
    }

    /// Moves all totals to the ledger. They are those of the thread with the id `thread`.
    pub fn report(&mut self, ledger: &mut Ledger, thread: usize) {
        let empty = Self::starting_in(self.current().place);
        for Account { place, times, work } in std::mem::replace(self, empty).list {
            match place {
                Place::Outside if times != Times::default() => {
                    grown_to(&mut ledger.outside, thread).add(&times);
                }
                Place::Outside | Place::Idle => {}
                // A role may come from the guest or from a checkpoint.
                Place::Region(role) => {
                    let region =
                        ledger.region((role.construct, role.team.clamp(1, limits::THREADS)));
                    let number = role.number.min(limits::THREADS - 1);
                    region.work.add(&work);
                    grown_to(&mut region.threads, number as usize).add(&times);
                }
            }
        }
    }
}
