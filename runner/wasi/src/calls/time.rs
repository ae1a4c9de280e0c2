//! Clocks and waiting. Every deadline is kept in running time, so neither the time that a job
//! spends as a checkpoint nor another host's clock ends a wait early.

use std::time::SystemTime;

use rustix::event::PollFlags;

use super::{Call, Result};
use crate::abi::types::*;
use crate::abi::{GuestPtr, Stop};
use crate::descriptor::{Device, Object};
use crate::stdio::{self, Input};
use crate::{Outcome, Progress, limits};

pub(crate) fn since_1970(time: SystemTime) -> u64 {
    let elapsed = time
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default();
    elapsed.as_nanos().try_into().unwrap_or(u64::MAX)
}

enum Readiness {
    Ready(EventFdReadwrite),
    Failed(Errno),
    /// Worth another look at this running time.
    NotBefore(u64),
}

fn ready(nbytes: u64) -> EventFdReadwrite {
    let flags = Eventrwflags::empty();
    EventFdReadwrite { nbytes, flags }
}

impl Call<'_> {
    pub(crate) fn clock_res_get(&mut self, _: Clockid) -> Result<u64> {
        Ok(1)
    }

    /// The clocks of processor time read as running time too.
    pub(crate) fn clock_time_get(&mut self, clock: Clockid, _precision: u64) -> Result<u64> {
        Ok(match clock {
            Clockid::Realtime => since_1970(SystemTime::now()),
            _ => self.now(),
        })
    }

    pub(crate) fn poll_oneoff(
        &mut self,
        subscriptions: GuestPtr<Subscription>,
        events: GuestPtr<Event>,
        count: u32,
    ) -> Result<u32> {
        if !(1..=limits::SUBSCRIPTIONS).contains(&count) {
            return Err(Errno::Inval.into());
        }
        // In this order, a wait for a time of day cannot end before it.
        let (wall, now) = (since_1970(SystemTime::now()), self.now());
        let (since_ns, since_wall_ns) = match self.progress {
            Some(Progress::Waiting {
                since_ns,
                since_wall_ns,
            }) => (since_ns, since_wall_ns),
            _ => (now, wall),
        };
        let (mut fired, mut at_ns) = (Vec::new(), u64::MAX);
        for subscription in subscriptions.as_array(count).iter() {
            let Subscription { userdata, u } = self.memory.read(subscription?)?;
            let (type_, readiness) = match u {
                SubscriptionU::Clock(clock) => match deadline(&clock, since_ns, since_wall_ns) {
                    deadline if deadline <= now => (Eventtype::Clock, Readiness::Ready(ready(0))),
                    deadline => (Eventtype::Clock, Readiness::NotBefore(deadline)),
                },
                SubscriptionU::FdRead(on) => {
                    (Eventtype::FdRead, self.readable(on.file_descriptor, now)?)
                }
                SubscriptionU::FdWrite(on) => {
                    (Eventtype::FdWrite, self.writable(on.file_descriptor))
                }
            };
            let (error, fd_readwrite) = match readiness {
                Readiness::Ready(details) => (Errno::Success, details),
                Readiness::Failed(errno) => (errno, ready(0)),
                Readiness::NotBefore(time) => {
                    at_ns = at_ns.min(time);
                    continue;
                }
            };
            fired.push(Event {
                userdata,
                error,
                type_,
                fd_readwrite,
            });
        }
        if fired.is_empty() {
            self.progress = Some(Progress::Waiting {
                since_ns,
                since_wall_ns,
            });
            return Err(Stop(Outcome::Retry { at_ns }));
        }
        let count = fired.len() as u32;
        for (index, event) in (0..).zip(fired) {
            self.memory.write(events.add(index)?, event)?;
        }
        Ok(count)
    }

    fn readable(&self, fd: Fd, now: u64) -> Result<Readiness> {
        let Ok(descriptor) = self.descriptor(fd) else {
            return Ok(Readiness::Failed(Errno::Badf));
        };
        if let Some(open) = self.seekable(&descriptor) {
            let left = self.size(open)?.saturating_sub(*open.offset.lock());
            return Ok(Readiness::Ready(ready(left)));
        }
        let (Object::Device(Device::Stdin), Input::Stream(stream)) =
            (&descriptor.object, &self.wasi.stdin)
        else {
            return Ok(Readiness::Ready(ready(0)));
        };
        let stream = stream.lock();
        let flags = stdio::readiness(&stream);
        if flags.is_empty() {
            return Ok(Readiness::NotBefore(
                now.saturating_add(limits::STREAM_POLL_NS),
            ));
        }
        let mut details = ready(rustix::io::ioctl_fionread(&*stream).unwrap_or(0));
        let hung_up = flags.contains(PollFlags::HUP);
        details
            .flags
            .set(Eventrwflags::FD_READWRITE_HANGUP, hung_up);
        Ok(Readiness::Ready(details))
    }

    fn writable(&self, fd: Fd) -> Readiness {
        match self.descriptor(fd) {
            Ok(_) => Readiness::Ready(ready(0)),
            Err(_) => Readiness::Failed(Errno::Badf),
        }
    }
}

fn deadline(clock: &SubscriptionClock, since_ns: u64, since_wall_ns: u64) -> u64 {
    let absolute = clock
        .flags
        .contains(Subclockflags::SUBSCRIPTION_CLOCK_ABSTIME);
    match (absolute, clock.id) {
        (false, _) => since_ns.saturating_add(clock.timeout),
        (true, Clockid::Realtime) => {
            since_ns.saturating_add(clock.timeout.saturating_sub(since_wall_ns))
        }
        (true, _) => clock.timeout,
    }
}
