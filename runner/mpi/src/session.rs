//! One step on a rank, under its lock. A session lends the rank's parts out one by one, and hands
//! each packet to the part that it is for.

use crate::access::{self, Accesses};
use crate::collective::{KeptPlans, Schedules};
use crate::communicator::Communicators;
use crate::context::Context;
use crate::endpoint::{Effort, Endpoint};
use crate::inbox::SLOTS;
use crate::membership::Membership;
use crate::packet::Packet;
use crate::saved::Claim;
use crate::transfer::{self, Transfers};
use crate::window::Windows;
use crate::world::{Local, Locked};
use crate::{Platform, World};
use parking_lot::MutexGuard;
use rove_abi::Rank;
use rove_memory::Source;

pub struct Session<'a> {
    pub cx: Context<'a>,
    pub membership: &'a mut Membership,
    pub communicators: &'a mut Communicators,
    pub transfers: &'a mut Transfers,
    pub schedules: &'a mut Schedules,
    pub plans: &'a mut KeptPlans,
    pub windows: &'a mut Windows,
    pub accesses: &'a mut Accesses,
    has_ended: bool,
}

impl Session<'_> {
    #[inline(always)]
    pub fn enter<T>(
        world: &World,
        platform: &dyn Platform,
        local: &Local,
        mut locked: MutexGuard<Locked>,
        effort: &mut Effort,
        work: impl FnOnce(&mut Session) -> T,
    ) -> T {
        let Locked {
            state,
            memory,
            has_sleepers,
        } = &mut *locked;
        let mut session = Session {
            cx: Context {
                requests: &mut state.requests,
                datatypes: &mut state.datatypes,
                allowance: &mut state.allowance,
                memory: memory.as_ref().map(|it| it.view()).unwrap_or_default(),
                endpoint: Endpoint::new(world, platform, local, effort, has_sleepers),
            },
            membership: &mut state.membership,
            communicators: &mut state.communicators,
            transfers: &mut state.transfers,
            schedules: &mut state.schedules,
            plans: &mut state.plans,
            windows: &mut state.windows,
            accesses: &mut state.accesses,
            has_ended: memory.is_none(),
        };
        let result = work(&mut session);
        session.cx.endpoint.announce();
        result
    }

    /// Handles at least all the mail that was there before this call.
    #[inline]
    pub fn read_mail(&mut self) {
        if self.cx.endpoint.inbox().has_mail() {
            self.read_present_mail();
        }
    }

    fn read_present_mail(&mut self) {
        let inbox = self.cx.endpoint.inbox();
        let has_queued = inbox.has_queued();
        for _ in 0..SLOTS {
            let Some(small) = inbox.pop_small() else {
                break;
            };
            (self.transfers).on_eager(&mut self.cx, small.from, small.envelope, small.payload());
        }
        if has_queued {
            for queued in inbox.take_queued() {
                self.handle(queued.from, queued.packet, queued.payload[..].into());
            }
        }
    }

    /// Ignores what does not fit the rank's state, such as data that nobody has asked for.
    pub fn handle(&mut self, from: Rank, packet: Packet, payload: Source) {
        let (cx, transfers, windows) = (&mut self.cx, &mut *self.transfers, &mut *self.windows);
        let membership = &mut *self.membership;
        cx.endpoint.spend(payload.len());
        match packet {
            Packet::Join {} => membership.on_join(&mut cx.endpoint, from, self.has_ended),
            _ if self.has_ended => {}
            Packet::Eager { envelope } => transfers.on_eager(cx, from, envelope, payload),
            Packet::Credit { amount } => transfers.on_credit(from, amount),
            Packet::Offer(offer) => transfers.on_offer(cx, from, offer),
            Packet::Pull { pull } => transfer::on_pull(cx, from, pull),
            Packet::Data { receive, offset } => {
                transfers.on_data(cx, from, receive, offset, payload)
            }
            Packet::Landed { receive, length } => transfers.on_landed(cx, from, receive, 0, length),
            Packet::Withdraw { context, send } => transfers.on_withdraw(cx, from, context, send),
            Packet::Withdrawn { send } => transfer::on_withdrawn(cx, from, send),
            Packet::Access { piece } => access::on_piece(cx, windows, from, piece, payload),
            Packet::Answer(answer) => self.accesses.on_answer(cx, windows, answer, payload),
            Packet::Lock {
                context,
                request,
                exclusive,
            } => {
                let claim = Claim {
                    from,
                    request,
                    exclusive,
                };
                windows.on_lock(&mut cx.endpoint, context, claim);
            }
            Packet::Unlock { context, request } => {
                windows.on_unlock(&mut cx.endpoint, from, context, request)
            }
            Packet::Admission { admitted } => membership.on_admission(&mut cx.endpoint, admitted),
            Packet::Committed {} => membership.on_committed(&mut cx.endpoint),
            Packet::FollowUp { peer } => cx.endpoint.follow_up_on(peer),
            Packet::ReadMail {} => {}
        }
    }

    /// Does what the rank can do without waiting.
    #[inline]
    pub fn progress(&mut self) {
        self.read_mail();
        while !self.cx.endpoint.is_spent()
            && let Some(id) = self.cx.requests.pop_ready()
        {
            self.schedules.advance(&mut self.cx, self.transfers, id);
            // The schedule may have stopped for credit that is in the mail.
            if self.cx.endpoint.inbox().has_queued() {
                self.read_present_mail();
            }
        }
    }

    /// For calls that do not wait. They leave small messages in the ring while nothing depends on
    /// them, since the receive that spares them a stay in the queues may be the next call.
    #[inline]
    pub fn progress_lazily(&mut self) {
        if self.cx.endpoint.inbox().has_queued() || self.schedules.are_running() {
            self.progress();
        }
    }
}
