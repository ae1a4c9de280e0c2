//! A job's one work directory, as each of its ranks reaches it.
//!
//! The host with rank 0 is the *home*. It has the files, and holds each open one once, under the
//! inode number that guests see, however many ranks have it open. So a rank's descriptor is only
//! that number and an offset, and means the same on every host. Every call is a [`Request`], which
//! the home carries out in the same way whether or not it came over a connection.

mod cache;
mod client;
mod connections;
mod home;
mod inodes;
mod paths;
pub(crate) mod protocol;
mod saving;
mod server;

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use client::Client;
pub use connections::Connection;
use home::Home;
pub(crate) use inodes::ROOT;
use protocol::{Placement, Reply, Request, Stat};
use rustix::process::{Resource, getrlimit, setrlimit};
pub use saving::{SavedVolume, VolumeState};

use crate::abi::Stop;
use crate::calls::Buffers;
use crate::{Error, Outcome, limits};

type Result<T, E = Stop> = std::result::Result<T, E>;

/// Opens an authenticated connection, whose other end the home gives to [`Volume::serve`].
pub type Connect = Arc<dyn Fn() -> io::Result<Box<dyn Connection>> + Send + Sync>;

/// All ranks of a host share clones of one.
#[derive(Clone)]
pub struct Volume(Place);

#[derive(Clone)]
enum Place {
    Home(Arc<Home>),
    Away(Arc<Client>),
}

/// Asks for something that has one kind of reply, and takes that apart.
macro_rules! ask {
    ($volume:expr, $request:expr, $kind:ident) => {
        $volume.ask($request).and_then(|reply| match reply {
            $crate::volume::protocol::Reply::$kind(value) => Ok(value),
            _ => Err($crate::volume::lost("it answered another question")),
        })
    };
}
pub(crate) use ask;

impl Volume {
    /// At the home of a new job.
    pub fn local(workdir: &Path) -> Result<Volume, Error> {
        Ok(Volume(Place::Home(Arc::new(Home::new(workdir)?))))
    }

    /// At the home. `workdir` must be restored already, and `unlinked` open to read and write.
    pub fn restore<E: From<Error>>(
        workdir: &Path,
        state: VolumeState,
        unlinked: impl Iterator<Item = Result<File, E>>,
    ) -> Result<Volume, E> {
        // Before the unlinked files take their descriptors.
        room_for_files();
        let unlinked = unlinked.collect::<Result<_, E>>()?;
        let home = Home::restore(workdir, state, unlinked)?;
        Ok(Volume(Place::Home(Arc::new(home))))
    }

    /// On any other host, for a new job or a restored one. It connects when it is first needed.
    pub fn remote(connect: Connect) -> Volume {
        room_for_files();
        Volume(Place::Away(Arc::new(Client::new(connect))))
    }

    /// Answers another host until it hangs up. Only the home has anything to serve.
    pub fn serve(&self, stream: Box<dyn Connection>) {
        if let Place::Home(home) = &self.0 {
            home.serve(stream);
        }
    }

    /// What the home keeps beside the files. All ranks on all hosts must be paused.
    pub fn save(&self) -> Result<Option<SavedVolume>, Error> {
        match &self.0 {
            Place::Home(home) => home.save().map(Some),
            Place::Away(_) => Ok(None),
        }
    }

    /// Ends all connections for good, which frees any thread that waits for another host.
    pub fn disconnect(&self) {
        match &self.0 {
            Place::Home(home) => home.connections.close("the job has ended"),
            Place::Away(client) => client.disconnect("the job has ended"),
        }
    }

    pub(crate) fn ask(&self, request: Request) -> Result<Reply> {
        match &self.0 {
            Place::Home(home) => home.answer(request),
            Place::Away(client) => client.ask(&request),
        }
    }

    pub(crate) fn tell(&self, request: Request) -> Result<()> {
        self.ask(request).map(drop)
    }

    pub(crate) fn stat(&self, inode: u64) -> Result<Stat> {
        ask!(self, Request::Stat { inode }, Stat)
    }

    /// The most that one [`Volume::read`] or [`Volume::write`] may move.
    pub(crate) fn step_bytes(&self) -> usize {
        match self.0 {
            Place::Home(_) => limits::SLICE_BYTES,
            Place::Away(_) => limits::FORWARDED_BYTES,
        }
    }

    /// `changing` is the descriptor's: once the file has had a writer, it bypasses the cache.
    pub(crate) fn read(
        &self,
        inode: u64,
        offset: u64,
        buffers: &Buffers,
        changing: &AtomicBool,
    ) -> Result<usize> {
        match &self.0 {
            Place::Home(home) => Ok(buffers.read_from(&home.file(inode)?.file, offset)?),
            Place::Away(client) => client.read(inode, offset, buffers, changing),
        }
    }

    /// Says where the bytes went, and how many.
    pub(crate) fn write(&self, inode: u64, at: Placement, data: &Buffers) -> Result<(u64, usize)> {
        match &self.0 {
            Place::Home(home) => home.write(inode, at, |file, offset| data.write_to(file, offset)),
            Place::Away(_) => {
                let bytes = &data.gather();
                let (offset, count) = ask!(self, Request::Write { inode, at, bytes }, Written)?;
                Ok((offset, count.min(bytes.len())))
            }
        }
    }
}

/// Whether the request was carried out cannot be known, so the guest must not go on.
pub(crate) fn lost(cause: impl std::fmt::Display) -> Stop {
    let why = format!("the connection for the job's files is lost: {cause}");
    Stop(Outcome::Disconnected(why))
}

/// Lifts the usual soft limit of 1,024 descriptors, and says how many of them guests may use.
fn room_for_files() -> usize {
    let mut limit = getrlimit(Resource::Nofile);
    let wanted = limits::OPEN_FILES + limits::HOST_DESCRIPTORS;
    if limit.current.is_some_and(|current| current < wanted) {
        limit.current = Some(wanted.min(limit.maximum.unwrap_or(u64::MAX)));
        let _ = setrlimit(Resource::Nofile, limit);
    }
    let all = getrlimit(Resource::Nofile).current.unwrap_or(wanted);
    (all - limits::HOST_DESCRIPTORS.min(all / 4)).min(limits::OPEN_FILES) as usize
}
