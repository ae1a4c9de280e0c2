//! A timeline of every thread: the laps of its [`Recorder`](crate::Recorder), kept in order.

mod chrome;
mod paraver;
mod track;

use crate::{Activity, Reason, Site};
use rove_abi::{Address, Rank, ThreadId};
use rove_profile::summary::CallKind;
use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::Duration;
use track::{Envelope, Event};

pub use track::Tracer;
pub(crate) use track::Track;

type Row = (Rank, ThreadId);

/// What one host's threads did, in the job's running time.
pub struct Trace {
    program: String,
    rows: BTreeMap<Row, Timeline>,
    messages: Vec<Message>,
    /// By address.
    sites: BTreeMap<Address, Site>,
    call_names: BTreeMap<Address, String>,
    end_ns: u64,
    is_truncated: bool,
}

/// Both lists are in order. A span lies wholly inside a visit or outside all.
#[derive(Default)]
struct Timeline {
    spans: Vec<Span>,
    visits: Vec<Visit>,
}

#[derive(Clone, Copy)]
struct Span {
    start_ns: u64,
    end_ns: u64,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
struct State {
    activity: Activity,
    /// These mean something only for the activities that `Trace::name` reads them for.
    reason: Reason,
    call_name: Address,
    is_task: bool,
}

/// A thread's time in a region.
struct Visit {
    start_ns: u64,
    end_ns: u64,
    construct: Address,
}

/// From the start of the call that sent it to the end of the call that completed its receive.
struct Message {
    from: Row,
    to: Row,
    sent_ns: u64,
    received_ns: u64,
    bytes: u64,
    tag: i32,
}

impl Trace {
    /// The running time at which it ends, if the limit on events has made it end before the job.
    pub fn cut_at(&self) -> Option<Duration> {
        self.is_truncated.then(|| Duration::from_nanos(self.end_ns))
    }

    fn notice(&self) -> Option<String> {
        let seconds = self.cut_at()?.as_secs_f64();
        Some(format!(
            "The trace is full, and ends here, after {seconds:.6} s. The job went on."
        ))
    }

    fn region_name(&self, construct: Address) -> String {
        match self.sites.get(&construct) {
            None => "region".into(),
            Some(site) if site.file.is_empty() => site.function.clone(),
            Some(site) => format!("{} ({}:{})", site.function, site.file, site.line),
        }
    }

    fn call_name(&self, state: State) -> &str {
        match (self.call_names.get(&state.call_name), state.reason) {
            (Some(name), _) => name,
            (None, Reason::Mpi(CallKind::Post)) => "MPI_Start",
            (None, _) => "MPI",
        }
    }

    fn name(&self, state: State) -> Cow<'_, str> {
        Cow::Borrowed(match (state.activity, state.reason) {
            (Activity::Useful, _) if state.is_task => "task",
            (Activity::Useful, _) => "compute",
            (Activity::Overhead, Reason::Barrier) => "barrier",
            (Activity::Overhead, _) => "fork or join",
            (Activity::Waiting, Reason::Barrier) => "waiting: barrier",
            (Activity::Waiting, Reason::Region) => "waiting: fork or join",
            (Activity::Waiting, Reason::Construct) => "waiting: tasks or turn",
            (Activity::Waiting, Reason::Futex) => "waiting: lock or condition",
            (Activity::Waiting, _) => "waiting: spin",
            (Activity::Mpi, _) => self.call_name(state),
            (Activity::MpiWaiting, _) => {
                return format!("waiting: {}", self.call_name(state)).into();
            }
            (Activity::Io, _) => "input or output",
            (Activity::Asleep, _) => "asleep",
            (Activity::WaitingForCore, _) => "waiting for a core",
        })
    }
}

impl Timeline {
    fn new(events: Vec<Event>, end_ns: u64) -> Self {
        let mut timeline = Self::default();
        let mut is_visiting = false;
        for event in events {
            match event {
                Event::Span(mut span) => {
                    // A thread may take over the id of one that has only just ended.
                    let last_ns = timeline.spans.last().map_or(0, |last| last.end_ns);
                    span.start_ns = span.start_ns.max(last_ns);
                    span.end_ns = span.end_ns.min(end_ns);
                    if span.start_ns < span.end_ns {
                        timeline.spans.push(span);
                    }
                }
                Event::Region { at_ns, construct } if at_ns < end_ns => {
                    if let Some(last) = timeline.visits.last_mut().filter(|_| is_visiting) {
                        last.end_ns = at_ns;
                    }
                    is_visiting = construct.is_some();
                    timeline.visits.extend(construct.map(|construct| Visit {
                        start_ns: at_ns,
                        end_ns,
                        construct,
                    }));
                }
                _ => {}
            }
        }
        (timeline.visits).retain(|visit| visit.start_ns < visit.end_ns);
        timeline
    }
}

/// MPI keeps the order of messages with one sender, receiver, communicator and tag.
fn match_messages(events: &BTreeMap<Row, Vec<Event>>, end_ns: u64) -> Vec<Message> {
    let mut ends: Vec<(u64, bool, Row, Envelope)> = Vec::new();
    for (&row, events) in events {
        ends.extend(events.iter().filter_map(|event| match *event {
            Event::Sent(at_ns, envelope) => Some((at_ns, false, row, envelope)),
            Event::Received(at_ns, envelope) => Some((at_ns, true, row, envelope)),
            _ => None,
        }));
    }
    ends.retain(|end| end.0 <= end_ns);
    ends.sort_by_key(|&(at_ns, is_receive, ..)| (at_ns, is_receive));
    let mut in_flight = HashMap::<_, VecDeque<(u64, Row)>>::new();
    let mut messages = Vec::new();
    for (at_ns, is_receive, row, envelope) in ends {
        let (partner, context, tag) = (envelope.partner(), envelope.context, envelope.tag);
        if !is_receive {
            let queue = in_flight.entry((row.0, partner, context, tag));
            queue.or_default().push_back((at_ns, row));
        } else if let Some(queue) = in_flight.get_mut(&(partner, row.0, context, tag))
            && let Some((sent_ns, from)) = queue.pop_front()
        {
            messages.push(Message {
                from,
                to: row,
                sent_ns,
                received_ns: at_ns,
                bytes: envelope.bytes(),
                tag,
            });
        }
    }
    messages
}
