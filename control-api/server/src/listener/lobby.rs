//! The connections that have shown no token. Anybody can open them, so they are few and short-lived.
//! When there are too many, an old one goes: refusing new ones would lock clients out as well.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::process::{Resource, getrlimit};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::limits::{
    ANONYMOUS_GRACE, ANONYMOUS_REQUEST_TIMEOUT, FIRST_REQUEST_TIMEOUT, MAX_ANONYMOUS_CONNECTIONS,
};

pub struct Lobby {
    capacity: usize,
    arrivals: AtomicU64,
    /// In the order of their arrival.
    waiting: Mutex<BTreeMap<u64, Stranger>>,
    one_left: Notify,
}

struct Stranger {
    peer: IpAddr,
    arrived: Instant,
    crowded_out: CancellationToken,
}

impl Lobby {
    pub fn new() -> Self {
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        Self {
            capacity: (descriptors / 4).clamp(1, MAX_ANONYMOUS_CONNECTIONS as u64) as usize,
            arrivals: AtomicU64::new(0),
            waiting: Mutex::default(),
            one_left: Notify::new(),
        }
    }

    /// Makes room first, if there is none.
    pub async fn enter(self: &Arc<Self>, peer: IpAddr) -> Arc<Connection> {
        while self.waiting.lock().len() >= self.capacity {
            let _ = timeout(self.dismiss_one(), self.one_left.notified()).await;
        }
        let number = self.arrivals.fetch_add(1, Ordering::Relaxed);
        let crowded_out = CancellationToken::new();
        let stranger = Stranger {
            peer,
            arrived: Instant::now(),
            crowded_out: crowded_out.clone(),
        };
        self.waiting.lock().insert(number, stranger);
        Arc::new(Connection {
            lobby: self.clone(),
            number,
            requested: Notify::new(),
            crowded_out,
        })
    }

    /// Closes the oldest connection of the peer that has the most, so that a flood displaces itself.
    /// One that is still in its grace stays. Gives the time after which to try again.
    pub fn dismiss_one(&self) -> Duration {
        let waiting = self.waiting.lock();
        let mut counts = HashMap::<IpAddr, usize>::new();
        for stranger in waiting.values() {
            *counts.entry(stranger.peer).or_default() += 1;
        }
        let Some(oldest) = waiting.values().min_by_key(|it| Reverse(counts[&it.peer])) else {
            return Duration::ZERO;
        };
        let grace_left = ANONYMOUS_GRACE.checked_sub(oldest.arrived.elapsed());
        grace_left.unwrap_or_else(|| {
            oldest.crowded_out.cancel();
            ANONYMOUS_GRACE
        })
    }

    fn leave(&self, number: u64) {
        if self.waiting.lock().remove(&number).is_some() {
            self.one_left.notify_one();
        }
    }
}

/// Each request carries that of its connection as an extension.
pub struct Connection {
    lobby: Arc<Lobby>,
    number: u64,
    requested: Notify,
    crowded_out: CancellationToken,
}

impl Connection {
    /// A valid token has come over it, so it leaves the lobby and its limits.
    pub fn admit(&self) {
        self.lobby.leave(self.number);
    }

    pub(super) fn is_admitted(&self) -> bool {
        !self.lobby.waiting.lock().contains_key(&self.number)
    }

    pub(super) fn note_request(&self) {
        self.requested.notify_one();
    }

    /// Returns when it is to be closed, which is never once it has been admitted.
    pub(super) async fn dismissed(&self) {
        let overstay = async {
            if (timeout(FIRST_REQUEST_TIMEOUT, self.requested.notified()).await).is_ok() {
                sleep(ANONYMOUS_REQUEST_TIMEOUT).await;
            }
        };
        self.crowded_out.run_until_cancelled(overstay).await;
        if self.is_admitted() {
            std::future::pending().await
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.lobby.leave(self.number);
    }
}
