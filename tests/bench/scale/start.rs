//! From the start of `rove submit` to the guest's `main`, for a module that the host has compiled.

use std::time::{Duration, SystemTime};

use rove_test_cli::grid::Grid;
use rove_test_support::{build_guest, repository};

use crate::{ROUNDS, median, verdict};

pub fn first_instruction() {
    let module = build_guest(&repository("tests/bench/guests/first.c"));
    let grid = Grid::new(&["a"]);
    let delay = |_| {
        let start = SystemTime::UNIX_EPOCH.elapsed().unwrap();
        let id = grid.rove(&["submit", module.to_str().unwrap()]).succeeds();
        let printed = grid.rove(&["logs", "-f", id.trim()]).succeeds();
        grid.until_idle("a");
        Duration::from_nanos(printed.trim().parse().unwrap()) - start
    };
    // The first run fills the caches.
    let delays: Vec<Duration> = (0..=2 * ROUNDS).map(delay).collect();
    let cached = &delays[1..];
    let (median, worst) = (median(cached.into()), cached.iter().max().unwrap());
    println!(
        "\nsubmit to first instruction: median {median:.2?}, worst {worst:.2?}  {}",
        verdict(median, 100)
    );
}
