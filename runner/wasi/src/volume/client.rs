//! The volume on a host that is not the home. One failure ends it for good.
//!
//! Guests' threads only queue requests and take replies. Each connection has a thread of its own,
//! which does all that can block.

use std::collections::{HashMap, VecDeque};
use std::fmt::Display;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use parking_lot::{Condvar, Mutex};

use super::behind::Relay;
use super::cache::Cache;
use super::connections::{Connection, Connections};
use super::protocol::{Extent, Message, Reply, Request, frame, receive};
use super::{Connect, lost};
use crate::outcome::{Outcome, Result};
use crate::saved::Caller;
use crate::{Completion, limits};

/// Dropping it ends its threads.
pub(super) struct Client {
    shared: Arc<Shared>,
    pub(super) relay: OnceLock<Relay>,
}

struct Shared {
    connect: Connect,
    connections: Connections,
    /// It starts at random, so that no id of an earlier attempt of the job comes again.
    next_id: AtomicU64,
    state: Mutex<State>,
    queued: Condvar,
    cache: Mutex<Cache>,
    is_listening: Mutex<bool>,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Outgoing>,
    /// By id, from when a request is queued until its thread takes the answer.
    pending: HashMap<u64, (Completion, Option<Result<Reply>>)>,
    threads: usize,
    busy_threads: usize,
}

struct Outgoing {
    id: u64,
    frame: Vec<u8>,
    is_for_cache: bool,
}

impl Client {
    pub(super) fn new(connect: Connect) -> Client {
        let shared = Arc::new(Shared {
            connect,
            connections: Connections::default(),
            next_id: RandomState::new().hash_one(()).into(),
            state: Mutex::default(),
            queued: Condvar::new(),
            cache: Mutex::default(),
            is_listening: Mutex::new(false),
        });
        Client {
            shared,
            relay: OnceLock::new(),
        }
    }

    pub(super) fn disconnect(&self) {
        self.shared.fail("the job has ended");
        self.relay.get().inspect(|relay| relay.wake_writers());
    }

    pub(super) fn check(&self) -> Result<()> {
        self.shared.connections.check().map_err(lost)
    }

    pub(super) fn new_id(&self) -> u64 {
        self.shared.next_id.fetch_add(1, Relaxed)
    }

    /// The outcome is to wait, unless the home is lost.
    pub(super) fn send(&self, caller: Caller, id: u64, request: Request) -> Outcome {
        let is_for_cache = matches!(request, Request::Read { keep: true, .. });
        let counts = self.relay.get().map(Relay::counts).unwrap_or_default();
        let queued = frame(&Message::Request(caller, id, counts, request)).and_then(|frame| {
            self.shared.enqueue(Outgoing {
                id,
                frame,
                is_for_cache,
            })
        });
        queued.map_or_else(lost, Outcome::Wait)
    }

    /// `None` if this host has not sent the request. Fails if the reply is still to come.
    pub(super) fn take_reply(&self, id: u64) -> Result<Option<Result<Reply>>, Completion> {
        let mut state = self.shared.state.lock();
        if let Some((completion, None)) = state.pending.get(&id) {
            return Err(completion.clone());
        }
        Ok(state.pending.remove(&id).and_then(|(_, answer)| answer))
    }

    /// The block that has this offset.
    pub(super) fn cached(&self, inode: u64, offset: u64) -> Result<Option<Arc<Extent>>> {
        // Without its connections this host would miss a recall.
        self.check()?;
        Ok(self.shared.cache.lock().get(inode, offset))
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.disconnect();
    }
}

impl Shared {
    /// Whoever waits asks again, and finds the connections closed.
    fn fail(&self, cause: impl Display) {
        self.connections.close(cause);
        let pending = std::mem::take(&mut self.state.lock().pending);
        self.queued.notify_all();
        pending.values().for_each(|(waiter, _)| waiter.finish());
    }

    /// Starts a thread that does `work` until it fails.
    fn spawn(
        self: &Arc<Self>,
        name: &str,
        work: impl FnOnce(&Arc<Self>) -> io::Result<()> + Send + 'static,
    ) -> io::Result<()> {
        let (thread, shared) = (std::thread::Builder::new().name(name.into()), self.clone());
        thread.spawn(move || work(&shared).map_err(|cause| shared.fail(cause)))?;
        Ok(())
    }

    fn enqueue(self: &Arc<Self>, outgoing: Outgoing) -> io::Result<Completion> {
        let (completion, mut state) = (Completion::default(), self.state.lock());
        self.connections.check()?;
        if state.threads < limits::CONNECTIONS.min(state.busy_threads + state.queue.len() + 1) {
            self.spawn("files", Self::carry_requests)?;
            state.threads += 1;
        }
        state
            .pending
            .insert(outgoing.id, (completion.clone(), None));
        state.queue.push_back(outgoing);
        drop(state);
        self.queued.notify_one();
        Ok(completion)
    }

    fn dequeue(&self) -> io::Result<Outgoing> {
        let mut state = self.state.lock();
        loop {
            self.connections.check()?;
            if let Some(outgoing) = state.queue.pop_front() {
                state.busy_threads += 1;
                return Ok(outgoing);
            }
            self.queued.wait(&mut state);
        }
    }

    fn carry_requests(self: &Arc<Self>) -> io::Result<()> {
        let stream = self.connections.add((self.connect)()?)?;
        loop {
            let outgoing = self.dequeue()?;
            if outgoing.is_for_cache {
                self.listen()?;
            }
            let recalls = self.cache.lock().recalls;
            stream.send(&outgoing.frame)?;
            let answer = receive(&*stream, &mut Vec::new(), limits::REPLY_BYTES)?;
            if let Ok(Reply::Extent(extent)) = &answer {
                self.cache.lock().keep(extent, recalls);
            }
            let mut state = self.state.lock();
            state.busy_threads -= 1;
            if let Some((completion, place)) = state.pending.get_mut(&outgoing.id) {
                *place = Some(answer);
                let completion = completion.clone();
                drop(state);
                completion.finish();
            }
        }
    }

    /// Starts the thread that obeys recalls, unless it runs already.
    fn listen(self: &Arc<Self>) -> io::Result<()> {
        let mut is_listening = self.is_listening.lock();
        if !*is_listening {
            let stream = self.connections.add((self.connect)()?)?;
            stream.send(&frame(&Message::Listen)?)?;
            receive::<()>(&*stream, &mut Vec::new(), limits::REQUEST_BYTES)?;
            self.spawn("recalls", move |shared| shared.obey_recalls(&*stream))?;
            *is_listening = true;
        }
        Ok(())
    }

    fn obey_recalls(&self, stream: &dyn Connection) -> io::Result<()> {
        loop {
            let inode: u64 = receive(stream, &mut Vec::new(), limits::REQUEST_BYTES)?;
            self.cache.lock().forget(inode);
            stream.send(&frame(&inode)?)?;
        }
    }
}
