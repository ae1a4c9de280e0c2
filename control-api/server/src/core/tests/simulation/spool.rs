//! Sends a part's output, as the agent's spool does.

use super::network::{Answer, Asker, Call, Network};
use super::program::State;
use super::runner::{Halt, Step, answered};

pub struct Spool {
    asker: Asker,
    ranks: Vec<u32>,
    /// For each of those, the length of its log: when the run began, as the server has confirmed
    /// it, and with the request that is under way.
    first: Vec<usize>,
    sent: Vec<usize>,
    sending: Vec<usize>,
}

impl Spool {
    pub fn new(asker: Asker, ranks: &[u32], state: &State) -> Self {
        let first = lengths(ranks, state);
        Self {
            asker,
            ranks: ranks.into(),
            sent: first.clone(),
            sending: first.clone(),
            first,
        }
    }

    pub fn stream(&mut self, network: &mut Network, state: &State) -> Step<()> {
        match self.asker.is_waiting() || self.sent != lengths(&self.ranks, state) {
            true => self.flush(network, state),
            false => Ok(()),
        }
    }

    /// Succeeds once the server has just confirmed that it has all the output of `state`.
    pub fn flush(&mut self, network: &mut Network, state: &State) -> Step<()> {
        let answer = self.asker.poll(network, || {
            self.sending = lengths(&self.ranks, state);
            let piece = |(&rank, &sent): (&u32, &usize)| {
                let log = &state.logs[rank as usize];
                (rank, sent, log[sent.min(log.len())..].to_vec())
            };
            Call::Append(self.ranks.iter().zip(&self.sent).map(piece).collect())
        });
        if let Answer::Whether(true) = answered(answer)? {
            self.sent = self.sending.clone();
            if self.sent == lengths(&self.ranks, state) {
                return Ok(());
            }
        } else {
            assert_ne!(self.sent, self.first, "a checkpoint's output is lost");
            self.sent = self.first.clone();
        }
        Err(Halt::Waiting)
    }

    pub fn printed(&self, state: &State) -> Vec<(u32, Vec<u64>)> {
        let log = |&rank: &u32| (rank, state.logs[rank as usize].clone());
        self.ranks.iter().map(log).collect()
    }
}

fn lengths(ranks: &[u32], state: &State) -> Vec<usize> {
    let length = |&rank: &u32| state.logs[rank as usize].len();
    ranks.iter().map(length).collect()
}
