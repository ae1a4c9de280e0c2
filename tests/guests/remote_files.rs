//! Files on another host. A call whose connection has stalled holds up nothing but its own thread.

use crate::trial;
use libtest_mimic::Trial;
use rove_engine::{Event, Job, Outcome};
use rove_test_engine::{Guest, Run, Share};
use rove_test_support::{Piece, Tap, repository, wait_until};
use std::cell::OnceCell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

/// The connections to the home, after that for messages.
const FILES: usize = 1;
const RECALLS: usize = 2;
/// A length, and a small inode number.
const CONFIRMATION_BYTES: usize = 5;
const FOLDER: &[u8] = b"made once";
const MOMENT: Duration = Duration::from_millis(1);

/// What is held back.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Stall {
    /// Rank 1's `mkdir`, which the home has therefore not carried out.
    Request,
    Reply,
    /// That rank 1's host has dropped the file from its cache, for which rank 0 waits.
    Confirmation,
}

const STALLS: [Stall; 3] = [Stall::Request, Stall::Reply, Stall::Confirmation];

pub fn trials() -> Vec<Trial> {
    vec![
        trial("stalled_files_hold_up_no_core_resize_or_pause", go_on),
        trial("stalled_files_restore_anywhere_with_one_effect", restore),
        trial("stalled_files_hold_up_no_cancel_or_time_limit", end),
        trial("the_files_of_a_rank_that_exits_elsewhere_are_closed", exit),
        trial("small_writes_elsewhere_take_no_round_trips", round_trips),
    ]
}

fn hosts(ranks: &[&[u32]]) -> Vec<Share> {
    let share = |ranks: &&[u32]| Share {
        ranks: ranks.to_vec(),
        cores: 1,
    };
    ranks.iter().map(share).collect()
}

/// The connection stalls until this is dropped.
struct Stalled(Arc<OnceLock<()>>);

impl Drop for Stalled {
    fn drop(&mut self) {
        self.0.get_or_init(|| ());
    }
}

/// Gives a job on two hosts of one core each, in which one call waits.
fn stalled(stall: Stall) -> (Run, Stalled, Tap) {
    let mut guest = Guest::build(&repository("tests/guests/steered/stalled_files.c"));
    guest.encrypted = false;
    let mut settings = guest.settings();
    settings.args = vec![u32::from(stall != Stall::Confirmation).to_string()];

    let (release, has_stalled) = (
        Arc::<OnceLock<()>>::default(),
        Arc::new(AtomicBool::new(false)),
    );
    let (tap, has_asked) = (OnceCell::new(), Arc::new(AtomicBool::new(false)));
    let edit = {
        let (release, has_stalled) = (release.clone(), has_stalled.clone());
        move |piece: &mut Piece| {
            let asks = piece.bytes.windows(FOLDER.len()).any(|it| it == FOLDER);
            let has_asked = has_asked.fetch_or(asks, SeqCst);
            if match (stall, piece.connection, piece.is_from_caller) {
                (Stall::Request, FILES, true) => asks,
                (Stall::Reply, FILES, false) => has_asked,
                (Stall::Confirmation, RECALLS, true) => piece.bytes.len() == CONFIRMATION_BYTES,
                _ => false,
            } {
                has_stalled.store(true, SeqCst);
                release.wait();
            }
        }
    };
    let detour = |address| match tap.get() {
        None => (tap.get_or_init(|| Tap::editing(address, edit.clone()))).address,
        Some(_) => address,
    };
    let run = guest.start_via(settings, &hosts(&[&[0], &[1]]), &detour);
    wait_until("the connection to stall", || {
        assert_eq!(run.run_for(MOMENT), None, "{stall:?}: {}", run.printed(1));
        has_stalled.load(SeqCst).then_some(())
    });
    (run, Stalled(release), tap.into_inner().unwrap())
}

fn await_ticks(run: &Run) {
    run.run_until(&(run.printed(0) + "tick\ntick\n"));
}

fn assert_succeeds(run: &mut Run, stall: Stall) {
    let (outcome, _, said) = run.finish();
    assert_eq!(outcome, Outcome::Exited(0), "{stall:?}: {said}");
}

fn go_on() {
    for stall in STALLS {
        let (mut run, stalled, _tap) = stalled(stall);
        for cores in [2, 1] {
            await_ticks(&run);
            (run.parts.iter()).for_each(|part| part.resize(cores).unwrap());
            assert!(run.pause());
            run.checkpoint();
        }
        drop(stalled);
        assert_succeeds(&mut run, stall);
    }
}

fn restore() {
    for stall in STALLS {
        let (mut run, _stalled, _tap) = stalled(stall);
        assert!(run.pause());
        let manifest = run.checkpoint();
        for placement in [hosts(&[&[0], &[1]]), hosts(&[&[0, 1]])] {
            run.restore_on(&manifest, &placement);
            assert_succeeds(&mut run, stall);
        }
    }
}

fn end() {
    let ways: [(fn(&Job), _); 2] = [
        (Job::cancel, Outcome::Cancelled),
        (Job::end_at_time_limit, Outcome::TimeLimit),
    ];
    for stall in STALLS {
        for (end, expected) in &ways {
            let (run, _stalled, _tap) = stalled(stall);
            let waiting = &run.parts[usize::from(stall != Stall::Confirmation)];
            end(waiting);
            let event = wait_until("the part to end", || waiting.wait(MOMENT));
            assert!(matches!(event, Event::Ended(outcome) if outcome == *expected));
        }
    }
}

fn exit() {
    let guest = Guest::build(&repository("tests/guests/steered/exit_with_open_file.c"));
    let run = guest.start_on(guest.settings(), &hosts(&[&[0], &[1]]));
    let manifest = wait_until("rank 1 to exit", || {
        assert_eq!(run.run_for(MOMENT), None, "{}", run.printed(1));
        assert!(run.pause());
        Some(run.checkpoint()).filter(|manifest| manifest.ranks[1].exit.is_some())
    });
    assert_eq!(manifest.ranks[1].exit, Some(0));
    assert_eq!(manifest.open_files.unlinked, []);
}

/// The guest opens and closes three files. Its 6,000 writes and its messages wait for nothing: the
/// home's link to it is stalled until it has made them all.
fn round_trips() {
    let mut guest = Guest::build(&repository("tests/guests/steered/small_writes.c"));
    guest.encrypted = false;
    let (release, requests) = (
        Arc::<OnceLock<()>>::default(),
        Arc::new(AtomicUsize::new(0)),
    );
    let edit = {
        let (release, requests) = (release.clone(), requests.clone());
        move |piece: &mut Piece| match (piece.connection, piece.is_from_caller) {
            (FILES.., true) => _ = requests.fetch_add(1, SeqCst),
            (..FILES, false) if piece.bytes.windows(7).any(|it| it == b"Applied") => {
                _ = release.wait()
            }
            _ => {}
        }
    };
    let (tap, stalled) = (OnceCell::new(), Stalled(release));
    let detour = |address| match tap.get() {
        None => (tap.get_or_init(|| Tap::editing(address, edit.clone()))).address,
        Some(_) => address,
    };
    let mut run = guest.start_via(guest.settings(), &hosts(&[&[0], &[1]]), &detour);
    run.run_until("written");
    drop(stalled);
    let (outcome, _, said) = run.finish();
    assert_eq!(outcome, Outcome::Exited(0), "{said}");
    // The handshake takes a few.
    assert!(requests.load(SeqCst) < 20, "{requests:?}");
}
