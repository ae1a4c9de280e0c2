//! Blocks of files that the home has lent to this host.
//!
//! They are kept by inode, which is never used again, and every `open` asks the home, so neither a
//! rename nor a removal can make them stale. A write could, so the home first
//! [recalls](super::loans) the file.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use super::protocol::Extent;
use crate::limits;

pub(super) const BLOCK_BYTES: usize = 64 << 10;
/// What a block counts for at least, which bounds the number of tiny ones.
const LEAST_COST: usize = 4 << 10;

/// An inode, and the index of a block.
type Key = (u64, u64);

#[derive(Default)]
pub(super) struct Cache {
    blocks: HashMap<Key, Arc<Extent>>,
    oldest_first: VecDeque<Key>,
    cost: usize,
    pub(super) recalls: u64,
}

impl Cache {
    /// The block that has this offset.
    pub(super) fn get(&self, inode: u64, offset: u64) -> Option<Arc<Extent>> {
        let index = offset / BLOCK_BYTES as u64;
        self.blocks.get(&(inode, index)).cloned()
    }

    /// Keeps a reply if it is lent, and no recall has overtaken it since there had been `recalls`.
    pub(super) fn keep(&mut self, extent: &Extent, recalls: u64) {
        if !extent.is_lent || recalls != self.recalls {
            return;
        }
        let Extent {
            inode, ref bytes, ..
        } = *extent;
        let end = (extent.is_last && bytes.len().is_multiple_of(BLOCK_BYTES)).then_some(&[][..]);
        let first = extent.offset / BLOCK_BYTES as u64;
        for (index, block) in (first..).zip(bytes.chunks(BLOCK_BYTES).chain(end)) {
            let Entry::Vacant(place) = self.blocks.entry((inode, index)) else {
                continue;
            };
            place.insert(Arc::new(Extent {
                offset: index * BLOCK_BYTES as u64,
                bytes: block.to_vec(),
                is_last: block.len() < BLOCK_BYTES,
                ..*extent
            }));
            self.oldest_first.push_back((inode, index));
            self.cost += block.len().max(LEAST_COST);
        }
        while self.cost > limits::CACHE_BYTES
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.remove(oldest);
        }
    }

    pub(super) fn forget(&mut self, inode: u64) {
        self.recalls += 1;
        let all = std::mem::take(&mut self.oldest_first).into_iter();
        let (recalled, others): (VecDeque<_>, _) = all.partition(|key| key.0 == inode);
        self.oldest_first = others;
        recalled.into_iter().for_each(|key| self.remove(key));
    }

    fn remove(&mut self, key: Key) {
        if let Some(block) = self.blocks.remove(&key) {
            self.cost -= block.bytes.len().max(LEAST_COST);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_blocks_make_room() {
        let mut cache = Cache::default();
        let most = (limits::CACHE_BYTES / LEAST_COST) as u64;
        let tiny = |inode| Extent {
            inode,
            offset: 0,
            bytes: b"tiny".into(),
            is_last: true,
            is_lent: true,
        };
        (0..most + 2).for_each(|inode| cache.keep(&tiny(inode), 0));
        assert!(cache.get(1, 0).is_none() && cache.get(2, 0).is_some());
        cache.forget(2);
        cache.keep(&tiny(2), 0);
        assert!(cache.get(2, 0).is_none());
        assert_eq!(cache.cost, limits::CACHE_BYTES - LEAST_COST);
    }
}
