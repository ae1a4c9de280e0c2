//! One call by one thread, and how it waits.
//!
//! A call that cannot finish notes the rank's epoch. Until that rises or mail comes, repeating it
//! reads three words and takes no lock.
//!
//! No wake-up is lost. A thread that will sleep lists itself at the inbox's door while it holds
//! the rank's lock, and then looks for mail once more. So a later change of state, made under the
//! rank's lock, finds it listed; and a letter, pushed under the door's lock, either finds it
//! listed or is seen by it.

use crate::abi::Class;
use crate::matching::Pattern;
use crate::request::RequestId;
use crate::session::{Effort, Session};
use crate::{Event, GuestPtr, Observer, Platform, Rank, Stall, Step, ThreadId, World, limits};
use serde::{Deserialize, Serialize};
use std::sync::atomic::Ordering::{Acquire, Relaxed};

/// A guest thread's half-done call.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Thread {
    /// What the call has started already.
    pub(crate) request: Option<RequestId>,
    /// The user operations that it is running, innermost last.
    pub(crate) callbacks: Vec<Callback>,
    /// Found again by the first repeat after a restore, like `seen`.
    #[serde(skip)]
    pub(crate) waiting: Option<(GuestPtr, Wanted)>,
    #[serde(skip)]
    seen: Option<u64>,
    #[serde(skip)]
    pub(crate) event: Option<Event>,
}

/// What one attempt at a call has done.
#[derive(Clone, Copy, Default)]
pub struct Record {
    /// It has done more than look for news.
    pub has_worked: bool,
    pub event: Option<Event>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Callback {
    pub schedule: RequestId,
    /// The `request` of the call that it has interrupted.
    pub interrupted: Option<RequestId>,
}

/// What a call waits for.
#[derive(Clone, Copy)]
pub enum Wanted {
    Request(RequestId),
    Message(Pattern),
    Answers,
    Admission,
    Commits,
}

/// A call's result, or what it lacks.
pub type Attempt<T> = Step<Result<T, Wanted>>;

pub struct Call<'a> {
    pub world: &'a World,
    pub rank: Rank,
    pub thread_id: ThreadId,
    pub thread: &'a mut Thread,
    pub host: &'a dyn Platform,
    /// The thread sleeps if this call has to wait, rather than repeating it at once.
    pub parking: bool,
    /// No other thread wants the core, so a receive may spin for a moment.
    pub may_spin: bool,
    pub observer: Option<&'a mut dyn Observer>,
    pub record: Record,
    /// The name of the program's call, as a C string, for the report of a deadlock.
    pub name: GuestPtr,
}

impl Call<'_> {
    /// Runs a call that never waits.
    #[inline(always)]
    pub(crate) fn at_once<T>(&mut self, work: impl FnOnce(&mut Session, &mut Thread) -> T) -> T {
        let (world, local) = (self.world, self.world.own(self.rank));
        let mut effort = Effort::default();
        self.record.has_worked = true;
        let result = world.enter(
            local,
            local.core.lock(),
            self.host,
            &mut effort,
            |session| work(session, self.thread),
        );
        self.record.event = self.thread.event.take();
        world.follow_up(self.rank, self.host, &mut effort);
        result
    }

    /// Whether repeating the call that has had to wait could change its answer.
    #[inline(always)]
    pub fn has_news(&self) -> bool {
        let local = self.world.own(self.rank);
        local.inbox.has_mail() || self.thread.seen != Some(local.epoch.load(Acquire))
    }

    /// Runs a call that waits if it is `blocking`, and else tests.
    #[inline(always)]
    pub(crate) fn attempt<T>(
        &mut self,
        blocking: bool,
        work: impl FnOnce(&mut Session, &mut Thread) -> Attempt<T>,
    ) -> Step<T> {
        if self.thread.seen.is_some() && !self.parking && !self.has_news() {
            return Err(Stall::Wait);
        }
        let (sleeper, name) = (self.parking.then_some(self.thread_id), self.name);
        (self.thread.seen, self.thread.waiting) = (None, None);
        let result = self.at_once(|session, thread| {
            let wanted = match work(session, thread)? {
                Ok(result) => return Ok(result),
                Err(wanted) => wanted,
            };
            if thread.callbacks.len() < limits::CALLBACK_DEPTH
                && let Some(schedule) = session.state.schedules.next_callback()
            {
                let interrupted = thread.request.take();
                thread.callbacks.push(Callback {
                    schedule,
                    interrupted,
                });
                return Err(Stall::CallBack);
            }
            if !blocking {
                return Err(Stall::NotYet);
            }
            if session.state.schedules.are_ready() || session.effort.is_spent() {
                return Err(Stall::Busy);
            }
            session.announce();
            thread.seen = Some(session.local.epoch.load(Relaxed));
            thread.waiting = Some((name, wanted));
            if let Some(sleeper) = sleeper {
                session.state.has_sleepers = true;
                session.local.inbox.add_sleeper(sleeper);
            }
            Err(Stall::Wait)
        });
        match result {
            Err(Stall::Wait) if self.has_news() => Err(Stall::Busy),
            result => result,
        }
    }

    /// Writes the function, the two buffers, the count and the datatype of the user operation
    /// that [`Stall::CallBack`] has asked for.
    pub fn describe_callback(&mut self, out: GuestPtr) -> Step<()> {
        self.at_once(|session, thread| {
            let callback = thread.callbacks.last().ok_or(Class::INTERN)?;
            let words = session.callback_arguments(callback.schedule);
            Ok(session.memory.store(out, words.ok_or(Class::INTERN)?)?)
        })
    }

    pub fn end_callback(&mut self) -> Step<()> {
        self.at_once(|session, thread| {
            let callback = thread.callbacks.pop().ok_or(Class::INTERN)?;
            thread.request = callback.interrupted;
            session.resume_after_callback(callback.schedule);
            Ok(())
        })
    }
}
