//! What someone on the network between two parts of a job can see, and what changing it leads to.

use crate::trial;
use libtest_mimic::Trial;
use rove_engine::Outcome;
use rove_test_engine::{Guest, Share};
use rove_test_support::{Piece, Tap, repository};
use std::cell::OnceCell;
use std::net::SocketAddr;
use std::sync::Mutex;

const MARKERS: [&str; 5] = [
    "sent by the home.",
    "sent to the home.",
    "read from the home.",
    "written to the home.",
    "private-name",
];

/// The connections to the home, in the order in which they open.
const MESSAGES: usize = 0;
const FILES: usize = 1;
/// A piece that comes after the handshake, among the guest's small messages.
const STRUCK: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    FlippedBit,
    Replay,
    Reordering,
    CutWithinARecord,
    CutBetweenRecords,
}

pub fn trials() -> Vec<Trial> {
    use Fault::*;
    let mut trials = vec![
        trial("links_hide_messages_and_files", || observe(true)),
        trial("links_without_encryption_show_them", || observe(false)),
    ];
    for (name, fault, connections) in [
        ("a_flipped_bit", FlippedBit, &[MESSAGES, FILES][..]),
        ("a_replay", Replay, &[MESSAGES, FILES]),
        // A file call is the only one under way on its connection, so nothing can overtake it.
        ("reordering", Reordering, &[MESSAGES]),
        ("a_cut_in_a_record", CutWithinARecord, &[MESSAGES, FILES]),
        ("a_clean_cut", CutBetweenRecords, &[MESSAGES, FILES]),
    ] {
        trials.push(trial(&format!("links_break_on_{name}"), move || {
            for &connection in connections {
                strike(fault, connection, true);
                strike(fault, connection, false);
            }
        }));
    }
    trials
}

/// With a tap before the home's listener, which is the only one that is called.
fn run(encrypted: bool, tap: impl Fn(SocketAddr) -> Tap) -> (Outcome, String, Tap) {
    let mut guest = Guest::build(&repository("tests/guests/steered/mpi_marked.c"));
    guest.encrypted = encrypted;
    let shares = [0, 1].map(|rank| Share {
        ranks: vec![rank],
        cores: 1,
    });
    let first = OnceCell::new();
    let detour = |address| match first.get() {
        None => first.get_or_init(|| tap(address)).address,
        Some(_) => address,
    };
    let (outcome, _, stderr) = guest.start_via(guest.settings(), &shares, &detour).finish();
    (outcome, stderr, first.into_inner().unwrap())
}

fn observe(encrypted: bool) {
    let (outcome, stderr, tap) = run(encrypted, Tap::to);
    assert_eq!(outcome, Outcome::Exited(0), "{stderr}");
    assert!(tap.bytes_seen() > 20 << 20);
    for marker in MARKERS {
        assert_eq!(tap.has_seen(marker), !encrypted, "{marker}");
    }
}

fn strike(fault: Fault, connection: usize, is_from_caller: bool) {
    let (outcome, stderr, _) = run(true, |address| {
        let held = Mutex::new(Vec::new());
        Tap::editing(address, move |piece| {
            if (piece.connection, piece.is_from_caller) == (connection, is_from_caller) {
                alter(fault, piece, &mut held.lock().unwrap());
            }
        })
    });
    let case = format!("{fault:?} on connection {connection}, from the caller: {is_from_caller}");
    assert!(
        matches!(outcome, Outcome::Disconnected(_)),
        "{case}: {outcome}"
    );
    assert_eq!(stderr, "", "{case}: the guest has seen wrong data");
}

fn alter(fault: Fault, piece: &mut Piece, held: &mut Vec<u8>) {
    let bytes = &mut piece.bytes;
    if piece.number != STRUCK {
        return bytes.append(held);
    }
    match fault {
        // The last 17 bytes of a record are its type and its tag.
        Fault::FlippedBit => *bytes.iter_mut().nth_back(17).unwrap() ^= 1,
        Fault::Replay => bytes.extend_from_within(..),
        Fault::Reordering => held.append(bytes),
        Fault::CutWithinARecord => bytes.truncate(bytes.len() - 1),
        Fault::CutBetweenRecords => bytes.clear(),
    }
    piece.is_last = matches!(fault, Fault::CutWithinARecord | Fault::CutBetweenRecords);
}
