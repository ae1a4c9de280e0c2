//! Says what a thread waits for, for the report of a deadlock. Ranks are those of the world.

use crate::call::Wanted;
use crate::cells::Cells;
use crate::matching::Pattern;
use crate::request::{Owner, RequestId, Work};
use crate::state::State;
use crate::{GuestPtr, Rank, Thread, World};
use std::collections::BTreeSet;

const LONGEST_NAME: usize = 40;
const MOST_RANKS_NAMED: usize = 8;

impl World {
    /// Such as "in MPI_Recv for a message from rank 3 with tag 7".
    pub fn describe_wait(&self, rank: Rank, thread: &Thread) -> Option<String> {
        let (name, wanted) = thread.waiting?;
        let core = self.local(rank)?.core.lock();
        let name = call_name(Cells(core.memory.as_ref()?.cells()), name);
        let what = match wanted {
            Wanted::Request(id) => request(&core.state, id)?,
            Wanted::Message(pattern) => message(&pattern),
            Wanted::Answers => "its one-sided accesses to be answered".into(),
            Wanted::Admission => "rank 0 to call MPI_Comm_adapt_begin".into(),
            Wanted::Commits => "the other ranks to commit".into(),
        };
        Some(format!("in {name} for {what}"))
    }
}

/// The name is the guest's text, so only what an identifier may hold is taken.
fn call_name(memory: Cells, address: GuestPtr) -> String {
    let name: String = (address..=GuestPtr::MAX)
        .take(if address == 0 { 0 } else { LONGEST_NAME })
        .map_while(|at| Some(char::from(memory.range(at, 1)?.bytes()[0])))
        .take_while(|&letter| letter.is_ascii_alphanumeric() || letter == '_')
        .collect();
    if name.is_empty() {
        "an MPI call".into()
    } else {
        name
    }
}

fn message(pattern: &Pattern) -> String {
    let from = (pattern.from).map_or("any rank".into(), |rank| format!("rank {rank}"));
    let tag = (pattern.tag).map_or("any tag".into(), |tag| format!("tag {tag}"));
    format!("a message from {from} with {tag}")
}

fn peer(work: &Work) -> Option<Rank> {
    match work {
        Work::Posted { pattern, .. } => pattern.from,
        Work::Pulling(pulling) => Some(pulling.from),
        Work::Offered { message, .. } => Some(message.to),
        Work::Access(access) => Some(access.target),
        Work::Locking { target } => Some(*target),
        Work::Inactive | Work::Done(_) | Work::Schedule(_) => None,
    }
}

fn request(state: &State, id: RequestId) -> Option<String> {
    Some(match &state.requests.get(id)?.work {
        Work::Posted { pattern, .. } => message(pattern),
        Work::Pulling(pulling) => format!("the rest of a message from rank {}", pulling.from),
        Work::Offered { message, .. } => format!(
            "rank {} to receive a message of {} bytes with tag {}",
            message.to, message.buffer.bytes, message.envelope.tag
        ),
        Work::Locking { target } => format!("the lock of a window at rank {target}"),
        Work::Schedule(_) => {
            let parts = (state.requests.values()).filter(|part| part.owner == Owner::Schedule(id));
            let peers: BTreeSet<Rank> = parts.filter_map(|part| peer(&part.work)).collect();
            format!("{} to take part in a collective", list(&peers))
        }
        work => list(&peer(work).into_iter().collect()),
    })
}

fn list(ranks: &BTreeSet<Rank>) -> String {
    let named = ranks.iter().take(MOST_RANKS_NAMED).map(Rank::to_string);
    let named = named.collect::<Vec<_>>().join(", ");
    match ranks.len() {
        0 => "other ranks".into(),
        1 => format!("rank {named}"),
        2..=MOST_RANKS_NAMED => format!("ranks {named}"),
        count => format!("ranks {named} and {} more", count - MOST_RANKS_NAMED),
    }
}
