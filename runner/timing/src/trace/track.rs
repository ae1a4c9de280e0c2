//! Records events, up to a limit for all threads together.

use super::{Row, Span, State, Timeline, Trace, match_messages};
use crate::Ledger;
use crate::saved::{Activity, Place, Reason};
use parking_lot::Mutex;
use rove_abi::{Address, Rank, ThreadId};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU64};

/// How many events a thread takes from the limit at once.
const BATCH: i64 = 32;
/// More than MPI has calls.
const CALL_NAMES: usize = 1024;

#[derive(Clone, Copy)]
pub struct Envelope {
    partner: u16,
    /// A hash of the communicator's, which keeps an event small.
    pub(super) context: u32,
    /// The low 48 bits of the size, which are all that a message's has.
    bytes: [u8; 6],
    pub(super) tag: i32,
}

const _: () = assert!(rove_abi::limits::RANKS <= 1 << u16::BITS);

impl Envelope {
    pub(super) fn partner(&self) -> Rank {
        Rank(self.partner.into())
    }

    pub(super) fn bytes(&self) -> u64 {
        let [a, b, c, d, e, f] = self.bytes;
        u64::from_le_bytes([a, b, c, d, e, f, 0, 0])
    }
}

impl From<rove_mpi::MessageInfo> for Envelope {
    fn from(message: rove_mpi::MessageInfo) -> Self {
        let [bytes @ .., _, _] = message.bytes.to_le_bytes();
        Self {
            partner: message.partner.0 as u16,
            context: (message.context.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32,
            tag: message.tag,
            bytes,
        }
    }
}

pub(super) enum Event {
    Span(Span),
    /// The thread enters a region, or is outside all.
    Region {
        at_ns: u64,
        construct: Option<Address>,
    },
    /// These have the time of one end of a message.
    Sent(u64, Envelope),
    Received(u64, Envelope),
}

const _: () = assert!(size_of::<Event>() <= 32);

/// What the threads of a part share.
pub struct Tracer {
    room: AtomicI64,
    /// When the first event that found no room began.
    full_ns: AtomicU64,
    events: Mutex<BTreeMap<Row, Vec<Event>>>,
    call_names: Mutex<BTreeMap<Address, String>>,
}

impl Tracer {
    pub fn new(most_events: u32) -> Self {
        Self {
            room: AtomicI64::new(most_events.into()),
            full_ns: AtomicU64::new(u64::MAX),
            events: Mutex::default(),
            call_names: Mutex::default(),
        }
    }

    fn full_ns(&self) -> u64 {
        self.full_ns.load(Relaxed)
    }

    /// Takes what it has been handed, up to `now_ns`. The ranks' ledgers have the regions' names.
    pub fn take<'a>(
        &self,
        program: String,
        ledgers: impl Iterator<Item = &'a Ledger>,
        now_ns: u64,
    ) -> Trace {
        let events = std::mem::take(&mut *self.events.lock());
        let end_ns = self.full_ns().min(now_ns);
        let timeline = |(row, events)| (row, Timeline::new(events, end_ns));
        Trace {
            program,
            messages: match_messages(&events, end_ns),
            rows: events.into_iter().map(timeline).collect(),
            sites: ledgers
                .flat_map(|it| it.totals.lock().sites.clone())
                .collect(),
            call_names: self.call_names.lock().clone(),
            end_ns,
            is_truncated: end_ns < now_ns,
        }
    }
}

/// One thread's events since it last handed any in.
pub(crate) struct Track {
    tracer: Arc<Tracer>,
    row: Row,
    events: Vec<Event>,
    room: i64,
    /// Whether the last event is a span that the next may continue.
    is_open: bool,
    in_region: bool,
    is_in_call: bool,
    call_name: Address,
    known_names: BTreeSet<Address>,
    /// By the running call.
    received: Option<Envelope>,
}

impl Track {
    pub fn new(tracer: Arc<Tracer>, rank: Rank, thread: ThreadId) -> Self {
        Self {
            tracer,
            row: (rank, thread),
            events: Vec::new(),
            room: 0,
            is_open: false,
            in_region: false,
            is_in_call: false,
            call_name: Address::NULL,
            known_names: BTreeSet::new(),
            received: None,
        }
    }

    /// What began before the trace was full is kept even without room, so that every row is whole up to then.
    /// That is a few events for each thread.
    fn push(&mut self, at_ns: u64, event: Event) {
        self.is_open = false;
        let tracer = &self.tracer;
        if self.room == 0 && tracer.full_ns() == u64::MAX {
            self.room = tracer.room.fetch_sub(BATCH, Relaxed).clamp(0, BATCH);
            if self.room == 0 {
                tracer.full_ns.fetch_min(at_ns, Relaxed);
            }
        }
        if at_ns < tracer.full_ns() {
            self.room = (self.room - 1).max(0);
            self.is_open = matches!(event, Event::Span(_));
            self.events.push(event);
        }
    }

    pub fn span(&mut self, time: Range<u64>, activity: Activity, reason: Reason, is_task: bool) {
        let is_mpi = matches!(activity, Activity::Mpi | Activity::MpiWaiting);
        let is_in_call = is_mpi || activity == Activity::WaitingForCore && self.is_in_call;
        let has_reason = is_in_call || matches!(activity, Activity::Overhead | Activity::Waiting);
        let state = State {
            activity,
            reason: if has_reason { reason } else { Reason::Region },
            call_name: if is_in_call {
                self.call_name
            } else {
                Address::NULL
            },
            is_task,
        };
        match self.events.last_mut() {
            Some(Event::Span(last)) if self.is_open && last.state == state => {
                last.end_ns = time.end;
            }
            _ => {
                let (start_ns, end_ns) = (time.start, time.end);
                let span = Span {
                    start_ns,
                    end_ns,
                    state,
                };
                self.push(start_ns, Event::Span(span));
            }
        }
    }

    pub fn enter(&mut self, at_ns: u64, place: Place) {
        let construct = match place {
            Place::Region(role) => Some(role.construct),
            Place::Outside | Place::Idle => None,
        };
        if std::mem::replace(&mut self.in_region, construct.is_some()) || construct.is_some() {
            self.push(at_ns, Event::Region { at_ns, construct });
        }
    }

    /// `address` is that of the running MPI call's name, or null.
    pub fn name_call(&mut self, address: Address, read: impl FnOnce() -> String) {
        (self.is_in_call, self.call_name) = (true, address);
        if !address.is_null()
            && self.known_names.len() < CALL_NAMES
            && self.known_names.insert(address)
        {
            let mut names = self.tracer.call_names.lock();
            if names.len() < CALL_NAMES {
                names.entry(address).or_insert_with(read);
            }
        }
    }

    /// A send is at the start of its call, and a receive at the end.
    pub fn message(&mut self, at_ns: u64, event: rove_mpi::Event) {
        match event {
            rove_mpi::Event::Sent(message) => self.push(at_ns, Event::Sent(at_ns, message.into())),
            rove_mpi::Event::Received(message) => self.received = Some(message.into()),
            _ => {}
        }
    }

    pub fn end_call(&mut self, at_ns: u64) {
        self.is_in_call = false;
        if let Some(envelope) = self.received.take() {
            self.push(at_ns, Event::Received(at_ns, envelope));
        }
    }

    pub fn hand_in(&mut self) {
        let unused = std::mem::take(&mut self.room);
        self.tracer.room.fetch_add(unused, Relaxed);
        let events = std::mem::take(&mut self.events);
        let mut all = self.tracer.events.lock();
        match all.entry(self.row).or_default() {
            empty if empty.is_empty() => *empty = events,
            earlier => earlier.extend(events),
        }
    }
}
