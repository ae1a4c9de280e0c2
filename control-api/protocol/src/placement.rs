//! Which ranks are where, and how people are told.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What a job has on one host.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Share {
    pub host: String,
    pub cores: u32,
    /// In rising order.
    pub ranks: Vec<u32>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Move {
    pub ranks: Vec<u32>,
    pub from: String,
    pub to: String,
}

impl Move {
    /// Of the ranks that are in both placements, those whose host differs.
    pub fn between(before: &[Share], after: &[Share]) -> Vec<Self> {
        let pairs = (before.iter()).flat_map(|from| after.iter().map(move |to| (from, to)));
        let common = |(from, to): (&Share, &Share)| {
            let mut ranks = from.ranks.clone();
            ranks.retain(|rank| to.ranks.binary_search(rank).is_ok());
            let (from, to) = (from.host.clone(), to.host.clone());
            (!ranks.is_empty()).then_some(Self { ranks, from, to })
        };
        (pairs.filter(|(from, to)| from.host != to.host))
            .filter_map(common)
            .collect()
    }
}

/// `host a`, or `hosts a,b`.
pub fn name_hosts<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let names: Vec<&str> = names.into_iter().map(String::as_str).collect();
    let plural = if names.len() == 1 { "" } else { "s" };
    format!("host{plural} {}", names.join(","))
}

/// `rank 3`, or `ranks 0-2,5`.
pub fn name_ranks(rising: &[u32]) -> String {
    rove_units::name_numbers("rank", rising.iter().copied())
}
