//! Removes the manifests and chunks of a job that nothing needs.
//!
//! Collection runs beside transfers, which [`Pin`] what they need. It keeps the pins that exist
//! when it begins, all that are made while it runs, and the checkpoints that the core names after
//! it has begun. A commit stays pinned until the core has it, so it is always among those.

use std::collections::HashSet;
use std::io;
use std::sync::Weak;

use rove_checkpoint::Digest;
use rove_protocol::Attempt;

use super::{Checkpoints, Pin, Round, RoundId};

/// Uploads wait while so many are removed.
const REMOVALS_AT_ONCE: usize = 256;

/// What the core knows of a job that may run again.
pub struct Needs {
    pub manifests: Vec<Digest>,
    pub attempt: Attempt,
    pub is_placed: bool,
    pub committed: Option<RoundId>,
}

impl Checkpoints {
    /// Removes what nothing needs. `ask` gives none if this is no time for that.
    pub async fn collect(
        &self,
        ask: impl Future<Output = io::Result<Option<Needs>>>,
    ) -> io::Result<bool> {
        {
            let mut state = self.state.lock();
            state.spared = Some(state.pins.iter().filter_map(Weak::upgrade).collect());
        }
        let collect = async {
            let Some(needs) = ask.await? else {
                return Ok(false);
            };
            self.remove_all_but(needs).await.map(|()| true)
        };
        let collected = collect.await;
        self.state.lock().spared = None;
        collected
    }

    async fn remove_all_but(&self, mut needs: Needs) -> io::Result<()> {
        let open = {
            let mut state = self.state.lock();
            // A later attempt may have begun a round since the core was asked.
            let is_stale = |it: &mut Round| {
                it.attempt < needs.attempt || (it.attempt == needs.attempt && !needs.is_placed)
            };
            state.round.take_if(is_stale);
            let unread = (state.spared.iter().flatten()).filter(|pin| pin.chunks.is_none());
            needs
                .manifests
                .extend(unread.filter_map(|pin| pin.manifest));
            match &state.round {
                Some(round) if round.is_inherited => return Ok(()),
                round => round.as_ref().and_then(|it| Some((it.attempt, it.serial?))),
            }
        };
        let mut needed: HashSet<Digest> = needs.manifests.iter().copied().collect();
        for digest in &needs.manifests {
            // Until the job has left this checkpoint behind, any chunk may be one of its.
            let Ok((manifest, _)) = self.manifest(*digest).await? else {
                return Ok(());
            };
            needed.extend(manifest.chunks());
        }
        self.list_once().await?;
        let believed = self.state.lock().chunks.clone();
        let chunks = self.digests("chunks").await?;
        // One that has vanished is asked for again.
        for digest in believed.difference(&chunks) {
            self.state.lock().chunks.remove(digest);
        }
        let manifests = self.digests("manifests").await?;
        self.remove("manifests", &manifests - &needed).await?;
        self.remove("chunks", &chunks - &needed).await?;
        for name in self.blobs.list(&self.key("rounds")).await? {
            let is_over = |round: RoundId| {
                round.0 < needs.attempt || Some(round) <= needs.committed || Some(round) < open
            };
            if round_named(&name).is_some_and(is_over) {
                let round = self.key(format_args!("rounds/{name}"));
                self.blobs.remove_all(&round).await?;
            }
        }
        Ok(())
    }

    async fn remove(&self, parent: &str, digests: HashSet<Digest>) -> io::Result<()> {
        for batch in Vec::from_iter(digests).chunks(REMOVALS_AT_ONCE) {
            let _removing = self.removal.write().await;
            let mut keys = Vec::new();
            {
                let state = &mut *self.state.lock();
                for digest in batch {
                    if !state.spared.iter().flatten().any(|pin| pin.covers(digest)) {
                        state.chunks.remove(digest);
                        keys.push(self.key_of(parent, *digest));
                    }
                }
            }
            self.blobs.remove(keys).await?;
        }
        Ok(())
    }
}

impl Pin {
    fn covers(&self, digest: &Digest) -> bool {
        self.manifest == Some(*digest) || self.chunks.as_ref().is_some_and(|it| it.contains(digest))
    }
}

fn round_named(name: &str) -> Option<RoundId> {
    let (attempt, serial) = name.split_once('-')?;
    Some((Attempt(attempt.parse().ok()?), serial.parse().ok()?))
}
