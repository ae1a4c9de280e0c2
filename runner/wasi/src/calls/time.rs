//! Clocks and waiting. Every deadline is kept in running time, so neither the time that a job
//! spends as a checkpoint nor another host's clock ends a wait early.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use rove_abi::wasi::*;
use rove_abi::{Host, Ptr};
use rustix::event::PollFlags;

use super::Call;
use crate::descriptor::Object;
use crate::limits;
use crate::outcome::{Outcome, Result};
use crate::saved::Device;
use crate::stdio::{self, Input};
use crate::volume::ask;
use crate::volume::protocol::Request;

pub(crate) fn since_1970(time: SystemTime) -> u64 {
    let elapsed = time
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default();
    elapsed.as_nanos().try_into().unwrap_or(u64::MAX)
}

enum Readiness {
    Ready,
    /// It is ready, with what lies between this offset and the end of a file in the volume.
    File {
        inode: u64,
        offset: u64,
    },
    /// Worth another look at this running time.
    NotBefore(u64),
}

impl Clocks for Call<'_> {
    fn clock_res_get(&mut self, _: Clockid, result: Ptr<u64>) -> Result<Errno> {
        self.put(result, 1)
    }

    /// The clocks of processor time read as running time too.
    fn clock_time_get(&mut self, clock: Clockid, _: u64, result: Ptr<u64>) -> Result<Errno> {
        match clock {
            Clockid::Realtime => self.put(result, since_1970(SystemTime::now())),
            _ => self.put(result, self.now()),
        }
    }

    fn poll_oneoff(
        &mut self,
        subscriptions: Ptr<Subscription>,
        events: Ptr<Event>,
        count: usize,
        result: Ptr<usize>,
    ) -> Result<Errno> {
        if !(1..=limits::SUBSCRIPTIONS).contains(&count) {
            return Ok(Errno::Inval);
        }
        // In this order, a wait for a time of day cannot end before it.
        let (wall, now) = (since_1970(SystemTime::now()), self.now());
        let since = *self.waiting_since.get_or_insert((now, wall));
        let (mut fired, mut files, mut at_ns) = (Vec::new(), Vec::new(), u64::MAX);
        for index in 0..count {
            let subscription = self.item(subscriptions, index)?;
            let mut event = Event {
                userdata: subscription.userdata,
                error: Errno::Success,
                kind: subscription.kind,
                nbytes: 0,
                flags: Eventrwflags::default(),
            };
            let readiness = match subscription.kind {
                Eventtype::Clock => Readiness::NotBefore(deadline(subscription.details, since)?),
                _ => examine(self, subscription.details.id, &mut event)?,
            };
            match readiness {
                Readiness::NotBefore(time) if time > now => {
                    at_ns = at_ns.min(time);
                    continue;
                }
                Readiness::File { inode, offset } => files.push((fired.len(), inode, offset)),
                _ => {}
            }
            fired.push(event);
        }
        if fired.is_empty() {
            return Err(Outcome::Retry { at_ns });
        }
        if !files.is_empty() {
            let inodes: BTreeSet<u64> = files.iter().map(|file| file.1).collect();
            let sizes = ask!(self.volume, Request::Sizes(inodes), Sizes)?;
            for (index, inode, offset) in files {
                fired[index].nbytes = sizes.get(&inode).map_or(0, |it| it.saturating_sub(offset));
            }
        }
        for (index, &event) in fired.iter().enumerate() {
            self.put(events.at(index, self.width()), event)?;
        }
        self.put(result, fired.len())
    }
}

/// Fills in the event for a descriptor. Only a stream on the standard input can be unready.
fn examine(call: &Call, fd: u32, event: &mut Event) -> Result<Readiness> {
    let Ok(descriptor) = call.descriptor(fd) else {
        event.error = Errno::Badf;
        return Ok(Readiness::Ready);
    };
    match (&descriptor.object, &call.wasi.stdin) {
        _ if event.kind == Eventtype::FdWrite => {}
        (Object::File(open), _) => {
            let (inode, offset) = (descriptor.inode, call.offset(&descriptor, open)?.at);
            return Ok(Readiness::File { inode, offset });
        }
        (Object::Device(Device::Stdin), Input::File(open)) => {
            event.nbytes = call.size(open)?.saturating_sub(open.offset.lock().at);
        }
        (Object::Device(Device::Stdin), Input::Stream(stream)) => {
            let stream = stream.lock();
            let flags = stdio::readiness(&*stream, PollFlags::IN, Duration::ZERO);
            if flags.is_empty() {
                let later = call.now().saturating_add(limits::STREAM_POLL_NS);
                return Ok(Readiness::NotBefore(later));
            }
            event.nbytes = rustix::io::ioctl_fionread(&*stream).unwrap_or(0);
            if flags.contains(PollFlags::HUP) {
                event.flags = Eventrwflags::HANGUP;
            }
        }
        _ => {}
    }
    Ok(Readiness::Ready)
}

fn deadline(clock: SubscriptionDetails, (since_ns, since_wall_ns): (u64, u64)) -> Result<u64> {
    let is_absolute = Subclockflags::try_from(clock.flags)?.contains(Subclockflags::ABSTIME);
    Ok(match (is_absolute, Clockid::try_from(clock.id)?) {
        (false, _) => since_ns.saturating_add(clock.timeout),
        (true, Clockid::Realtime) => {
            since_ns.saturating_add(clock.timeout.saturating_sub(since_wall_ns))
        }
        (true, _) => clock.timeout,
    })
}
