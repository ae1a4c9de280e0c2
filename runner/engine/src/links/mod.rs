//! One link to each other part of the job, which carries MPI's packets, control messages, and the
//! writes that return before the home has them.
//!
//! A thread that waits for a message polls the links itself. One more thread does so when none is.

mod group;
mod listener;
mod markers;
mod stream;
mod tls;
mod wire;

use crate::Outcome;
use crate::ending::{Exit, Report};
use crate::saved::Packet;
use parking_lot::{Condvar, Mutex};
use rove_abi::Rank;
use rove_memory::Source;
use rove_wasi::{Parts, Volume};
use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll};
use serde::{Deserialize, Serialize};
use std::io;
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};
use wire::{Inbox, Outbox};

pub use group::{Group, PartInfo, Rendezvous};
pub use listener::{Endpoint, Listener, connect};
pub use stream::Stream;
pub use tls::Credentials;

/// The addressees of a [`Control`], and of a message of the volume's. Any other is a rank.
const PART: u32 = u32::MAX;
const VOLUME: u32 = u32::MAX - 1;
/// How long the links' own thread sleeps after a guest thread has polled.
const BACK_OFF: Duration = Duration::from_millis(1);
const HEARTBEAT: Duration = Duration::from_secs(1);
const LONGEST_POLL: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 250_000_000,
};

/// What one part tells another.
#[derive(Serialize, Deserialize)]
pub enum Control {
    Heartbeat,
    /// The three markers. With this one, the sender has copied ahead and will pause when all have.
    Copied,
    /// Its threads have paused, and no packet follows until all parts have resumed.
    Paused,
    Resumed,
    RankExited(Exit),
    /// From the home, which looks for a deadlock.
    Survey {
        wave: u64,
    },
    Report {
        wave: u64,
        report: Report,
    },
    Ended(Outcome),
}

/// Where what arrives goes.
pub trait Receiver {
    fn packet(&self, to: Rank, bytes: &[u8]);
    /// Any message but a marker, which the links deal with.
    fn control(&self, from: usize, message: Control);
    /// Every part has resumed, and what was in flight has been delivered.
    fn resumed(&self);
    fn end(&self, outcome: Outcome);
}

pub struct Links {
    /// In the order of the other parts.
    links: Vec<Link>,
    parts: Option<Parts>,
    volume: Volume,
    /// By rank, the link that leads to it.
    routes: Vec<Option<usize>>,
    markers: Mutex<markers::Markers>,
    markers_changed: Condvar,
    /// Packets to and from other parts. The second counts those that have been delivered.
    sent: AtomicU64,
    delivered: AtomicU64,
    polled_by_guest: AtomicBool,
    /// Ends the `poll` of the links' own thread.
    wakeup: OwnedFd,
    closed: AtomicBool,
    _listener: Option<listener::Listener>,
}

struct Link {
    part: u32,
    stream: Stream,
    address: SocketAddr,
    outbox: Mutex<Outbox>,
    has_backlog: AtomicBool,
    incoming: Mutex<Incoming>,
    /// It has said that it ended, or it is broken.
    is_over: AtomicBool,
    was_heard: AtomicBool,
}

impl Link {
    /// Sends what the socket takes now. Returns whether that was all.
    #[inline]
    fn flush(&self) -> bool {
        if self.has_backlog.load(Relaxed)
            && let Some(mut outbox) = self.outbox.try_lock()
        {
            outbox.flush(&self.stream);
            self.has_backlog.store(!outbox.is_empty(), SeqCst);
        }
        !self.has_backlog.load(Relaxed)
    }
}

struct Incoming {
    inbox: Inbox,
    /// While this part is paused, the packets that it has not delivered.
    held: Option<Vec<Packet>>,
}

impl Links {
    /// They start paused. `in_flight` is what a checkpoint held.
    pub fn new(
        rendezvous: Option<Rendezvous>,
        in_flight: Vec<Packet>,
        volume: Volume,
    ) -> io::Result<Self> {
        let (peers, routes, parts, listener) =
            match rendezvous.map(Rendezvous::finish).transpose()? {
                Some(mesh) => (
                    mesh.peers,
                    mesh.routes,
                    Some(mesh.parts),
                    Some(mesh.listener),
                ),
                None => Default::default(),
            };
        let link = |(part, address, stream): (u32, SocketAddr, Stream)| {
            stream.socket().set_nonblocking(true)?;
            Ok(Link {
                part,
                stream,
                address,
                outbox: Mutex::default(),
                has_backlog: AtomicBool::new(false),
                incoming: Mutex::new(Incoming {
                    inbox: Inbox::new(),
                    held: Some(Vec::new()),
                }),
                is_over: AtomicBool::new(false),
                was_heard: AtomicBool::new(false),
            })
        };
        Ok(Self {
            markers: Mutex::new(markers::Markers::new(peers.len(), in_flight)),
            links: peers.into_iter().map(link).collect::<io::Result<_>>()?,
            parts,
            volume,
            routes,
            markers_changed: Condvar::new(),
            sent: AtomicU64::new(0),
            delivered: AtomicU64::new(0),
            polled_by_guest: AtomicBool::new(false),
            wakeup: eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?,
            closed: AtomicBool::new(false),
            _listener: listener,
        })
    }

    /// How many other parts there are.
    pub fn count(&self) -> usize {
        self.links.len()
    }

    /// `None` if there is only this one.
    pub fn parts(&self) -> Option<Parts> {
        self.parts
    }

    /// Packets sent, and packets delivered.
    pub fn traffic(&self) -> (u64, u64) {
        (self.sent.load(SeqCst), self.delivered.load(SeqCst))
    }

    /// A packet for a rank that no other part has is dropped: that rank has left the world.
    pub fn send(&self, to: Rank, header: &[u8], payload: Source) {
        if let Some(&Some(link)) = self.routes.get(to.index()) {
            self.sent.fetch_add(1, SeqCst);
            self.write(&self.links[link], to.0, header, payload);
        }
    }

    pub fn send_control(&self, link: usize, message: &Control) {
        let body = rmp_serde::to_vec(message).expect("plain data always encodes");
        self.write(&self.links[link], PART, &body, Source::default());
    }

    pub fn broadcast(&self, message: &Control) {
        (0..self.count()).for_each(|link| self.send_control(link, message));
    }

    pub fn send_for_volume(&self, part: u32, header: &[u8], payload: &[u8]) {
        if let Ok(link) = self.links.binary_search_by_key(&part, |link| link.part) {
            self.queue(&self.links[link], VOLUME, header, payload.into());
        }
    }

    /// Whatever this tells the other part, it hears first of the writes that came before.
    fn write(&self, link: &Link, to: u32, header: &[u8], payload: Source) {
        self.volume.precede(link.part);
        self.queue(link, to, header, payload);
    }

    fn queue(&self, link: &Link, to: u32, header: &[u8], payload: Source) {
        let mut outbox = link.outbox.lock();
        outbox.send(&link.stream, to, header, payload);
        if !outbox.is_empty() && !link.has_backlog.swap(true, SeqCst) {
            self.wake_thread();
        }
    }

    fn wake_thread(&self) {
        let _ = rustix::io::write(&self.wakeup, &1u64.to_ne_bytes());
    }

    /// For a guest thread that waits: moves whatever can move now. False if there are no links.
    pub fn poll(&self, receiver: &dyn Receiver) -> bool {
        if !self.links.is_empty() {
            self.polled_by_guest.store(true, Relaxed);
            (0..self.count()).for_each(|link| self.pump(link, receiver));
        }
        !self.links.is_empty()
    }

    fn pump(&self, index: usize, receiver: &dyn Receiver) {
        let link = &self.links[index];
        link.flush();
        loop {
            match self.receive(index, receiver) {
                Ok(true) => {}
                Ok(false) => return,
                Err(error) => return self.lose(link, &error.to_string(), receiver),
            }
        }
    }

    /// Returns whether there is more to read, which the socket would not show.
    fn receive(&self, index: usize, receiver: &dyn Receiver) -> io::Result<bool> {
        let link = &self.links[index];
        let Some(mut incoming) = link
            .incoming
            .try_lock()
            .filter(|_| !link.is_over.load(Relaxed))
        else {
            return Ok(false);
        };
        let Incoming { inbox, held } = &mut *incoming;
        if !inbox.fill(&link.stream)? {
            return Ok(false);
        }
        link.was_heard.store(true, Relaxed);
        let mut markers = Vec::new();
        while let Some((to, body)) = inbox.next_frame()? {
            match (to, &mut *held) {
                (PART, _) => match rmp_serde::from_slice(body).map_err(io::Error::other)? {
                    message @ (Control::Copied | Control::Paused | Control::Resumed) => {
                        markers.push(message)
                    }
                    message => {
                        link.is_over
                            .fetch_or(matches!(message, Control::Ended(_)), SeqCst);
                        receiver.control(index, message);
                    }
                },
                (VOLUME, _) => self.volume.receive(link.part, body)?,
                (_, Some(held)) => held.push(Packet {
                    to: Rank(to),
                    bytes: body.to_vec(),
                }),
                (_, None) => {
                    receiver.packet(Rank(to), body);
                    self.delivered.fetch_add(1, SeqCst);
                }
            }
        }
        let has_unread = link.stream.has_unread();
        // These may lock every link's input.
        drop(incoming);
        markers
            .iter()
            .for_each(|message| self.count_marker(index, message, receiver));
        Ok(has_unread)
    }

    fn lose(&self, link: &Link, cause: &str, receiver: &dyn Receiver) {
        link.is_over.store(true, SeqCst);
        let address = link.address;
        receiver.end(Outcome::Disconnected(format!(
            "lost the job's part at {address}: {cause}"
        )));
    }

    /// The links' own thread, until [`Links::close`].
    pub fn run(&self, receiver: &dyn Receiver) {
        let mut last_beat = Instant::now();
        let mut silent_beats = vec![0; self.count()];
        while !self.closed.load(SeqCst) {
            // Waiting on the sockets too would take a core from the guest for every packet.
            if self.polled_by_guest.swap(false, Relaxed) {
                std::thread::sleep(BACK_OFF);
            } else {
                self.await_sockets()
                    .into_iter()
                    .for_each(|link| self.pump(link, receiver));
            }
            if last_beat.elapsed() < HEARTBEAT {
                continue;
            }
            last_beat = Instant::now();
            self.broadcast(&Control::Heartbeat);
            for (link, silent) in self.links.iter().zip(&mut silent_beats) {
                *silent = if link.was_heard.swap(false, Relaxed) {
                    0
                } else {
                    *silent + 1
                };
                if HEARTBEAT * *silent > crate::limits::SILENCE {
                    self.lose(link, "it has fallen silent", receiver);
                }
            }
        }
    }

    /// The links that can be read or written now.
    fn await_sockets(&self) -> Vec<usize> {
        let open: Vec<usize> = (0..self.count())
            .filter(|&link| !self.links[link].is_over.load(SeqCst))
            .collect();
        let sockets = open.iter().map(|&link| &self.links[link]).map(|link| {
            let output = if link.has_backlog.load(SeqCst) {
                PollFlags::OUT
            } else {
                PollFlags::empty()
            };
            PollFd::new(link.stream.socket(), PollFlags::IN | output)
        });
        let mut watched: Vec<PollFd> = sockets
            .chain([PollFd::new(&self.wakeup, PollFlags::IN)])
            .collect();
        let _ = poll(&mut watched, Some(&LONGEST_POLL));
        if watched
            .last()
            .is_some_and(|wakeup| !wakeup.revents().is_empty())
        {
            let _ = rustix::io::read(&self.wakeup, &mut [0; 8]);
        }
        let ready = open
            .into_iter()
            .zip(&watched)
            .filter(|(_, socket)| !socket.revents().is_empty());
        ready.map(|(link, _)| link).collect()
    }

    /// Tells the other parts how the job ended, and gives them a moment to say the same. Hanging
    /// up sooner could lose the message.
    pub fn close(&self, outcome: &Outcome) {
        self.abandon_pause();
        self.broadcast(&Control::Ended(outcome.for_other_parts()));
        // The home may have ended first, and still be reading this part's last writes.
        let is_done =
            |link: &Link| (link.flush() || !outcome.is_the_programs()) && link.is_over.load(SeqCst);
        let start = Instant::now();
        while start.elapsed() < 2 * HEARTBEAT
            && self.links.iter().filter(|it| !is_done(it)).count() > 0
        {
            std::thread::sleep(BACK_OFF);
        }
        self.closed.store(true, SeqCst);
        self.wake_thread();
    }
}
