//! A consistent cut through all parts of a job.
//!
//! A part that pauses stops delivering packets, since a delivery may send more, and then says
//! `Paused` on every link. Links keep order, so once it has heard `Paused` from everyone, it holds
//! every packet that was in flight to it. Nothing moves again, in any part, until that part has heard
//! `Resumed` from everyone, which each says only after it has saved.

use super::{Links, Note, Receiver};
use serde::{Deserialize, Serialize};
use std::sync::atomic::Ordering::SeqCst;

/// A packet that has been sent and not delivered.
#[derive(Clone, Serialize, Deserialize)]
pub struct Packet {
    pub to: u32,
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Running,
    Paused,
    /// This part has resumed, and waits for the others.
    Resuming,
    Ended,
}

/// How often a part has said each.
#[derive(Clone, Copy, Default)]
struct Said {
    /// The number of the last pause for which it has got ready.
    copied: u64,
    paused: u64,
    resumed: u64,
}

pub struct Cut {
    phase: Phase,
    own: Said,
    by_link: Vec<Said>,
    /// From a checkpoint. They are older than any that a link holds.
    restored: Vec<Packet>,
}

impl Cut {
    pub fn new(links: usize, restored: Vec<Packet>) -> Self {
        Self {
            phase: Phase::Paused,
            own: Said::default(),
            by_link: vec![Said::default(); links],
            restored,
        }
    }
}

impl Links {
    /// Waits until every part is ready for the next pause, so that none stands still for another.
    pub fn meet(&self) {
        let mut cut = self.cut.lock();
        self.tell_all(&Note::Copied);
        self.cut_changed.wait_while(&mut cut, |cut| {
            let is_busy = |said: &Said| said.copied.max(said.paused) <= cut.own.paused;
            matches!(cut.phase, Phase::Running | Phase::Resuming) && cut.by_link.iter().any(is_busy)
        });
    }

    /// Another part stands still for this one, or the job has ended.
    pub fn is_awaited(&self) -> bool {
        let cut = self.cut.lock();
        cut.phase == Phase::Ended || cut.by_link.iter().any(|said| said.paused > cut.own.paused)
    }

    /// Stops this part with `stop_threads`, and returns once the cut is whole; false if the job ends.
    pub fn pause(&self, stop_threads: impl FnOnce() -> bool) -> bool {
        let mut cut = self.cut.lock();
        self.cut_changed
            .wait_while(&mut cut, |cut| cut.phase == Phase::Resuming);
        drop(cut);
        if !stop_threads() {
            return false;
        }
        let mut cut = self.cut.lock();
        if cut.phase == Phase::Running {
            for link in &self.links {
                link.incoming.lock().held = Some(Vec::new());
            }
            (cut.phase, cut.own.paused) = (Phase::Paused, cut.own.paused + 1);
            self.tell_all(&Note::Paused);
        }
        self.cut_changed.wait_while(&mut cut, |cut| {
            cut.phase == Phase::Paused
                && cut.by_link.iter().any(|said| said.paused < cut.own.paused)
        });
        cut.phase == Phase::Paused
    }

    /// Whether [`Links::in_flight`] is complete. A job in one part has nothing else in flight.
    pub fn is_cut(&self) -> bool {
        self.links.is_empty() || self.cut.lock().phase == Phase::Paused
    }

    /// The packets for a rank, oldest first from each sender.
    pub fn in_flight(&self, rank: u32) -> Vec<Packet> {
        let cut = self.cut.lock();
        let mut packets = Vec::new();
        let mut take =
            |from: &[Packet]| packets.extend(from.iter().filter(|p| p.to == rank).cloned());
        take(&cut.restored);
        for link in &self.links {
            take(link.incoming.lock().held.as_deref().unwrap_or_default());
        }
        packets
    }

    pub fn resume(&self, receiver: &dyn Receiver) {
        let mut cut = self.cut.lock();
        if cut.phase == Phase::Paused {
            (cut.phase, cut.own.resumed) = (Phase::Resuming, cut.own.resumed + 1);
            self.tell_all(&Note::Resumed);
            self.go_on_if_all_resumed(&mut cut, receiver);
        }
    }

    pub(super) fn count_note(&self, link: usize, note: &Note, receiver: &dyn Receiver) {
        let mut cut = self.cut.lock();
        match note {
            Note::Copied => cut.by_link[link].copied = cut.by_link[link].paused + 1,
            Note::Paused => cut.by_link[link].paused += 1,
            _ => cut.by_link[link].resumed += 1,
        }
        self.go_on_if_all_resumed(&mut cut, receiver);
        self.cut_changed.notify_all();
    }

    fn go_on_if_all_resumed(&self, cut: &mut Cut, receiver: &dyn Receiver) {
        if cut.phase != Phase::Resuming
            || cut
                .by_link
                .iter()
                .any(|said| said.resumed < cut.own.resumed)
        {
            return;
        }
        for packet in std::mem::take(&mut cut.restored) {
            receiver.packet(packet.to, &packet.bytes);
        }
        for link in &self.links {
            let mut incoming = link.incoming.lock();
            for packet in incoming.held.take().into_iter().flatten() {
                receiver.packet(packet.to, &packet.bytes);
                self.delivered.fetch_add(1, SeqCst);
            }
        }
        cut.phase = Phase::Running;
        receiver.go_on();
        self.cut_changed.notify_all();
    }

    pub(super) fn abandon_cut(&self) {
        self.cut.lock().phase = Phase::Ended;
        self.cut_changed.notify_all();
    }
}
