//! Markers on the links, which make the parts' checkpoints one consistent snapshot.
//!
//! A part that pauses stops delivering packets, since a delivery may send more, and then sends the
//! marker `Paused` on every link. Links keep their order, so once it has that marker from every
//! other part, it holds every packet that was in flight to it. No part goes on until it has
//! `Resumed` from all the others, and each sends that only after it has saved.
//!
//! Connections for files carry no markers. `rove_wasi` relies on these two guarantees instead. Its
//! messages on the links are taken also during a pause, since the home saves what they hold.

use super::{Control, Links, Receiver};
use crate::saved::Packet;
use std::sync::atomic::Ordering::SeqCst;

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Running,
    Paused,
    /// This part has resumed, and waits for the others.
    Resuming,
    Ended,
}

/// How many markers of each kind a part has sent.
#[derive(Clone, Copy, Default)]
struct Counts {
    /// The number of the last pause for which it has got ready.
    copied: u64,
    paused: u64,
    resumed: u64,
}

pub struct Markers {
    phase: Phase,
    own: Counts,
    by_link: Vec<Counts>,
    /// From a checkpoint. They are older than any that a link holds.
    restored: Vec<Packet>,
}

impl Markers {
    pub fn new(links: usize, restored: Vec<Packet>) -> Self {
        Self {
            phase: Phase::Paused,
            own: Counts::default(),
            by_link: vec![Counts::default(); links],
            restored,
        }
    }
}

impl Links {
    /// Waits until every part is ready for the next pause, so that none stands still for another.
    pub fn await_ready(&self) {
        let mut markers = self.markers.lock();
        self.broadcast(&Control::Copied);
        self.markers_changed.wait_while(&mut markers, |markers| {
            let is_busy = |counts: &Counts| counts.copied.max(counts.paused) <= markers.own.paused;
            matches!(markers.phase, Phase::Running | Phase::Resuming)
                && markers.by_link.iter().any(is_busy)
        });
    }

    /// Another part stands still for this one, or the job has ended.
    pub fn is_awaited(&self) -> bool {
        let markers = self.markers.lock();
        markers.phase == Phase::Ended
            || markers
                .by_link
                .iter()
                .any(|counts| counts.paused > markers.own.paused)
    }

    /// Stops this part with `stop_threads`, and waits for every marker. False if the job ends instead.
    pub fn pause(&self, stop_threads: impl FnOnce() -> bool) -> bool {
        let mut markers = self.markers.lock();
        self.markers_changed
            .wait_while(&mut markers, |markers| markers.phase == Phase::Resuming);
        drop(markers);
        if !stop_threads() {
            return false;
        }
        let mut markers = self.markers.lock();
        if markers.phase == Phase::Running {
            for link in &self.links {
                link.incoming.lock().held = Some(Vec::new());
            }
            (markers.phase, markers.own.paused) = (Phase::Paused, markers.own.paused + 1);
            self.broadcast(&Control::Paused);
        }
        self.markers_changed.wait_while(&mut markers, |markers| {
            markers.phase == Phase::Paused
                && markers
                    .by_link
                    .iter()
                    .any(|counts| counts.paused < markers.own.paused)
        });
        markers.phase == Phase::Paused
    }

    /// Whether [`Links::in_flight`] is complete. A job in one part has nothing else in flight.
    pub fn is_quiescent(&self) -> bool {
        self.links.is_empty() || self.markers.lock().phase == Phase::Paused
    }

    /// The packets for a rank, oldest first from each sender.
    pub fn in_flight(&self, rank: rove_abi::Rank) -> Vec<Packet> {
        let markers = self.markers.lock();
        let mut packets = Vec::new();
        let mut take =
            |from: &[Packet]| packets.extend(from.iter().filter(|p| p.to == rank).cloned());
        take(&markers.restored);
        for link in &self.links {
            take(link.incoming.lock().held.as_deref().unwrap_or_default());
        }
        packets
    }

    pub fn resume(&self, receiver: &dyn Receiver) {
        let mut markers = self.markers.lock();
        if markers.phase == Phase::Paused {
            (markers.phase, markers.own.resumed) = (Phase::Resuming, markers.own.resumed + 1);
            self.broadcast(&Control::Resumed);
            self.continue_if_all_resumed(&mut markers, receiver);
        }
    }

    pub(super) fn count_marker(&self, link: usize, message: &Control, receiver: &dyn Receiver) {
        let mut markers = self.markers.lock();
        match message {
            Control::Copied => markers.by_link[link].copied = markers.by_link[link].paused + 1,
            Control::Paused => markers.by_link[link].paused += 1,
            _ => markers.by_link[link].resumed += 1,
        }
        self.continue_if_all_resumed(&mut markers, receiver);
        self.markers_changed.notify_all();
    }

    fn continue_if_all_resumed(&self, markers: &mut Markers, receiver: &dyn Receiver) {
        if markers.phase != Phase::Resuming
            || markers
                .by_link
                .iter()
                .any(|counts| counts.resumed < markers.own.resumed)
        {
            return;
        }
        for packet in std::mem::take(&mut markers.restored) {
            receiver.packet(packet.to, &packet.bytes);
        }
        for link in &self.links {
            let mut incoming = link.incoming.lock();
            for packet in incoming.held.take().into_iter().flatten() {
                receiver.packet(packet.to, &packet.bytes);
                self.delivered.fetch_add(1, SeqCst);
            }
        }
        markers.phase = Phase::Running;
        receiver.resumed();
        self.markers_changed.notify_all();
    }

    pub(super) fn abandon_pause(&self) {
        self.markers.lock().phase = Phase::Ended;
        self.markers_changed.notify_all();
    }
}
