//! Finds an offset of a journal's text without reading all before it.
//!
//! It keeps the state of the text at marks along the journal, in memory. The first reader makes
//! them, and later ones only read what has been added since.

use std::io;

use super::lines::Text;
use super::{Journal, Lines};

const LEAST_SPACING: u64 = 256 << 10;
/// With many ranks or long lines the marks lie further apart, to take at most this share of it.
const JOURNAL_BYTES_A_BYTE_OF_MARKS: u64 = 64;

/// What a reader wants of a log.
#[derive(Clone, Copy, Default)]
pub struct Window {
    pub rank: Option<u32>,
    pub offset: u64,
    pub follow: bool,
    /// So lines that have no end yet will get none.
    pub has_ended: bool,
}

#[derive(Clone)]
struct Mark {
    position: u64,
    text: Text,
}

/// For a journal that only grows.
pub struct Index {
    /// The first is at the start.
    marks: Vec<Mark>,
    end: Mark,
}

impl Default for Index {
    fn default() -> Self {
        let (position, text) = (0, Text::unread());
        let end = Mark { position, text };
        let marks = vec![end.clone()];
        Self { marks, end }
    }
}

impl Index {
    /// Gives the text from the window's offset on, and the length of all of it.
    pub fn open(
        &mut self,
        mut journal: Journal,
        size: u64,
        window: Window,
    ) -> io::Result<(Lines, u64)> {
        self.extend(&mut journal, size)?;
        let Window { rank, offset, .. } = window;
        let before = (self.marks).partition_point(|mark| mark.text.length(rank) <= offset);
        let is_at_end = self.end.text.length(rank) <= offset;
        let mark = if is_at_end {
            &self.end
        } else {
            &self.marks[before - 1]
        };
        journal.seek(mark.position);
        let lines = Lines {
            journal,
            end: (!window.follow).then_some(self.end.position),
            text: mark.text.read_on(rank, offset),
        };
        let mut whole = self.end.text.read_on(rank, u64::MAX);
        if window.has_ended {
            whole.finish();
        }
        Ok((lines, whole.length(None)))
    }

    fn extend(&mut self, journal: &mut Journal, size: u64) -> io::Result<()> {
        journal.seek(self.end.position);
        while journal.read(size, |piece| self.end.text.add(piece))? {
            self.end.position = journal.position();
            let spacing = LEAST_SPACING.max(JOURNAL_BYTES_A_BYTE_OF_MARKS * self.end.text.weight());
            if (self.marks.last()).is_some_and(|it| it.position + spacing <= self.end.position) {
                self.marks.push(self.end.clone());
            }
        }
        Ok(())
    }
}
