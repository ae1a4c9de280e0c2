//! The standard streams, clocks and waiting.

use std::io::Write;
use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};

use rove_wasi::limits::{FLOOD_GAP_NS, FLOOD_WRITES};
use rove_wasi::saved::Progress;
use rove_wasi::{Outcome, Stdin};

use crate::guest::errno::*;
use crate::guest::*;

const SECOND: u64 = 1_000_000_000;
const REALTIME: u64 = 0;
const MONOTONIC: u64 = 1;
const EVENTS: u64 = DATA + 0x1000;

/// Writes the subscription at `index`, whose user data is its index.
fn subscribe(guest: &mut Guest, index: u64, words: [u64; 5]) {
    guest.put(DATA + 48 * index, &index.to_le_bytes());
    guest.put(
        DATA + 48 * index + 8,
        words.map(u64::to_le_bytes).as_flattened(),
    );
}

fn poll(guest: &mut Guest, count: u64) -> Outcome {
    guest.step("poll_oneoff", &[DATA, EVENTS, count, RESULT])
}

#[test]
fn a_sleep_keeps_its_deadline_in_running_time() {
    let mut guest = Guest::with(|_| {});
    subscribe(&mut guest, 0, [0, REALTIME, 10 * SECOND, 0, 0]);
    for now in [2, 5, 11] {
        guest.clock.store(now * SECOND, Ordering::Relaxed);
        assert_eq!(poll(&mut guest, 1), Outcome::Retry { at_ns: 12 * SECOND });
        guest.migrate();
    }
    guest.clock.store(12 * SECOND, Ordering::Relaxed);
    assert_eq!(
        (poll(&mut guest, 1), guest.progress),
        (Outcome::Done(0), None)
    );
    assert_eq!(
        call!(guest, clock_time_get, MONOTONIC, 0, RESULT),
        Ok(12 * SECOND)
    );
    assert_eq!(poll(&mut guest, 0), Outcome::Done(INVAL));
}

#[test]
fn a_wait_for_a_time_of_day_ignores_a_leap_of_the_wall_clock() {
    let mut guest = Guest::with(|_| {});
    let wall = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos() as u64;
    subscribe(&mut guest, 0, [0, REALTIME, wall + 3600 * SECOND, 0, 1]);
    let Outcome::Retry { at_ns } = poll(&mut guest, 1) else {
        panic!("the wait ended at once");
    };
    assert!((3000 * SECOND..=3600 * SECOND).contains(&at_ns));

    // As if the wait had begun a day ago by the wall clock, and ended an hour later.
    let since_wall_ns = wall - 86_400 * SECOND;
    guest.progress = Some(Progress::Waiting {
        since_ns: 0,
        since_wall_ns,
    });
    subscribe(
        &mut guest,
        0,
        [0, REALTIME, since_wall_ns + 3600 * SECOND, 0, 1],
    );
    assert_eq!(
        poll(&mut guest, 1),
        Outcome::Retry {
            at_ns: 3600 * SECOND
        }
    );

    guest.progress = None;
    assert_eq!(
        poll(&mut guest, 1),
        Outcome::Done(0),
        "a time that has passed"
    );
}

#[test]
fn a_stream_on_stdin_never_blocks() {
    let (reader, mut writer) = std::io::pipe().unwrap();
    let mut guest = Guest::with(|config| config.stdin = Stdin::Stream(reader.into()));
    let count = guest.vectors(&[0, 9]);
    let read = guest.step("fd_read", &[0, VECTORS, count, RESULT]);
    assert!(matches!(read, Outcome::Retry { at_ns: 1.. }));
    subscribe(&mut guest, 0, [0, MONOTONIC, u64::MAX, 0, 0]);
    subscribe(&mut guest, 1, [1, 0, 0, 0, 0]);
    assert!(matches!(
        poll(&mut guest, 2),
        Outcome::Retry { at_ns: ..SECOND }
    ));

    writer.write_all(b"abc").unwrap();
    assert_eq!(poll(&mut guest, 2), Outcome::Done(0));
    assert_eq!([guest.word(EVENTS), guest.word(EVENTS + 16)], [1, 3]);
    assert_eq!(guest.read(0, 9).unwrap(), "abc");
    assert_eq!(call!(guest, fd_seek, 0, 0, 0, RESULT), Err(SPIPE));
    call!(guest, fd_fdstat_set_flags, 0, 4).unwrap();
    assert_eq!(guest.read(0, 9), Err(AGAIN));
    drop(writer);
    assert_eq!(guest.read(0, 9).unwrap(), "");
}

#[test]
fn a_file_on_stdin_goes_on_where_it_was() {
    let input = || {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(b"abcdef").unwrap();
        Stdin::File(file)
    };
    let mut guest = Guest::with(|config| config.stdin = input());
    assert_eq!(guest.read(0, 2).unwrap(), "ab");
    guest.migrate_with(|config| config.stdin = input());
    assert_eq!(guest.read(0, 9).unwrap(), "cdef");
    assert_eq!(guest.fstat(0).size, 6);
}

#[test]
fn output_is_counted_and_looks_the_same_after_a_move() {
    const CHARACTER_DEVICE: u64 = 2;
    let mut guest = Guest::with(|config| config.terminal = [true, false]);
    guest.write(1, "abc").unwrap();
    guest.migrate_with(|config| config.terminal = [false, true]);
    guest.write(1, "d").unwrap();
    guest.write(2, "e").unwrap();
    assert_eq!(*guest.stdout.0.lock().unwrap(), b"abcd");
    assert_eq!(guest.wasi.output_offsets(), [1, 1]);
    assert_eq!(call!(guest, fd_fdstat_get, 1, RESULT), Ok(CHARACTER_DEVICE));
    assert_eq!(call!(guest, fd_fdstat_get, 2, RESULT), Ok(0));
}

#[test]
fn the_ways_to_end() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut guest = Guest::with(|config| config.stdout = Box::new(writer));
    let count = guest.vectors(&[1]);
    assert_eq!(
        guest.step("fd_write", &[1, VECTORS, count, RESULT]),
        Outcome::Exit(141)
    );
    assert_eq!(guest.step("proc_exit", &[200]), Outcome::Exit(200));
    assert_eq!(
        guest.step("proc_exit", &[u32::MAX.into()]),
        Outcome::Exit(-1)
    );
    let raised = Outcome::Fault("proc_raise: the program raised SIGABRT".into());
    assert_eq!(guest.step("proc_raise", &[6]), raised);
    assert_eq!(guest.step("sched_yield", &[]), Outcome::Yield);
}

#[test]
fn a_line_is_kept_back_until_it_is_whole_or_overdue() {
    let in_lines = |config: &mut rove_wasi::Config| config.whole_lines = true;
    let shown = |guest: &Guest| String::from_utf8(guest.stdout.0.lock().unwrap().clone()).unwrap();
    let mut guest = Guest::with(in_lines);
    assert_eq!(guest.write(1, "one\ntw"), Ok(6));
    guest.migrate_with(in_lines);
    guest.write(1, "o").unwrap();
    assert_eq!(
        (shown(&guest).as_str(), guest.wasi.output_offsets()),
        ("one\n", [0, 0])
    );
    guest.write(1, "\nName? ").unwrap();
    guest.wasi.show_unfinished_lines(Duration::from_secs(1));
    assert_eq!(shown(&guest), "one\ntwo\n");
    guest.clock.store(SECOND, Ordering::Relaxed);
    guest.wasi.show_unfinished_lines(Duration::from_secs(1));
    assert_eq!(shown(&guest), "one\ntwo\nName? ");

    let endless = "x".repeat(rove_wasi::limits::LINE_BYTES + 1);
    guest.write(1, &endless).unwrap();
    assert!(shown(&guest).ends_with(&endless));
}

#[test]
fn a_flood_is_gathered_and_keeps_its_place_before_stderr() {
    let both = Capture::default();
    let to_both = |config: &mut rove_wasi::Config| {
        (config.stdout, config.stderr) = (Box::new(both.clone()), Box::new(both.clone()));
    };
    let shown = || both.0.lock().unwrap().len() as u64;
    let mut guest = Guest::with(to_both);
    for written in 1..=FLOOD_WRITES + 2 {
        guest.write(1, "\n").unwrap();
        assert_eq!(shown(), written.min(FLOOD_WRITES));
    }
    guest.clock.store(FLOOD_GAP_NS, Ordering::Relaxed);
    guest.write(1, "a").unwrap();
    guest.write(1, "b").unwrap();
    assert_eq!(shown(), FLOOD_WRITES + 3);
    guest.migrate_with(to_both);
    guest.write(2, "c").unwrap();
    assert!(both.0.lock().unwrap().ends_with(b"\nabc"));
    assert_eq!(shown(), FLOOD_WRITES + 5);
}

struct Failing(rustix::io::Errno);

impl Write for Failing {
    fn write(&mut self, _: &[u8]) -> std::io::Result<usize> {
        Err(self.0.into())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[test]
fn the_guest_never_hears_of_a_full_or_broken_disk() {
    use rustix::io::Errno;
    let write = |errno| {
        let mut guest = Guest::with(|config| config.stdout = Box::new(Failing(errno)));
        let count = guest.vectors(&[1]);
        guest.step("fd_write", &[1, VECTORS, count, RESULT])
    };
    assert_eq!(write(Errno::NOSPC), Outcome::DiskFull);
    assert_eq!(write(Errno::DQUOT), Outcome::DiskFull);
    for errno in [Errno::IO, Errno::ROFS, Errno::STALE] {
        let cause = format!("fd_write: {}", std::io::Error::from(errno));
        assert_eq!(write(errno), Outcome::Failed(cause));
    }
    assert_eq!(write(Errno::BADF), Outcome::Done(BADF));
}
