//! A rank's mail from its own host, and the threads that sleep until there is some.
//!
//! Small messages go through a ring of slots, so that one costs a single cache line's trip between
//! cores. All else goes to a queue. Writers take a lock, under which they take no other of
//! this crate. The one reader is whoever holds the rank's lock.
//!
//! Order: while the queue has mail, the ring gets none, and the reader empties the ring first.

use crate::Platform;
use crate::packet::{Envelope, Packet};
use crate::saved::QueuedPacket;
use crossbeam_utils::CachePadded;
use parking_lot::Mutex;
use rove_abi::{Rank, ThreadId};
use rove_memory::Source;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

pub const SLOTS: u64 = 64;
const SLOT_WORDS: usize = 12;
pub const SLOT_BYTES: usize = SLOT_WORDS * 8;

#[derive(Default)]
#[repr(C, align(128))]
struct Slot {
    /// One more than the position of the message that it holds.
    stamp: AtomicU64,
    context: AtomicU64,
    from_and_source: AtomicU64,
    tag_and_length: AtomicU64,
    payload: [AtomicU64; SLOT_WORDS],
}

/// A message out of the ring.
pub struct Small {
    pub from: Rank,
    pub envelope: Envelope,
    length: usize,
    words: [[u8; 8]; SLOT_WORDS],
}

impl Small {
    #[inline]
    pub fn payload(&self) -> Source<'_> {
        self.words.as_flattened()[..self.length].into()
    }
}

#[derive(Default)]
struct Writers {
    tail: u64,
    /// Spares writers the reader's cache line until the ring seems full.
    known_head: u64,
    queued: Vec<QueuedPacket>,
    sleepers: Vec<ThreadId>,
}

pub struct Inbox {
    owner: Rank,
    writers: CachePadded<Mutex<Writers>>,
    has_queued: CachePadded<AtomicBool>,
    head: CachePadded<AtomicU64>,
    ring: [Slot; SLOTS as usize],
}

#[inline]
fn join(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

#[inline]
fn split(word: &AtomicU64) -> (u32, u32) {
    let word = word.load(Relaxed);
    (word as u32, (word >> 32) as u32)
}

impl Inbox {
    pub fn new(owner: Rank, queued: Vec<QueuedPacket>) -> Self {
        Self {
            owner,
            has_queued: AtomicBool::new(!queued.is_empty()).into(),
            writers: Mutex::new(Writers {
                queued,
                ..Writers::default()
            })
            .into(),
            head: CachePadded::default(),
            ring: std::array::from_fn(|_| Slot::default()),
        }
    }

    #[inline]
    fn slot(&self, position: u64) -> &Slot {
        &self.ring[(position % SLOTS) as usize]
    }

    #[inline(always)]
    pub fn push(&self, from: Rank, packet: Packet, payload: Source, platform: &dyn Platform) {
        let mut writers = self.writers.lock();
        if writers.tail - writers.known_head == SLOTS {
            writers.known_head = self.head.load(Acquire);
        }
        let has_room = writers.tail - writers.known_head < SLOTS && writers.queued.is_empty();
        match packet {
            Packet::Eager { envelope } if has_room && payload.len() <= SLOT_BYTES => {
                // The reader spins on this line, so the stores to it come in one burst.
                let mut words = [[0; 8]; SLOT_WORDS];
                payload.copy_to(words.as_flattened_mut());
                let slot = self.slot(writers.tail);
                writers.tail += 1;
                for index in (0..payload.len().div_ceil(8)).rev() {
                    slot.payload[index].store(u64::from_ne_bytes(words[index]), Relaxed);
                }
                let tag_and_length = join(envelope.tag as u32, payload.len() as u32);
                slot.context.store(envelope.context, Relaxed);
                (slot.from_and_source).store(join(from.0, envelope.source), Relaxed);
                slot.tag_and_length.store(tag_and_length, Relaxed);
                slot.stamp.store(writers.tail, Release);
            }
            _ => {
                writers.queued.push(QueuedPacket {
                    from,
                    packet,
                    payload: payload.to_vec(),
                });
                self.has_queued.store(true, Release);
            }
        }
        self.wake_sleepers(&mut writers, platform);
    }

    #[inline]
    fn wake_sleepers(&self, writers: &mut Writers, platform: &dyn Platform) {
        while let Some(thread) = writers.sleepers.pop() {
            platform.wake(self.owner, thread);
        }
    }

    pub fn wake(&self, platform: &dyn Platform) {
        self.wake_sleepers(&mut self.writers.lock(), platform);
    }

    pub fn add_sleeper(&self, thread: ThreadId) {
        let mut writers = self.writers.lock();
        if !writers.sleepers.contains(&thread) {
            writers.sleepers.push(thread);
        }
    }

    #[inline]
    pub fn has_queued(&self) -> bool {
        self.has_queued.load(Acquire)
    }

    /// Without the rank's lock, it may miss mail that another thread is reading just now.
    #[inline]
    pub fn has_mail(&self) -> bool {
        let head = self.head.load(Acquire);
        self.slot(head).stamp.load(Acquire) > head || self.has_queued()
    }

    #[inline(always)]
    fn read(&self, position: u64) -> Option<Small> {
        let slot = self.slot(position);
        if slot.stamp.load(Acquire) != position + 1 {
            return None;
        }
        let (from, source) = split(&slot.from_and_source);
        let (tag, length) = split(&slot.tag_and_length);
        let mut words = [[0; 8]; SLOT_WORDS];
        let used = slot.payload.iter().take(length.div_ceil(8) as usize);
        for (word, stored) in words.iter_mut().zip(used) {
            *word = stored.load(Relaxed).to_ne_bytes();
        }
        Some(Small {
            from: Rank(from),
            envelope: Envelope {
                context: slot.context.load(Relaxed),
                source,
                tag: tag as i32,
            },
            length: length as usize,
            words,
        })
    }

    #[inline(always)]
    pub fn pop_small(&self) -> Option<Small> {
        let head = self.head.load(Relaxed);
        let small = self.read(head)?;
        self.head.store(head + 1, Release);
        Some(small)
    }

    /// The reader has emptied the ring since it saw `has_queued`.
    pub fn take_queued(&self) -> Vec<QueuedPacket> {
        let mut writers = self.writers.lock();
        self.has_queued.store(false, Release);
        std::mem::take(&mut writers.queued)
    }

    /// A copy of all the mail, in order.
    pub fn contents(&self) -> Vec<QueuedPacket> {
        let ring = (self.head.load(Acquire)..).map_while(|position| self.read(position));
        let ring = ring.map(|small| QueuedPacket {
            from: small.from,
            packet: Packet::Eager {
                envelope: small.envelope,
            },
            payload: small.payload().to_vec(),
        });
        ring.chain(self.writers.lock().queued.clone()).collect()
    }
}
