//! One call by one thread, and how it waits.
//!
//! A call that cannot finish notes the rank's epoch. Until that rises or mail comes, repeating it
//! reads three words and takes no lock.
//!
//! No wake-up is lost. A thread that will sleep lists itself with the inbox while it holds the
//! rank's lock, and then looks for mail once more. So a later change of state, made under the
//! rank's lock, finds it listed; and a packet, pushed under the inbox's lock, either finds it
//! listed or is seen by it.

use crate::endpoint::Effort;
use crate::saved::{self, Callback, Owner, Pattern, RequestId, Work};
use crate::session::Session;
use crate::{Platform, Record, Spinner, World, limits};
use rove_abi::mpi::{Class, Handle, Status};
use rove_abi::{Ptr, Rank, ThreadId};
use rove_saved::{Invalid, ensure};
use std::sync::atomic::Ordering::Acquire;

/// Why a call has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stall {
    /// Repeat the call after a wake-up.
    Wait,
    /// Repeat the call without sleeping. It has done a bounded share of some long work.
    Busy,
    /// A test or probe has found nothing.
    NotYet,
    /// Run a user's operation ([`crate::calls::describe_callback`]), then repeat the call.
    CallBack,
    /// Repeat the call with the scratch space that it has asked for.
    Scratch,
    /// The rank is not in the new world, and must exit before it next pauses.
    Dismissed,
    Failed(Class),
}

impl From<Class> for Stall {
    fn from(class: Class) -> Self {
        Self::Failed(class)
    }
}

pub type Step<T> = Result<T, Stall>;

/// What a call waits for.
#[derive(Clone, Copy)]
pub enum Wanted {
    Request(RequestId),
    Message(Pattern),
    Answers,
    Admission,
    Commits,
}

/// Why one attempt at a call has no result.
pub enum Halt {
    Wants(Wanted),
    Stall(Stall),
}

impl From<Class> for Halt {
    fn from(class: Class) -> Self {
        Self::Stall(Stall::Failed(class))
    }
}

pub type Attempt<T> = Result<T, Halt>;

/// A guest thread's half-done call.
#[derive(Default)]
pub struct Thread {
    started: saved::Thread,
    /// The call's name and what it lacks. The first repeat after a restore finds it again.
    waiting: Option<(Ptr<u8>, Wanted)>,
    /// The rank's epoch when the call had to wait.
    seen: Option<u64>,
}

impl Thread {
    pub fn save(&self) -> saved::Thread {
        self.started.clone()
    }

    pub fn restore(started: saved::Thread, rank: &saved::Rank) -> Result<Self, Invalid> {
        let request = |id: RequestId| rank.state.requests.entries.get(id as usize)?.as_ref();
        let is_own = |id| request(id).is_some_and(|it| it.owner == Owner::Call);
        let is_sound = |callback: &Callback| {
            request(callback.schedule).is_some_and(|it| matches!(it.work, Work::Schedule(_)))
                && callback.interrupted.is_none_or(is_own)
        };
        let fits = started.request.is_none_or(is_own)
            && started.callbacks.len() <= limits::CALLBACK_DEPTH
            && started.callbacks.iter().all(is_sound);
        ensure(
            fits,
            "a thread's MPI call has a request that its rank lacks",
        )?;
        Ok(Self {
            started,
            ..Self::default()
        })
    }

    pub(crate) fn waiting(&self) -> Option<(Ptr<u8>, Wanted)> {
        self.waiting
    }

    /// What an earlier attempt at the call has started.
    #[inline(always)]
    pub(crate) fn request(&mut self) -> &mut Option<RequestId> {
        &mut self.started.request
    }

    /// The schedule whose operation the thread is running.
    pub(crate) fn callback(&self) -> Option<RequestId> {
        Some(self.started.callbacks.last()?.schedule)
    }

    pub(crate) fn end_callback(&mut self) -> Option<RequestId> {
        let callback = self.started.callbacks.pop()?;
        self.started.request = callback.interrupted;
        Some(callback.schedule)
    }

    /// Ends a blocking call, once the request that it has started is complete.
    #[inline(always)]
    pub(crate) fn finish(&mut self, session: &mut Session, id: RequestId) -> Attempt<Status> {
        self.started.request = Some(id);
        session.progress();
        let status = match session.cx.requests.work(id) {
            Some(Work::Done(status)) => *status,
            Some(_) => return Err(Halt::Wants(Wanted::Request(id))),
            None => Status::with_error(Class::INTERN),
        };
        self.started.request = None;
        session.cx.remove_request(id);
        Ok(status)
    }

    /// The same, for a call that has no status.
    #[inline(always)]
    pub(crate) fn finish_plainly(
        &mut self,
        session: &mut Session,
        id: RequestId,
    ) -> Attempt<Handle> {
        self.finish(session, id)?.error.into_result()?;
        Ok(Handle::NULL)
    }
}

/// One attempt at a call. The engine fills it in, and reads `record` afterwards.
pub struct Call<'a> {
    pub world: &'a World,
    pub platform: &'a dyn Platform,
    pub rank: Rank,
    pub thread_id: ThreadId,
    pub thread: &'a mut Thread,
    /// The thread sleeps if this call has to wait, rather than repeating it at once.
    pub parking: bool,
    pub spinner: Spinner<'a>,
    /// The name of the program's call, as a C string, for the report of a deadlock.
    pub name: Ptr<u8>,
    pub record: Record,
}

impl Call<'_> {
    /// Runs a call that never waits.
    #[inline(always)]
    pub(crate) fn at_once<T>(&mut self, work: impl FnOnce(&mut Session, &mut Self) -> T) -> T {
        let (world, platform, local) = (self.world, self.platform, self.world.own(self.rank));
        let (mut effort, locked) = (Effort::default(), local.locked.lock());
        self.record.has_worked = true;
        let result = Session::enter(world, platform, local, locked, &mut effort, |session| {
            work(session, self)
        });
        effort.follow_up(world, platform, self.rank);
        result
    }

    /// Whether repeating the call that has had to wait could change its answer.
    #[inline(always)]
    fn has_news(&self) -> bool {
        let local = self.world.own(self.rank);
        local.inbox.has_mail() || self.thread.seen != Some(local.epoch.load(Acquire))
    }

    /// Runs a call that waits if it `blocks`, and else tests.
    #[inline(always)]
    pub(crate) fn attempt<T>(
        &mut self,
        blocks: bool,
        work: impl FnOnce(&mut Session, &mut Self) -> Attempt<T>,
    ) -> Step<T> {
        if self.thread.seen.is_some() && !self.parking && !self.has_news() {
            return Err(Stall::Wait);
        }
        (self.thread.seen, self.thread.waiting) = (None, None);
        let result = self.at_once(|session, call| {
            work(session, call).map_err(|halt| match halt {
                Halt::Wants(wanted) => call.stall(session, wanted, blocks),
                Halt::Stall(stall) => stall,
            })
        });
        match result {
            Err(Stall::Wait) if self.has_news() => Err(Stall::Busy),
            result => result,
        }
    }

    /// Says what the thread does next, since its call lacks something.
    #[inline(always)]
    fn stall(&mut self, session: &mut Session, wanted: Wanted, blocks: bool) -> Stall {
        let saved::Thread { request, callbacks } = &mut self.thread.started;
        if callbacks.len() < limits::CALLBACK_DEPTH
            && let Some(schedule) = session.schedules.next_callback()
        {
            let interrupted = request.take();
            callbacks.push(Callback {
                schedule,
                interrupted,
            });
            return Stall::CallBack;
        }
        if !blocks {
            return Stall::NotYet;
        }
        if !session.cx.requests.ready().is_empty() || session.cx.endpoint.is_spent() {
            return Stall::Busy;
        }
        let sleeper = self.parking.then_some(self.thread_id);
        self.thread.seen = Some(session.cx.endpoint.begin_wait(sleeper));
        self.thread.waiting = Some((self.name, wanted));
        Stall::Wait
    }
}
