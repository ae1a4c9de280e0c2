//! A rank's way to others while its lock is held: packets to ranks, and wake-ups to its threads.
//!
//! A thread *waits* for a rank's lock only while it holds no other; any further lock it only
//! tries. So no two threads wait for each other.
//!
//! A rank that computes reads no mail. Whoever sends it an urgent packet therefore reads its mail
//! for it, after leaving its own session ([`Effort::follow_up`]). If the lock is taken, or the call
//! has worked long enough, the sender leaves itself a [`Packet::FollowUp`], which is saved like any
//! other mail, and keeps the sender from sleeping.

use crate::inbox::{Inbox, SLOT_BYTES};
use crate::packet::{Envelope, Packet};
use crate::session::Session;
use crate::world::Local;
use crate::{Platform, World, limits};
use rove_abi::{Rank, ThreadId};
use rove_memory::Source;
use std::sync::atomic::Ordering::{Relaxed, Release};

/// What one step of a call has done, on however many ranks, and has left to do.
#[derive(Default)]
pub struct Effort {
    bytes: usize,
    /// A rank with urgent mail, and the rank that sent it.
    follow_ups: Vec<(Rank, Rank)>,
}

impl Effort {
    #[inline]
    fn is_spent(&self) -> bool {
        self.bytes >= limits::EFFORT_BYTES
    }

    /// Reads the mail of the ranks that `caller`'s sessions have sent urgent packets.
    #[inline(always)]
    pub fn follow_up(&mut self, world: &World, platform: &dyn Platform, caller: Rank) {
        if !self.follow_ups.is_empty() {
            self.read_others_mail(world, platform, caller);
        }
    }

    fn read_others_mail(&mut self, world: &World, platform: &dyn Platform, caller: Rank) {
        while let Some((peer, sender)) = self.follow_ups.pop() {
            let local = world.own(peer);
            if !local.inbox.has_queued() {
                continue;
            }
            if !self.is_spent()
                && let Some(locked) = local.locked.try_lock()
            {
                Session::enter(world, platform, local, locked, self, |it| it.read_mail());
                continue;
            }
            // The caller's own transfer may be queued behind this one.
            for rank in [Some(sender), (caller != sender).then_some(caller)] {
                if let Some(rank) = rank.filter(|&rank| rank != peer) {
                    let (inbox, packet) = (&world.own(rank).inbox, Packet::FollowUp { peer });
                    inbox.push(rank, packet, Source::default(), platform);
                }
            }
        }
    }
}

pub struct Endpoint<'a> {
    world: &'a World,
    platform: &'a dyn Platform,
    local: &'a Local,
    effort: &'a mut Effort,
    has_sleepers: &'a mut bool,
    has_changed: bool,
    is_nested: bool,
}

impl<'a> Endpoint<'a> {
    #[inline(always)]
    pub fn new(
        world: &'a World,
        platform: &'a dyn Platform,
        local: &'a Local,
        effort: &'a mut Effort,
        has_sleepers: &'a mut bool,
    ) -> Self {
        Self {
            world,
            platform,
            local,
            effort,
            has_sleepers,
            has_changed: false,
            is_nested: false,
        }
    }

    #[inline]
    pub fn world(&self) -> &'a World {
        self.world
    }

    #[inline]
    pub fn rank(&self) -> Rank {
        self.local.rank
    }

    #[inline]
    pub fn inbox(&self) -> &'a Inbox {
        &self.local.inbox
    }

    /// Counts the work of copying or combining about so many bytes.
    #[inline]
    pub fn spend(&mut self, bytes: usize) {
        self.effort.bytes += bytes + limits::MESSAGE_COST;
    }

    #[inline]
    pub fn is_spent(&self) -> bool {
        self.effort.is_spent()
    }

    /// A waiting call of this rank may now be able to finish.
    #[inline]
    pub fn note_change(&mut self) {
        self.has_changed = true;
    }

    #[inline]
    pub fn has_changed(&self) -> bool {
        self.has_changed
    }

    /// Tells the rank's waiting threads of any change.
    #[inline]
    pub fn announce(&mut self) {
        if std::mem::take(&mut self.has_changed) {
            let epoch = &self.local.epoch;
            epoch.store(epoch.load(Relaxed) + 1, Release);
            if std::mem::take(self.has_sleepers) {
                self.local.inbox.wake(self.platform);
            }
        }
    }

    /// Returns the epoch that the next change will end. That change, or mail, wakes the `sleeper`.
    #[inline]
    pub fn begin_wait(&mut self, sleeper: Option<ThreadId>) -> u64 {
        self.announce();
        if let Some(sleeper) = sleeper {
            *self.has_sleepers = true;
            self.local.inbox.add_sleeper(sleeper);
        }
        self.local.epoch.load(Relaxed)
    }

    /// Sends a packet that has no payload.
    #[inline]
    pub fn tell(&mut self, to: Rank, packet: Packet) {
        self.post(to, packet, Source::default());
    }

    #[inline]
    pub fn post(&mut self, to: Rank, packet: Packet, payload: Source) {
        let from = self.rank();
        self.spend(payload.len());
        let Some(peer) = self.world.local(to) else {
            // A rank beyond the last has left the world, and is owed nothing.
            if self.world.has(to) {
                let header = packet.encode(from, self.world.width());
                self.platform.send(to, header.bytes(), payload);
            }
            return;
        };
        if payload.len() > SLOT_BYTES && self.hand_over(peer, packet, payload) {
            return;
        }
        peer.inbox.push(from, packet, payload, self.platform);
        if packet.is_urgent() {
            self.follow_up_on(to);
        }
    }

    /// As [`Self::post`], without a call if the message fits a ring on this host.
    #[inline(always)]
    pub fn post_whole(&mut self, to: Rank, envelope: Envelope, payload: Source) {
        let packet = Packet::Eager { envelope };
        let Some(peer) = self.world.local(to).filter(|_| payload.len() <= SLOT_BYTES) else {
            return self.post(to, packet, payload);
        };
        peer.inbox.push(self.rank(), packet, payload, self.platform);
        self.spend(payload.len());
    }

    /// Sees to it that the peer reads its mail soon.
    pub fn follow_up_on(&mut self, peer: Rank) {
        let follow_up = (peer, self.rank());
        if self.world.local(peer).is_none() {
            self.tell(peer, Packet::ReadMail {});
        } else if !self.effort.follow_ups.contains(&follow_up) {
            self.effort.follow_ups.push(follow_up);
        }
    }

    /// Saves the copy into the inbox, if the peer's lock is free.
    fn hand_over(&mut self, peer: &Local, packet: Packet, payload: Source) -> bool {
        let Some(locked) = (!self.is_nested).then(|| peer.locked.try_lock()).flatten() else {
            return false;
        };
        let (world, from) = (self.world, self.rank());
        Session::enter(world, self.platform, peer, locked, self.effort, |session| {
            session.cx.endpoint.is_nested = true;
            session.read_mail();
            session.handle(from, packet, payload);
        });
        true
    }
}
