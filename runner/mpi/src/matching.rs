//! Receives that wait for a message, and messages that wait for a receive. Each is matched with
//! the oldest of the other kind that fits, which keeps a sender's messages in order.

use crate::Rank;
use crate::packet::Envelope;
use crate::request::RequestId;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// What a receive or a probe accepts. `None` is a wildcard.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Pattern {
    pub context: u64,
    pub from: Option<Rank>,
    pub tag: Option<i32>,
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

#[derive(Clone, Serialize, Deserialize)]
pub struct Arrival {
    pub from: Rank,
    pub envelope: Envelope,
    pub body: Body,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Body {
    Whole(#[serde(with = "serde_bytes")] Vec<u8>),
    Offered { send: RequestId, length: u32 },
}

impl Arrival {
    pub fn length(&self) -> u32 {
        match &self.body {
            Body::Whole(bytes) => bytes.len() as u32,
            Body::Offered { length, .. } => *length,
        }
    }
}

/// A waiting message's context, and its number in the order of arrival.
pub type Ticket = (u64, u64);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Queues {
    posted: VecDeque<(Pattern, RequestId)>,
    unexpected: BTreeMap<Ticket, Arrival>,
    /// The same by sender, so that one sender's flood does not slow receives from another.
    by_sender: BTreeSet<(u64, Rank, u64)>,
    arrivals: u64,
}

impl Queues {
    #[inline]
    pub fn post(&mut self, pattern: Pattern, receive: RequestId) {
        self.posted.push_back((pattern, receive));
    }

    pub fn unpost(&mut self, receive: RequestId) {
        self.posted.retain(|&(_, posted)| posted != receive);
    }

    /// Whether a receive has been posted for such a message.
    #[inline]
    pub fn expects(&self, from: Rank, envelope: &Envelope) -> bool {
        (self.posted.iter()).any(|(pattern, _)| pattern.accepts(from, envelope))
    }

    #[inline]
    pub fn take_receive(&mut self, from: Rank, envelope: &Envelope) -> Option<RequestId> {
        let mut posted = self.posted.iter();
        let taken = match posted.position(|(pattern, _)| pattern.accepts(from, envelope))? {
            0 => self.posted.pop_front(),
            index => self.posted.remove(index),
        };
        taken.map(|(_, receive)| receive)
    }

    pub fn hold(&mut self, arrival: Arrival) {
        let (context, number) = (arrival.envelope.context, self.arrivals);
        self.arrivals += 1;
        self.by_sender.insert((context, arrival.from, number));
        self.unexpected.insert((context, number), arrival);
    }

    fn sent_by(&self, context: u64, from: Rank) -> impl Iterator<Item = (&Ticket, &Arrival)> {
        let numbers = (self.by_sender).range((context, from, 0)..=(context, from, u64::MAX));
        numbers.filter_map(move |&(_, _, number)| self.unexpected.get_key_value(&(context, number)))
    }

    #[inline]
    pub fn find(&self, pattern: &Pattern) -> Option<(Ticket, &Arrival)> {
        if self.unexpected.is_empty() {
            return None;
        }
        let context = pattern.context;
        let fits = |(_, arrival): &(_, &Arrival)| pattern.accepts(arrival.from, &arrival.envelope);
        let found = match pattern.from {
            Some(from) => self.sent_by(context, from).find(fits),
            None => (self.unexpected.range((context, 0)..=(context, u64::MAX))).find(fits),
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
        let arrival = self.unexpected.remove(&ticket)?;
        self.by_sender.remove(&(ticket.0, arrival.from, ticket.1));
        Some(arrival)
    }
}
