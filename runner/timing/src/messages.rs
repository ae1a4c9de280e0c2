//! What a recorder notes of MPI calls.

use crate::clocks::Estimate;
use crate::ledger::{self, Activity, Bursts, Calls, CollectiveKey, Ledger, Total, Traffic};
use crate::limits;
use crate::recorder::{Reason, Recorder};
use crate::trace::Envelope;
use rove_mpi::{Collective, Event, Observer};
use rove_profile::summary::{CallKind, CollectiveKind, size_class};
use serde::{Deserialize, Serialize};

/// Partners whose numbers differ by a multiple of this share a balance.
const BALANCES: usize = 64;

/// A small send that took longer did other work too.
const LONGEST_SMALL_SEND_NS: u64 = 20_000;
/// About what it takes to store a small message that a call has been looking for.
const SMALL_RECEIVE_NS: u64 = 40;

/// The clock is not read before a small send, where its receiver would wait for that too.
#[derive(Clone, Copy, Default, PartialEq)]
enum Start {
    #[default]
    Timed,
    Sampled,
    Estimated,
}

const KINDS: [CallKind; 8] = [
    CallKind::Send,
    CallKind::Receive,
    CallKind::Post,
    CallKind::Wait,
    CallKind::Test,
    CallKind::Collective,
    CallKind::OneSided,
    CallKind::Adapt,
];

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Messages {
    /// By partner: messages received less those sent, since the last collective.
    balances: Vec<i32>,
    /// It has received, and not sent since.
    in_round: bool,
    /// The collective that the running call carries out.
    collective: Option<CollectiveKey>,
    bursts: Bursts,
    /// The thread's useful time when its running burst began.
    burst_at_ns: u64,
    /// The running call's time so far, and the others' by kind.
    #[serde(skip)]
    call: Calls,
    #[serde(skip)]
    kind: usize,
    #[serde(skip)]
    calls: [Calls; KINDS.len()],
    #[serde(skip)]
    start: Start,
    #[serde(skip)]
    small_send: Estimate,
    /// The running call has only just read the clock, and need not do so at its end.
    #[serde(skip)]
    ends_now: bool,
    #[serde(skip)]
    traffic: Traffic,
    /// Not yet in `traffic`, since the next collective is often the same.
    #[serde(skip)]
    latest: Option<(CollectiveKey, ledger::Collective)>,
}

impl Messages {
    #[inline(always)]
    pub fn charge(&mut self, activity: Activity, ns: u64) {
        match activity {
            Activity::Mpi => self.call.busy += ns,
            _ => self.call.waiting += ns,
        }
    }

    #[inline(always)]
    fn settle_call(&mut self) {
        let call = std::mem::take(&mut self.call);
        self.calls[self.kind].add(&call);
        if let Some(key) = self.collective {
            self.totals_of(key).time.add(&Calls { calls: 0, ..call });
        }
    }

    #[inline(always)]
    fn totals_of(&mut self, key: CollectiveKey) -> &mut ledger::Collective {
        if self.latest.as_ref().is_some_and(|latest| latest.0 != key) {
            self.settle_latest();
        }
        &mut self
            .latest
            .get_or_insert_with(|| (key, Default::default()))
            .1
    }

    fn settle_latest(&mut self) {
        if let Some((key, totals)) = self.latest.take() {
            self.traffic
                .collectives
                .entry(key)
                .or_default()
                .add(&totals);
        }
    }

    #[inline(always)]
    fn balance(&mut self, partner: u32) -> &mut i32 {
        if self.balances.len() != BALANCES {
            self.balances.resize(BALANCES, 0);
        }
        &mut self.balances[partner as usize % BALANCES]
    }

    #[inline(always)]
    fn end_burst(&mut self, worked_ns: u64) {
        let began_ns = std::mem::replace(&mut self.burst_at_ns, worked_ns);
        self.bursts.note(worked_ns.wrapping_sub(began_ns));
    }

    /// For a thread that is saved in the middle of a call.
    pub fn resume_call(&mut self, reason: Reason) {
        if let Reason::Mpi(kind) = reason {
            self.kind = kind as usize;
        }
    }

    pub fn report(&mut self, ledger: &mut Ledger) {
        self.settle_call();
        self.settle_latest();
        let mut traffic = std::mem::take(&mut self.traffic);
        let calls = KINDS.into_iter().zip(std::mem::take(&mut self.calls));
        traffic.calls = calls
            .filter(|(_, it)| it.calls + it.busy + it.waiting > 0)
            .collect();
        ledger.traffic.add(&traffic);
        ledger.traffic.shorten(1);
        if self.bursts.count > ledger.bursts.count {
            ledger.bursts = self.bursts.clone();
        }
    }
}

impl Recorder {
    /// Comes just before [`Self::begin_mpi`], for a send of a few items.
    #[inline(always)]
    pub fn expect_small_send(&mut self) {
        if self.watch.is_on && self.watch.track.is_none() && self.activity == Activity::Useful {
            let is_due = self.messages.small_send.is_due();
            self.messages.start = if is_due {
                Start::Sampled
            } else {
                Start::Estimated
            };
        }
    }

    /// `name` is the address of the program's name for the call, and `read` gives that name.
    #[inline(always)]
    pub fn begin_mpi(&mut self, kind: CallKind, name: u32, read: impl FnOnce() -> String) {
        if !self.watch.is_on {
            return;
        }
        // Otherwise the call is being repeated.
        if !matches!(self.activity, Activity::Mpi | Activity::MpiWaiting) {
            (self.reason, self.messages.kind) = (Reason::Mpi(kind), kind as usize);
            match kind {
                _ if self.messages.start == Start::Estimated => return,
                CallKind::Test => self.lap_before_test(),
                _ => self.lap(),
            }
            self.activity = Activity::Mpi;
        }
        if let Some(track) = &mut self.watch.track {
            track.name_call(name, read);
        }
    }

    /// The runtime has tried to finish the call. Unless it has `worked`, it only found no news.
    ///
    /// A waiting thread ends a lap after each try, so that the work of the try that succeeds is in a
    /// lap of its own, with no reading of the clock between the message's arrival and that work.
    #[inline(always)]
    pub fn tried_mpi(&mut self, worked: bool, event: Option<Event>, must_wait: bool) {
        if !self.watch.is_on {
            return;
        }
        let start = std::mem::take(&mut self.messages.start);
        if start == Start::Estimated {
            self.lap_before(self.messages.small_send.usual_ns);
        }
        if worked {
            self.activity = Activity::Mpi;
        }
        if start == Start::Sampled {
            self.lap();
            let ns = self.messages.call.busy.min(LONGEST_SMALL_SEND_NS);
            self.messages.small_send.note(ns);
        }
        if let Some(event) = event {
            self.note(event);
        }
        if must_wait {
            self.switch(Activity::MpiWaiting);
        }
    }

    /// The running call is a test that has found nothing.
    #[inline(always)]
    pub fn found_nothing(&mut self) {
        if self.watch.is_on {
            self.activity = Activity::MpiWaiting;
        }
    }

    /// The call returns to the guest, which repeats it if it `is_unfinished`.
    #[inline(always)]
    pub fn end_mpi(&mut self, is_unfinished: bool) {
        if !self.watch.is_on {
            return;
        }
        let was_in_vain = self.activity == Activity::MpiWaiting;
        if std::mem::take(&mut self.messages.ends_now) {
            self.lap_until(self.watch.since_ns + SMALL_RECEIVE_NS);
            self.activity = Activity::Useful;
        } else {
            self.switch(Activity::Useful);
        }
        if was_in_vain {
            self.watch.polled_ns = self.watch.since_ns;
        }
        self.messages.call.calls = u64::from(!is_unfinished);
        self.messages.settle_call();
        if !is_unfinished {
            self.messages.collective = None;
        }
        if let Some(track) = &mut self.watch.track {
            track.end_call(self.watch.since_ns);
        }
    }

    #[inline(always)]
    fn note(&mut self, event: Event) {
        let messages = &mut self.messages;
        let blocks = self.reason == Reason::Mpi(CallKind::Send);
        match event {
            Event::Sent(message) => {
                let balance = messages.balance(message.partner);
                let is_reply = *balance > 0;
                *balance = balance.saturating_sub(1);
                messages.in_round = false;
                let key = (Some(message.partner), size_class(message.bytes.into()));
                let flow = messages.traffic.sent.entry(key).or_default();
                flow.messages += 1;
                flow.bytes += u64::from(message.bytes);
                flow.blocking += u64::from(blocks);
                flow.replies += u64::from(is_reply);
                if let Some(track) = &mut self.watch.track {
                    track.sent(self.watch.since_ns, Envelope::from(message));
                }
            }
            Event::Received(message) => {
                let balance = messages.balance(message.partner);
                *balance = balance.saturating_add(1);
                messages.traffic.received += 1;
                messages.traffic.received_bytes += u64::from(message.bytes);
                if !std::mem::replace(&mut messages.in_round, true) {
                    messages.traffic.rounds += 1;
                    messages.end_burst(self.worked_ns);
                }
                if let Some(track) = &mut self.watch.track {
                    track.received(Envelope::from(message));
                }
                return;
            }
            Event::Accessed { target, bytes } => {
                let key = (Some(target), size_class(bytes.into()));
                let flow = messages.traffic.accessed.entry(key).or_default();
                flow.messages += 1;
                flow.bytes += u64::from(bytes);
            }
            Event::Collective(call) => {
                let key = CollectiveKey {
                    kind: kind_of(call.kind),
                    varied: call.is_varied,
                    size: call.size,
                    first: call.first,
                    stride: call.stride,
                    class: size_class(call.bytes),
                };
                let collective = messages.totals_of(key);
                collective.time.calls += 1;
                collective.nonblocking += u64::from(!call.blocks);
                collective.bytes += call.bytes;
                collective.sent_messages += u64::from(call.sent_messages);
                collective.sent_bytes += call.sent_bytes;
                (messages.collective, messages.in_round) = (Some(key), false);
                messages.balances.clear();
                if call.blocks {
                    messages.end_burst(self.worked_ns);
                }
            }
        }
        let traffic = &self.messages.traffic;
        let entries = traffic.sent.len() + traffic.accessed.len() + traffic.collectives.len();
        if entries > limits::UNREPORTED_FLOWS {
            self.report();
        }
    }
}

impl Observer for Recorder {
    /// Reading the clock is pause enough.
    fn looked_in_vain(&mut self, is_first: bool) {
        if !self.watch.is_on {
            return std::hint::spin_loop();
        }
        if is_first {
            self.activity = Activity::Mpi;
        }
        self.switch(Activity::MpiWaiting);
    }

    fn found_while_spinning(&mut self) {
        self.messages.ends_now = self.watch.is_on;
    }
}

fn kind_of(collective: Collective) -> CollectiveKind {
    match collective {
        Collective::Barrier => CollectiveKind::Barrier,
        Collective::Broadcast => CollectiveKind::Broadcast,
        Collective::Gather => CollectiveKind::Gather,
        Collective::Scatter => CollectiveKind::Scatter,
        Collective::AllGather => CollectiveKind::AllGather,
        Collective::AllToAll | Collective::LocalCopy => CollectiveKind::AllToAll,
        Collective::NeighbourGather => CollectiveKind::NeighbourGather,
        Collective::NeighbourExchange => CollectiveKind::NeighbourExchange,
        Collective::Reduce | Collective::LocalReduce => CollectiveKind::Reduce,
        Collective::AllReduce => CollectiveKind::AllReduce,
        Collective::ReduceScatter => CollectiveKind::ReduceScatter,
        Collective::Scan | Collective::ExclusiveScan => CollectiveKind::Scan,
    }
}
