//! A journal as text: one rank's bytes, or all ranks' whole lines.
//!
//! The text of a journal begins with the text of any earlier state of it, so a reader can resume by
//! offset. One that reads on through a rollback is shown nothing twice, however the ranks' lines
//! come to be ordered in the replay.

use std::collections::BTreeMap;
use std::io;

use rove_protocol::output::Piece;

use super::Journal;
use crate::limits::MAX_LINE_BYTES;

pub struct Lines {
    pub(super) journal: Journal,
    /// The journal's size at the start, unless it is followed.
    pub(super) end: Option<u64>,
    pub(super) text: Text,
}

#[derive(Clone, Default)]
pub(super) struct Text {
    only_rank: Option<u32>,
    /// What comes before this is left out.
    start: u64,
    length: u64,
    ranks: BTreeMap<u32, Rank>,
    ready: Vec<u8>,
}

#[derive(Clone, Default)]
struct Rank {
    shown: u64,
    /// What follows, and has no newline.
    unfinished: Vec<u8>,
}

impl Lines {
    /// Some of what is there now; nothing only at its end. Unless it is followed, the job must have
    /// ended before it was opened to count as ended.
    pub fn read(&mut self, job_has_ended: bool) -> io::Result<Vec<u8>> {
        let (journal, text) = (&mut self.journal, &mut self.text);
        if self.end.is_none() && journal.is_replaced()? {
            *journal = Journal::open(journal.path())?;
            text.ranks
                .values_mut()
                .for_each(|rank| rank.unfinished.clear());
        }
        let end = self.end.unwrap_or(u64::MAX);
        while text.ready.is_empty() && journal.read(end, |piece| text.add(piece))? {}
        if job_has_ended && text.ready.is_empty() {
            text.finish();
        }
        Ok(std::mem::take(&mut text.ready))
    }
}

impl Text {
    /// All ranks' lines, of which it keeps only the length.
    pub fn unread() -> Self {
        Self {
            start: u64::MAX,
            ..Self::default()
        }
    }

    /// Goes on from the state of an unread text, and shows what lies at `start` or beyond.
    pub fn read_on(&self, only_rank: Option<u32>, start: u64) -> Self {
        let length = self.length(only_rank);
        let whole = Rank {
            shown: length,
            unfinished: Vec::new(),
        };
        Self {
            only_rank,
            start,
            length,
            ranks: only_rank.map_or_else(|| self.ranks.clone(), |rank| [(rank, whole)].into()),
            ready: Vec::new(),
        }
    }

    /// So far, of one rank's bytes or of all ranks' lines.
    pub fn length(&self, only_rank: Option<u32>) -> u64 {
        let bytes = |rank: &Rank| rank.shown + rank.unfinished.len() as u64;
        only_rank.map_or(self.length, |rank| self.ranks.get(&rank).map_or(0, bytes))
    }

    /// About the memory that a copy takes.
    pub fn weight(&self) -> u64 {
        let weight = |rank: &Rank| (2 * size_of::<Rank>() + rank.unfinished.len()) as u64;
        self.ranks.values().map(weight).sum()
    }

    pub fn add(&mut self, piece: Piece) {
        if self.only_rank.is_some_and(|only| only != piece.rank) {
            return;
        }
        let rank = self.ranks.entry(piece.rank).or_default();
        let new = piece.split_at(rank.shown).1.bytes;
        let whole = match new.iter().rposition(|&byte| byte == b'\n') {
            _ if self.only_rank.is_some() => new.len(),
            Some(last) => last + 1,
            None if rank.unfinished.len() + new.len() >= MAX_LINE_BYTES => new.len(),
            None => return rank.unfinished.extend_from_slice(new),
        };
        let begun = std::mem::replace(&mut rank.unfinished, new[whole..].into());
        rank.shown += (begun.len() + whole) as u64;
        self.show(&begun);
        self.show(&new[..whole]);
    }

    /// Shows the lines that never got their end, each on a line of its own.
    pub fn finish(&mut self) {
        let ranks = std::mem::take(&mut self.ranks).into_values();
        let rests = ranks
            .map(|rank| rank.unfinished)
            .filter(|rest| !rest.is_empty());
        self.show(&rests.collect::<Vec<_>>().join(&b'\n'));
    }

    fn show(&mut self, bytes: &[u8]) {
        let skipped = (self.start.saturating_sub(self.length)).min(bytes.len() as u64);
        self.length += bytes.len() as u64;
        self.ready.extend_from_slice(&bytes[skipped as usize..]);
    }
}
