//! The parts of a job find each other: each calls those before it, and is called by those after.

use super::door::{self, Door, Endpoint};
use super::stream::Stream;
use super::tls::{Credentials, Secret};
use crate::limits;
use rove_wasi::Connection;
use std::io;
use std::net::SocketAddr;
use std::sync::mpsc::{Receiver, channel};

/// The hosts of one attempt of a job.
pub struct Group {
    pub endpoint: Endpoint,
    pub secret: Secret,
    pub members: Vec<Member>,
    /// This host's index in `members`.
    pub me: usize,
    /// Alike on all members. Either way, both ends of a link prove themselves when it opens.
    pub encrypted: bool,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub address: SocketAddr,
    pub ranks: Vec<u32>,
}

/// A part whose door is open.
pub struct Gathering {
    /// Of its own door.
    credentials: Credentials,
    members: Vec<Member>,
    me: usize,
    door: Door,
    callers: Receiver<(usize, Stream)>,
}

pub(super) struct Gathered {
    pub peers: Vec<(SocketAddr, Stream)>,
    /// By rank, an index into `peers`.
    pub routes: Vec<Option<usize>>,
    pub door: Door,
}

impl Group {
    /// This host's ranks, if each rank has one host. One that has `ended` needs none, except rank 0.
    pub(crate) fn own_ranks(&self, ended: &[bool]) -> Option<Vec<u32>> {
        let mut placed = vec![false; ended.len()];
        for &rank in self.members.iter().flat_map(|member| &member.ranks) {
            if std::mem::replace(placed.get_mut(rank as usize)?, true) {
                return None;
            }
        }
        let mut own = self.members.get(self.me)?.ranks.clone();
        own.sort_unstable();
        let whole = placed
            .iter()
            .zip(ended)
            .all(|(placed, ended)| placed | ended);
        (whole && placed.first() == Some(&true)).then_some(own)
    }

    fn credentials(&self, member: usize) -> Credentials {
        Credentials {
            secret: self.secret,
            door: member as u32,
            encrypted: self.encrypted,
        }
    }

    /// Makes connections to the files of the part with rank 0.
    pub(crate) fn to_home(
        &self,
    ) -> impl Fn() -> io::Result<Box<dyn Connection>> + Send + Sync + 'static {
        let home = self.members.iter().position(|it| it.ranks.contains(&0));
        let home = home.map(|home| (self.members[home].address, self.credentials(home)));
        move || {
            let (address, credentials) = home.ok_or(io::ErrorKind::NotFound)?;
            for_files(door::call(address, credentials, door::FILES)?)
        }
    }

    pub(crate) fn open(
        self,
        serve_files: impl Fn(Box<dyn Connection>) + Send + Sync + 'static,
    ) -> io::Result<Gathering> {
        let (credentials, (arrived, callers)) = (self.credentials(self.me), channel());
        let admit = move |purpose, stream| match purpose {
            door::FILES => drop(for_files(stream).map(&serve_files)),
            member => drop(arrived.send((member as usize, stream))),
        };
        Ok(Gathering {
            credentials,
            door: self.endpoint.open(credentials, admit)?,
            members: self.members,
            me: self.me,
            callers,
        })
    }
}

/// A record whose length was altered may never end, and no heartbeat would show it.
fn for_files(stream: Stream) -> io::Result<Box<dyn Connection>> {
    let patience = stream.is_encrypted().then_some(limits::SILENCE);
    stream.socket().set_read_timeout(patience)?;
    Ok(Box::new(stream))
}

impl Gathering {
    pub(super) fn finish(self) -> io::Result<Gathered> {
        let mut streams: Vec<Option<Stream>> = self.members.iter().map(|_| None).collect();
        for (member, Member { address, .. }) in self.members[..self.me].iter().enumerate() {
            let credentials = Credentials {
                door: member as u32,
                ..self.credentials
            };
            let called = door::call(*address, credentials, self.me as u32);
            streams[member] =
                Some(called.map_err(|error| io::Error::other(format!("{address}: {error}")))?);
        }
        while let Some(late) =
            (self.me + 1..streams.len()).find(|&member| streams[member].is_none())
        {
            let (member, stream) = self.callers.recv_timeout(limits::GATHERING).map_err(|_| {
                io::Error::other(format!("{} has not called", self.members[late].address))
            })?;
            if let Some(place) = streams.get_mut(member).filter(|_| member > self.me) {
                place.get_or_insert(stream);
            }
        }
        let last_rank = self.members.iter().flat_map(|member| &member.ranks).max();
        let mut routes = vec![None; last_rank.map_or(0, |&last| last as usize + 1)];
        let mut peers = Vec::new();
        for (member, stream) in self.members.iter().zip(streams) {
            if let Some(stream) = stream {
                member
                    .ranks
                    .iter()
                    .for_each(|&rank| routes[rank as usize] = Some(peers.len()));
                peers.push((member.address, stream));
            }
        }
        Ok(Gathered {
            peers,
            routes,
            door: self.door,
        })
    }
}
