//! Fetches a source package through apt, with a state folder of its own so that it needs no root.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::assignment;
use crate::cache::Workshop;
use crate::process::{capture, find_on_path, missing, require};

/// The first release whose wasi-libc has working threads and `setjmp`.
const RELEASE: &str = "trixie";
const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

/// Unpacks a package's upstream source, or only `folders` of it, and returns where it is.
pub fn unpack_source(workshop: &Workshop, package: &str, folders: &[&str]) -> Result<PathBuf> {
    let source = workshop.directory().join("source");
    workshop.step("unpack", || {
        let tar = require("tar", "tar")?;
        require("xz", "xz-utils")?;
        workshop.step("download", || download(workshop, package))?;
        fs::create_dir_all(&source)?;
        let mut command = workshop.command(&tar);
        command
            .args([
                "--extract",
                "--no-same-owner",
                "--strip-components=1",
                "--directory=source",
            ])
            .arg(assignment(
                "--file",
                &upstream_archive(workshop.directory())?,
            ));
        if !folders.is_empty() {
            command
                .args([
                    "--wildcards",
                    "--no-wildcards-match-slash",
                    "--exclude=*/lib*/test",
                ])
                .args(folders.iter().map(|folder| format!("*/{folder}")));
        }
        workshop.run(&format!("unpack {package}"), &mut command)
    })?;
    Ok(source)
}

fn download(workshop: &Workshop, package: &str) -> Result<()> {
    let apt = find_on_path("apt-get").context(
        "there is no apt to fetch the C library's source with: install wasi-sdk and set WASI_SDK_PATH",
    )?;
    if !Path::new(KEYRING).is_file() {
        bail!(missing("Debian's archive key", "debian-archive-keyring"));
    }
    let state = workshop.directory().join("apt");
    for folder in ["lists/partial", "cache/archives/partial", "parts"] {
        fs::create_dir_all(state.join(folder))?;
    }
    let line = format!(
        "deb-src [signed-by={KEYRING}] {} {RELEASE} main\n",
        mirror(workshop, &apt)?
    );
    fs::write(state.join("sources.list"), line)?;
    let private_apt = || {
        let mut command = workshop.command(&apt);
        command
            .arg(assignment(
                "-oDir::Etc::SourceList",
                &state.join("sources.list"),
            ))
            .arg(assignment("-oDir::Etc::SourceParts", &state.join("parts")))
            .arg(assignment("-oDir::State::Lists", &state.join("lists")))
            .arg(assignment("-oDir::Cache", &state.join("cache")))
            .arg("-oAcquire::Retries=3");
        command
    };
    workshop.run(
        "read Debian's list of sources",
        private_apt().args(["update", "--error-on=any"]),
    )?;
    workshop.run(
        &format!("download {package}"),
        private_apt().args(["source", "--download-only", "--tar-only", package]),
    )
}

/// The Debian mirror that this machine already uses.
fn mirror(workshop: &Workshop, apt: &Path) -> Result<String> {
    if let Some(mirror) = env::var("ROVE_DEBIAN_MIRROR")
        .ok()
        .filter(|m| !m.is_empty())
    {
        return Ok(mirror);
    }
    // Without release information this works before the first `apt update` too.
    let format = "$(REPO_URI) $(RELEASE)";
    let query = ["indextargets", "--no-release-info", "--format", format];
    let output = capture(workshop.command(apt).args(query))?;
    let sources = String::from_utf8_lossy(&output.stdout);
    choose_mirror(&sources).map(str::to_owned).context(
        "apt knows no Debian mirror: set ROVE_DEBIAN_MIRROR to one's address, or WASI_SDK_PATH to a wasi-sdk",
    )
}

/// Other vendors name their suites after Debian's too, but have no `-updates` beside them.
fn choose_mirror(sources: &str) -> Option<&str> {
    const SUITES: [&str; 8] = [
        "bookworm",
        "trixie",
        "forky",
        "sid",
        "oldstable",
        "stable",
        "testing",
        "unstable",
    ];
    let sources: Vec<_> = sources
        .lines()
        .filter_map(|line| line.split_once(' '))
        .collect();
    let with_updates = sources.iter().find(|(_, suite)| {
        suite
            .strip_suffix("-updates")
            .is_some_and(|suite| SUITES.contains(&suite))
    });
    let named_debian = sources.iter().find(|(address, suite)| {
        SUITES.contains(suite) && address.trim_end_matches('/').ends_with("/debian")
    });
    with_updates.or(named_debian).map(|(address, _)| *address)
}

fn upstream_archive(folder: &Path) -> Result<PathBuf> {
    let mut archives = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().contains(".orig.tar.") {
            archives.push(entry.path());
        }
    }
    archives
        .into_iter()
        .min()
        .context("apt downloaded no source archive")
}

#[cfg(test)]
mod tests {
    use super::choose_mirror;

    #[test]
    fn the_mirror_is_debians_own() {
        let vendor = "http://vendor.example/debian/ bookworm\n";
        let security = "http://mirror.example/debian-security/ bookworm-security\n";
        let own = "http://mirror.example/ bookworm\nhttp://mirror.example/ bookworm-updates\n";
        let all = [vendor, security, own].concat();
        assert_eq!(choose_mirror(&all), Some("http://mirror.example/"));
        assert_eq!(
            choose_mirror("http://m.example/debian sid"),
            Some("http://m.example/debian")
        );
        assert_eq!(choose_mirror("http://m.example/ubuntu noble-updates"), None);
        assert_eq!(choose_mirror(security), None);
    }
}
