//! Agents of two releases in one site, as during an upgrade.

use rove_protocol::link::{LEAST_LINK_VERSION, LINK_VERSION, Listener, Secret};

use super::*;

/// Hosts a and c are of this release, and b and d of the next.
fn half_upgraded() -> Grid {
    let mut grid = Grid::new(&[]);
    for host in ["a", "c"] {
        grid.connect(host);
    }
    for host in ["b", "d"] {
        grid.connect_as(host, |hello| hello.link_version = LINK_VERSION + 1);
    }
    grid
}

#[test]
fn a_job_spans_only_agents_that_can_be_linked() {
    let mut grid = half_upgraded();
    let jobs = [(); 2].map(|()| grid.submit(r#"{"ranks": 4, "cores": 4}"#));
    let mut hosts = jobs.map(|id| grid.job(id).hosts);
    hosts.sort();
    assert_eq!(hosts, [["a", "c"], ["b", "d"]]);
    assert_eq!(grid.core.host("b").unwrap().site, "default");
}

#[test]
fn a_job_that_names_hosts_of_both_releases_waits_until_they_are_alike() {
    let mut grid = half_upgraded();
    let id = grid.submit(r#"{"ranks": 2, "cores": 2, "host": ["a", "b"]}"#);
    let reason = grid.job(id).reason.unwrap();
    assert!(reason.contains("another release"), "{reason}");
    grid.connect("b");
    assert_eq!(grid.job(id).hosts, ["a", "b"]);
}

#[test]
fn a_host_probes_none_of_another_release() {
    let mut grid = half_upgraded();
    let listener = Listener {
        address: ([127, 0, 0, 1], 1).into(),
        secret: Secret([0; 32]),
        encrypted: true,
    };
    for host in ["a", "b"] {
        grid.say(host, ToServer::Answering(listener));
    }
    assert_eq!(grid.messages, []);
}

#[test]
fn an_outdated_agent_keeps_its_job_and_gets_no_other_until_it_is_upgraded() {
    let (mut grid, running) = Grid::with_job(&["a"]);
    grid.connect_as("a", |hello| hello.link_version = LEAST_LINK_VERSION - 1);
    assert_eq!(grid.standing(running), "running [a] 1");
    let queued = grid.submit(r#"{"cores": 1}"#);
    let reason = grid.job(queued).reason.unwrap();
    assert!(reason.contains("earlier release"), "{reason}");
    grid.connect("a");
    assert_eq!(grid.standing(queued), "pending [a] 1");
}
