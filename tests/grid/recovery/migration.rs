//! The source, the target or the server dies in each phase of a migration.

use std::collections::BTreeMap;

use rove_protocol::rest::{EventKind, HostState, JobState};
use rove_test_cli::grid::Grid;

use super::{LARGE_MIB, Proxy, proxied_grid, stop_and_verify_large, until_measured};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Party {
    Source,
    Target,
    Server,
}

/// A moment of a migration: who is about to send or get which bytes, and how the job is shown.
struct Moment {
    party: Party,
    bytes: &'static [u8],
    skipped: usize,
    shown: &'static str,
}

const COPYING: &str = "running on, while it is copied";
/// Past the point of no return.
const ARRIVING: &str = "starting on";

const fn moment(party: Party, bytes: &'static [u8], shown: &'static str) -> Moment {
    Moment {
        party,
        bytes,
        skipped: 0,
        shown,
    }
}

const OF_ANY_JOB: [Moment; 4] = [
    moment(Party::Target, b"/brief HTTP", COPYING),
    moment(Party::Source, b"/checkpoints HTTP", "saving"),
    moment(Party::Target, b"/checkpoints/", "loading"),
    // In MessagePack.
    moment(Party::Target, b"\xa4goal\xa3Run", ARRIVING),
];

/// Its memory is partly on the server, and then partly on the target.
const OF_A_LARGE_JOB: [Moment; 2] = [
    Moment {
        skipped: 2,
        ..moment(Party::Source, b"/chunks/", COPYING)
    },
    Moment {
        skipped: 2,
        ..moment(Party::Target, b"/chunks/", COPYING)
    },
];

/// Begins a move to the other host, kills `victim` at that moment, and starts it again.
fn kill_at(
    (grid, proxies): (&mut Grid, &BTreeMap<&'static str, Proxy>),
    id: &str,
    victim: Party,
    moment: &Moment,
) {
    let before = grid.job(id);
    let (source, target) = match before.hosts[0].as_str() {
        "a" => ("a", "b"),
        _ => ("b", "a"),
    };
    let host = |party| {
        if party == Party::Source {
            source
        } else {
            target
        }
    };
    let proxy = &proxies[host(moment.party)];
    proxy.hold_at(moment.bytes, moment.skipped);
    grid.rove(&["migrate", id, "--to", target, "--no-wait"])
        .succeeds();
    proxy.until_holding();
    let shown = grid.job(id).reason.unwrap();
    assert!(shown.starts_with(moment.shown), "{shown}");

    if victim == Party::Server {
        grid.server = None;
        grid.start_server();
    } else {
        grid.start_agent_behind(host(victim), &proxies[host(victim)]);
    }
    proxy.mend();

    // The job is lost with the host that has it. Otherwise it loses no work.
    let is_past_return = moment.shown == ARRIVING;
    let holder = if is_past_return {
        Party::Target
    } else {
        Party::Source
    };
    let has_moved = is_past_return || victim == Party::Server;
    let after = grid.until_job(id, |job| job.state == JobState::Running);
    let events = grid.events(id).into_iter().skip(before.events as usize);
    let kinds: Vec<EventKind> = events.map(|event| event.kind).collect();
    let went_back = (kinds.iter()).any(|kind| matches!(kind, EventKind::RolledBack { .. }));
    let story = format!("{victim:?} died while {shown:?}: {kinds:?}");
    assert_eq!(went_back, victim == holder, "{story}");
    let attempts = u32::from(has_moved) + u32::from(went_back);
    assert_eq!(after.attempt.0, before.attempt.0 + attempts, "{story}");
    let (home, left) = if has_moved {
        (target, source)
    } else {
        (source, target)
    };
    assert_eq!(after.hosts, [home], "{story}");
    grid.until_host(left, HostState::Up);
    grid.until_idle(left);
    grid.until_more_output(id);
}

fn a_job_outlives(victim: Party) {
    let (mut grid, proxies) = proxied_grid();
    let id = grid.start_steps(&[]);
    for moment in &OF_ANY_JOB {
        kill_at((&mut grid, &proxies), &id, victim, moment);
    }
    grid.stop_and_verify(&id);
}

#[test]
fn the_source_dies_in_each_phase() {
    a_job_outlives(Party::Source);
}

#[test]
fn the_target_dies_in_each_phase() {
    a_job_outlives(Party::Target);
}

#[test]
fn the_server_dies_in_each_phase() {
    a_job_outlives(Party::Server);
}

#[test]
fn each_party_dies_while_a_large_job_is_copied() {
    let (mut grid, proxies) = proxied_grid();
    // The hot part makes for several new chunks in every checkpoint.
    let id = grid.submit("large", &["--cores", "1", "--host", "a"], &[LARGE_MIB, "8"]);
    for victim in [Party::Target, Party::Source, Party::Server] {
        for moment in &OF_A_LARGE_JOB {
            until_measured(&grid, &id);
            kill_at((&mut grid, &proxies), &id, victim, moment);
        }
    }
    stop_and_verify_large(&grid, &id);
}
