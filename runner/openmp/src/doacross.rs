//! Loop nests with `ordered(n)`, whose iterations wait for named earlier ones.

use crate::saved::Doacross;
use crate::{Call, Stall, Step, limits, loops};

const NO_NEST: Stall = Stall::Misuse("ordered depend is outside a loop with ordered(n)");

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

/// Whether a nest has few enough iterations to keep a bit for each.
pub(crate) fn fits(extents: &[u64]) -> bool {
    let total = (extents.iter()).fold(1u64, |total, &extent| total.saturating_mul(extent.max(1)));
    total <= limits::DOACROSS_ITERATIONS
}

fn nest<'a>(call: &'a Call) -> Step<&'a Doacross> {
    call.thread.member.doacross.as_ref().ok_or(NO_NEST)
}

pub fn begin(call: &mut Call, extents: &[u64]) -> Step<()> {
    if !fits(extents) {
        return Err(Stall::Misuse(limits::TOO_MANY_DOACROSS_ITERATIONS));
    }
    let index = loops::enter_slot(call)?;
    call.thread.member.doacross = Some(Doacross {
        index,
        extents: extents.to_vec(),
    });
    Ok(())
}

/// How many numbers name an iteration of the running nest.
pub fn depth(call: &Call) -> Step<usize> {
    Ok(nest(call)?.extents.len())
}

/// `depend(sink: iteration)`.
pub fn wait(call: &mut Call, iteration: &[i64]) -> Step<()> {
    let nest = nest(call)?;
    let Some((word, mask)) = nest.bit(iteration) else {
        return Ok(());
    };
    let posted = &call.team().slot(nest.index).posted;
    let bits = posted.lock().get(word).copied().unwrap_or(0);
    call.team().wait_unless_cancelled(bits & mask != 0)
}

/// `depend(source)`.
pub fn post(call: &mut Call, iteration: &[i64]) -> Step<()> {
    let nest = nest(call)?;
    if let Some((word, mask)) = nest.bit(iteration) {
        let mut posted = call.team().slot(nest.index).posted.lock();
        if posted.len() <= word {
            posted.resize(word + 1, 0);
        }
        posted[word] |= mask;
    }
    call.wake_team();
    Ok(())
}

pub fn end(call: &mut Call) -> Step<()> {
    let nest = call.thread.member.doacross.take().ok_or(NO_NEST)?;
    loops::leave_slot(call, nest.index);
    Ok(())
}
