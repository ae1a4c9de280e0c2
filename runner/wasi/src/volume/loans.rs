//! The files that other hosts may have in their caches.
//!
//! The home lends only a file that nobody has open for writing. Before it opens such a file for
//! writing, it recalls the file from every host that has a cache. The `open` waits for that as for
//! a reply, before it has changed anything and without a lock, and is then repeated.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use super::connections::Connections;
use super::lost;
use crate::Completion;
use crate::outcome::{Outcome, Result};

#[derive(Default)]
pub(super) struct Loans {
    /// With the recall, once there is one. The file is not lent again until the writer has had it.
    pub(super) files: HashMap<u64, Option<Completion>>,
    /// To the thread that serves each host with a cache.
    pub(super) borrowers: Vec<Sender<Arc<Recall>>>,
}

/// It is complete when the thread of every borrower has dropped it. One that has had no
/// confirmation closes the home's connections first.
pub(super) struct Recall {
    pub(super) inode: u64,
    completion: Completion,
}

impl Drop for Recall {
    fn drop(&mut self) {
        self.completion.finish();
    }
}

impl Loans {
    pub(super) fn add_borrower(&mut self) -> Receiver<Arc<Recall>> {
        let (borrower, recalls) = channel();
        self.borrowers.push(borrower);
        recalls
    }

    pub(super) fn lend(&mut self, inode: u64) -> bool {
        self.files.entry(inode).or_default().is_none()
    }

    /// Succeeds once no other host has any bytes of the file.
    pub(super) fn reclaim(&mut self, inode: u64, connections: &Connections) -> Result<()> {
        let Some(loan) = self.files.get_mut(&inode) else {
            return Ok(());
        };
        let recalled = loan.get_or_insert_with(|| {
            let completion = Completion::default();
            let recall = Arc::new(Recall { inode, completion });
            (self.borrowers.iter()).for_each(|borrower| drop(borrower.send(recall.clone())));
            recall.completion.clone()
        });
        if !recalled.is_done() {
            return Err(Outcome::Wait(recalled.clone()));
        }
        connections.check().map_err(lost)?;
        self.files.remove(&inode);
        Ok(())
    }
}
