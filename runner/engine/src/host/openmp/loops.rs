//! Worksharing loops.

use super::{call, eventually, outermost_role, quickly, read_list, take_share};
use crate::host::{Context, Reply};
use rove_abi::Ptr;
use rove_abi::openmp::{Chunk, Loops, ORDERED_LOOP, RUNTIME_SCHEDULE, ScheduleKind};
use rove_openmp::{doacross, loops, slices};
use rove_timing::{Recorder, Share};

impl Loops for Context {
    fn static_loop(&mut self, count: u64, chunk_size: u64, out: Ptr<Chunk>) -> Reply<()> {
        let is_sections = std::mem::take(&mut self.begins_sections);
        let share = loops::static_loop(&mut call(self)?, count, chunk_size);
        if let Some(role) = outermost_role(self) {
            let recorder = &mut self.state.recorder;
            recorder.begin_loop(Share::Static, chunk_size);
            if is_sections && (share.start..share.end).contains(&0) {
                recorder.count_sections();
            }
            if share.is_slice {
                count_chunk(recorder, &share);
            } else if role.number == 0 {
                // The compiled loop finds its further chunks by itself.
                let chunks = match chunk_size {
                    0 => count.min(role.team.into()),
                    _ => count.div_ceil(chunk_size),
                };
                recorder.count_chunks(chunks, count, true, false);
            }
        }
        Ok(self.rank.memory.view().write(out, share)?)
    }

    fn distribute(&mut self, count: u64, chunk_size: u64, out: Ptr<Chunk>) -> Reply<()> {
        let share = loops::distribute(&mut call(self)?, count, chunk_size);
        Ok(self.rank.memory.view().write(out, share)?)
    }

    fn end_slice(&mut self) -> Reply<()> {
        call(self).map(|mut call| slices::end(&mut call))
    }

    fn begin_dispatch(&mut self, kind: u32, base: u64, count: u64, chunk: u64) -> Reply<()> {
        let (kind, ordered) = (kind & !ORDERED_LOOP, kind & ORDERED_LOOP != 0);
        let clause = match kind {
            RUNTIME_SCHEDULE => None,
            _ => Some((kind.try_into()?, chunk)),
        };
        let (kind, chunk) = eventually(self, |call| {
            loops::begin_dispatch(call, clause, ordered, base, count)
        })?;
        if outermost_role(self).is_some() {
            let share = match kind {
                ScheduleKind::Static | ScheduleKind::Auto => Share::Static,
                ScheduleKind::Dynamic => Share::Dynamic,
                ScheduleKind::Guided => Share::Guided,
            };
            self.state.recorder.begin_loop(share, chunk);
        }
        Ok(())
    }

    fn next_chunk(&mut self, out: Ptr<Chunk>) -> Reply<bool> {
        let Some(chunk) = quickly(self, loops::next_chunk)? else {
            take_share(self, Share::Plain);
            return Ok(false);
        };
        if outermost_role(self).is_some() {
            count_chunk(&mut self.state.recorder, &chunk);
        }
        self.rank.memory.view().write(out, chunk)?;
        Ok(true)
    }

    fn begin_ordered(&mut self) -> Reply<()> {
        eventually(self, loops::begin_ordered)
    }

    fn end_ordered(&mut self) -> Reply<()> {
        call(self).map(|mut call| loops::end_ordered(&mut call))
    }

    fn end_ordered_iteration(&mut self) -> Reply<()> {
        eventually(self, loops::end_ordered_iteration)
    }

    fn begin_doacross(&mut self, extents: Ptr<u64>, depth: u32) -> Reply<()> {
        let extents = read_list(self, extents, depth as usize)?;
        eventually(self, |call| doacross::begin(call, &extents))
    }

    fn await_iteration(&mut self, iteration: Ptr<i64>) -> Reply<()> {
        let iteration = read_iteration(self, iteration)?;
        eventually(self, |call| doacross::wait(call, &iteration))
    }

    fn post_iteration(&mut self, iteration: Ptr<i64>) -> Reply<()> {
        let iteration = read_iteration(self, iteration)?;
        Ok(doacross::post(&mut call(self)?, &iteration)?)
    }

    fn end_doacross(&mut self) -> Reply<()> {
        Ok(doacross::end(&mut call(self)?)?)
    }
}

/// The numbers that name an iteration of the running doacross nest.
fn read_iteration(context: &mut Context, iteration: Ptr<i64>) -> Reply<Vec<i64>> {
    let depth = doacross::depth(&call(context)?)?;
    read_list(context, iteration, depth)
}

#[inline(always)]
fn count_chunk(recorder: &mut Recorder, chunk: &Chunk) {
    if chunk.start < chunk.end {
        recorder.count_chunks(1, chunk.end - chunk.start, chunk.start == 0, chunk.is_slice);
    }
}
