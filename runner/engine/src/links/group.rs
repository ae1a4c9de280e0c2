//! The parts of a job find each other: each connects to those before it, and accepts those after.

use super::listener::{self, Endpoint, Listener};
use super::stream::Stream;
use super::tls::{Credentials, Secret};
use crate::limits;
use rove_abi::Rank;
use rove_wasi::{Connection, Parts};
use std::io;
use std::net::SocketAddr;
use std::sync::mpsc::{Receiver, channel};

/// The hosts of one attempt of a job.
pub struct Group {
    pub endpoint: Endpoint,
    pub secret: Secret,
    pub parts: Vec<PartInfo>,
    /// This host's index in `parts`.
    pub me: usize,
    /// Alike on all parts. Either way, both ends of a link prove themselves when it opens.
    pub encrypted: bool,
}

#[derive(Clone, Debug)]
pub struct PartInfo {
    pub address: SocketAddr,
    pub ranks: Vec<Rank>,
}

/// A part whose listener is open.
pub struct Rendezvous {
    /// Of its own listener.
    credentials: Credentials,
    parts: Vec<PartInfo>,
    me: usize,
    listener: Listener,
    accepted: Receiver<(usize, Stream)>,
}

pub(super) struct Mesh {
    /// With their indices among the `parts`.
    pub peers: Vec<(u32, SocketAddr, Stream)>,
    pub parts: Parts,
    /// By rank, an index into `peers`.
    pub routes: Vec<Option<usize>>,
    pub listener: Listener,
}

impl Group {
    /// This host's ranks, if each rank has one host. One that has `ended` needs none, except rank 0.
    pub(crate) fn own_ranks(&self, ended: &[bool]) -> Option<Vec<Rank>> {
        let mut placed = vec![false; ended.len()];
        for &rank in self.parts.iter().flat_map(|part| &part.ranks) {
            if std::mem::replace(placed.get_mut(rank.index())?, true) {
                return None;
            }
        }
        let mut own = self.parts.get(self.me)?.ranks.clone();
        own.sort_unstable();
        let whole = placed
            .iter()
            .zip(ended)
            .all(|(placed, ended)| placed | ended);
        (whole && placed.first() == Some(&true)).then_some(own)
    }

    fn credentials(&self, part: usize) -> Credentials {
        Credentials {
            secret: self.secret,
            listener: part as u32,
            encrypted: self.encrypted,
        }
    }

    /// Makes connections to the files of the part with rank 0.
    pub(crate) fn to_home(
        &self,
    ) -> impl Fn() -> io::Result<Box<dyn Connection>> + Send + Sync + 'static {
        let home = home(&self.parts).map(|home| (self.parts[home].address, self.credentials(home)));
        move || {
            let (address, credentials) = home.ok_or(io::ErrorKind::NotFound)?;
            for_files(listener::connect(address, credentials, listener::FILES)?)
        }
    }

    pub(crate) fn open(
        self,
        serve_files: impl Fn(Box<dyn Connection>) + Send + Sync + 'static,
    ) -> io::Result<Rendezvous> {
        let (credentials, (arrived, accepted)) = (self.credentials(self.me), channel());
        let admit = move |purpose, stream| match purpose {
            listener::FILES => drop(for_files(stream).map(&serve_files)),
            part => drop(arrived.send((part as usize, stream))),
        };
        Ok(Rendezvous {
            credentials,
            listener: self.endpoint.open(credentials, admit)?,
            parts: self.parts,
            me: self.me,
            accepted,
        })
    }
}

fn home(parts: &[PartInfo]) -> Option<usize> {
    parts.iter().position(|it| it.ranks.contains(&Rank(0)))
}

/// A record whose length was altered may never end, and no heartbeat would show it.
fn for_files(stream: Stream) -> io::Result<Box<dyn Connection>> {
    let patience = stream.is_encrypted().then_some(limits::SILENCE);
    stream.socket().set_read_timeout(patience)?;
    Ok(Box::new(stream))
}

impl Rendezvous {
    pub(super) fn finish(self) -> io::Result<Mesh> {
        let mut streams: Vec<Option<Stream>> = self.parts.iter().map(|_| None).collect();
        for (part, PartInfo { address, .. }) in self.parts[..self.me].iter().enumerate() {
            let credentials = Credentials {
                listener: part as u32,
                ..self.credentials
            };
            let connected = listener::connect(*address, credentials, self.me as u32);
            streams[part] =
                Some(connected.map_err(|error| io::Error::other(format!("{address}: {error}")))?);
        }
        while let Some(late) = (self.me + 1..streams.len()).find(|&part| streams[part].is_none()) {
            let (part, stream) = self
                .accepted
                .recv_timeout(limits::RENDEZVOUS)
                .map_err(|_| {
                    io::Error::other(format!("{} has not connected", self.parts[late].address))
                })?;
            if let Some(place) = streams.get_mut(part).filter(|_| part > self.me) {
                place.get_or_insert(stream);
            }
        }
        let last_rank = self.parts.iter().flat_map(|part| &part.ranks).max();
        let mut routes = vec![None; last_rank.map_or(0, |last| last.index() + 1)];
        let mut peers = Vec::new();
        for ((index, part), stream) in (0..).zip(&self.parts).zip(streams) {
            if let Some(stream) = stream {
                part.ranks
                    .iter()
                    .for_each(|rank| routes[rank.index()] = Some(peers.len()));
                peers.push((index, part.address, stream));
            }
        }
        Ok(Mesh {
            peers,
            parts: Parts {
                count: self.parts.len() as u32,
                own: self.me as u32,
                home: home(&self.parts).ok_or(io::ErrorKind::NotFound)? as u32,
            },
            routes,
            listener: self.listener,
        })
    }
}
