//! Regions, and the constructs that synchronize a team.

use super::{call, eventually, outermost_role, resume_program, take_share, until_done};
use crate::host::{Context, Reply, sites};
use rove_abi::openmp::{Action, Construct, ForkKind, Location, Regions, Sharing};
use rove_abi::{Address, Ptr};
use rove_openmp::{barrier, region};
use rove_timing::{Activity, Reason, Share};

impl Regions for Context {
    fn request(&mut self, size: u32, thread_limit: u32) -> Reply<()> {
        call(self).map(|call| call.thread.request(size, thread_limit))
    }

    fn fork(&mut self, kind: ForkKind, closure: Address, location: Ptr<Location>) -> Reply<()> {
        let redividable = kind == ForkKind::Parallel && is_redividable(self, location)?;
        (self.state.recorder).begin(Reason::Region, Activity::Overhead);
        let construct = location.address();
        region::fork(&mut call(self)?, kind, closure, construct, redividable)?;
        if let Some(role) = outermost_role(self) {
            (self.state.recorder).lead(role, || sites::of_region(&self.rank, location));
        }
        if kind == ForkKind::Serialized {
            resume_program(self);
        }
        Ok(())
    }

    fn serve(&mut self) -> Reply<()> {
        self.state.recorder.become_worker();
        Ok(region::serve(&mut call(self)?)?)
    }

    fn advance(&mut self) -> Reply<Action> {
        (self.state.recorder).begin(Reason::Region, Activity::Overhead);
        take_share(self, Share::Plain);
        let action = until_done(self, Reason::Region, region::advance)?;
        if action != Action::SPAWN_WORKER {
            resume_program(self);
            match call(self)?.thread.role() {
                Some(role) => self.state.recorder.join(role),
                None => self.state.recorder.leave(),
            }
        }
        Ok(action)
    }

    fn barrier(&mut self) -> Reply<Action> {
        (self.state.recorder).begin(Reason::Barrier, Activity::Overhead);
        take_share(self, Share::Plain);
        let action = until_done(self, Reason::Barrier, barrier::wait)?;
        resume_program(self);
        Ok(action)
    }

    fn single(&mut self) -> Reply<bool> {
        let is_first = barrier::single(&mut call(self)?);
        if is_first {
            take_share(self, Share::Single);
        }
        Ok(is_first)
    }

    fn broadcast(&mut self, data: Address) -> Reply<Address> {
        Ok(barrier::broadcast(&mut call(self)?, data))
    }

    fn begin_reduction(&mut self) -> Reply<()> {
        eventually(self, barrier::begin_reduction)
    }

    fn end_reduction(&mut self) -> Reply<()> {
        call(self).map(|mut call| barrier::end_reduction(&mut call))
    }

    fn cancel(&mut self, construct: Construct) -> Reply<bool> {
        Ok(barrier::cancel(&mut call(self)?, construct))
    }

    fn is_cancelled(&mut self, construct: Construct) -> Reply<bool> {
        Ok(barrier::is_cancelled(&call(self)?, construct))
    }

    fn alone(&mut self, sharing: Sharing) -> Reply<()> {
        match sharing {
            Sharing::WithTeam => take_share(self, Share::Plain),
            Sharing::InBlock => take_share(self, Share::Single),
            Sharing::InSections => self.begins_sections = true,
        }
        Ok(())
    }

    fn begin_critical(&mut self) -> Reply<()> {
        self.state.recorder.begin_critical();
        Ok(())
    }

    fn end_critical(&mut self, untimed: u32) -> Reply<u32> {
        Ok(self.state.recorder.end_critical(untimed))
    }
}

fn is_redividable(context: &mut Context, location: Ptr<Location>) -> Reply<bool> {
    if !context.rank.openmp.environment().elastic {
        return Ok(false);
    }
    if let Some(&verdict) = context.verdicts.get(&location.address()) {
        return Ok(verdict);
    }
    let text = sites::location_text(context.rank.memory.view(), location)?;
    let verdict = context.rank.services.redividable.contains(&text);
    context.verdicts.insert(location.address(), verdict);
    Ok(verdict)
}
