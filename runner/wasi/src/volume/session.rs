//! How a call reaches the volume: at once at the home, and by a request from any other host.
//! Most writes go [behind](super::behind) instead, and a call at the home may have to wait for those.
//!
//! # Waiting
//!
//! An attempt at a call sends at most one request. It then ends with [`Outcome::Wait`], and leaves
//! the request's id in its thread's progress. The thread unwinds like any other that waits, and
//! holds no lock. Once the reply has come, the call is repeated from its start, and gets that reply
//! where it would send the request. Whatever a call has done before it asks is in its progress too.
//!
//! # Checkpoints
//!
//! Nothing that is on a file connection is saved, so a pause waits for none of them. Instead, the
//! home keeps a *receipt* of each thread's last request that changed something: its id and its
//! reply. A restored thread asks again, with the same id, and from wherever it now runs. If the
//! home has that receipt, it is the reply. Otherwise the request is carried out now. Each request
//! then takes effect exactly once, for these reasons:
//!
//! 1. The home changes the files and writes the receipt under a lock, which it also holds while it
//!    is saved. So a checkpoint has both or neither.
//! 2. The home is saved after it has the marker of every part, and no thread goes on until the home
//!    has resumed. So, when the home is saved, all threads stand where they are saved.
//! 3. A reply that a thread has taken was given before the thread stopped, and so, by 2, its effect
//!    is in the checkpoint. Any other request with an effect there is the one that is in its
//!    thread's progress. Its receipt is there too, by 1, since that thread has sent none after it.
//! 4. A request that fails, or only reads, changes nothing, and may be carried out again.
//!
//! Requests that the home carries out after it was saved belong only to the run that goes on.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::RwLock;
use rove_abi::files::FilePiece;
use rove_abi::wasi::{Errno, Filestat};
use rove_memory::Span;

use super::cache::BLOCK_BYTES;
use super::client::Client;
use super::home::Home;
use super::protocol::{AppendEnd, Placement, Reply, Request, Sees, Subject};
use super::{Place, Volume, ask, measure_pieces, unexpected_reply};
use crate::buffers::Buffers;
use crate::descriptor::{Descriptor, Table};
use crate::outcome::{Outcome, Result};
use crate::saved::{Caller, Change, Effect};
use crate::{Completion, limits};

/// The volume, for one attempt at one call.
pub(crate) struct Session<'a> {
    place: &'a Place,
    caller: Caller,
    /// To the request of an earlier attempt.
    reply: Cell<Option<Result<Reply>>>,
    /// Of the request that this attempt has sent, or that it is to send again after a restore.
    /// At the home, it is the ticket with which the call waits for other hosts' writes.
    request: Cell<Option<u64>>,
    /// This reply only prepares a call, so it is never taken for that to the call's own request.
    append_end: Cell<Option<AppendEnd>>,
}

/// A descriptor that writes to a file, and the table that it was found in.
#[derive(Clone, Copy)]
pub(crate) struct Writer<'a> {
    pub(crate) descriptor: &'a Descriptor,
    pub(crate) table: &'a RwLock<Table>,
}

impl Volume {
    /// Fails if the reply to the thread's earlier `request` is still to come.
    pub(crate) fn session(
        &self,
        caller: Caller,
        request: Option<u64>,
    ) -> Result<Session<'_>, Completion> {
        let (reply, request) = match (request, &self.0) {
            (None, _) | (_, Place::Direct) => (None, None),
            (Some(id), Place::Home(home)) => match home.receipt(caller, id) {
                None => (None, Some(id)),
                receipt => (receipt.map(Ok), None),
            },
            (Some(id), Place::Away(client)) => match client.take_reply(id)? {
                None => (None, Some(id)),
                reply => (reply, None),
            },
        };
        let (reply, append_end) = match reply {
            Some(Ok(Reply::AppendEnd(found))) => (None, Some(found)),
            reply => (reply, None),
        };
        Ok(Session {
            place: &self.0,
            caller,
            reply: reply.into(),
            request: request.into(),
            append_end: append_end.into(),
        })
    }
}

impl Session<'_> {
    /// The id of the request for which the attempt waits.
    pub(crate) fn request(&self) -> Option<u64> {
        self.request.get()
    }

    fn send(&self, client: &Client, request: Request) -> Outcome {
        let id = self.request.get().unwrap_or_else(|| client.new_id());
        self.request.set(Some(id));
        client.send(self.caller, id, request)
    }

    /// Succeeds once the writes that this rank could know of are made, as far as the call can tell.
    #[inline]
    fn await_turn(&self, home: &Home, sees: Sees) -> Result<()> {
        let mut ticket = self.request.take();
        if !home.queue.is_behind() {
            return Ok(());
        }
        let turn = home.await_turn(self.caller, &mut ticket, sees);
        self.request.set(ticket);
        turn
    }

    pub(crate) fn ask(&self, request: Request) -> Result<Reply> {
        self.reply.take().unwrap_or_else(|| match self.place {
            Place::Home(home) => {
                self.await_turn(home, request.sees())?;
                home.answer(self.caller, &request)
            }
            Place::Direct => Err(Errno::Perm.into()),
            Place::Away(client) => Err(self.send(client, request)),
        })
    }

    pub(crate) fn stat(&self, inode: u64) -> Result<Filestat> {
        ask!(self, Request::Stat(Subject::Open(inode)), Stat).map(|status| status.stat)
    }

    /// What the next change of a lock will finish. Only the home's own ranks hear of that.
    pub(crate) fn lock_changes(&self) -> Option<Completion> {
        match self.place {
            Place::Home(home) => Some(home.locks.lock().changes.next()),
            Place::Away(_) | Place::Direct => None,
        }
    }

    /// The most that one [`Session::read`] or [`Session::write`] may move.
    pub(crate) fn step_bytes(&self) -> usize {
        match self.place {
            Place::Home(_) | Place::Direct => limits::SLICE_BYTES,
            Place::Away(_) => limits::FORWARDED_BYTES,
        }
    }

    /// `changing` is the descriptor's: once the file has had a writer, it is not fetched in blocks.
    pub(crate) fn read(
        &self,
        inode: u64,
        offset: u64,
        buffers: &Buffers,
        changing: &AtomicBool,
    ) -> Result<usize> {
        let client = match self.place {
            Place::Home(home) => {
                self.await_turn(home, Sees::File(inode))?;
                return Ok(buffers.read_from(&home.file(inode)?.file, offset)?);
            }
            Place::Away(client) => client,
            Place::Direct => return Err(Errno::Badf.into()),
        };
        let fetched = match self.reply.take().transpose()? {
            Some(Reply::Extent(extent)) => Some(extent).filter(|extent| extent.inode == inode),
            Some(_) => return Err(unexpected_reply()),
            None => None,
        };
        changing.fetch_or(fetched.as_ref().is_some_and(|it| !it.is_lent), Relaxed);
        let (length, mut done) = (buffers.len(), 0);
        while done < length {
            let at = offset.saturating_add(done as u64);
            let cached = client.cached(inode, at)?;
            let mut extents = fetched.iter().chain(cached.as_deref());
            let Some((bytes, is_last)) = extents.find_map(|it| Some((it.rest(at)?, it.is_last)))
            else {
                let keep = !changing.load(Relaxed);
                let unit = if keep { BLOCK_BYTES } else { 1 };
                let within = (at % unit as u64) as usize;
                let request = Request::Read {
                    inode,
                    offset: at - within as u64,
                    length: (within + length - done).next_multiple_of(unit),
                    keep,
                };
                return Err(self.send(client, request));
            };
            done += buffers.clone().slice(done, length).scatter(bytes);
            if is_last {
                break;
            }
        }
        Ok(done)
    }

    fn has_reply(&self) -> bool {
        let reply = self.reply.take();
        let has_reply = reply.is_some();
        self.reply.set(reply);
        has_reply
    }

    /// `None` if the call has its own reply already. It then comes before the appends in question,
    /// which another thread has made meanwhile.
    pub(crate) fn append_end(
        &self,
        descriptor: &Descriptor,
        appends: u64,
    ) -> Result<Option<AppendEnd>> {
        let &Descriptor {
            inode, description, ..
        } = descriptor;
        let found = self
            .append_end
            .take()
            .filter(|it| it.description == description);
        if found.is_some() {
            return Ok(found);
        }
        match self.ask(Request::AppendEnd {
            inode,
            description,
            appends,
        })? {
            Reply::AppendEnd(found) => Ok(Some(found)),
            other => {
                self.reply.set(Some(Ok(other)));
                Ok(None)
            }
        }
    }

    /// False if this is the home, or if the call has become a request before.
    fn writes_behind(&self) -> bool {
        matches!(self.place, Place::Away(client) if client.relay.get().is_some())
            && self.request.get().is_none()
            && !self.has_reply()
    }

    fn write_behind(&self, writer: Writer, change: Change, data: &Buffers) -> Result<()> {
        let Place::Away(client) = self.place else {
            return Err(Errno::Badf.into());
        };
        // A `close` by another thread then has either come first, or asks the home after this.
        let _table = writer.table.read();
        let relay = client.relay.get().filter(|_| writer.descriptor.is_open());
        let logged = relay.ok_or(Errno::Badf)?.write(change, data);
        client.check().and(logged)
    }

    /// Says how many bytes it has written.
    pub(crate) fn write_at(&self, writer: Writer, offset: u64, data: &Buffers) -> Result<usize> {
        let inode = writer.descriptor.inode;
        if !self.writes_behind() || offset > limits::WRITTEN_BEHIND_END {
            return Ok(self.write(inode, Placement::At(offset), data)?.1);
        }
        let length = data.len() as u32;
        if length > 0 {
            self.write_behind(
                writer,
                Change::Write {
                    inode,
                    offset,
                    length,
                },
                data,
            )?;
        }
        Ok(length as usize)
    }

    /// Says whether it has taken the append. If the descriptor's offset `follows` it, the home notes
    /// where it ends.
    pub(crate) fn append_behind(
        &self,
        writer: Writer,
        follows: bool,
        data: &Buffers,
    ) -> Result<bool> {
        let &Descriptor {
            inode, description, ..
        } = writer.descriptor;
        // The descriptions of the first release have no numbers.
        if !self.writes_behind() || data.len() == 0 || description == 0 {
            return Ok(false);
        }
        let (length, by) = (
            data.len() as u32,
            follows.then_some((self.caller.0, description)),
        );
        self.write_behind(writer, Change::Append { inode, length, by }, data)?;
        Ok(true)
    }

    pub(crate) fn write_pieces(
        &self,
        writer: Writer,
        base: u64,
        pieces: Vec<FilePiece>,
        packed: Span,
    ) -> Result<()> {
        let inode = writer.descriptor.inode;
        if let Place::Home(home) = self.place
            && !self.has_reply()
        {
            self.await_turn(home, Sees::File(inode))?;
            home.write_pieces(inode, base, &pieces, packed.into())
        } else if self.writes_behind()
            && measure_pieces(base, &pieces)?.1 <= limits::WRITTEN_BEHIND_END
        {
            let change = Change::Pieces {
                inode,
                base,
                pieces,
            };
            self.write_behind(writer, change, &Buffers(vec![packed]))
        } else {
            let bytes = &packed.to_vec();
            self.ask(Request::WritePieces {
                inode,
                base,
                pieces,
                bytes,
            })
            .map(drop)
        }
    }

    /// Waits for the home. Says where the bytes went, and how many.
    pub(crate) fn write(&self, inode: u64, at: Placement, data: &Buffers) -> Result<(u64, usize)> {
        match (self.reply.take().transpose()?, self.place) {
            (Some(Reply::Effect(Effect::Written { offset, count })), _) => {
                Ok((offset, count.min(data.len())))
            }
            (Some(_), _) => Err(unexpected_reply()),
            (None, Place::Home(home)) => {
                self.await_turn(home, Sees::File(inode))?;
                home.write(inode, at, |file, offset| data.write_to(file, Some(offset)))
            }
            (None, Place::Away(client)) => {
                let bytes = &data.gather();
                Err(self.send(client, Request::Write { inode, at, bytes }))
            }
            (None, Place::Direct) => Err(Errno::Badf.into()),
        }
    }
}
