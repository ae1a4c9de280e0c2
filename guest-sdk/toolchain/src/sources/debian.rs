//! Finds the Debian mirror that this machine already uses, if it uses one.

use std::process::Command;

use crate::process::{find_on_path, setting};

pub fn mirror() -> Option<String> {
    setting("ROVE_DEBIAN_MIRROR").or_else(|| {
        // Without release information this works before the first `apt update` too.
        let format = "$(REPO_URI) $(RELEASE)";
        let query = ["indextargets", "--no-release-info", "--format", format];
        let output = Command::new(find_on_path("apt-get")?)
            .args(query)
            .output()
            .ok()?;
        choose_mirror(&String::from_utf8_lossy(&output.stdout)).map(str::to_owned)
    })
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
