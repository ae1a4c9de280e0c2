//! How a message gets from its sender to its receiver.
//!
//! A small message is sent whole, and paid for with credit that comes back once it is received.
//! Any other is only offered. When a receive matches the offer, the receiver pulls the bytes, a
//! bounded amount at a time. So what a rank holds and what is in flight to it are both bounded,
//! and a sender that is out of credit waits only for its own message to be received.

use crate::Rank;
use crate::abi::Class;
use crate::cells::Cells;
use crate::datatype::Buffer;
use crate::limits::{self, MESSAGE_COST};
use crate::matching::{Arrival, Body, Pattern};
use crate::packet::{Envelope, Packet, Pull};
use crate::request::{RequestId, Status, Work};
use crate::session::Session;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Outgoing {
    pub to: Rank,
    pub envelope: Envelope,
    pub buffer: Buffer,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Pulling {
    pub from: Rank,
    send: RequestId,
    buffer: Buffer,
    /// Its `bytes` are how many to pull.
    pub status: Status,
    asked: u32,
    landed: u32,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Account {
    /// Credit that this rank has spent at the peer.
    spent: u32,
    /// Credit that it has yet to give back to the peer.
    owed: u32,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Flow {
    /// By rank, up to the last that it has dealt with.
    accounts: Vec<Account>,
    /// Receives that have more to ask for.
    pulling: VecDeque<RequestId>,
    pulled_bytes: u32,
    /// One-sided traffic that has not been answered.
    pub access_bytes: u32,
}

impl Flow {
    /// `peer` is below the world's size.
    #[inline]
    fn account(&mut self, peer: Rank) -> &mut Account {
        if self.accounts.len() <= peer as usize {
            self.accounts.resize(peer as usize + 1, Account::default());
        }
        &mut self.accounts[peer as usize]
    }

    pub fn regain_credit(&mut self, peer: Rank, amount: u32) {
        if let Some(account) = self.accounts.get_mut(peer as usize) {
            account.spent = account.spent.saturating_sub(amount);
        }
    }

    pub fn forget_ranks_from(&mut self, first: Rank) {
        self.accounts.truncate(first as usize);
    }
}

impl Session<'_> {
    /// Sends the message whole, if its size and the credit allow.
    #[inline(always)]
    pub fn send_eagerly(&mut self, message: &Outgoing) -> bool {
        let Outgoing {
            to,
            envelope,
            buffer,
        } = *message;
        if buffer.bytes > limits::EAGER_BYTES || to >= self.world.size() {
            return false;
        }
        let cost = buffer.bytes + MESSAGE_COST;
        let most_spent = self.world.credit - cost;
        if self.state.flow.account(to).spent > most_spent {
            self.read_mail();
        }
        let account = self.state.flow.account(to);
        if account.spent > most_spent {
            return false;
        }
        account.spent += cost;
        let payload = (self.state.datatypes).packed(self.memory, &buffer, 0, buffer.bytes);
        self.post_whole(to, envelope, &payload);
        true
    }

    pub fn offer(&mut self, send: RequestId, message: Outgoing) {
        self.set_work(send, Work::Offered { message, served: 0 });
        let (envelope, length) = (message.envelope, message.buffer.bytes);
        self.post(
            message.to,
            Packet::Offer {
                envelope,
                send,
                length,
            },
            &[],
        );
    }

    /// Mail that is still unread is younger than every held message, so it can wait.
    #[inline]
    pub fn receive(&mut self, receive: RequestId, pattern: Pattern, buffer: Buffer) {
        let queues = &mut self.state.queues;
        let held = queues.find(&pattern).map(|(ticket, _)| ticket);
        match held.and_then(|ticket| queues.take(ticket)) {
            Some(arrival) => self.accept(receive, buffer, arrival),
            None => {
                queues.post(pattern, receive);
                self.set_work(receive, Work::Posted { pattern, buffer });
            }
        }
    }

    pub fn accept(&mut self, receive: RequestId, buffer: Buffer, arrival: Arrival) {
        let Arrival { from, envelope, .. } = arrival;
        match arrival.body {
            Body::Whole(bytes) => self.accept_whole(receive, buffer, from, envelope, &bytes),
            Body::Offered { send, length } => {
                let pulling = Pulling {
                    from,
                    send,
                    buffer,
                    status: Status::received(envelope, length, buffer.bytes),
                    asked: 0,
                    landed: 0,
                };
                self.set_work(receive, Work::Pulling(pulling));
                self.state.flow.pulling.push_back(receive);
                self.pull_more();
            }
        }
    }

    #[inline]
    fn accept_whole(
        &mut self,
        receive: RequestId,
        buffer: Buffer,
        from: Rank,
        envelope: Envelope,
        payload: &[u8],
    ) {
        let status = self.take_whole(&buffer, from, envelope, payload);
        self.complete(receive, status);
    }

    /// Stores a message that was sent whole, and owes its sender the credit.
    #[inline(always)]
    pub fn take_whole(
        &mut self,
        buffer: &Buffer,
        from: Rank,
        envelope: Envelope,
        payload: &[u8],
    ) -> Status {
        let length = payload.len() as u32;
        self.effort.spend(length);
        (self.state.datatypes).unpack(self.memory, buffer, 0, payload);
        if from < self.world.size() {
            let owed = &mut self.state.flow.account(from).owed;
            *owed = owed.saturating_add(length + MESSAGE_COST);
            if *owed >= limits::CREDIT_BATCH {
                let amount = std::mem::take(owed);
                self.post(from, Packet::Credit { amount }, &[]);
            }
        }
        Status::received(envelope, length, buffer.bytes)
    }

    #[inline]
    fn take_receive(&mut self, from: Rank, envelope: &Envelope) -> Option<(RequestId, Buffer)> {
        let receive = self.state.queues.take_receive(from, envelope)?;
        match self.work(receive)? {
            Work::Posted { buffer, .. } => Some((receive, *buffer)),
            _ => None,
        }
    }

    fn hold(&mut self, arrival: Arrival) {
        self.state.queues.hold(arrival);
        self.changed = true;
    }

    #[inline]
    pub fn on_eager(&mut self, from: Rank, envelope: Envelope, payload: &[u8]) {
        match self.take_receive(from, &envelope) {
            Some((receive, buffer)) => self.accept_whole(receive, buffer, from, envelope, payload),
            None => self.hold(Arrival {
                from,
                envelope,
                body: Body::Whole(payload.to_vec()),
            }),
        }
    }

    pub fn on_offer(&mut self, from: Rank, envelope: Envelope, send: RequestId, length: u32) {
        let body = Body::Offered { send, length };
        let arrival = Arrival {
            from,
            envelope,
            body,
        };
        match self.take_receive(from, &envelope) {
            Some((receive, buffer)) => self.accept(receive, buffer, arrival),
            None => self.hold(arrival),
        }
    }

    fn pull_more(&mut self) {
        while self.state.flow.pulled_bytes <= limits::PULL_WINDOW - limits::PULL_BYTES
            && let Some(receive) = self.state.flow.pulling.pop_front()
        {
            let Some(Work::Pulling(pulling)) = self.work(receive) else {
                continue;
            };
            let (from, offset, total) = (pulling.from, pulling.asked, pulling.status.bytes);
            let length = total.saturating_sub(offset).min(limits::PULL_BYTES);
            let address = (pulling.buffer.run).map_or(0, |start| start.wrapping_add(offset));
            let send = pulling.send;
            pulling.asked += length;
            if pulling.asked < total {
                self.state.flow.pulling.push_back(receive);
            }
            self.state.flow.pulled_bytes += length + MESSAGE_COST;
            let pull = Pull {
                send,
                receive,
                offset,
                length,
                total,
                address,
            };
            self.post(from, Packet::Pull { pull }, &[]);
        }
    }

    pub fn on_pull(&mut self, from: Rank, pull: Pull) {
        let Pull {
            receive,
            offset,
            length,
            ..
        } = pull;
        let Some(Work::Offered { message, served }) = self.work(pull.send) else {
            return;
        };
        let buffer = message.buffer;
        let end = offset.saturating_add(length);
        if message.to != from || end > buffer.bytes || length > limits::PULL_BYTES {
            return;
        }
        *served = served.saturating_add(length);
        let is_done = *served >= pull.total;
        if length == 0 || self.copy_across(from, &pull, &buffer) {
            self.post(from, Packet::Landed { receive, length }, &[]);
        } else {
            let payload = (self.state.datatypes).packed(self.memory, &buffer, offset, length);
            let mut offset = offset;
            for part in payload.chunks(limits::DATA_BYTES) {
                self.post(from, Packet::Data { receive, offset }, part);
                offset += part.len() as u32;
            }
        }
        if is_done {
            self.complete(pull.send, Status::EMPTY);
        }
    }

    /// Writes the pulled bytes straight into the receiver's memory, if that is on this host.
    fn copy_across(&mut self, to: Rank, pull: &Pull, buffer: &Buffer) -> bool {
        let peer = self.world.local(to).filter(|_| pull.address != 0);
        let Some(memory) = peer.and_then(|peer| peer.memory.lock().clone()) else {
            return false;
        };
        let Some(target) = Cells(memory.cells()).range(pull.address, pull.length) else {
            return false;
        };
        (self.state.datatypes).pack(self.memory, buffer, pull.offset, target);
        self.effort.spend(pull.length);
        true
    }

    pub fn on_data(&mut self, from: Rank, receive: RequestId, offset: u32, payload: &[u8]) {
        if let Some(Work::Pulling(pulling)) = self.work(receive)
            && pulling.from == from
        {
            let buffer = pulling.buffer;
            (self.state.datatypes).unpack(self.memory, &buffer, offset, payload);
            self.count_landed(from, receive, offset, payload.len() as u32);
        }
    }

    pub fn on_landed(&mut self, from: Rank, receive: RequestId, length: u32) {
        self.count_landed(from, receive, 0, length);
    }

    fn count_landed(&mut self, from: Rank, receive: RequestId, offset: u32, length: u32) {
        let Some(Work::Pulling(pulling)) = self.work(receive) else {
            return;
        };
        if pulling.from != from {
            return;
        }
        pulling.landed = pulling.landed.saturating_add(length);
        if pulling.landed >= pulling.status.bytes {
            let status = pulling.status;
            self.complete(receive, status);
        }
        // The first part of each pull repays what the pull itself has cost.
        let cost = MESSAGE_COST * u32::from(offset.is_multiple_of(limits::PULL_BYTES));
        let pulled = &mut self.state.flow.pulled_bytes;
        *pulled = pulled.saturating_sub(length).saturating_sub(cost);
        self.pull_more();
    }

    pub fn on_withdraw(&mut self, from: Rank, context: u64, send: RequestId) {
        if let Some(ticket) = self.state.queues.find_offer(context, from, send) {
            self.state.queues.take(ticket);
            self.post(from, Packet::Withdrawn { send }, &[]);
        }
    }

    pub fn on_withdrawn(&mut self, from: Rank, send: RequestId) {
        if matches!(self.work(send), Some(Work::Offered { message, .. }) if message.to == from) {
            self.complete(send, Status::CANCELLED);
        }
    }
}

impl Status {
    #[inline]
    pub fn received(envelope: Envelope, length: u32, room: u32) -> Self {
        Self {
            source: envelope.source as i32,
            tag: envelope.tag,
            error: if length > room {
                Class::TRUNCATE
            } else {
                Class::SUCCESS
            },
            cancelled: false,
            bytes: length.min(room),
        }
    }
}
