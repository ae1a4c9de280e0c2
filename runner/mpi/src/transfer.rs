//! How a message gets from its sender to its receiver.
//!
//! A small message is sent whole, and paid for with credit that comes back once it is received.
//! Any other is only offered. When a receive matches the offer, the receiver pulls the bytes, a
//! bounded amount at a time. So what a rank holds and what is in flight to it are both bounded,
//! and a sender that is out of credit waits only for its own message to be received.

use crate::context::Context;
use crate::limits::{self, MESSAGE_COST, PULL_BYTES};
use crate::matching::{self, Queues};
use crate::packet::{Envelope, Offer, Packet, Pull};
use crate::request::Requests;
use crate::saved::{
    Account, Arrival, Body, Buffer, Flow, Outgoing, Pattern, Pulling, RequestId, Work,
};
use rove_abi::mpi::Status;
use rove_abi::{Address, Rank};
use rove_memory::Source;
use rove_saved::{Invalid, ensure};
use std::collections::{BTreeSet, VecDeque};

#[derive(Default)]
pub struct Transfers {
    queues: Queues,
    /// By rank, up to the last that it has dealt with.
    accounts: Vec<Account>,
    /// Receives that have more to ask for.
    pulling: VecDeque<RequestId>,
    /// What has been asked for and has not arrived.
    pulled_bytes: usize,
}

impl Transfers {
    pub fn save(&self, access_bytes: usize) -> Flow {
        Flow {
            accounts: self.accounts.clone(),
            pulling: self.pulling.clone(),
            pulled_bytes: self.pulled_bytes,
            access_bytes,
        }
    }

    pub fn restore(saved: Flow, queues: Queues, requests: &Requests) -> Result<Self, Invalid> {
        let is_possible =
            |it: &Account| it.spent <= limits::credit(1) && it.owed < limits::CREDIT_BATCH;
        ensure(
            saved.accounts.iter().all(is_possible),
            "its credit with another rank is impossible",
        )?;
        let (mut listed, mut most_pulled) = (BTreeSet::from_iter(&saved.pulling), 0usize);
        for (id, request) in requests.iter() {
            if let Work::Pulling(it) = &request.work {
                let goes_on = listed.remove(&id) || it.asked == it.status.bytes;
                let fits = [it.landed, it.asked, it.status.bytes, it.buffer.bytes].is_sorted();
                ensure(goes_on && fits, "a large receive is at an impossible point")?;
                let cost = it.asked - it.landed + (it.asked / PULL_BYTES + 1) * MESSAGE_COST;
                most_pulled = most_pulled.saturating_add(cost);
            }
        }
        let fits = listed.is_empty() && saved.pulled_bytes <= most_pulled;
        ensure(fits, "it pulls what no receive has asked for")?;
        Ok(Self {
            queues,
            accounts: saved.accounts,
            pulling: saved.pulling,
            pulled_bytes: saved.pulled_bytes,
        })
    }

    #[inline]
    pub fn queues(&self) -> &Queues {
        &self.queues
    }

    pub fn queues_mut(&mut self) -> &mut Queues {
        &mut self.queues
    }

    /// `peer` is below the world's size.
    #[inline(always)]
    fn account(&mut self, peer: Rank) -> &mut Account {
        if self.accounts.len() <= peer.index() {
            self.accounts.resize(peer.index() + 1, Account::default());
        }
        &mut self.accounts[peer.index()]
    }

    pub fn on_credit(&mut self, peer: Rank, amount: usize) {
        if let Some(account) = self.accounts.get_mut(peer.index()) {
            account.spent = account.spent.saturating_sub(amount);
        }
    }

    pub fn forget_ranks_from(&mut self, first: Rank) {
        self.accounts.truncate(first.index());
    }

    /// Sends the message whole, if its size and the credit allow.
    #[inline(always)]
    pub fn send_eagerly(&mut self, cx: &mut Context, message: &Outgoing) -> bool {
        let (world, buffer) = (cx.endpoint.world(), &message.buffer);
        if buffer.bytes > limits::EAGER_BYTES || !world.has(message.to) {
            return false;
        }
        let account = self.account(message.to);
        let spent = account.spent + buffer.bytes + MESSAGE_COST;
        if spent > world.credit() {
            return false;
        }
        account.spent = spent;
        let mut copy = Vec::new();
        let payload = cx.buffers().packed(buffer, 0, buffer.bytes, &mut copy);
        cx.endpoint
            .post_whole(message.to, message.envelope, payload);
        true
    }

    /// Mail that is still unread is younger than every held message, so it can wait.
    #[inline]
    pub fn receive(&mut self, cx: &mut Context, id: RequestId, pattern: Pattern, buffer: Buffer) {
        let held = self.queues.find(&pattern).map(|(ticket, _)| ticket);
        match held.and_then(|ticket| self.queues.take(ticket)) {
            Some(arrival) => self.accept(cx, id, buffer, arrival),
            None => {
                self.queues.post(pattern, id);
                cx.requests.set_work(id, Work::Posted { pattern, buffer });
            }
        }
    }

    pub fn accept(&mut self, cx: &mut Context, id: RequestId, buffer: Buffer, arrival: Arrival) {
        let Arrival { from, envelope, .. } = arrival;
        match arrival.body {
            Body::Whole(bytes) => {
                let status = self.take_whole(cx, &buffer, from, envelope, bytes[..].into());
                cx.complete(id, status);
            }
            Body::Offered { send, length } => {
                let status = matching::status(envelope, length, buffer.bytes);
                let pulling = Pulling {
                    from,
                    send,
                    buffer,
                    status,
                    asked: 0,
                    landed: 0,
                };
                cx.requests.set_work(id, Work::Pulling(pulling));
                self.pulling.push_back(id);
                self.pull_more(cx);
            }
        }
    }

    /// Stores a message that was sent whole, and owes its sender the credit.
    #[inline(always)]
    pub fn take_whole(
        &mut self,
        cx: &mut Context,
        buffer: &Buffer,
        from: Rank,
        envelope: Envelope,
        payload: Source,
    ) -> Status {
        cx.endpoint.spend(payload.len());
        cx.buffers().unpack(buffer, 0, payload);
        if cx.endpoint.world().has(from) {
            let owed = &mut self.account(from).owed;
            *owed += payload.len() + MESSAGE_COST;
            if *owed >= limits::CREDIT_BATCH {
                let amount = std::mem::take(owed);
                cx.endpoint.tell(from, Packet::Credit { amount });
            }
        }
        matching::status(envelope, payload.len(), buffer.bytes)
    }

    #[inline]
    fn take_receive(
        &mut self,
        cx: &mut Context,
        from: Rank,
        envelope: &Envelope,
    ) -> Option<(RequestId, Buffer)> {
        let id = self.queues.take_receive(from, envelope)?;
        match cx.requests.work(id)? {
            Work::Posted { buffer, .. } => Some((id, *buffer)),
            _ => None,
        }
    }

    #[inline]
    pub fn on_eager(&mut self, cx: &mut Context, from: Rank, envelope: Envelope, payload: Source) {
        let Some((id, buffer)) = self.take_receive(cx, from, &envelope) else {
            cx.endpoint.note_change();
            return self
                .queues
                .hold(Arrival::new(from, envelope, Body::Whole(payload.to_vec())));
        };
        let status = self.take_whole(cx, &buffer, from, envelope, payload);
        cx.complete(id, status);
    }

    pub fn on_offer(&mut self, cx: &mut Context, from: Rank, offer: Offer) {
        let (send, length) = (offer.send, offer.length);
        let arrival = Arrival::new(from, offer.envelope, Body::Offered { send, length });
        let Some((id, buffer)) = self.take_receive(cx, from, &offer.envelope) else {
            cx.endpoint.note_change();
            return self.queues.hold(arrival);
        };
        self.accept(cx, id, buffer, arrival);
    }

    fn pull_more(&mut self, cx: &mut Context) {
        while self.pulled_bytes <= limits::PULL_WINDOW - PULL_BYTES
            && let Some(receive) = self.pulling.pop_front()
        {
            let Some(Work::Pulling(pulling)) = cx.requests.work(receive) else {
                continue;
            };
            let (offset, total) = (pulling.asked, pulling.status.bytes);
            let length = (total - offset).min(PULL_BYTES);
            let pull = Pull {
                send: pulling.send,
                receive,
                offset,
                length,
                total,
                address: (pulling.buffer.run).map_or(Address::NULL, |start| start + offset as u64),
            };
            pulling.asked += length;
            if pulling.asked < total {
                self.pulling.push_back(receive);
            }
            self.pulled_bytes += length + MESSAGE_COST;
            cx.endpoint.tell(pulling.from, Packet::Pull { pull });
        }
    }

    pub fn on_data(
        &mut self,
        cx: &mut Context,
        from: Rank,
        id: RequestId,
        offset: usize,
        payload: Source,
    ) {
        if let Some(Work::Pulling(pulling)) = cx.requests.work(id)
            && pulling.from == from
        {
            let buffer = pulling.buffer;
            cx.buffers().unpack(&buffer, offset, payload);
            self.on_landed(cx, from, id, offset, payload.len());
        }
    }

    pub fn on_landed(
        &mut self,
        cx: &mut Context,
        from: Rank,
        id: RequestId,
        offset: usize,
        length: usize,
    ) {
        let pulling = match cx.requests.work(id) {
            Some(Work::Pulling(pulling)) if pulling.from == from => pulling,
            _ => return,
        };
        pulling.landed = pulling.landed.saturating_add(length);
        if pulling.landed >= pulling.status.bytes {
            let status = pulling.status;
            cx.complete(id, status);
        }
        // The first part of each pull repays what the pull itself has cost.
        let cost = MESSAGE_COST * usize::from(offset.is_multiple_of(PULL_BYTES));
        self.pulled_bytes = (self.pulled_bytes).saturating_sub(length.saturating_add(cost));
        self.pull_more(cx);
    }

    pub fn on_withdraw(&mut self, cx: &mut Context, from: Rank, context: u64, send: RequestId) {
        if let Some(ticket) = self.queues.find_offer(context, from, send) {
            self.queues.take(ticket);
            cx.endpoint.tell(from, Packet::Withdrawn { send });
        }
    }
}

/// Whether a message that could not be sent whole might be, once the rank has read its mail.
#[inline]
pub fn may_get_credit(cx: &Context, message: &Outgoing) -> bool {
    message.buffer.bytes <= limits::EAGER_BYTES && cx.endpoint.inbox().has_queued()
}

/// The sender of an offer keeps nothing but its request.
pub fn offer(cx: &mut Context, send: RequestId, message: Outgoing) {
    cx.requests
        .set_work(send, Work::Offered { message, served: 0 });
    let (envelope, length) = (message.envelope, message.buffer.bytes);
    let offer = Offer {
        envelope,
        send,
        length,
    };
    cx.endpoint.tell(message.to, Packet::Offer(offer));
}

pub fn on_pull(cx: &mut Context, from: Rank, pull: Pull) {
    let (receive, mut offset, length) = (pull.receive, pull.offset, pull.length);
    let Some(Work::Offered { message, served }) = cx.requests.work(pull.send) else {
        return;
    };
    let buffer = message.buffer;
    if message.to != from || offset.saturating_add(length) > buffer.bytes || length > PULL_BYTES {
        return;
    }
    *served = served.saturating_add(length);
    let is_done = *served >= pull.total;
    if length == 0 || copy_across(cx, from, &pull, &buffer).is_some() {
        cx.endpoint.tell(from, Packet::Landed { receive, length });
    } else {
        let mut copy = Vec::new();
        let mut rest = cx.buffers().packed(&buffer, offset, length, &mut copy);
        while !rest.is_empty() {
            let (part, after) = rest.split_at(limits::DATA_BYTES);
            cx.endpoint
                .post(from, Packet::Data { receive, offset }, part);
            (rest, offset) = (after, offset + part.len());
        }
    }
    if is_done {
        cx.complete(pull.send, Status::EMPTY);
    }
}

/// Writes the pulled bytes straight into the receiver's memory, if that is on this host.
fn copy_across(cx: &mut Context, to: Rank, pull: &Pull, buffer: &Buffer) -> Option<()> {
    let peer = cx.endpoint.world().local(to);
    let memory = peer
        .filter(|_| !pull.address.is_null())?
        .memory
        .lock()
        .clone()?;
    let target = memory.view().span(pull.address, pull.length).ok()?;
    cx.buffers().pack(buffer, pull.offset, target);
    cx.endpoint.spend(pull.length);
    Some(())
}

pub fn on_withdrawn(cx: &mut Context, from: Rank, send: RequestId) {
    if matches!(cx.requests.work(send), Some(Work::Offered { message, .. }) if message.to == from) {
        cx.complete(send, Status::CANCELLED);
    }
}
