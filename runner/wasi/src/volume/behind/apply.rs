//! Makes the changes of a batch.

use std::os::unix::fs::FileExt;

use rove_abi::wasi::Errno;

use crate::outcome::Result;
use crate::saved::{Batch, Change};
use crate::volume::home::Home;
use crate::volume::protocol::Placement;

impl Home {
    /// After an error, the batch has what is left to do.
    pub(super) fn apply(&self, batch: &mut Batch) -> Result<()> {
        let mut done = 0;
        while let Some(change) = batch.changes.front_mut() {
            let bytes = &batch.bytes[done..][..change.length()];
            let count = match self.advance(change, bytes) {
                Ok(count) => count,
                Err(outcome) => {
                    batch.bytes.drain(..done);
                    return Err(outcome);
                }
            };
            done += count;
            if count == bytes.len() {
                batch.changes.pop_front();
            }
        }
        Ok(())
    }

    /// Says how many of its bytes are written, and leaves the change as the write of the rest.
    fn advance(&self, change: &mut Change, bytes: &[u8]) -> Result<usize> {
        let (inode, at, appender) = match *change {
            Change::Write { inode, offset, .. } => (inode, Placement::At(offset), None),
            Change::Append { inode, length, by } => (inode, Placement::End(length), by),
            Change::Pieces {
                inode,
                base,
                ref pieces,
            } => {
                self.write_pieces(inode, base, pieces, bytes.into())?;
                return Ok(bytes.len());
            }
            Change::EndRank { rank, ref inodes } => {
                self.end_rank(rank, inodes);
                return Ok(0);
            }
        };
        let (offset, count) = self.write(inode, at, |file, at| file.write_at(bytes, at))?;
        if count == 0 && !bytes.is_empty() {
            return Err(Errno::Io.into());
        }
        if let Some(appender) = appender {
            (self.append_ends.lock()).insert(appender, offset + bytes.len() as u64);
        }
        let (offset, length) = (offset + count as u64, (bytes.len() - count) as u32);
        *change = Change::Write {
            inode,
            offset,
            length,
        };
        Ok(count)
    }
}
