//! The parts of a job find each other: each calls those before it, and is called by those after.

use super::door::{self, Door, Endpoint, Secret};
use crate::limits;
use std::io;
use std::net::{SocketAddr, TcpStream};
use std::sync::mpsc::{Receiver, channel};

/// The hosts of one attempt of a job.
pub struct Group {
    pub endpoint: Endpoint,
    pub secret: Secret,
    pub members: Vec<Member>,
    /// This host's index in `members`.
    pub me: usize,
    /// Alike on all members. Their links are authenticated either way.
    pub encrypted: bool,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub address: SocketAddr,
    pub ranks: Vec<u32>,
}

/// A part whose door is open.
pub struct Gathering {
    secret: Secret,
    members: Vec<Member>,
    me: usize,
    door: Door,
    callers: Receiver<(usize, TcpStream)>,
}

pub(super) struct Gathered {
    pub peers: Vec<(SocketAddr, TcpStream)>,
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

    /// Makes connections to the files of the part with rank 0.
    pub(crate) fn to_home(&self) -> impl Fn() -> io::Result<TcpStream> + Send + Sync + 'static {
        let home = self.members.iter().find(|member| member.ranks.contains(&0));
        let (address, secret) = (home.map(|home| home.address), self.secret);
        move || {
            door::call(
                address.ok_or(io::ErrorKind::NotFound)?,
                &secret,
                door::FILES,
            )
        }
    }

    pub(crate) fn open(
        self,
        serve_files: impl Fn(TcpStream) + Send + Sync + 'static,
    ) -> io::Result<Gathering> {
        let Self {
            endpoint,
            secret,
            members,
            me,
            ..
        } = self;
        let (arrived, callers) = channel();
        let door = endpoint.open(secret, move |purpose, stream| match purpose {
            door::FILES => serve_files(stream),
            member => drop(arrived.send((member as usize, stream))),
        })?;
        Ok(Gathering {
            secret,
            members,
            me,
            door,
            callers,
        })
    }
}

impl Gathering {
    pub(super) fn finish(self) -> io::Result<Gathered> {
        let mut streams: Vec<Option<TcpStream>> = self.members.iter().map(|_| None).collect();
        for (stream, Member { address, .. }) in streams.iter_mut().zip(&self.members[..self.me]) {
            let called = door::call(*address, &self.secret, self.me as u32);
            *stream =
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
