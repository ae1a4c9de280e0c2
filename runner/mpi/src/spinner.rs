//! Receives a small message that is about to come from this host, without a request.
//!
//! A blocking call looks into the ring for a moment before it posts its receive. That is as if it
//! had been made a moment later, so nothing about it has to be saved.

use crate::context::Context;
use crate::inbox::SLOT_BYTES;
use crate::saved::{Buffer, Pattern};
use crate::transfer::Transfers;
use rove_abi::mpi::Status;

/// How often a call looks in vain before it gives up: for about a microsecond, with its rank locked.
const MOST_LOOKS: u32 = 64;

/// Is told how a call spends its time while it spins.
pub trait Observer {
    /// `is_first` if the call has been working until now. Nothing else paces the looks, so this
    /// should take about as long as reading a clock.
    fn looked_in_vain(&mut self, is_first: bool);
    /// The message has come while the call spun, and the call has next to nothing left to do.
    fn found_while_spinning(&mut self);
}

pub struct Spinner<'a> {
    /// No other thread wants the core.
    pub may_spin: bool,
    pub observer: &'a mut dyn Observer,
}

impl Spinner<'_> {
    /// `None` if the receive has to be posted after all. The call does nothing more if it `is_last`.
    /// No schedule of the rank may be running, since spinning would hold it up.
    #[inline(always)]
    pub(crate) fn receive(
        &mut self,
        cx: &mut Context,
        transfers: &mut Transfers,
        pattern: &Pattern,
        buffer: &Buffer,
        is_last: bool,
    ) -> Option<Status> {
        cx.endpoint.world().local(pattern.from?)?;
        if buffer.bytes > SLOT_BYTES || transfers.queues().find(pattern).is_some() {
            return None;
        }
        let (inbox, mut looks) = (cx.endpoint.inbox(), 0);
        while !cx.endpoint.is_spent() {
            let Some(small) = inbox.pop_small() else {
                // The ring gets nothing while packets are queued, and others may wait for a change.
                if inbox.has_queued()
                    || cx.endpoint.has_changed()
                    || looks == MOST_LOOKS
                    || !self.may_spin
                {
                    return None;
                }
                self.observer.looked_in_vain(looks == 0);
                looks += 1;
                continue;
            };
            let (from, envelope) = (small.from, small.envelope);
            if pattern.accepts(from, &envelope) && !transfers.queues().expects(from, &envelope) {
                let status = transfers.take_whole(cx, buffer, from, envelope, small.payload());
                if is_last && looks > 0 {
                    self.observer.found_while_spinning();
                }
                return Some(status);
            }
            transfers.on_eager(cx, from, envelope, small.payload());
            cx.endpoint.spend(0);
        }
        None
    }
}
