//! The arithmetic of loop schedules, over iterations numbered from zero.

use crate::saved::Schedule;
use rove_abi::openmp::{Chunk, ScheduleKind};
use std::fmt;
use std::ops::Range;

/// As `OMP_SCHEDULE` names them.
pub const KINDS: [(&str, ScheduleKind); 4] = [
    ("static", ScheduleKind::Static),
    ("dynamic", ScheduleKind::Dynamic),
    ("guided", ScheduleKind::Guided),
    ("auto", ScheduleKind::Auto),
];

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let named = KINDS.iter().find(|known| known.1 == self.kind);
        f.write_str(named.map_or("", |known| known.0))?;
        if self.chunk > 0 {
            write!(f, ",{}", self.chunk)?;
        }
        Ok(())
    }
}

/// A chunk whose stride leads just past the end, so that no loop variable overflows.
#[inline]
pub fn only_chunk(iterations: Range<u64>, count: u64) -> Chunk {
    let Range { start, end } = if iterations.is_empty() {
        count..count
    } else {
        iterations
    };
    Chunk {
        base: 0,
        start,
        end,
        stride: (count - start).max(1),
        has_last: start < end && end == count,
        is_slice: false,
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
    let mut share = only_chunk(static_chunk(count, chunk, number, size, 0), count);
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
                let (mut start, mut end) = (share.start, share.end);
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
        let [last, none] = [
            static_share(u64::MAX, u64::MAX - 1, 1, 4),
            static_share(10, u64::MAX, 3, 4),
        ];
        assert_eq!(last.start..last.end, u64::MAX - 1..u64::MAX);
        assert_eq!(none.start, none.end);
    }
}
