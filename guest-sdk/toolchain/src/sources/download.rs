//! Gets a file from the first of its origins that has the right one.

use std::fs;
use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::debian;
use crate::cache::Workshop;
use crate::process::{self, setting};

/// Names a folder, or the address of one, that replaces all other origins.
const MIRROR: &str = "ROVE_MIRROR";

pub struct Origins {
    /// Where the project itself publishes the file.
    pub upstream: &'static str,
    /// A path in the main pool of Debian's mirrors. It names no revision, so it lasts as long as a
    /// Debian release has that version.
    pub debian: Option<&'static str>,
}

impl Origins {
    /// Offers the file of each origin in turn to `accept`, which must verify it.
    pub fn fetch(
        &self,
        what: &str,
        workshop: &Workshop,
        mut accept: impl FnMut(&Path) -> Result<()>,
    ) -> Result<()> {
        eprintln!("rove: fetching {what}");
        let mut failures = String::new();
        for address in self.addresses() {
            let outcome = if address.contains("://") {
                let file = workshop.directory().join(file_name(&address));
                download(&address, &file).and_then(|()| accept(&file))
            } else {
                fs::metadata(&address)
                    .map_err(Into::into)
                    .and_then(|_| accept(Path::new(&address)))
            };
            match outcome {
                Ok(()) => return Ok(()),
                Err(error) => failures += &format!("\n  {address}: {error:#}"),
            }
        }
        bail!(
            "cannot fetch {what}:{failures}\nPut a copy of {} in a folder, and name that in {MIRROR}.",
            self.upstream
        )
    }

    fn addresses(&self) -> Vec<String> {
        let join = |folder: &str, path: &str| format!("{}/{path}", folder.trim_end_matches('/'));
        if let Some(mirror) = setting(MIRROR) {
            let paths = [self.upstream].into_iter().chain(self.debian);
            return paths.map(|path| join(&mirror, file_name(path))).collect();
        }
        // The machine's own mirror is the nearer, and may be all that it can reach.
        let in_debian = (self.debian)
            .and_then(|path| Some(join(&debian::mirror()?, &format!("pool/main/{path}"))));
        in_debian
            .into_iter()
            .chain([self.upstream.into()])
            .collect()
    }
}

pub fn verify(digest: &str, pinned: &str) -> Result<()> {
    ensure!(
        digest == pinned,
        "its contents have the digest {digest}, not {pinned}"
    );
    Ok(())
}

fn file_name(address: &str) -> &str {
    address.rsplit_once('/').map_or(address, |(_, name)| name)
}

fn download(address: &str, file: &Path) -> Result<()> {
    let mut curl = std::process::Command::new("curl");
    curl.args([
        "--fail",
        "--silent",
        "--show-error",
        "--location",
        address,
        "--output",
    ]);
    let output = process::capture(curl.arg(file))?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(())
}
