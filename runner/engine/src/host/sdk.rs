//! What a program that knows of Rove may ask: the imports of the Rust SDK.

use super::{Context, Reply, Stop, sites};
use rove_abi::sdk::{Job, LoopSite};
use rove_abi::{Address, Ptr};
use rove_openmp::{Role, Scheduler};
use rove_scheduler::Turn;
use rove_timing::{Activity, Share};

/// How often a thread looks whether its request for a checkpoint has been dealt with.
const RECHECK_NS: u64 = 1_000_000;

impl Job for Context {
    fn current_cores(&mut self) -> Reply<u32> {
        Ok(self.rank.cores())
    }

    fn progress(&mut self, done: u64, total: u64) -> Reply<()> {
        let now = self.rank.services.scheduler.clock.now();
        self.rank.progress.lock().report(done, total, now);
        Ok(())
    }

    /// The caller waits, so that the checkpoint finds it here, unless checkpoints are being put off.
    fn checkpoint(&mut self) -> Reply<()> {
        let (events, scheduler) = (&self.rank.services.events, &self.rank.services.scheduler);
        if !self.state.requested_checkpoint {
            self.ticket = events.request_checkpoint();
        }
        let waits = !events.has_served(self.ticket) && !scheduler.is_deferring();
        self.state.requested_checkpoint = waits;
        if waits {
            return Err(self.sleep(scheduler.clock.now_ns() + RECHECK_NS));
        }
        self.state.recorder.resume();
        Ok(())
    }

    fn defer_checkpoints(&mut self, begins: bool) -> Reply<()> {
        let (scheduler, depth) = (&self.rank.services.scheduler, &mut self.state.deferrals);
        match (begins, *depth) {
            (true, 0) if !scheduler.begin_deferral() => return Err(Stop::Block(Turn::Ready)),
            (true, _) => *depth = depth.saturating_add(1),
            (false, 0) => return Err(Stop::fault("a scope that puts checkpoints off ended twice")),
            (false, _) => {
                *depth -= 1;
                if *depth == 0 {
                    scheduler.end_deferral();
                }
            }
        }
        Ok(())
    }

    fn enter_loop(
        &mut self,
        construct: Address,
        site: Ptr<LoopSite>,
        team: u32,
        number: u32,
    ) -> Reply<()> {
        let (rank, recorder) = (&self.rank, &mut self.state.recorder);
        let role = Role {
            construct,
            team: team.min(rank.services.nominal_cores),
            number: number.min(rank.services.nominal_cores - 1),
        };
        recorder.switch(Activity::Useful);
        match number {
            0 => recorder.lead(role, || sites::of_loop(rank.memory.view(), site)),
            _ => recorder.join(role),
        }
        recorder.begin_loop(Share::Guided, 0);
        Ok(())
    }

    fn leave_loop(&mut self, blocks: usize, claims: usize) -> Reply<()> {
        let recorder = &mut self.state.recorder;
        recorder.switch(Activity::Useful);
        recorder.count_chunks(claims as u64, blocks as u64, claims > 0, true);
        recorder.leave();
        Ok(())
    }
}
