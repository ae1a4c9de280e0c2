//! Loop nests with `ordered(n)`, whose iterations wait for named earlier ones.

use crate::{Call, Stall, Step, limits};
use serde::{Deserialize, Serialize};

const NO_NEST: Stall = Stall::Misuse("ordered depend is outside a loop with ordered(n)");

#[derive(Serialize, Deserialize)]
pub struct Doacross {
    /// Which of the region's loops this is.
    index: u64,
    /// Iterations of each loop, outermost first.
    extents: Vec<u64>,
}

impl Doacross {
    /// The word and mask of an iteration's bit; `None` if it lies outside the nest.
    fn bit(&self, iteration: &[i64]) -> Option<(usize, u64)> {
        let mut number = 0;
        for (&position, &extent) in iteration.iter().zip(&self.extents) {
            number = number * extent + u64::try_from(position).ok().filter(|&p| p < extent)?;
        }
        Some(((number / 64) as usize, 1 << (number % 64)))
    }
}

impl Call<'_> {
    pub fn begin_doacross(&mut self, extents: &[u64]) -> Step<()> {
        let total = extents
            .iter()
            .fold(1u64, |total, &extent| total.saturating_mul(extent.max(1)));
        if total > limits::DOACROSS_ITERATIONS {
            return Err(Stall::Misuse(limits::TOO_MANY_DOACROSS_ITERATIONS));
        }
        let index = self.enter_slot()?;
        self.thread.member.doacross = Some(Doacross {
            index,
            extents: extents.to_vec(),
        });
        Ok(())
    }

    /// How many numbers name an iteration of the running nest.
    pub fn doacross_depth(&self) -> Step<usize> {
        Ok(self
            .thread
            .member
            .doacross
            .as_ref()
            .ok_or(NO_NEST)?
            .extents
            .len())
    }

    /// `depend(sink: iteration)`.
    pub fn await_iteration(&mut self, iteration: &[i64]) -> Step<()> {
        let nest = self.thread.member.doacross.as_ref().ok_or(NO_NEST)?;
        let Some((word, mask)) = nest.bit(iteration) else {
            return Ok(());
        };
        let bits = self
            .slot(nest.index)
            .posted
            .lock()
            .get(word)
            .copied()
            .unwrap_or(0);
        self.wait_unless_cancelled(bits & mask != 0)
    }

    /// `depend(source)`.
    pub fn post_iteration(&mut self, iteration: &[i64]) -> Step<()> {
        let nest = self.thread.member.doacross.as_ref().ok_or(NO_NEST)?;
        if let Some((word, mask)) = nest.bit(iteration) {
            let mut posted = self.slot(nest.index).posted.lock();
            if posted.len() <= word {
                posted.resize(word + 1, 0);
            }
            posted[word] |= mask;
        }
        self.wake_team();
        Ok(())
    }

    pub fn end_doacross(&mut self) -> Step<()> {
        let nest = self.thread.member.doacross.take().ok_or(NO_NEST)?;
        self.leave_slot(nest.index);
        Ok(())
    }
}
