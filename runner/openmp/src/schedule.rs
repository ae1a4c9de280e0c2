//! The arithmetic of loop schedules, over iterations numbered from zero.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::Range;

/// In the order of `omp_sched_t`, which counts from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    #[default]
    Static,
    Dynamic,
    Guided,
    Auto,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::Static, Self::Dynamic, Self::Guided, Self::Auto];

    pub fn name(self) -> &'static str {
        ["static", "dynamic", "guided", "auto"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schedule {
    pub kind: Kind,
    /// Zero if none was given.
    pub chunk: u64,
    /// Only remembered for `omp_get_schedule`: every schedule here is monotonic.
    pub monotonic: bool,
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.kind.name())?;
        if self.chunk > 0 {
            write!(f, ",{}", self.chunk)?;
        }
        Ok(())
    }
}

/// A loop's clauses.
#[derive(Clone, Copy, Debug)]
pub struct LoopKind {
    /// `None` for `schedule(runtime)`.
    pub(crate) schedule: Option<Schedule>,
    pub(crate) ordered: bool,
}

impl LoopKind {
    /// From the guest's encoding: `omp_sched_t`, or 0 for `runtime`, plus 8 for `ordered`.
    pub fn decode(code: u32, chunk: u64) -> Option<Self> {
        let schedule = match code & !8 {
            0 => None,
            kind => {
                let kind = *Kind::ALL.get(kind as usize - 1)?;
                Some(Schedule {
                    kind,
                    chunk,
                    monotonic: false,
                })
            }
        };
        Some(Self {
            schedule,
            ordered: code & 8 != 0,
        })
    }
}

/// Iterations for one thread to run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chunk {
    pub iterations: Range<u64>,
    /// The value of the loop variable in iteration zero, if the guest left it with the runtime.
    pub base: u64,
    /// The compiled loop adds this to both ends for its next chunk, until it passes the end.
    pub stride: u64,
    /// This chunk, or one that the stride leads to, has the loop's last iteration.
    pub has_last: bool,
    /// It is a slice of a re-dividable loop, whose end the runtime wants to hear of.
    pub is_slice: bool,
}

impl Chunk {
    /// A chunk whose stride leads just past the end, so that no loop variable overflows.
    pub(crate) fn only(iterations: Range<u64>, count: u64) -> Self {
        let iterations = if iterations.is_empty() {
            count..count
        } else {
            iterations
        };
        Self {
            stride: (count - iterations.start).max(1),
            has_last: !iterations.is_empty() && iterations.end == count,
            is_slice: false,
            base: 0,
            iterations,
        }
    }
}

/// The `round`th chunk that a static schedule gives thread `number` of `size`; empty after its last.
pub fn static_chunk(count: u64, chunk: u64, number: u32, size: u32, round: u64) -> Range<u64> {
    let (number, size) = (u64::from(number), u64::from(size));
    if chunk > 0 {
        let index = round.saturating_mul(size).saturating_add(number);
        let start = index.saturating_mul(chunk).min(count);
        start..start.saturating_add(chunk).min(count)
    } else if round == 0 {
        let (each, extra) = (count / size, count % size);
        let start = number * each + number.min(extra);
        start..start + each + u64::from(number < extra)
    } else {
        count..count
    }
}

/// A thread's whole share of a static loop, as a first chunk and a stride.
pub fn static_share(count: u64, chunk: u64, number: u32, size: u32) -> Chunk {
    let mut share = Chunk::only(static_chunk(count, chunk, number, size, 0), count);
    if !static_chunk(count, chunk, number, size, 1).is_empty() {
        share.stride = chunk * u64::from(size);
        share.has_last = (count - 1) / chunk % u64::from(size) == u64::from(number);
    }
    share
}

pub fn guided_length(remaining: u64, chunk: u64, size: u32) -> u64 {
    remaining.div_ceil(2 * u64::from(size)).max(chunk)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn static_shares_cover_each_iteration_once_and_one_has_the_last() {
        for (count, chunk, size) in
            (0..40).flat_map(|n| (0..9).flat_map(move |c| (1..7).map(move |s| (n, c, s))))
        {
            let mut owners = vec![Vec::new(); count as usize];
            let mut with_last = Vec::new();
            for number in 0..size {
                let share = static_share(count, chunk, number, size);
                let Range { mut start, mut end } = share.iterations;
                while start < end.min(count) {
                    (start..end.min(count)).for_each(|i| owners[i as usize].push(number));
                    (start, end) = (start + share.stride, end + share.stride);
                }
                with_last.extend(share.has_last.then_some(number));
            }
            assert!(
                owners.iter().all(|by| by.len() == 1),
                "{count} {chunk} {size}"
            );
            assert_eq!(with_last, owners.last().cloned().unwrap_or_default());
        }
    }

    #[test]
    fn the_largest_loops_and_chunks_do_not_overflow() {
        assert_eq!(static_chunk(u64::MAX, 0, 2, 3, 0).end, u64::MAX);
        assert_eq!(
            static_share(u64::MAX, u64::MAX - 1, 1, 4).iterations,
            u64::MAX - 1..u64::MAX
        );
        assert!(static_share(10, u64::MAX, 3, 4).iterations.is_empty());
    }
}
