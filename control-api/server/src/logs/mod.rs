//! A job's stdout or stderr on disk. Every call blocks.
//!
//! A job that can have only one rank has a plain file. Any other has a journal: the pieces of all
//! ranks, in the order in which they came. So there is one file to append to and to sync, however
//! many ranks there are, and it fixes the order in which [`Lines`] shows their lines.

mod index;
mod journal;
mod lines;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rove_protocol::Attempt;
use rove_protocol::output::{MOST_PIECE_BYTES, Piece};
use rove_protocol::rest::Stream;
use rove_settings::limits::MAX_RANKS;
use serde::{Deserialize, Serialize};

pub use index::{Index, Window};
pub use journal::Journal;
pub use lines::Lines;

/// By rank, the bytes that it has printed.
pub type Lengths = BTreeMap<u32, u64>;

/// The lengths to which a job's logs go back, by rank, before an attempt adds to them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Cut {
    pub attempt: Attempt,
    pub lengths: Vec<[u64; 2]>,
}

pub struct Log {
    path: PathBuf,
    is_journal: bool,
    /// A journal's size and lengths, once it has been read.
    known: Option<(u64, Lengths)>,
}

pub struct Appended {
    /// False if a piece began beyond the end of its rank's log, and was dropped.
    pub follows_on: bool,
    /// Over all ranks.
    pub length: u64,
    /// By how much the file has grown.
    pub stored_bytes: u64,
}

impl Log {
    pub fn path_in(folder: &Path, stream: Stream, is_journal: bool) -> PathBuf {
        let extension = if is_journal { ".ranks" } else { "" };
        folder.join(format!("{stream}{extension}"))
    }

    /// Makes the file if it is not there.
    pub fn open(folder: &Path, stream: Stream, is_journal: bool) -> io::Result<Self> {
        let path = Self::path_in(folder, stream, is_journal);
        File::options().create(true).append(true).open(&path)?;
        Ok(Self {
            path,
            is_journal,
            known: None,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Of the file.
    pub fn size(&mut self) -> io::Result<u64> {
        let extent = self.extent()?;
        Ok(self.known.insert(extent).0)
    }

    /// The file's size, without what a crash has torn, and what it holds.
    fn extent(&mut self) -> io::Result<(u64, Lengths)> {
        let size = fs::metadata(&self.path)?.len();
        if !self.is_journal {
            return Ok((size, Lengths::from([(0, size)])));
        }
        if let Some(known) = self.known.take().filter(|known| known.0 == size) {
            return Ok(known);
        }
        let (mut journal, mut lengths) = (Journal::open(&self.path)?, Lengths::new());
        while journal.read(u64::MAX, |piece| {
            lengths.insert(piece.rank, piece.end());
        })? {}
        self.writable()?.set_len(journal.position())?;
        Ok((journal.position(), lengths))
    }

    fn writable(&self) -> io::Result<File> {
        File::options().write(true).open(&self.path)
    }

    pub fn lengths(&mut self) -> io::Result<Lengths> {
        let extent = self.extent()?;
        Ok(self.known.insert(extent).1.clone())
    }

    /// Adds what follows on the end of each rank's log.
    pub fn append(&mut self, mut pieces: &[u8]) -> io::Result<Appended> {
        let (size, mut lengths) = self.extent()?;
        let most_ranks = if self.is_journal { MAX_RANKS } else { 1 };
        let (mut added, mut follows_on) = (Vec::new(), true);
        while let Some(piece) = Piece::take(&mut pieces) {
            let length = lengths.get(&piece.rank).copied().unwrap_or(0);
            let is_possible = piece.rank < most_ranks && piece.bytes.len() <= MOST_PIECE_BYTES;
            follows_on &= is_possible && piece.offset <= length;
            if follows_on && piece.end() > length {
                let (_, new) = piece.split_at(length);
                match self.is_journal {
                    true => new.write_to(&mut added),
                    false => added.extend_from_slice(new.bytes),
                }
                lengths.insert(piece.rank, piece.end());
            }
        }
        self.writable()?.write_all_at(&added, size)?;
        let length = lengths.values().sum();
        let stored_bytes = added.len() as u64;
        self.known = Some((size + stored_bytes, lengths));
        Ok(Appended {
            follows_on,
            length,
            stored_bytes,
        })
    }

    /// Cuts each rank's log back to `keep(rank)` bytes, durably.
    pub fn cut(&mut self, keep: impl Fn(u32) -> u64) -> io::Result<()> {
        let lengths = self.lengths()?;
        if lengths.iter().all(|(&rank, &length)| length <= keep(rank)) {
            return Ok(());
        }
        self.known = None;
        if !self.is_journal {
            let file = self.writable()?;
            return file.set_len(keep(0)).and_then(|()| file.sync_all());
        }
        // What stays of one rank may have come after what goes of another, so it is written anew.
        let folder = self.path.parent().unwrap_or(&self.path);
        // Its name is fixed, so the next try replaces what a crash has left.
        let draft = self.path.with_added_extension("partial");
        let (mut journal, mut shorter) = (Journal::open(&self.path)?, File::create(&draft)?);
        let mut kept = Vec::new();
        while journal.read(u64::MAX, |piece| {
            let (stays, _) = piece.split_at(keep(piece.rank));
            if !stays.bytes.is_empty() {
                stays.write_to(&mut kept);
            }
        })? {
            shorter.write_all(&std::mem::take(&mut kept))?;
        }
        shorter.sync_all()?;
        fs::rename(draft, &self.path)?;
        File::open(folder)?.sync_all()
    }
}

/// Whether the logs reach as far as a checkpoint's ranks, so that the job can go on from it.
pub fn is_logged(ranks: &[rove_checkpoint::Rank], lengths: &[Lengths; 2]) -> bool {
    (0..).zip(ranks).all(|(index, rank)| {
        let mut streams = lengths.iter().zip(rank.output);
        streams.all(|(lengths, needed)| needed <= lengths.get(&index).copied().unwrap_or(0))
    })
}
