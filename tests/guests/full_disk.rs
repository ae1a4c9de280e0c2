//! A call that finds the disk full waits, on the host with the files and on any other.

use crate::trial;
use libtest_mimic::Trial;
use rove_engine::{Event, Outcome};
use rove_settings::Settings;
use rove_test_engine::{Guest, Run, Share};
use rove_test_support::{SmallDisk, repository, wait_until};
use std::fs::File;
use std::io::Write;
use std::time::Duration;

/// The cases of `needs_room.c`.
const CALLS: [&str; 8] = [
    "write", "pwrite", "append", "allocate", "create", "mkdir", "link", "symlink",
];
/// So a write is cut short before it has to wait.
const LEFT_BYTES: u64 = 8 << 10;
const MOMENT: Duration = Duration::from_millis(1);

pub fn trials() -> Vec<Trial> {
    vec![
        trial("a_full_disk_delays_a_call_until_there_is_room", until_room),
        trial("a_job_moves_away_from_a_full_disk", moves),
        trial("a_job_that_waits_for_a_full_disk_is_cancelled", cancelled),
        trial(
            "a_full_disk_delays_the_end_of_a_job_until_its_last_writes",
            last_writes,
        ),
        trial(
            "a_full_disk_lets_a_rank_remove_files_while_its_writes_wait",
            removal,
        ),
    ]
}

fn hosts() -> [Share; 2] {
    [0, 1].map(|rank| Share {
        ranks: vec![rank],
        cores: 1,
    })
}

/// Gives a job whose `rank` waits in `call`.
fn stuck(call: &str, rank: usize) -> (Run, SmallDisk) {
    let (run, disk) = on_full_disk(call, rank);
    await_waiting(&run, rank);
    (run, disk)
}

fn on_full_disk(call: &str, rank: usize) -> (Run, SmallDisk) {
    let disk = SmallDisk::mount();
    let mut guest = Guest::build(&repository("tests/guests/steered/needs_room.c"));
    guest.disk = Some(disk.path());
    let settings = Settings {
        args: vec![call.into(), rank.to_string()],
        ..guest.settings()
    };
    let run = guest.start_on(settings, &hosts());
    run.run_until("prepared");
    disk.fill(LEFT_BYTES);
    let data = File::options().write(true).open(run.workdir().join("data"));
    data.unwrap().write_all(b"!").unwrap();
    (run, disk)
}

fn await_waiting(run: &Run, rank: usize) {
    wait_until("the call to wait", || {
        assert_eq!(run.run_for(MOMENT), None, "{}", run.printed(1));
        run.parts[rank].status().waits_for_disk.then_some(())
    });
}

fn until_room() {
    for (call, rank) in CALLS.into_iter().flat_map(|call| [(call, 0), (call, 1)]) {
        let (mut run, disk) = stuck(call, rank);
        assert!(!run.parts[1 - rank].status().waits_for_disk);
        disk.make_room();
        let (outcome, _, said) = run.finish();
        assert_eq!(outcome, Outcome::Exited(0), "{call}: {said}");
        assert_eq!(said.matches("disk is full").count(), 1, "{call}: {said}");
        assert!(!run.parts[rank].status().waits_for_disk);
    }
}

fn moves() {
    for (call, rank) in [("write", 1), ("append", 0), ("append", 1), ("create", 0)] {
        let (mut run, _disk) = stuck(call, rank);
        assert!(run.pause());
        run.restore_on(&run.checkpoint(), &hosts());
        let (outcome, _, said) = run.finish();
        assert_eq!(outcome, Outcome::Exited(0), "{call}: {said}");
    }
}

fn cancelled() {
    let (mut run, _disk) = stuck("write", 0);
    run.job().cancel();
    assert_eq!(run.finish().0, Outcome::Cancelled);
}

fn last_writes() {
    for is_cancelled in [false, true] {
        let (run, disk) = on_full_disk("leave", 1);
        let (home, data) = (&run.parts[0], run.workdir().join("data"));
        wait_until("the home to wait", || {
            home.status().waits_for_disk.then_some(())
        });
        match is_cancelled {
            true => home.cancel(),
            false => disk.make_room(),
        }
        let outcome = wait_until("the home to end", || match home.wait(MOMENT)? {
            Event::Ended(outcome) => Some(outcome),
            _ => None,
        });
        let is_whole = data.metadata().unwrap().len() == 1_600_005;
        assert_eq!(
            (outcome == Outcome::Exited(0), is_whole),
            (!is_cancelled, !is_cancelled)
        );
    }
}

fn removal() {
    let (mut run, _disk) = on_full_disk("remove", 1);
    let (outcome, _, said) = run.finish();
    assert_eq!(outcome, Outcome::Exited(0), "{said}");
}
