//! Says what a thread waits for, for the report of a deadlock. Ranks are those of the world.

use crate::call::Wanted;
use crate::request::Requests;
use crate::saved::{Owner, Pattern, RequestId, Work};
use rove_abi::{Ptr, Rank};
use rove_memory::Memory;
use std::collections::BTreeSet;

const LONGEST_NAME: usize = 40;
const MOST_RANKS_NAMED: usize = 8;

pub fn wanted(requests: &Requests, wanted: Wanted) -> Option<String> {
    Some(match wanted {
        Wanted::Request(id) => request(requests, id)?,
        Wanted::Message(pattern) => message(&pattern),
        Wanted::Answers => "its one-sided accesses to be answered".into(),
        Wanted::Admission => "rank 0 to call MPI_Comm_adapt_begin".into(),
        Wanted::Commits => "the other ranks to commit".into(),
    })
}

/// The name is the guest's text, so only what an identifier may hold is taken.
pub fn call_name(memory: Memory, at: Ptr<u8>) -> String {
    let letters = memory.c_string(at, LONGEST_NAME).unwrap_or_default();
    let name: String = (letters.into_iter().map(char::from))
        .take_while(|&letter| letter.is_ascii_alphanumeric() || letter == '_')
        .collect();
    if name.is_empty() || at.is_null() {
        return "an MPI call".into();
    }
    name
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
        Work::Inactive | Work::Done(_) | Work::Schedule(_) | Work::Generalized => None,
    }
}

fn request(requests: &Requests, id: RequestId) -> Option<String> {
    Some(match &requests.get(id)?.work {
        Work::Posted { pattern, .. } => message(pattern),
        Work::Pulling(pulling) => format!("the rest of a message from rank {}", pulling.from),
        Work::Offered { message, .. } => format!(
            "rank {} to receive a message of {} bytes with tag {}",
            message.to, message.buffer.bytes, message.envelope.tag
        ),
        Work::Locking { target } => format!("the lock of a window at rank {target}"),
        Work::Generalized => "a generalized request or a file access to be completed".into(),
        Work::Schedule(_) => {
            let parts = requests
                .iter()
                .filter(|(_, part)| part.owner == Owner::Schedule(id));
            let peers: BTreeSet<Rank> = parts.filter_map(|(_, part)| peer(&part.work)).collect();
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
