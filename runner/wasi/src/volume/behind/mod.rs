//! Writes from other hosts, which return before the home has them.
//!
//! Such a write only joins its host's [`log`]. The log goes to the home in numbered *batches*, over
//! the link that also carries the ranks' messages. The home puts the batches into one [`queue`], and
//! a thread of its own [applies](apply) them in that order. All other calls are [requests], as are a
//! write whose reply the program needs, and one so far out that the file system might refuse it.
//!
//! # No rank sees a file from before a write that it could know of
//!
//! Each host knows how many batches of each host may have affected its ranks: its [`Counts`]. They
//! are a vector clock, which the [`relay`] keeps.
//!
//! 1. A host's ranks share its log and its counts. So what they tell each other needs no care.
//! 2. Before anything leaves on a link, the host sends what its log holds, and then tells the other
//!    end what is new in its counts. Links keep their order. So a message, a one-sided access or an
//!    exit arrives after the counts of all the writes that came before it, and has not waited.
//! 3. A request carries its host's counts too, once the log has been sent. A call at the home, a
//!    request or not, waits until the batches in its host's counts have been applied. So whoever
//!    learns of its effect, such as a lock, a close or a new name, finds those writes made.
//! 4. A batch carries the counts too, and joins the queue only after all the batches in them. So of
//!    two writes, the one that could know of the other is made later. Whoever reads a write finds
//!    the earlier ones made, in whichever file.
//! 5. A file that has such writes is open for writing, so no host caches it. Its `close` is a request,
//!    and the end of a rank is a change in the log. Both come after the writes.
//!
//! # Checkpoints
//!
//! By 2, a host's log is on the link before its marker is. The home is saved after it has every
//! marker, so its files and its queue then have exactly the writes that have returned. No other host
//! saves anything, and the pause waits for no answer. The queue is saved under the lock that is held
//! while a batch is applied, so each byte is in one of the two. A restored home applies its queue
//! before any call that could tell, and all counts start again from nothing.
//!
//! # A full disk, and errors
//!
//! If the disk is full, the queue stalls and is tried again. A call that would have to wait for it
//! ends with [`crate::Outcome::DiskFull`], unless it cannot tell whether the writes have been made:
//! it may be the one that frees the room. The home then adds that call's counts to its own, and every
//! later call waits for those too, which upholds 3. Any other error is the host's, since no guest is
//! left to hear of it. It fails all later calls and checkpoints, and so the job.
//!
//! # Memory
//!
//! The home acknowledges each batch that it has applied. A write waits while its host has more than
//! a window's worth that is not acknowledged.
//!
//! [requests]: super::session

mod apply;
mod log;
mod queue;
mod relay;

use std::collections::BTreeMap;
use std::io;
use std::sync::Weak;

use serde::{Deserialize, Serialize};

use super::{Place, Volume};
use crate::Outcome;
pub(super) use queue::Queue;
pub(super) use relay::Relay;

/// By a part's index, a number of its batches. A part that is not here has none.
pub(super) type Counts = BTreeMap<u32, u64>;

/// The job's parts, one on each host, by their indices.
#[derive(Clone, Copy)]
pub struct Parts {
    pub count: u32,
    pub own: u32,
    pub home: u32,
}

/// The links to the other parts.
pub trait Peers: Send + Sync {
    /// Queues a message, in order with all else on that link. Its two pieces are joined for
    /// [`Volume::receive`]. It neither blocks nor calls back.
    fn send(&self, part: u32, header: &[u8], payload: &[u8]);
}

/// The header of a message on a link.
#[derive(Serialize, Deserialize)]
enum Notice {
    /// What is new in the sender's counts.
    Known(Counts),
    /// For the home: the next piece of a batch. Its bytes come first, and then its counts and changes.
    Batch {
        length: usize,
        bytes: usize,
        /// It also stands for [`Notice::Known`], with its counts and itself.
        is_known: bool,
    },
    /// From the home: the length of a batch that it has applied.
    Applied(usize),
    /// From the home: whether its disk is full.
    Stalled(bool),
}

impl Volume {
    /// Lets writes go behind. It must come before any link is read.
    pub fn join(&self, parts: Parts, peers: Weak<dyn Peers>) {
        let relay = match &self.0 {
            Place::Home(home) => &home.relay,
            Place::Away(client) => &client.relay,
            Place::Direct => return,
        };
        relay.get_or_init(|| Relay::new(parts, peers));
    }

    #[inline]
    fn relay(&self) -> Option<&Relay> {
        match &self.0 {
            Place::Home(home) => home.relay.get(),
            Place::Away(client) => client.relay.get(),
            Place::Direct => None,
        }
    }

    /// Must come before anything but this volume's own messages is queued for that part.
    #[inline]
    pub fn precede(&self, part: u32) {
        if let Some(relay) = self.relay() {
            relay.precede(part);
        }
    }

    /// Takes a message of [`Peers::send`]. It waits for no disk.
    pub fn receive(&self, from: u32, mut message: &[u8]) -> io::Result<()> {
        let malformed = || io::Error::other("a message about files is malformed");
        let notice = rmp_serde::from_read(&mut message).map_err(|_| malformed())?;
        let relay = self.relay().ok_or_else(malformed)?;
        match (notice, &self.0) {
            (Notice::Known(counts), place) => {
                relay.learn(&counts);
                if let Place::Home(home) = place {
                    home.queue.want(&counts);
                }
            }
            (
                Notice::Batch {
                    length,
                    bytes,
                    is_known,
                },
                Place::Home(home),
            ) => {
                let counts = home
                    .take_piece(from, length, bytes, message)
                    .map_err(|_| malformed())?;
                if let Some(counts) = counts.filter(|_| is_known) {
                    relay.learn(&counts);
                    home.queue.want(&counts);
                }
            }
            (Notice::Applied(length), Place::Away(_)) => relay.acknowledge(length),
            (Notice::Stalled(is_stalled), Place::Away(_)) => relay.note_stall(is_stalled),
            _ => return Err(malformed()),
        }
        Ok(())
    }

    /// At the home: why a write of another host could not be made. The job cannot go on.
    pub fn failure(&self) -> Option<String> {
        match &self.0 {
            Place::Home(home) => home.queue.failure(),
            Place::Away(_) | Place::Direct => None,
        }
    }

    /// At the home of a job that has ended: takes no more writes, and blocks until the last have
    /// been made. If it gives [`Outcome::DiskFull`], call it again later.
    pub fn finish(&self) -> Result<(), Outcome> {
        let Place::Home(home) = &self.0 else {
            return Ok(());
        };
        home.queue.close();
        match (home.queue.await_rest(), home.connections.check()) {
            (Err(Outcome::DiskFull), Err(_)) => Err(Outcome::Failed(
                "the job was stopped while its last writes waited for room on the disk".into(),
            )),
            (result, _) => result,
        }
    }
}
