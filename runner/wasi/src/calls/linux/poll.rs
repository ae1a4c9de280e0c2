//! Waiting for several descriptors.

use std::time::Duration;

use rove_abi::Ptr;
use rove_abi::files::PollRequest;
use rove_abi::files::linux::*;
use rove_abi::wasi::Errno;
use rustix::event::PollFlags;

use crate::Completion;
use crate::calls::Call;
use crate::descriptor::Object;
use crate::limits;
use crate::outcome::{Outcome, Result};
use crate::saved::Device;
use crate::stdio::{self, Input};

/// What may make a descriptor ready that is not.
#[derive(Default)]
struct Prospects {
    /// Taken before any pipe is looked at, so that no change is missed.
    pipe_change: Option<Completion>,
    /// Another process, of whose doings nobody tells.
    outside: bool,
}

impl Call<'_> {
    pub(super) fn poll_descriptors(
        &mut self,
        requests: Ptr<PollRequest>,
        count: usize,
        timeout_ns: u64,
    ) -> Result<i64> {
        if count > limits::SUBSCRIPTIONS {
            return Err(Errno::Inval.into());
        }
        let (requests, now) = (self.memory.array(requests, count)?, self.now());
        let (since, _) = *self.waiting_since.get_or_insert((now, 0));
        let (mut prospects, mut ready) = (Prospects::default(), 0);
        for index in 0..count {
            let mut request = requests.get(index)?;
            let events = match u32::try_from(request.fd) {
                Ok(fd) => self.events(fd, &mut prospects),
                Err(_) => 0,
            };
            request.happened = events & (request.events | POLLERR | POLLHUP | POLLNVAL);
            requests.set(index, request)?;
            ready += i64::from(request.happened != 0);
        }
        let at_ns = since.saturating_add(timeout_ns);
        if ready > 0 || now >= at_ns {
            if timeout_ns > 0 && prospects.pipe_change.is_some() {
                // Otherwise each wait that has ended would leave a waiter behind on an idle pipe.
                self.wasi.pipes.lock().changes.announce();
            }
            return Ok(ready);
        }
        Err(match prospects.pipe_change {
            _ if prospects.outside => {
                // One may be a prompt.
                self.wasi.show_unfinished_lines(Duration::ZERO);
                self.retry_after(limits::STREAM_POLL_NS.min(at_ns - now))
            }
            Some(change) => Outcome::WaitUntil(change, at_ns),
            None => Outcome::Retry { at_ns },
        })
    }

    fn events(&self, fd: u32, prospects: &mut Prospects) -> u16 {
        let Ok(descriptor) = self.descriptor(fd) else {
            return POLLNVAL;
        };
        let events = match (&descriptor.object, &self.wasi.stdin) {
            (Object::Pipe, _) => {
                let mut pipes = self.wasi.pipes.lock();
                (prospects.pipe_change).get_or_insert_with(|| pipes.changes.next());
                pipes.readiness(&descriptor)
            }
            (Object::Device(Device::Stdin), Input::Stream(stream)) => {
                prospects.outside = true;
                stdio::readiness(&*stream.lock(), PollFlags::IN, Duration::ZERO).bits()
            }
            (Object::Direct(direct), _) => {
                prospects.outside = true;
                stdio::readiness(&direct.file, PollFlags::IN | PollFlags::OUT, Duration::ZERO)
                    .bits()
            }
            (Object::Device(Device::Stdout | Device::Stderr), _) => POLLOUT,
            _ => POLLIN | POLLOUT,
        };
        let also = |event: u16, synonym: u16| if events & event == 0 { 0 } else { synonym };
        events | also(POLLIN, POLLRDNORM) | also(POLLOUT, POLLWRNORM)
    }
}
