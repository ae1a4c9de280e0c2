//! Reading and writing the host's files. A thread that waits for another process keeps its core for
//! only a moment at a time, so that the guest's other threads run on.

use std::time::Duration;

use rove_abi::files::linux::O_NONBLOCK;
use rove_abi::wasi::Errno;
use rove_memory::read_vectored;
use rustix::event::PollFlags;

use crate::buffers::Buffers;
use crate::calls::Call;
use crate::calls::transfer::{WHILE_MOVING, WHILE_WHOLE};
use crate::direct::{DirectFile, DirectKind};
use crate::outcome::{Outcome, Result};
use crate::{limits, stdio};

impl Call<'_> {
    pub(in crate::calls) fn read_direct(
        &mut self,
        direct: &DirectFile,
        buffers: Buffers,
        at: Option<u64>,
    ) -> Result<usize> {
        let goes_on = match direct.kind {
            DirectKind::Stored => WHILE_WHOLE,
            DirectKind::Device | DirectKind::Pipe => |_, _| false,
        };
        if direct.kind != DirectKind::Stored && at.is_none() && buffers.len() > 0 {
            self.await_readiness(direct, PollFlags::IN)?;
        }
        self.in_slices(goes_on, buffers, |call, slice| {
            let at = at.map(|start| call.past(start));
            read_vectored(&direct.file, &slice.0, at).map_err(Outcome::as_it_is)
        })
    }

    pub(in crate::calls) fn write_direct(
        &mut self,
        direct: &DirectFile,
        buffers: Buffers,
        at: Option<u64>,
    ) -> Result<usize> {
        self.in_slices(WHILE_MOVING, buffers, |call, slice| {
            let at = at.map(|start| call.past(start));
            let written = if direct.kind == DirectKind::Pipe && at.is_none() {
                call.await_readiness(direct, PollFlags::OUT)?;
                // A pipe that is ready takes this much without waiting.
                let fitting = slice.clone().slice(0, limits::ATOMIC_PIPE_BYTES);
                fitting.write_to(&direct.file, None)
            } else {
                slice.write_to(&direct.file, at)
            };
            written.map_err(Outcome::as_it_is)
        })
    }

    fn await_readiness(&self, direct: &DirectFile, event: PollFlags) -> Result<()> {
        let is_ready = |patience| !stdio::readiness(&direct.file, event, patience).is_empty();
        if is_ready(Duration::ZERO) {
            return Ok(());
        } else if direct.flags()? & O_NONBLOCK != 0 {
            return Err(Errno::Again.into());
        }
        // One may be a prompt.
        self.wasi.show_unfinished_lines(Duration::ZERO);
        // Sleeping at once would let a pipeline move only one pipeful in each interval.
        match is_ready(Duration::from_nanos(limits::STREAM_PATIENCE_NS)) {
            true => Ok(()),
            false => Err(self.retry_after(limits::STREAM_POLL_NS)),
        }
    }
}
