//! Receives that wait for a message, and messages that wait for a receive. Each is matched with
//! the oldest of the other kind that fits, which keeps a sender's messages in order.

use crate::limits;
use crate::packet::Envelope;
use crate::request::Requests;
use crate::saved::{self, Arrival, Body, Pattern, RequestId, Ticket, Work};
use crate::slab::Slab;
use rove_abi::Rank;
use rove_abi::mpi::{Class, Status};
use rove_saved::{Invalid, ensure};
use std::collections::BTreeSet;

/// Of a message of `length` bytes, in a buffer that has `room`.
#[inline]
pub fn status(envelope: Envelope, length: usize, room: usize) -> Status {
    Status {
        source: envelope.source as i32,
        tag: envelope.tag,
        error: Class::TRUNCATE
            .unless(length <= room)
            .err()
            .unwrap_or_default(),
        cancelled: false,
        bytes: length.min(room),
    }
}

impl Pattern {
    /// For a step of the collective whose messages have this envelope.
    #[inline]
    pub fn of_collective(from: Rank, envelope: &Envelope) -> Self {
        Self {
            context: envelope.context,
            from: Some(from),
            tag: Some(envelope.tag),
        }
    }

    #[inline]
    pub fn accepts(&self, from: Rank, envelope: &Envelope) -> bool {
        self.context == envelope.context
            && self.from.is_none_or(|wanted| wanted == from)
            && self.tag.is_none_or(|wanted| wanted == envelope.tag)
    }
}

impl Arrival {
    pub fn new(from: Rank, envelope: Envelope, body: Body) -> Self {
        Self {
            from,
            envelope,
            body,
        }
    }

    pub fn length(&self) -> usize {
        match &self.body {
            Body::Whole(bytes) => bytes.len(),
            Body::Offered { length, .. } => *length,
        }
    }
}

#[derive(Default)]
pub struct Queues {
    waiting: saved::Queues,
    /// Messages that a matched probe has taken.
    claimed: Slab<Arrival>,
}

impl Queues {
    pub fn save(&self) -> (saved::Queues, saved::Slab<Arrival>) {
        (self.waiting.clone(), self.claimed.save())
    }

    pub fn restore(
        waiting: saved::Queues,
        claimed: saved::Slab<Arrival>,
        requests: &Requests,
    ) -> Result<Self, Invalid> {
        let mut posted = Vec::from(waiting.posted.clone());
        posted.sort_by_key(|&(_, id)| id);
        let receives = requests
            .iter()
            .filter_map(|(id, request)| match request.work {
                Work::Posted { pattern, .. } => Some((pattern, id)),
                _ => None,
            });
        ensure(
            receives.eq(posted),
            "its posted receives are not those of its requests",
        )?;

        let mut by_sender = BTreeSet::new();
        for (&(context, number), arrival) in &waiting.unexpected {
            let fits = context == arrival.envelope.context && number < waiting.arrivals;
            ensure(fits, "a waiting message is filed in the wrong place")?;
            by_sender.insert((context, arrival.from, number));
        }
        let fits = by_sender == waiting.by_sender && waiting.arrivals < u64::MAX / 2;
        ensure(fits, "the index of its waiting messages is wrong")?;
        let claimed = Slab::restore(claimed)?;
        Ok(Self { waiting, claimed })
    }

    /// Takes a message out of matching. Returns the index by which it can be received.
    pub fn claim(&mut self, ticket: Ticket) -> Result<u32, Class> {
        Class::NO_MEM.unless(self.claimed.len() < limits::OBJECTS)?;
        let arrival = self.take(ticket).ok_or(Class::INTERN)?;
        Ok(self.claimed.insert(arrival))
    }

    pub fn take_claimed(&mut self, index: u32) -> Option<Arrival> {
        self.claimed.remove(index)
    }

    #[inline]
    pub fn post(&mut self, pattern: Pattern, receive: RequestId) {
        self.waiting.posted.push_back((pattern, receive));
    }

    pub fn unpost(&mut self, receive: RequestId) {
        self.waiting.posted.retain(|&(_, posted)| posted != receive);
    }

    /// Whether a receive has been posted for such a message.
    #[inline]
    pub fn expects(&self, from: Rank, envelope: &Envelope) -> bool {
        (self.waiting.posted.iter()).any(|(pattern, _)| pattern.accepts(from, envelope))
    }

    #[inline]
    pub fn take_receive(&mut self, from: Rank, envelope: &Envelope) -> Option<RequestId> {
        let mut posted = self.waiting.posted.iter();
        let taken = match posted.position(|(pattern, _)| pattern.accepts(from, envelope))? {
            0 => self.waiting.posted.pop_front(),
            index => self.waiting.posted.remove(index),
        };
        taken.map(|(_, receive)| receive)
    }

    pub fn hold(&mut self, arrival: Arrival) {
        let (context, number) = (arrival.envelope.context, self.waiting.arrivals);
        self.waiting.arrivals += 1;
        self.waiting
            .by_sender
            .insert((context, arrival.from, number));
        self.waiting.unexpected.insert((context, number), arrival);
    }

    fn sent_by(&self, context: u64, from: Rank) -> impl Iterator<Item = (&Ticket, &Arrival)> {
        let saved::Queues {
            by_sender,
            unexpected,
            ..
        } = &self.waiting;
        let numbers = by_sender.range((context, from, 0)..=(context, from, u64::MAX));
        numbers.filter_map(move |&(_, _, number)| unexpected.get_key_value(&(context, number)))
    }

    #[inline]
    pub fn find(&self, pattern: &Pattern) -> Option<(Ticket, &Arrival)> {
        if self.waiting.unexpected.is_empty() {
            return None;
        }
        let context = pattern.context;
        let fits = |(_, arrival): &(_, &Arrival)| pattern.accepts(arrival.from, &arrival.envelope);
        let all = (context, 0)..=(context, u64::MAX);
        let found = match pattern.from {
            Some(from) => self.sent_by(context, from).find(fits),
            None => self.waiting.unexpected.range(all).find(fits),
        };
        found.map(|(&ticket, arrival)| (ticket, arrival))
    }

    pub fn find_offer(&self, context: u64, from: Rank, offer: RequestId) -> Option<Ticket> {
        let found = self.sent_by(context, from).find(
            |(_, arrival)| matches!(arrival.body, Body::Offered { send, .. } if send == offer),
        );
        found.map(|(&ticket, _)| ticket)
    }

    pub fn take(&mut self, ticket: Ticket) -> Option<Arrival> {
        let arrival = self.waiting.unexpected.remove(&ticket)?;
        self.waiting
            .by_sender
            .remove(&(ticket.0, arrival.from, ticket.1));
        Some(arrival)
    }
}
