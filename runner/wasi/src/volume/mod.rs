//! A job's one work directory, as each of its ranks reaches it.
//!
//! The host with rank 0 is the *home*. It has the files, and holds each open one once, under the
//! inode number that guests see, however many ranks have it open. So a rank's descriptor is only
//! that number and an offset, and means the same on every host. A call is a [`Request`], which
//! the home carries out in the same way whether or not it came over a connection. Only most writes
//! from other hosts take another way, and go [`behind`].

mod attributes;
mod behind;
mod cache;
mod client;
mod connections;
mod home;
mod inodes;
mod loans;
mod locks;
mod lookup;
mod paths;
mod pieces;
pub(crate) mod protocol;
mod saving;
mod server;
mod session;

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

pub(crate) use attributes::{MODE_BITS, permit};
pub use behind::{Parts, Peers};
use client::Client;
pub use connections::Connection;
use home::Home;
pub(crate) use inodes::{ROOT, bare_stat};
pub(crate) use pieces::{measure_pieces, write_each};
use rove_abi::Rank;
use rove_abi::files::FILE_MODE;
use rustix::process::{Resource, getrlimit, setrlimit};
pub use saving::Frozen;
pub(crate) use session::{Session, Writer};

use crate::saved::Change;
use crate::{Error, Outcome, limits, saved};

/// Opens an authenticated connection, whose other end the home gives to [`Volume::serve`].
pub type Connect = Arc<dyn Fn() -> io::Result<Box<dyn Connection>> + Send + Sync>;

/// All ranks of a host share clones of one.
#[derive(Clone)]
pub struct Volume(Place);

#[derive(Clone)]
enum Place {
    Home(Arc<Home>),
    Away(Arc<Client>),
    /// There is no work directory. Each rank reaches the files of this process by itself.
    Direct,
}

/// Asks for something that has one kind of reply, and takes that apart.
macro_rules! ask {
    ($volume:expr, $request:expr, $kind:ident) => {
        $volume.ask($request).and_then(|reply| match reply {
            $crate::volume::protocol::Reply::$kind(value) => Ok(value),
            _ => Err($crate::volume::unexpected_reply()),
        })
    };
}
pub(crate) use ask;

impl Volume {
    /// At the home of a new job.
    pub fn local(workdir: &Path) -> Result<Volume, Error> {
        Ok(Volume(Place::Home(Arc::new(saving::start(workdir)?))))
    }

    /// For a program that is run directly. It is no sandbox: an LP64 guest can do to files whatever
    /// this process can. WASI's own calls reach none of them.
    pub fn direct() -> Volume {
        room_for_files();
        Volume(Place::Direct)
    }

    pub(crate) fn is_direct(&self) -> bool {
        matches!(self.0, Place::Direct)
    }

    /// At the home: the mode of a file of the work directory, as guests see it.
    pub fn mode_of(&self, path: &Path) -> u32 {
        let Place::Home(home) = &self.0 else {
            return FILE_MODE;
        };
        let metadata = home.root.metadata(path);
        metadata.map_or(FILE_MODE, |it| home.mode_of(&home.inodes.lock(), &it))
    }

    /// At the home. `workdir` must be restored already, and `unlinked` open to read and write.
    pub fn restore<E: From<Error>>(
        workdir: &Path,
        state: saved::Volume,
        unlinked: impl Iterator<Item = Result<File, E>>,
    ) -> Result<Volume, E> {
        // Before the unlinked files take their descriptors.
        room_for_files();
        let unlinked = unlinked.collect::<Result<_, E>>()?;
        Ok(Volume(Place::Home(saving::restore(
            workdir, state, unlinked,
        )?)))
    }

    /// On any other host, for a new job or a restored one. It connects when it is first needed.
    pub fn remote(connect: Connect) -> Volume {
        room_for_files();
        Volume(Place::Away(Arc::new(Client::new(connect))))
    }

    /// Answers another host until it hangs up. Only the home has anything to serve.
    pub fn serve(&self, stream: Box<dyn Connection>) {
        if let Place::Home(home) = &self.0 {
            // The other host reports a failure, since it is one of its guests that waits.
            let _ = server::serve(home, stream);
        }
    }

    /// At the home: keeps other hosts' requests from changing the files, so that those can be saved.
    /// All ranks on all hosts must be paused, and all that their links carry must have been received.
    pub fn freeze(&self) -> Option<Frozen<'_>> {
        match &self.0 {
            Place::Home(home) => Some(Frozen::new(home)),
            Place::Away(_) | Place::Direct => None,
        }
    }

    /// Releases the locks and the current folder of a rank that has ended, and closes what
    /// [`crate::Wasi::take_open_files`] has given. That comes after all writes that the rank knew of.
    pub fn end_rank(&self, rank: Rank, inodes: Vec<u64>) {
        match &self.0 {
            Place::Home(home) if !home.queue.is_behind() => home.end_rank(rank, &inodes),
            Place::Home(home) => home.enqueue_own(saved::Batch {
                changes: [Change::EndRank { rank, inodes }].into(),
                bytes: Vec::new(),
            }),
            Place::Away(client) if let Some(relay) = client.relay.get() => {
                relay.write_at_once(Change::EndRank { rank, inodes });
            }
            Place::Away(_) | Place::Direct => {}
        }
    }

    /// Ends all connections for good, which frees any thread that waits for another host.
    pub fn disconnect(&self) {
        match &self.0 {
            Place::Home(home) => home.disconnect("the job has ended"),
            Place::Away(client) => client.disconnect(),
            Place::Direct => {}
        }
    }
}

pub(crate) fn unexpected_reply() -> Outcome {
    lost("the reply does not fit the request")
}

/// Whether the request was carried out cannot be known, so the guest must not go on.
fn lost(cause: impl std::fmt::Display) -> Outcome {
    Outcome::Disconnected(format!(
        "the connection for the job's files is lost: {cause}"
    ))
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
