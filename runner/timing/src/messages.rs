//! One thread's MPI calls and traffic since its last report.

use crate::limits::{self, BALANCES};
use crate::saved::{Calls, Collective, CollectiveKey, Ledger, Messages, Traffic};
use crate::totals::Total;
use rove_abi::Rank;
use rove_mpi::Event;
use rove_profile::summary::{CallKind, listed_as, size_class};

#[derive(Default)]
pub struct Tally {
    /// The running call's time so far.
    pub call: Calls,
    /// The calls before it, by kind.
    calls: [Calls; CallKind::ALL.len()],
    traffic: Traffic,
    /// It is not yet in `traffic`, since the next collective is often the same.
    latest: Option<(CollectiveKey, Collective)>,
}

impl Tally {
    /// Adds the running call to the totals of its kind, and of the collective that it carries out.
    #[inline(always)]
    pub fn settle_call(&mut self, kind: CallKind, collective: Option<CollectiveKey>) {
        let call = std::mem::take(&mut self.call);
        self.calls[kind as usize].add(&call);
        if let Some(key) = collective {
            self.totals_of(key).time.add(&Calls { calls: 0, ..call });
        }
    }

    #[inline(always)]
    fn totals_of(&mut self, key: CollectiveKey) -> &mut Collective {
        if self.latest.as_ref().is_some_and(|latest| latest.0 != key) {
            self.settle_latest();
        }
        let empty = || (key, Collective::default());
        &mut self.latest.get_or_insert_with(empty).1
    }

    fn settle_latest(&mut self) {
        if let Some((key, totals)) = self.latest.take() {
            let all = &mut self.traffic.collectives;
            all.entry(key).or_default().add(&totals);
        }
    }

    /// Counts what a call has done, in a thread whose useful time is `worked_ns`. `blocks` if the
    /// call is a blocking send.
    #[inline(always)]
    pub fn count(&mut self, event: Event, blocks: bool, state: &mut Messages, worked_ns: u64) {
        match event {
            Event::Sent(message) => {
                let balance = state.balance(message.partner);
                let is_reply = *balance > 0;
                *balance = balance.saturating_sub(1);
                state.in_round = false;
                let key = (Some(message.partner), size_class(message.bytes));
                let flow = self.traffic.sent.entry(key).or_default();
                flow.messages += 1;
                flow.bytes += message.bytes;
                flow.blocking += u64::from(blocks);
                flow.replies += u64::from(is_reply);
            }
            Event::Received(message) => {
                let balance = state.balance(message.partner);
                *balance = balance.saturating_add(1);
                self.traffic.received += 1;
                self.traffic.received_bytes += message.bytes;
                if !std::mem::replace(&mut state.in_round, true) {
                    self.traffic.rounds += 1;
                    state.end_burst(worked_ns);
                }
            }
            Event::Accessed { target, bytes } => {
                let key = (Some(target), size_class(bytes));
                let flow = self.traffic.accessed.entry(key).or_default();
                flow.messages += 1;
                flow.bytes += bytes;
            }
            Event::Collective(call) => {
                let key = CollectiveKey {
                    kind: listed_as(call.kind),
                    varied: call.is_varied,
                    size: call.size,
                    first: call.first,
                    stride: call.stride,
                    class: size_class(call.bytes),
                };
                let collective = self.totals_of(key);
                collective.time.calls += 1;
                collective.nonblocking += u64::from(!call.blocks);
                collective.bytes += call.bytes;
                collective.sent_messages += u64::from(call.sent_messages);
                collective.sent_bytes += call.sent_bytes;
                (state.collective, state.in_round) = (Some(key), false);
                state.balances.clear();
                if call.blocks {
                    state.end_burst(worked_ns);
                }
            }
        }
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        let traffic = &self.traffic;
        let entries = traffic.sent.len() + traffic.accessed.len() + traffic.collectives.len();
        entries > limits::UNREPORTED_FLOWS
    }

    /// Moves all totals to the ledger, but for those of the running call.
    pub fn report(&mut self, ledger: &mut Ledger) {
        self.settle_latest();
        let mut traffic = std::mem::take(&mut self.traffic);
        let calls = std::iter::zip(CallKind::ALL, std::mem::take(&mut self.calls));
        traffic.calls = calls
            .filter(|(_, it)| it.calls + it.busy + it.waiting > 0)
            .collect();
        ledger.traffic.add(&traffic);
        ledger.traffic.shorten(1);
    }
}

impl Messages {
    #[inline(always)]
    fn balance(&mut self, partner: Rank) -> &mut i32 {
        if self.balances.len() != BALANCES {
            self.balances.resize(BALANCES, 0);
        }
        &mut self.balances[partner.index() % BALANCES]
    }

    #[inline(always)]
    fn end_burst(&mut self, worked_ns: u64) {
        let began_ns = std::mem::replace(&mut self.burst_at_ns, worked_ns);
        self.bursts.note(worked_ns.wrapping_sub(began_ns));
    }
}
