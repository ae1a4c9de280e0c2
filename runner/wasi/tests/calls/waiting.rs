//! Calls that wait for another host, with checkpoints and other threads in between.

use std::fs;

use rove_abi::ThreadId;
use rove_wasi::{Completion, Outcome};

use crate::guest::errno::*;
use crate::guest::*;
use crate::job::*;

/// Where a request is when the job is saved.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Unsent,
    Answered,
}

/// Each stage, with the moves after it: one leads to a third host, and two to the home.
const CASES: [(Stage, usize); 4] = [
    (Stage::Unsent, 1),
    (Stage::Unsent, 2),
    (Stage::Answered, 1),
    (Stage::Answered, 2),
];

pub fn begin(guest: &mut Guest, function: &str, words: &[u64]) -> Completion {
    match guest.attempt(function, words) {
        Outcome::Wait(reply) => reply,
        other => panic!("{function} did not wait: {other:?}"),
    }
}

/// Makes a call from another host, and moves the job while the call waits.
fn across(
    guest: &mut Guest,
    (stage, moves): (Stage, usize),
    function: &str,
    args: &[Arg],
) -> Result<u64, i32> {
    let (words, job) = (guest.words(args), guest.job.clone());
    let stalled = (stage == Stage::Unsent).then(|| job.network.write());
    let reply = begin(guest, function, &words);
    if stage == Stage::Answered {
        reply.wait();
    }
    (0..moves).for_each(|_| guest.migrate());
    drop(stalled);
    let result = guest.call(function, args);
    (moves..HOSTS).for_each(|_| guest.migrate());
    result
}

/// Runs `calls` as another thread of the same rank.
pub fn meanwhile(guest: &mut Guest, calls: impl FnOnce(&mut Guest)) {
    let progress = guest.progress.take();
    guest.thread = ThreadId(1);
    calls(guest);
    (guest.thread, guest.progress) = (ThreadId(0), progress);
}

fn create_exclusively(folder: u64, name: &str) -> [Arg<'_>; 8] {
    let mut args = [folder, 0, 0, 1 | 4, 64, 0, 0, RESULT].map(Arg::Word);
    args[2] = name.into();
    args
}

#[test]
fn a_change_is_made_once_wherever_a_checkpoint_finds_its_request() {
    for case in CASES {
        let guest = &mut Guest::of(&Job::without_links(), AWAY);
        let fd = across(guest, case, "path_open", &create_exclusively(ROOT, "f")).unwrap();
        let appender = guest.open("f", "wa").unwrap();
        for (fd, text) in [(fd, b"ab"), (fd, b"cd"), (appender, b"ef")] {
            guest.put(DATA, text);
            let args = [fd, VECTORS, guest.vectors(&[2]), RESULT].map(Arg::Word);
            assert_eq!(across(guest, case, "fd_write", &args), Ok(2));
        }
        assert_eq!(guest.content("f"), "abcdef");
        assert_eq!(call!(guest, fd_tell, fd, RESULT), Ok(4));

        let [root, f, g] = [Arg::Word(ROOT), "f".into(), "g".into()];
        across(guest, case, "path_rename", &[root, f, root, g]).unwrap();
        across(guest, case, "path_create_directory", &[root, f]).unwrap();
        across(guest, case, "path_unlink_file", &[root, g]).unwrap();
        across(guest, case, "fd_close", &[fd.into()]).unwrap();
        assert_eq!(guest.job.unlinked_files(), 1);
        across(guest, case, "fd_renumber", &[2.into(), appender.into()]).unwrap();
        assert_eq!(guest.job.unlinked_files(), 0);
    }
}

#[test]
fn a_read_is_made_again_and_moves_its_offset_once() {
    for case in CASES {
        let guest = &mut Guest::on(AWAY);
        guest.create("f", "abcdef");
        let fd = guest.open("f", "r").unwrap();
        let args = [fd, VECTORS, guest.vectors(&[2]), RESULT].map(Arg::Word);
        assert_eq!(across(guest, case, "fd_read", &args), Ok(2));
        assert_eq!(guest.bytes(DATA, 2), b"ab");

        // One subscription, to read from the file.
        guest.put(
            DATA,
            [0, 1, fd, 0, 0, 0].map(u64::to_le_bytes).as_flattened(),
        );
        let args = [DATA, VECTORS, 1, RESULT].map(Arg::Word);
        assert_eq!(across(guest, case, "poll_oneoff", &args), Ok(1));
        assert_eq!(guest.word(VECTORS + 16), 4);
    }
}

#[test]
fn threads_that_share_a_descriptor_neither_overlap_nor_skip() {
    let guest = &mut Guest::of(&Job::without_links(), AWAY);
    let fd = guest.open("f", "rwc").unwrap();
    guest.put(DATA, b"ab");
    let words = [fd, VECTORS, guest.vectors(&[2]), RESULT];
    begin(guest, "fd_write", &words);
    meanwhile(guest, |guest| assert_eq!(guest.write(fd, "cd"), Ok(2)));
    assert_eq!(guest.step("fd_write", &words), Outcome::Done(0));
    assert_eq!(guest.content("f"), "abcd");

    call!(guest, fd_seek, fd, 0, 0, RESULT).unwrap();
    begin(guest, "fd_read", &words).wait();
    meanwhile(guest, |guest| assert_eq!(guest.read(fd, 1).unwrap(), "a"));
    guest.vectors(&[2]);
    assert_eq!(guest.step("fd_read", &words), Outcome::Done(0));
    assert_eq!(guest.bytes(DATA, 2), b"bc");
}

#[test]
fn a_write_that_fails_leaves_the_offset_where_it_was() {
    let guest = &mut Guest::on(AWAY);
    let (fd, last) = (guest.open("f", "wc").unwrap(), i64::MAX as u64);
    call!(guest, fd_seek, fd, last, 0, RESULT).unwrap();
    assert!(guest.write(fd, "beyond the largest file").is_err());
    assert_eq!(call!(guest, fd_tell, fd, RESULT), Ok(last));
}

#[test]
fn an_open_that_loses_the_last_number_closes_its_file_again() {
    let guest = &mut Guest::on(AWAY);
    for _ in 5..MAX_DESCRIPTORS {
        guest.open("dev/null", "r").unwrap();
    }
    let args = create_exclusively(ROOT, "f");
    let words = guest.words(&args);
    begin(guest, "path_open", &words).wait();
    meanwhile(guest, |guest| {
        guest.open("dev/null", "r").unwrap();
        call!(guest, path_unlink_file, ROOT, "f").unwrap();
    });
    assert_eq!(guest.job.unlinked_files(), 1);
    assert_eq!(across(guest, CASES[2], "path_open", &args), Err(MFILE));
    assert_eq!(guest.job.unlinked_files(), 0);
}

#[test]
fn a_writer_at_the_home_waits_for_a_stalled_cache_without_blocking() {
    let job = Job::new();
    fs::write(job.workdir().join("f"), "lent").unwrap();
    let (mut writer, mut reader) = (Guest::of(&job, HOME), Guest::of(&job, AWAY));
    let fd = reader.open("f", "r").unwrap();
    reader.read(fd, 9).unwrap();

    let stalled = job.network.write();
    writer.put(DATA, b"f");
    let truncating = [ROOT, 0, DATA, 1, 8, 64, 0, 0, RESULT];
    let recall = begin(&mut writer, "path_open", &truncating);
    meanwhile(&mut writer, |guest| {
        assert_eq!(guest.stat("f").unwrap().size, 4)
    });
    assert_eq!(fs::read(job.moved().workdir().join("f")).unwrap(), b"lent");
    assert!(!recall.is_done());

    drop(stalled);
    writer.put(DATA, b"f");
    assert_eq!(writer.step("path_open", &truncating), Outcome::Done(0));
    assert_eq!(call!(reader, fd_seek, fd, 0, 0, RESULT), Ok(0));
    assert_eq!(reader.read(fd, 9).unwrap(), "");
}
