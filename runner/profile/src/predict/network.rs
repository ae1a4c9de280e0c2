//! How messages travel in a replay, by the protocol of `runner/mpi`.
//!
//! A small message leaves at once. A large one is offered, and leaves when its receiver has asked
//! for it. Each host has one way out and one way in, which carry one message at a time.

use super::agenda::Agenda;
use super::machine::{Link, Machine};
use super::replay::Event;
use super::trace::Message;

pub const EAGER_BYTES: f64 = 64.0 * 1024.0;
/// A receiver asks for at most this much in one round trip.
const PULL_WINDOW_BYTES: f64 = 2.0 * 1024.0 * 1024.0;

/// What has just happened to a message.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Offered,
    Pulled,
    /// Its first byte has reached the receiver's host.
    Reached,
    Landed,
}

#[derive(Clone, Copy, Default)]
struct Progress {
    is_posted: bool,
    is_offered: bool,
    has_landed: bool,
}

pub struct Network<'a> {
    machine: &'a Machine,
    /// Of one period. Ids go on counting through the later ones.
    messages: &'a [Message],
    progress: Vec<Progress>,
    /// By host, until when its way out and its way in are taken.
    ways: Vec<[f64; 2]>,
}

impl<'a> Network<'a> {
    pub fn new(machine: &'a Machine, messages: &'a [Message], periods: usize) -> Self {
        Self {
            machine,
            messages,
            progress: vec![Progress::default(); messages.len() * periods],
            ways: vec![[0.0; 2]; machine.hosts.len()],
        }
    }

    fn message(&self, id: u32) -> &'a Message {
        &self.messages[id as usize % self.messages.len()]
    }

    /// None within a host.
    fn hosts(&self, message: &Message) -> Option<[usize; 2]> {
        let [from, to] = [message.from, message.to].map(|it| self.machine.placement[it as usize]);
        (from != to).then_some([from, to])
    }

    fn link(&self, message: &Message) -> Link {
        match self.hosts(message) {
            Some([from, to]) => (self.machine.hosts[from].link).worse(self.machine.hosts[to].link),
            None => self.machine.within,
        }
    }

    /// What a message takes of its sender's core. Within a host, that makes the copy.
    pub fn sending_seconds(&self, id: u32) -> f64 {
        let message = self.message(id);
        let copied = self.hosts(message).map_or(message.bytes, |_| 0.0);
        self.receiving_seconds(id) + message.count * copied / self.machine.within.bytes_per_second
    }

    pub fn lingering_seconds(&self, id: u32) -> f64 {
        let message = self.message(id);
        message.count * self.link(message).linger_seconds
    }

    pub fn receiving_seconds(&self, id: u32) -> f64 {
        let message = self.message(id);
        message.count * self.link(message).cpu_seconds
    }

    /// Returns whether the sender must wait for it.
    pub fn send(&mut self, id: u32, agenda: &mut Agenda<Event>) -> bool {
        let is_large = self.message(id).bytes > EAGER_BYTES;
        match is_large {
            true => self.signal(id, Stage::Offered, agenda),
            false => self.transmit(id, agenda),
        }
        is_large
    }

    /// Returns whether the receiver must wait for it.
    pub fn receive(&mut self, id: u32, agenda: &mut Agenda<Event>) -> bool {
        self.progress[id as usize].is_posted = true;
        if self.progress[id as usize].is_offered {
            self.signal(id, Stage::Pulled, agenda);
        }
        !self.progress[id as usize].has_landed
    }

    /// Returns the rank, if any, that need wait for this message no longer.
    pub fn proceed(&mut self, id: u32, stage: Stage, agenda: &mut Agenda<Event>) -> Option<u32> {
        let (message, progress) = (self.message(id), &mut self.progress[id as usize]);
        match stage {
            Stage::Offered if progress.is_posted => self.signal(id, Stage::Pulled, agenda),
            Stage::Offered => progress.is_offered = true,
            Stage::Pulled => {
                self.transmit(id, agenda);
                return Some(message.from);
            }
            Stage::Reached => {
                let host = self.machine.placement[message.to as usize];
                let delay = self.occupy(host, 1, message, agenda.now);
                let passing = self.passing_seconds(message);
                agenda.after(delay + passing, Event::Message(id, Stage::Landed));
            }
            Stage::Landed => {
                progress.has_landed = true;
                return progress.is_posted.then_some(message.to);
            }
        }
        None
    }

    fn signal(&self, id: u32, stage: Stage, agenda: &mut Agenda<Event>) {
        let message = self.message(id);
        let seconds = message.trips * self.link(message).latency_seconds;
        agenda.after(seconds, Event::Message(id, stage));
    }

    fn transmit(&mut self, id: u32, agenda: &mut Agenda<Event>) {
        let message = self.message(id);
        let flight = message.trips * self.link(message).flight_seconds();
        match self.hosts(message) {
            Some([from, _]) => {
                let delay = self.occupy(from, 0, message, agenda.now);
                agenda.after(delay + flight, Event::Message(id, Stage::Reached));
            }
            None => agenda.after(flight, Event::Message(id, Stage::Landed)),
        }
    }

    /// From its first byte to its last.
    fn passing_seconds(&self, message: &Message) -> f64 {
        let link = self.link(message);
        let further_windows = ((message.bytes / PULL_WINDOW_BYTES).ceil() - 1.0).max(0.0);
        let asking = further_windows * 2.0 * link.latency_seconds;
        message.count * (message.bytes / link.bytes_per_second).max(asking)
    }

    /// Takes a host's way for a message, and returns how long it must first wait for it.
    fn occupy(&mut self, host: usize, way: usize, message: &Message, now: f64) -> f64 {
        let start = self.ways[host][way].max(now);
        let rate = self.machine.hosts[host].link.bytes_per_second;
        self.ways[host][way] = start + message.count * message.bytes / rate;
        start - now
    }
}
