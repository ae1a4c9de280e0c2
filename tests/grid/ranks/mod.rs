//! Jobs of several ranks over several agents.

mod failures;
mod links;
mod malleable;
mod moving;
mod output;

use rove_protocol::rest::Job;
use rove_test_cli::grid::rounds::{sorted_lines, words};

/// As in `a:0,1 b:2`.
fn placement(job: &Job) -> String {
    let shares = job.placement.iter().map(|share| {
        let ranks: Vec<String> = share.ranks.iter().map(u32::to_string).collect();
        format!("{}:{}", share.host, ranks.join(","))
    });
    shares.collect::<Vec<_>>().join(" ")
}
