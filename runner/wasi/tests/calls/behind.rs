//! Writes from other hosts that return before the home has them.

use std::sync::Arc;

use rove_wasi::{Outcome, limits};

use crate::guest::*;
use crate::job::*;
use crate::links::{Links, pairs};
use crate::waiting::{begin, meanwhile};

const THIRD: Host = 2;

/// One on each host, and the descriptor that each has for one file.
fn silent_ranks(job: &Arc<Job>, mode: &str) -> ([Guest; HOSTS], u64) {
    let mut ranks: [_; HOSTS] = std::array::from_fn(|host| Guest::of(job, host));
    let [fd, ..] = ranks.each_mut().map(|rank| {
        rank.is_silent = true;
        rank.open("f", mode).unwrap()
    });
    (ranks, fd)
}

fn links(job: &Job) -> &Links {
    job.links.as_ref().unwrap()
}

/// Fails if the call would wait.
#[track_caller]
fn write_at_once(guest: &mut Guest, fd: u64, text: &[u8], at: Option<u64>) {
    guest.put(DATA, text);
    let count = guest.vectors(&[text.len()]);
    let outcome = match at {
        Some(at) => guest.attempt("fd_pwrite", &[fd, VECTORS, count, at, RESULT]),
        None => guest.attempt("fd_write", &[fd, VECTORS, count, RESULT]),
    };
    assert_eq!(outcome, Outcome::Done(0));
}

#[test]
fn small_writes_and_the_messages_between_them_wait_for_no_answer() {
    let job = Job::new();
    let ([_, mut writer, _], fd) = silent_ranks(&job, "rwc");
    let log = writer.open("log", "wca").unwrap();
    let (_no_requests, mut expected) = (job.network.write(), vec![b'.'; 2000]);
    links(&job).hold(HOME, AWAY, true);
    for _ in 0..2000 {
        write_at_once(&mut writer, fd, b".", None);
    }
    assert_eq!(links(&job).sent(AWAY, HOME), 1, "the rest is gathered");
    for index in 0..1000 {
        write_at_once(&mut writer, fd, b"x", Some(1999 - 2 * index));
        expected[1999 - 2 * index as usize] = b'x';
        links(&job).tell(AWAY, [HOME, THIRD][index as usize % 2]);
        write_at_once(&mut writer, log, b"line\n", None);
    }
    links(&job).tell(AWAY, HOME);
    assert!(writer.content("f").as_bytes() == expected);
    assert!(writer.content("log") == "line\n".repeat(1000));
}

#[test]
fn what_is_gathered_follows_by_itself() {
    let job = Job::new();
    let ([_, mut writer, _], fd) = silent_ranks(&job, "wc");
    links(&job).hold(HOME, AWAY, true);
    for text in [b"a", b"b", b"c"] {
        write_at_once(&mut writer, fd, text, None);
    }
    links(&job).release_all();
    let start = std::time::Instant::now();
    while writer.content("f") != "abc" {
        assert!(start.elapsed().as_secs() < 120, "they never came");
        std::thread::yield_now();
    }
}

#[test]
fn large_writes_fill_a_window_and_then_wait() {
    const STEP: usize = limits::FORWARDED_BYTES;
    let job = Job::new();
    let ([_, mut writer, _], fd) = silent_ranks(&job, "wc");
    links(&job).hold(HOME, AWAY, true);
    let steps = limits::write_window(HOSTS as u32) / STEP;
    (0..steps).for_each(|_| write_at_once(&mut writer, fd, &vec![b'a'; STEP], None));
    let words = [fd, VECTORS, writer.vectors(&[2]), RESULT];
    let room = begin(&mut writer, "fd_write", &words);
    assert!(!room.is_done());

    // It has claimed its place, and is made once after a move.
    writer.migrate();
    writer.is_silent = false;
    meanwhile(&mut writer, |guest| assert_eq!(guest.write(fd, "c"), Ok(1)));
    assert_eq!(writer.write(fd, "bb"), Ok(2));
    assert!(writer.content("f") == "a".repeat(steps * STEP) + "bbc");
}

#[test]
fn a_write_comes_before_whatever_follows_a_message_through_a_third_host() {
    let job = Job::new();
    let ([mut home, mut first, mut third], fd) = silent_ranks(&job, "rwc");
    links(&job).hold(AWAY, HOME, true);
    write_at_once(&mut first, fd, b"first", None);
    assert_eq!(
        home.fstat(fd).size,
        0,
        "it knows of no write, and need not wait"
    );

    links(&job).tell(AWAY, THIRD);
    write_at_once(&mut third, fd, b"th", None);
    links(&job).tell(THIRD, HOME);
    let words = [fd, RESULT];
    let waits = [&mut third, &mut home].map(|rank| begin(rank, "fd_filestat_get", &words));
    assert!(!waits.iter().any(|it| it.is_done()) && home.content("f").is_empty());

    links(&job).release_all();
    assert_eq!([third.fstat(fd).size, home.fstat(fd).size], [5, 5]);
    assert_eq!(home.content("f"), "thrst");
}

#[test]
fn a_call_at_the_home_does_not_wait_for_what_it_hears_of_later() {
    let job = Job::new();
    let ([mut home, mut first, mut third], fd) = silent_ranks(&job, "rwc");
    links(&job).hold(AWAY, HOME, true);
    write_at_once(&mut first, fd, b"a", None);
    links(&job).tell(AWAY, THIRD);
    links(&job).tell(THIRD, HOME);
    begin(&mut home, "fd_filestat_get", &[fd, RESULT]);

    links(&job).hold(THIRD, HOME, true);
    write_at_once(&mut third, fd, b"later", None);
    links(&job).hold(AWAY, HOME, false);
    links(&job).tell(THIRD, AWAY);
    links(&job).tell(AWAY, HOME);
    assert_eq!(home.fstat(fd).size, 1);
    assert!(!begin(&mut home, "fd_filestat_get", &[fd, RESULT]).is_done());
}

#[test]
fn the_offset_is_where_the_own_append_has_ended() {
    for moves in 0..HOSTS {
        let job = Job::new();
        let (mut ranks, fd) = silent_ranks(&job, "rwca");
        write_at_once(&mut ranks[AWAY], fd, b"own", None);
        links(&job).tell(AWAY, THIRD);
        write_at_once(&mut ranks[THIRD], fd, b"other", None);
        links(&job).tell(THIRD, AWAY);
        (0..moves).for_each(|_| ranks[AWAY].migrate());
        assert_eq!(ranks[AWAY].read(fd, 2).unwrap(), "ot");
        ranks[AWAY].write(fd, "!").unwrap();
        assert_eq!(call!(ranks[AWAY], fd_tell, fd, RESULT), Ok(9));
    }
}

#[test]
fn a_rank_that_ends_keeps_its_files_until_its_writes_are_made() {
    let job = Job::new();
    let mut writer = Guest::of(&job, AWAY);
    let fd = writer.open("f", "wc").unwrap();
    links(&job).hold(AWAY, HOME, true);
    write_at_once(&mut writer, fd, b"last words", None);
    job.volumes[AWAY].end_rank(writer.rank, writer.wasi.take_open_files());
    links(&job).release_all();
    assert_eq!(job.volumes[HOME].finish(), Ok(()));
    assert_eq!(writer.content("f"), "last words");
    std::fs::remove_file(job.workdir().join("f")).unwrap();
    assert_eq!(job.unlinked_files(), 0);
}

#[test]
fn a_write_that_fails_after_it_has_returned_fails_the_job() {
    let job = Job::new();
    let (mut writer, mut other) = (Guest::of(&job, AWAY), Guest::of(&job, HOME));
    let fd = writer.open("f", "wc").unwrap();
    let (home, inode) = (&job.volumes[HOME], writer.fstat(fd).inode);
    home.end_rank(writer.rank, vec![inode]);
    write_at_once(&mut writer, fd, b"lost", None);
    for guest in [&mut writer, &mut other] {
        let outcome = guest.step("fd_filestat_get", &[ROOT, RESULT]);
        assert!(matches!(outcome, Outcome::Failed(_)), "{outcome:?}");
    }
    let cause = home.failure().unwrap();
    assert!(
        cause.contains("a write of a rank on another host has failed: Bad file"),
        "{cause}"
    );
    assert!(home.freeze().unwrap().save().is_err());
    assert_eq!(home.finish(), Err(Outcome::Failed(cause)));
}

/// One rank at a time has the turn, and passes it on by a message, while links stall at random.
#[test]
fn ranks_that_take_turns_see_one_file_whatever_the_links_delay() {
    for seed in 0..20 {
        let (mut random, mut job) = (fastrand::Rng::with_seed(seed), Job::new());
        let (mut ranks, fd) = silent_ranks(&job, "rwc");
        let [appender, ..] = ranks.each_mut().map(|rank| rank.open("f", "wa").unwrap());
        let (mut model, mut turn) = (Vec::new(), 0);
        for round in 0..300 {
            let (rank, text) = (&mut ranks[turn], round.to_string().into_bytes());
            let (from, to) = random.choice(Vec::from_iter(pairs())).unwrap();
            links(&job).hold(from, to, random.u8(..3) > 0);
            match random.u8(..40) {
                0..12 => {
                    let at = random.usize(..=model.len());
                    rank.put(DATA, &text);
                    let words = [fd, VECTORS, rank.vectors(&[text.len()]), at as u64, RESULT];
                    complete(rank, "fd_pwrite", &words);
                    model.splice(at..model.len().min(at + text.len()), text);
                }
                12..20 => {
                    rank.put(DATA, &text);
                    let words = [appender, VECTORS, rank.vectors(&[text.len()]), RESULT];
                    complete(rank, "fd_write", &words);
                    model.extend(text);
                }
                20..23 => {
                    let words = [fd, VECTORS, rank.vectors(&[model.len() + 1]), 0, RESULT];
                    complete(rank, "fd_pread", &words);
                    let length = rank.word(RESULT) as u32 as usize;
                    assert!(rank.bytes(DATA, length) == model, "{seed}, {round}");
                }
                23 => {
                    model.truncate(random.usize(..=model.len()));
                    complete(rank, "fd_filestat_set_size", &[fd, model.len() as u64]);
                }
                24 if round % 4 == 0 => {
                    job = job.moved();
                    ranks.iter_mut().for_each(|rank| rank.follow(&job, |_| {}));
                }
                _ => {
                    let (from, next) = (rank.host, (turn + random.usize(1..HOSTS)) % HOSTS);
                    links(&job).hold(from, ranks[next].host, false);
                    links(&job).tell(from, ranks[next].host);
                    turn = next;
                }
            }
        }
        assert!(
            std::fs::read(job.moved().workdir().join("f")).unwrap() == model,
            "{seed}"
        );
    }
}

/// A call that waits gets a moment to go wrong before the links are released.
fn complete(guest: &mut Guest, function: &str, words: &[u64]) {
    let mut outcome = guest.attempt(function, words);
    if matches!(outcome, Outcome::Wait(_)) {
        std::thread::sleep(std::time::Duration::from_micros(500));
        links(&guest.job).release_all();
        outcome = guest.step(function, words);
    }
    assert_eq!(outcome, Outcome::Done(0));
}

at_home_and_away! {
    pieces_are_as_many_writes,
    no_write_between_pieces_is_lost,
}

const PIECES: u64 = DATA + (2 << 20);

fn write_pieces(guest: &mut Guest, fd: u64, base: u64, pieces: &[[u32; 2]], bytes: &[u8]) -> i64 {
    guest.put(DATA, bytes);
    let words = pieces.as_flattened().iter().flat_map(|it| it.to_le_bytes());
    guest.put(PIECES, &Vec::from_iter(words));
    guest.linux(
        "write_pieces",
        &[fd, base, DATA, PIECES, pieces.len() as u64],
    )
}

fn pieces_are_as_many_writes(host: Host) {
    let mut random = fastrand::Rng::with_seed(1);
    for job in [Job::new(), Job::without_links()] {
        let guest = &mut Guest::lp64(&job, host);
        let (fd, mut model) = (guest.open_new("f", 0o666), Vec::new());
        for _ in 0..30 {
            let (base, widest) = (random.usize(..9999), [3, 200, 9000][random.usize(..3)]);
            let (mut pieces, mut bytes, mut offset) = (Vec::new(), Vec::new(), 0u32);
            for _ in 0..random.usize(..300) {
                let (length, letter) = (random.u32(..40), random.u8(b'a'..=b'z'));
                // Some overlap the one before, and some are empty.
                offset = (offset + random.u32(..widest)).saturating_sub(random.u32(..20) / 19 * 9);
                pieces.push([offset, length]);
                bytes.resize(bytes.len() + length as usize, letter);
                let place = base + offset as usize..base + (offset + length) as usize;
                if length > 0 {
                    model.resize(model.len().max(place.end), 0);
                    model[place].fill(letter);
                }
                offset += length;
            }
            assert_eq!(write_pieces(guest, fd, base as u64, &pieces, &bytes), 0);
            assert!(guest.content("f").as_bytes() == model);
        }
        let invalid = -i64::from(rustix::io::Errno::INVAL.raw_os_error());
        assert_eq!(write_pieces(guest, fd, 0, &[[0, 2 << 20]], b""), invalid);
        assert_eq!(write_pieces(guest, fd, u64::MAX, &[[0, 1]], b"x"), invalid);
    }
}

fn no_write_between_pieces_is_lost(host: Host) {
    const EACH: u32 = 20_000;
    let job = Job::new();
    let [mut even, mut odd] = [host, HOME].map(|host| Guest::lp64(&job, host));
    let [fd, _] = [&mut even, &mut odd].map(|guest| guest.open_new("f", 0o666));
    let pieces = Vec::from_iter((0..EACH).map(|index| [2 * index, 1]));
    (even.is_silent, odd.is_silent) = (true, true);
    std::thread::scope(|scope| {
        let others = scope.spawn(|| {
            odd.put(DATA, b"b");
            let count = odd.wide_vectors(&[1]);
            for index in 0..u64::from(EACH) {
                assert_eq!(odd.linux("writev", &[fd, VECTORS, count, 2 * index + 1]), 1);
            }
        });
        while write_pieces(&mut even, fd, 0, &pieces, &[b'a'; EACH as usize]) == 0
            && !others.is_finished()
        {}
    });
    assert_eq!(even.linux("close", &[fd]), 0);
    assert!(even.content("f") == "ab".repeat(EACH as usize));
}
