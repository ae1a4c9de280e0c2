//! Disks that really fill up. Each is a small tmpfs in a mount namespace of its service, which needs
//! no privileges where the kernel allows user namespaces.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::harness::Grid;

const MOUNT: &str = r#"mkdir -p "$0" && mount -t tmpfs -o size=64m none "$0" && exec "$@""#;

/// Stands for `rove`, with a disk of 64 MiB at `folder`.
pub fn on_small_disk(folder: &str) -> Vec<&str> {
    let namespace = ["unshare", "--map-root-user", "--mount", "sh", "-c", MOUNT];
    [&namespace[..], &[folder, env!("CARGO_BIN_EXE_rove")]].concat()
}

/// Gives the file that takes up the room.
pub fn fill(folder: &Path, left_bytes: u64) -> PathBuf {
    let path = folder.join("filler");
    let mut file = File::create(&path).unwrap();
    let error = io::copy(&mut io::Read::take(io::repeat(1), 1 << 30), &mut file).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::StorageFull);
    let length = file.metadata().unwrap().len();
    file.set_len(length.saturating_sub(left_bytes)).unwrap();
    path
}

impl Grid {
    pub fn start_agent_on_small_disk(&mut self, host: &str, flags: &[&str]) {
        self.start_agent_as(&on_small_disk(&format!("rove/agents/{host}")), host, flags);
    }

    pub fn fill_host(&self, host: &str, left_bytes: u64) -> PathBuf {
        fill(self.runs_folder(host).parent().unwrap(), left_bytes)
    }
}
