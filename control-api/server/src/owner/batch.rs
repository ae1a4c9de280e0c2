//! What the core has decided since the last transaction began, and who waits for it to be stored.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use rove_protocol::JobId;
use rove_protocol::link::{Order, ToAgent};
use rove_protocol::rest::{Event, EventKind};

use super::Owned;
use super::handle::{Answer, Scope};
use crate::core::{Core, Effects, Job, Ledger, LinkId};
use crate::database::Changes;
use crate::logs::Cut;

#[derive(Default)]
pub struct Batch {
    changed: BTreeSet<JobId>,
    events: Vec<(JobId, Event)>,
    cuts: BTreeMap<JobId, Cut>,
    removed: BTreeSet<JobId>,
    ledger: Option<Ledger>,
    /// Each is a host's whole list, so only the last counts.
    orders: HashMap<LinkId, Vec<Order>>,
    messages: Vec<(LinkId, ToAgent)>,
    hang_ups: Vec<LinkId>,
    pub answers: Vec<(Scope, Answer)>,
}

impl Batch {
    pub fn add(&mut self, effects: Effects, owned: &mut Owned) {
        let (writes, outbox) = (effects.writes, effects.outbox);
        for &id in &writes.changed {
            if let Some(job) = owned.core.job(id).ok().filter(|job| job.may_run_again()) {
                owned.store.submitted.hold_for(job);
                if job.stored_bytes() == 0 {
                    let bytes = owned.store.submitted.bytes(id);
                    owned.core.set_stored_bytes(id, bytes);
                }
            }
        }
        self.cuts.extend(writes.cuts);
        self.changed.extend(writes.changed);
        self.events.extend(writes.events);
        self.removed.extend(writes.removed);
        self.ledger = effects.ledger.or(self.ledger.take());
        self.orders.extend(outbox.orders);
        self.messages.extend(outbox.messages);
        self.hang_ups.extend(outbox.hang_ups);
    }

    pub fn has_changes(&self) -> bool {
        !self.changed.is_empty() || !self.removed.is_empty() || self.ledger.is_some()
    }

    pub fn concerns(&self, scope: Scope) -> bool {
        match scope {
            Scope::Job(id) => self.changed.contains(&id) || self.removed.contains(&id),
            Scope::All | Scope::AllUnlessAway => self.has_changes(),
        }
    }

    /// The core must have been settled into this batch last.
    pub fn changes(&mut self, core: &Core) -> Result<Changes> {
        self.events.retain(|(id, _)| !self.removed.contains(id));
        self.cuts.retain(|id, _| !self.removed.contains(id));
        let jobs = self.changed.iter().filter_map(|&id| core.job(id).ok());
        let mut changes = Changes::of(jobs.map(Job::record), &self.events)?;
        for (id, cut) in &self.cuts {
            changes.cut(*id, cut)?;
        }
        self.removed.iter().for_each(|&id| changes.remove(id));
        if let Some(ledger) = &self.ledger {
            changes.set_ledger(ledger)?;
        }
        Ok(changes)
    }

    pub fn answer_observers(&mut self) {
        let observers = (self.answers).extract_if(.., |(scope, _)| *scope == Scope::AllUnlessAway);
        observers.for_each(|(_, answer)| answer());
    }

    /// Once it is stored.
    pub fn carry_out(self, owned: &mut Owned) {
        for (id, cut) in self.cuts {
            owned.store.note_cut(id, cut);
        }
        for id in self.removed {
            owned.store.note_removal(id);
            owned.wake_followers(id);
        }
        for (id, event) in &self.events {
            let job = owned.core.job(*id).ok();
            if let Some(job) = job.filter(|job| concerns_store(job, event)) {
                owned.store.note_change(job);
            }
            tracing::info!(job = %id, "{}", event.message.escape_debug());
            crate::metrics::count(event);
            owned.wake_followers(*id);
        }
        let orders = self.orders.into_iter();
        let orders = orders.map(|(link, orders)| (link, ToAgent::Orders(orders)));
        for (link, message) in orders.chain(self.messages) {
            if let Some(link) = owned.links.get(&link) {
                // If the link has just closed, the next one gets the orders.
                let _ = link.send(message);
            }
        }
        for link in self.hang_ups {
            owned.links.remove(&link);
        }
        self.answers.into_iter().for_each(|(_, answer)| answer());
    }
}

/// Whether the store's copy of the job must follow, or the janitor may have something to remove.
fn concerns_store(job: &Job, event: &Event) -> bool {
    match event.kind {
        // The first job of an array stands for those that have not started.
        EventKind::Submitted => job.array.is_none_or(|array| job.id.0 == array.id.0 + 1),
        EventKind::Requested | EventKind::Planned | EventKind::Started { .. } => false,
        _ => true,
    }
}
