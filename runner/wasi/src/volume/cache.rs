//! Blocks of files that the home has lent to this host.
//!
//! They are kept by inode, which is never used again, and every `open` asks the home, so neither a
//! rename nor a removal can make them stale. A write could: the home lends only what nobody has
//! open for writing, and before such an `open` returns, it recalls the file and waits for each host
//! to confirm. A reply that a recall has overtaken is not kept.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use crate::limits;

pub(super) const BLOCK_BYTES: usize = 64 << 10;
/// What a block counts for at least, which bounds the number of tiny ones.
const LEAST_COST: usize = 4 << 10;

/// An inode, and the index of a block.
type Key = (u64, u64);

#[derive(Default)]
pub(super) struct Cache {
    /// A short one is the last of its file.
    blocks: HashMap<Key, Arc<Vec<u8>>>,
    oldest_first: VecDeque<Key>,
    cost: usize,
    pub(super) recalls: u64,
}

impl Cache {
    pub(super) fn get(&self, inode: u64, index: u64) -> Option<Arc<Vec<u8>>> {
        self.blocks.get(&(inode, index)).cloned()
    }

    /// `bytes` is the answer to a read of `count` blocks from `first`.
    pub(super) fn keep(&mut self, inode: u64, first: u64, count: usize, bytes: &[u8]) {
        let end: Option<&[u8]> = bytes.len().is_multiple_of(BLOCK_BYTES).then_some(&[]);
        for (index, block) in (first..).zip(bytes.chunks(BLOCK_BYTES).chain(end).take(count)) {
            if self.blocks.contains_key(&(inode, index)) {
                continue;
            }
            self.blocks.insert((inode, index), Arc::new(block.to_vec()));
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
            self.cost -= block.len().max(LEAST_COST);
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
        (0..most + 2).for_each(|inode| cache.keep(inode, 0, 4, b"tiny"));
        assert!(cache.get(1, 0).is_none() && cache.get(2, 0).is_some());
        cache.forget(2);
        assert!(cache.get(2, 0).is_none());
        assert_eq!(cache.cost, limits::CACHE_BYTES - LEAST_COST);
    }
}
