//! Reading a journal's pieces in order.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use rove_protocol::output::{MOST_PIECE_BYTES, Piece};

const BATCH_BYTES: u64 = 4 * MOST_PIECE_BYTES as u64;

pub struct Journal {
    path: PathBuf,
    file: File,
    position: u64,
}

impl Journal {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self {
            path: path.into(),
            file: File::open(path)?,
            position: 0,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// To a position that it has had.
    pub fn seek(&mut self, position: u64) {
        self.position = position;
    }

    /// Just after the last piece that was read.
    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn size(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    /// Whether a cut has put another file in its place.
    pub fn is_replaced(&self) -> io::Result<bool> {
        Ok(fs::metadata(&self.path)?.ino() != self.file.metadata()?.ino())
    }

    /// Visits the next few whole pieces before `end`. False if there are none.
    pub fn read(&mut self, end: u64, mut visit: impl FnMut(Piece)) -> io::Result<bool> {
        let most = end.min(self.size()?).saturating_sub(self.position);
        let mut batch = vec![0; most.min(BATCH_BYTES) as usize];
        let read = self.file.read_at(&mut batch, self.position)?;
        let (start, mut rest) = (self.position, &batch[..read]);
        // No stored piece is empty, but the zeros that a crash can leave would look like one.
        while let Some(piece) = Piece::take(&mut rest).filter(|piece| !piece.bytes.is_empty()) {
            visit(piece);
            self.position = start + (read - rest.len()) as u64;
        }
        Ok(self.position > start)
    }
}
