//! A journal as text: one rank's bytes, or all ranks' whole lines.
//!
//! The text of a journal begins with the text of any earlier state of it, so a reader can resume by
//! offset. One that reads on through a rollback is shown nothing twice, however the ranks' lines
//! come to be ordered in the replay.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use rove_protocol::output::Piece;

use super::Journal;
use crate::limits::MAX_LINE_BYTES;

pub struct Lines {
    path: PathBuf,
    journal: Journal,
    /// The journal's size at the start, unless it is followed.
    end: Option<u64>,
    text: Text,
}

#[derive(Default)]
struct Text {
    only_rank: Option<u32>,
    /// Bytes still to be left out at the start.
    skip: u64,
    ranks: BTreeMap<u32, Rank>,
    ready: Vec<u8>,
}

#[derive(Default)]
struct Rank {
    shown: u64,
    /// What follows, and has no newline.
    unfinished: Vec<u8>,
}

impl Lines {
    pub fn open(
        path: PathBuf,
        only_rank: Option<u32>,
        offset: u64,
        follow: bool,
    ) -> io::Result<Self> {
        let journal = Journal::open(&path)?;
        Ok(Self {
            end: (!follow).then(|| journal.size()).transpose()?,
            path,
            journal,
            text: Text {
                only_rank,
                skip: offset,
                ..Text::default()
            },
        })
    }

    /// Some of what is there now; nothing only at its end.
    pub fn read(&mut self, job_has_ended: bool) -> io::Result<Vec<u8>> {
        let (journal, text) = (&mut self.journal, &mut self.text);
        if self.end.is_none() && journal.is_replaced(&self.path)? {
            *journal = Journal::open(&self.path)?;
            text.ranks
                .values_mut()
                .for_each(|rank| rank.unfinished.clear());
        }
        let end = self.end.unwrap_or(u64::MAX);
        while text.ready.is_empty() && journal.read(end, |piece| text.add(piece))? {}
        if job_has_ended && text.ready.is_empty() && end >= journal.size()? {
            text.finish();
        }
        Ok(std::mem::take(&mut text.ready))
    }
}

impl Text {
    fn add(&mut self, piece: Piece) {
        if self.only_rank.is_some_and(|only| only != piece.rank) {
            return;
        }
        let rank = self.ranks.entry(piece.rank).or_default();
        let (_, new) = piece.split_at(rank.shown);
        let before = rank.unfinished.len();
        rank.unfinished.extend_from_slice(new.bytes);
        let whole = match new.bytes.iter().rposition(|&byte| byte == b'\n') {
            _ if self.only_rank.is_some() => rank.unfinished.len(),
            Some(last) => before + last + 1,
            None if rank.unfinished.len() >= MAX_LINE_BYTES => rank.unfinished.len(),
            None => return,
        };
        rank.shown += whole as u64;
        let lines: Vec<u8> = rank.unfinished.drain(..whole).collect();
        self.show(&lines);
    }

    /// Shows the lines that never got their end, each on a line of its own.
    fn finish(&mut self) {
        let ranks = std::mem::take(&mut self.ranks).into_values();
        let rests = ranks
            .map(|rank| rank.unfinished)
            .filter(|rest| !rest.is_empty());
        self.show(&rests.collect::<Vec<_>>().join(&b'\n'));
    }

    fn show(&mut self, bytes: &[u8]) {
        let skipped = self.skip.min(bytes.len() as u64);
        self.skip -= skipped;
        self.ready.extend_from_slice(&bytes[skipped as usize..]);
    }
}
