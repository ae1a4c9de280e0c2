//! Disks that really fill up. Each is a small tmpfs in a mount namespace of its service, which needs
//! no privileges where the kernel allows user namespaces.

use std::path::PathBuf;

use rove_test_cli::grid::Grid;
use rove_test_support::fill;

const MOUNT: &str = r#"mkdir -p "$0" && mount -t tmpfs -o size=64m none "$0" && exec "$@""#;

/// Stands for `rove`, with a disk of 64 MiB at `folder`.
pub fn on_small_disk(folder: &str) -> Vec<&str> {
    let namespace = ["unshare", "--map-root-user", "--mount", "sh", "-c", MOUNT];
    [&namespace[..], &[folder, rove_test_support::rove()]].concat()
}

pub fn start_agent_on_small_disk(grid: &mut Grid, host: &str, flags: &[&str]) {
    grid.start_agent_as(&on_small_disk(&format!("rove/agents/{host}")), host, flags);
}

pub fn fill_host(grid: &Grid, host: &str, left_bytes: u64) -> PathBuf {
    fill(grid.runs_folder(host).parent().unwrap(), left_bytes)
}
