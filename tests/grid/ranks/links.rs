//! Which agents' links are encrypted, and which agents are linked at all.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use rove_protocol::link::{self, Group, Hello, Listener, Secret};
use rove_test_cli::grid::{Grid, until};
use rove_test_support::Tap;
use serde::Serialize;

use super::words;
use crate::hosts::host_named;

/// By the listener that each leads to.
type Taps = Arc<Mutex<BTreeMap<SocketAddr, Tap>>>;

fn find(bytes: &[u8], wanted: &[u8]) -> Option<usize> {
    bytes.windows(wanted.len()).position(|it| it == wanted)
}

fn server_address(grid: &Grid) -> SocketAddr {
    grid.url.strip_prefix("http://").unwrap().parse().unwrap()
}

/// Stands before the server, and gives agents the addresses of taps in place of each other's.
fn divert_groups(grid: &Grid, taps: Taps) -> Tap {
    Tap::editing(server_address(grid), move |piece| {
        // A map of three fields, of which the first is `secret`. A listener's port can look the same.
        let start = find(&piece.bytes, b"\x83\xa6secret");
        let Some(start) = start.filter(|_| find(&piece.bytes, b"\xa9addresses").is_some()) else {
            return;
        };
        let mut group: Group = link::decode(&piece.bytes[start..]).unwrap();
        let mut taps = taps.lock().unwrap();
        for address in &mut group.addresses {
            let listener = *address;
            *address = taps
                .entry(listener)
                .or_insert_with(|| Tap::to(listener))
                .address;
        }
        piece.bytes[start..].copy_from_slice(&link::encode(&group));
    })
}

/// Whether an input that rank 1 reads from the home can be seen on its way.
fn is_in_the_clear(flags: [&str; 2]) -> bool {
    let (mut grid, taps) = (Grid::new(&[]), Taps::default());
    let server = divert_groups(&grid, taps.clone());
    grid.environment = BTreeMap::from([
        ("ROVE_SERVER".into(), format!("http://{}", server.address)),
        ("ROVE_TOKEN".into(), grid.token("agent-token")),
    ]);
    grid.start_agent_with("a", &words(flags[0]));
    grid.start_agent_with("b", &words(flags[1]));
    grid.environment.clear();
    for host in ["a", "b"] {
        until("a measured link", || host_named(&grid, host)?.link);
    }

    grid.write("seed.txt", "a private input");
    let flags = words("-n 2 -c 2 --host a --host b --input seed.txt");
    let id = grid.submit("rounds", &flags, &["2"]);
    grid.rove(&["wait", &id]).succeeds();
    assert_eq!(grid.job(&id).attempt.0, 1);
    let taps = taps.lock().unwrap();
    assert!(taps.values().any(|tap| tap.bytes_seen() > 1 << 20));
    taps.values().any(|tap| tap.has_seen("a private input"))
}

#[test]
fn links_are_encrypted_by_default() {
    assert!(!is_in_the_clear(["", ""]));
}

#[test]
fn links_are_encrypted_if_one_host_wants_it() {
    assert!(!is_in_the_clear(["--plaintext-links", ""]));
    assert!(!is_in_the_clear(["", "--plaintext-links"]));
}

#[test]
fn links_are_in_the_clear_if_all_hosts_ask() {
    assert!(is_in_the_clear(["--plaintext-links"; 2]));
}

#[test]
fn links_are_never_in_the_clear_for_those_who_say_nothing_of_it() {
    /// The fields of a listener and of a group, as the first release sends them.
    #[derive(Serialize)]
    struct Released {
        address: SocketAddr,
        addresses: Vec<SocketAddr>,
        secret: Secret,
    }
    let message = link::encode(&Released {
        address: ([127, 0, 0, 1], 1).into(),
        addresses: Vec::new(),
        secret: Secret([0; 32]),
    });
    assert!(link::decode::<Listener>(&message).unwrap().encrypted);
    // The server is upgraded first, so its groups always say.
    assert!(link::decode::<Group>(&message).is_err());
    assert_eq!(link::decode::<Hello>(&message).unwrap().link_version, 0);
}
