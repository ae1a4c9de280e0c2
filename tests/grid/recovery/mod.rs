//! Faults at chosen moments, which a proxy before each agent makes last.

mod foreign;
mod migration;
mod server;
mod slow;

use std::collections::BTreeMap;

use rove_protocol::rest::JobState;
use rove_test_cli::grid::proxy::Proxy;
use rove_test_cli::grid::{Grid, LONG_LEASE};

/// Above what a migration copies without going ahead.
const LARGE_MIB: &str = "56";

/// Hosts a and b, each behind its proxy.
fn proxied_grid() -> (Grid, BTreeMap<&'static str, Proxy>) {
    let mut grid = Grid::with_lease(LONG_LEASE, &[]);
    let proxies = BTreeMap::from(["a", "b"].map(|host| (host, grid.proxy())));
    for (host, proxy) in &proxies {
        grid.start_agent_behind(host, proxy);
    }
    (grid, proxies)
}

/// Returns once the server knows the size of a job that has just started or moved.
fn until_measured(grid: &Grid, id: &str) {
    grid.until_more_output(id);
    for _ in 0..4 {
        let before = grid.job(id).usage.running_seconds;
        grid.until_job(id, |job| job.usage.running_seconds > before);
    }
}

pub fn stop_and_verify_large(grid: &Grid, id: &str) {
    assert_eq!(grid.stop(id).state, JobState::Succeeded);
    assert!(grid.logs(id).ends_with("every word is right\n"));
}
