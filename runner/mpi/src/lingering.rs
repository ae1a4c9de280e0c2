//! Receiving a small message that is about to come from this host, without a request.
//!
//! A blocking call looks into the ring for a moment before it posts its receive. That is as if it
//! had been made a moment later, so nothing about it has to be saved.

use crate::datatype::Buffer;
use crate::inbox::SLOT_BYTES;
use crate::matching::Pattern;
use crate::request::Status;
use crate::session::Session;

/// How often a call looks in vain before it gives up: for about a microsecond, with its rank locked.
const MOST_LOOKS: u32 = 64;

/// Whoever lets a call keep its core for a moment.
pub trait Observer {
    /// Passes some nanoseconds. `is_first` if the call has been working until now.
    fn looked_in_vain(&mut self, is_first: bool);
    /// The message has come while the call lingered, and the call has next to nothing left to do.
    fn found_while_spinning(&mut self);
}

pub struct Soon {
    pub status: Status,
    pub has_lingered: bool,
}

impl Session<'_> {
    /// `None` if the receive has to be posted after all.
    #[inline(always)]
    pub fn receive_soon(
        &mut self,
        pattern: &Pattern,
        buffer: &Buffer,
        patience: &mut Option<&mut dyn Observer>,
    ) -> Option<Soon> {
        self.world.local(pattern.from?)?;
        if buffer.bytes as usize > SLOT_BYTES
            || self.state.schedules.are_running()
            || self.state.queues.find(pattern).is_some()
        {
            return None;
        }
        let (inbox, mut looks) = (&self.local.inbox, 0);
        while !self.effort.is_spent() {
            let Some(small) = inbox.pop_small() else {
                // The ring gets nothing while there are letters, and others may wait for a change.
                if inbox.has_letters() || self.changed || looks == MOST_LOOKS {
                    return None;
                }
                patience.as_mut()?.looked_in_vain(looks == 0);
                looks += 1;
                continue;
            };
            let (from, envelope) = (small.from, small.envelope);
            if pattern.accepts(from, &envelope) && !self.state.queues.expects(from, &envelope) {
                return Some(Soon {
                    status: self.take_whole(buffer, from, envelope, small.payload()),
                    has_lingered: looks > 0,
                });
            }
            self.on_eager(from, envelope, small.payload());
            self.effort.spend(0);
        }
        None
    }
}
