//! Work on one rank under its lock: reading its mail, and sending packets.
//!
//! A thread *waits* for a rank's lock only while it holds no other; any further lock it only
//! tries. So no two threads wait for each other.
//!
//! A rank that computes reads no mail. Whoever sends it an urgent packet therefore reads its mail
//! for it, after leaving the session ([`World::follow_up`]). If the lock is taken, or the call has
//! worked long enough, the duty becomes an errand: a letter to the sender itself, which is saved
//! like any other, and keeps the sender from sleeping.

use crate::cells::Cells;
use crate::inbox::{SLOT_BYTES, SLOTS};
use crate::packet::{Envelope, Packet};
use crate::state::State;
use crate::world::{Core, Local};
use crate::{Platform, Rank, World, limits};
use parking_lot::MutexGuard;
use std::sync::atomic::Ordering::{Relaxed, Release};

/// What one step of a call has done, and has left to do.
#[derive(Default)]
pub struct Effort {
    bytes: u64,
    /// A rank with urgent mail, and the rank that sent it.
    duties: Vec<(Rank, Rank)>,
}

impl Effort {
    #[inline]
    pub fn spend(&mut self, bytes: u32) {
        self.bytes += u64::from(bytes) + u64::from(limits::MESSAGE_COST);
    }

    #[inline]
    pub fn is_spent(&self) -> bool {
        self.bytes >= limits::EFFORT_BYTES
    }
}

pub struct Session<'a> {
    pub world: &'a World,
    pub local: &'a Local,
    pub state: &'a mut State,
    pub memory: Cells<'a>,
    pub effort: &'a mut Effort,
    pub has_ended: bool,
    /// A waiting call of this rank may now be able to finish.
    pub changed: bool,
    host: &'a dyn Platform,
    is_nested: bool,
}

impl World {
    #[inline(always)]
    pub(crate) fn enter<T>(
        &self,
        local: &Local,
        mut core: MutexGuard<Core>,
        host: &dyn Platform,
        effort: &mut Effort,
        work: impl FnOnce(&mut Session) -> T,
    ) -> T {
        let Core { state, memory } = &mut *core;
        let mut session = Session {
            world: self,
            local,
            state,
            memory: Cells(memory.as_ref().map_or(&[], |memory| memory.cells())),
            effort,
            has_ended: memory.is_none(),
            changed: false,
            host,
            is_nested: false,
        };
        let result = work(&mut session);
        session.announce();
        result
    }

    /// Reads the mail of the ranks that `caller`'s sessions have sent urgent packets.
    #[inline(always)]
    pub(crate) fn follow_up(&self, caller: Rank, host: &dyn Platform, effort: &mut Effort) {
        if !effort.duties.is_empty() {
            self.do_duties(caller, host, effort);
        }
    }

    fn do_duties(&self, caller: Rank, host: &dyn Platform, effort: &mut Effort) {
        while let Some((peer, sender)) = effort.duties.pop() {
            let local = self.own(peer);
            if !local.inbox.has_letters() {
                continue;
            }
            if !effort.is_spent()
                && let Some(core) = local.core.try_lock()
            {
                self.enter(local, core, host, effort, |session| session.read_mail());
                continue;
            }
            // The caller's own transfer may be queued behind this one.
            for rank in [Some(sender), (caller != sender).then_some(caller)] {
                if let Some(rank) = rank.filter(|&rank| rank != peer) {
                    (self.own(rank).inbox).push(rank, Packet::Errand { peer }, &[], host);
                }
            }
        }
    }
}

impl Session<'_> {
    #[inline]
    pub fn rank(&self) -> Rank {
        self.local.rank
    }

    /// Tells the rank's waiting threads of any change.
    #[inline]
    pub fn announce(&mut self) {
        if std::mem::take(&mut self.changed) {
            let epoch = &self.local.epoch;
            epoch.store(epoch.load(Relaxed) + 1, Release);
            if std::mem::take(&mut self.state.has_sleepers) {
                self.local.inbox.wake(self.host);
            }
        }
    }

    #[inline]
    pub fn post(&mut self, to: Rank, packet: Packet, payload: &[u8]) {
        let from = self.rank();
        self.effort.spend(payload.len() as u32);
        let Some(peer) = self.world.local(to) else {
            // A rank beyond the last has left the world, and is owed nothing.
            if to < self.world.size() {
                self.host.send(to, packet.encode(from).bytes(), payload);
            }
            return;
        };
        if payload.len() > SLOT_BYTES && self.hand_over(peer, packet, payload) {
            return;
        }
        peer.inbox.push(from, packet, payload, self.host);
        if packet.is_urgent() {
            self.add_duty(to);
        }
    }

    /// As [`Self::post`], without a call if the message fits a ring on this host.
    #[inline(always)]
    pub fn post_whole(&mut self, to: Rank, envelope: Envelope, payload: &[u8]) {
        let packet = Packet::Eager { envelope };
        let Some(peer) = self.world.local(to).filter(|_| payload.len() <= SLOT_BYTES) else {
            return self.post(to, packet, payload);
        };
        peer.inbox.push(self.rank(), packet, payload, self.host);
        self.effort.spend(payload.len() as u32);
    }

    fn add_duty(&mut self, peer: Rank) {
        let duty = (peer, self.rank());
        if !self.effort.duties.contains(&duty) {
            self.effort.duties.push(duty);
        }
    }

    /// Saves the copy into the inbox, if the peer's lock is free.
    fn hand_over(&mut self, peer: &Local, packet: Packet, payload: &[u8]) -> bool {
        let Some(core) = (!self.is_nested).then(|| peer.core.try_lock()).flatten() else {
            return false;
        };
        let from = self.rank();
        (self.world).enter(peer, core, self.host, self.effort, |session| {
            session.is_nested = true;
            session.read_mail();
            session.handle(from, packet, payload);
        });
        true
    }

    /// Handles at least all the mail that was there before this call.
    #[inline]
    pub fn read_mail(&mut self) {
        if self.local.inbox.has_mail() {
            self.read_present_mail();
        }
    }

    fn read_present_mail(&mut self) {
        let inbox = &self.local.inbox;
        let has_letters = inbox.has_letters();
        for _ in 0..SLOTS {
            let Some(small) = inbox.pop_small() else {
                break;
            };
            self.on_eager(small.from, small.envelope, small.payload());
        }
        if has_letters {
            for letter in inbox.take_letters() {
                self.handle(letter.from, letter.packet, &letter.payload);
            }
        }
    }

    /// Ignores what does not fit the rank's state, such as data that nobody has asked for.
    pub fn handle(&mut self, from: Rank, packet: Packet, payload: &[u8]) {
        self.effort.spend(payload.len() as u32);
        match packet {
            Packet::Knock {} => self.on_knock(from),
            _ if self.has_ended => {}
            Packet::Eager { envelope } => self.on_eager(from, envelope, payload),
            Packet::Credit { amount } => self.state.flow.regain_credit(from, amount),
            Packet::Offer {
                envelope,
                send,
                length,
            } => self.on_offer(from, envelope, send, length),
            Packet::Pull { pull } => self.on_pull(from, pull),
            Packet::Data { receive, offset } => self.on_data(from, receive, offset, payload),
            Packet::Landed { receive, length } => self.on_landed(from, receive, length),
            Packet::Withdraw { context, send } => self.on_withdraw(from, context, send),
            Packet::Withdrawn { send } => self.on_withdrawn(from, send),
            Packet::Access { piece } => self.on_access(from, piece, payload),
            Packet::Answer {
                request,
                offset,
                length,
                error,
            } => self.on_answer(request, offset, length, error, payload),
            Packet::Lock {
                context,
                request,
                exclusive,
            } => self.on_lock(from, context, request, exclusive),
            Packet::Unlock { context, request } => self.on_unlock(from, context, request),
            Packet::Verdict { admitted } => self.on_verdict(admitted),
            Packet::Committed {} => self.on_committed(),
            Packet::Errand { peer } if self.world.local(peer).is_some() => self.add_duty(peer),
            Packet::Errand { peer } => self.post(peer, Packet::Nudge {}, &[]),
            Packet::Nudge {} => {}
        }
    }

    /// Does what the rank can do without waiting.
    #[inline]
    pub fn progress(&mut self) {
        self.read_mail();
        self.advance_schedules();
    }

    /// For calls that do not wait. They leave small messages in the ring while nothing depends on
    /// them, since the receive that spares them a stay in the queues may be the next call.
    #[inline]
    pub fn progress_lazily(&mut self) {
        if self.local.inbox.has_letters() || self.state.schedules.are_running() {
            self.progress();
        }
    }
}
