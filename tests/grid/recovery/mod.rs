//! Faults at chosen moments, which a proxy before each agent makes last.

mod foreign;
mod migration;
mod proxy;
mod server;
mod slow;

use std::collections::BTreeMap;

use rove_protocol::rest::JobState;

use crate::harness::{Grid, LONG_LEASE};
use proxy::Proxy;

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

impl Grid {
    /// Returns once the server knows the size of a job that has just started or moved.
    fn until_measured(&self, id: &str) {
        self.until_more_output(id);
        for _ in 0..4 {
            let before = self.job(id).usage.running_seconds;
            self.until_job(id, |job| job.usage.running_seconds > before);
        }
    }

    pub fn stop_and_verify_large(&self, id: &str) {
        assert_eq!(self.stop(id).state, JobState::Succeeded);
        assert!(self.logs(id).ends_with("every word is right\n"));
    }
}
