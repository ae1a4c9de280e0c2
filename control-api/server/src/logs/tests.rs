use super::*;

fn new_log(is_journal: bool) -> (Log, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let log = Log::open(folder.path(), Stream::Stdout, is_journal).unwrap();
    (log, folder)
}

fn open(index: &mut Index, log: &Log, window: Window) -> (Lines, u64) {
    let journal = Journal::open(log.path()).unwrap();
    let size = journal.size().unwrap();
    index.open(journal, size, window).unwrap()
}

fn follow(log: &Log) -> Lines {
    let window = Window {
        follow: true,
        ..Window::default()
    };
    open(&mut Index::default(), log, window).0
}

fn ended(rank: Option<u32>, offset: u64) -> Window {
    Window {
        rank,
        offset,
        follow: false,
        has_ended: true,
    }
}

/// Whether it follows on, and the log's length.
fn append(log: &mut Log, rank: u32, offset: u64, text: &str) -> (bool, u64) {
    let (mut pieces, bytes) = (Vec::new(), text.as_bytes());
    Piece {
        rank,
        offset,
        bytes,
    }
    .write_to(&mut pieces);
    let appended = log.append(&pieces).unwrap();
    (appended.follows_on, appended.length)
}

fn drain(lines: &mut Lines, has_ended: bool) -> String {
    let pieces = std::iter::repeat_with(|| lines.read(has_ended).unwrap());
    String::from_utf8(pieces.take_while(|it| !it.is_empty()).flatten().collect()).unwrap()
}

fn text(log: &Log, rank: Option<u32>, offset: u64) -> String {
    drain(
        &mut open(&mut Index::default(), log, ended(rank, offset)).0,
        true,
    )
}

#[test]
fn repeated_and_early_pieces_do_no_harm() {
    for is_journal in [false, true] {
        let (mut log, _folder) = new_log(is_journal);
        assert_eq!(append(&mut log, 0, 0, "abc"), (true, 3));
        assert_eq!(append(&mut log, 0, 0, "ab"), (true, 3));
        assert_eq!(append(&mut log, 0, 1, "bcde"), (true, 5));
        assert_eq!(append(&mut log, 0, 9, "gap"), (false, 5));
        assert_eq!(append(&mut log, MAX_RANKS, 0, "whose?"), (false, 5));
        log.cut(|_| 4).unwrap();
        assert_eq!(append(&mut log, 0, 4, "E"), (true, 5));
        let stored = match is_journal {
            true => text(&log, None, 0),
            false => fs::read_to_string(log.path()).unwrap(),
        };
        assert_eq!(stored, "abcdE");
    }
}

#[test]
fn ranks_are_shown_by_whole_lines_from_any_offset() {
    let (mut log, _folder) = new_log(true);
    let mut follower = follow(&log);
    append(&mut log, 0, 0, "zero be");
    append(&mut log, 1, 0, "one\nlast of one");
    assert_eq!(drain(&mut follower, false), "one\n");
    append(&mut log, 0, 7, "gins\nlast of zero");
    let whole = "one\nzero begins\nlast of zero\nlast of one";
    assert_eq!(drain(&mut follower, true), whole[4..]);
    for offset in 0..=whole.len() {
        assert_eq!(text(&log, None, offset as u64), whole[offset..]);
    }
    assert_eq!(text(&log, Some(1), 2), "e\nlast of one");
}

#[test]
fn a_follower_sees_each_line_once_though_the_replay_has_another_order() {
    let (mut log, _folder) = new_log(true);
    let mut follower = follow(&log);
    append(&mut log, 0, 0, "a1\na2\na");
    append(&mut log, 1, 0, "b1\n");
    assert_eq!(drain(&mut follower, false), "a1\na2\nb1\n");
    log.cut(|_| 3).unwrap();
    assert_eq!(text(&log, None, 0), "a1\nb1\n");
    append(&mut log, 1, 3, "b2\n");
    append(&mut log, 0, 3, "a2\na3\n");
    assert_eq!(drain(&mut follower, true), "b2\na3\n");
}

#[test]
fn what_a_crash_has_torn_is_dropped_and_can_be_sent_again() {
    for torn in [&[1, 0, 0, 0, 9][..], &[0; 40]] {
        let (mut log, folder) = new_log(true);
        append(&mut log, 1, 0, "kept\n");
        let mut file = File::options().append(true).open(log.path()).unwrap();
        file.write_all(torn).unwrap();
        let mut log = Log::open(folder.path(), Stream::Stdout, true).unwrap();
        assert_eq!(append(&mut log, 1, 5, "again\n"), (true, 11));
        assert_eq!(text(&log, None, 0), "kept\nagain\n");
    }
}

#[test]
fn a_line_without_end_is_not_held_back_for_ever() {
    let (mut log, _folder) = new_log(true);
    let piece = "x".repeat(MOST_PIECE_BYTES);
    for offset in (0..crate::limits::MAX_LINE_BYTES).step_by(MOST_PIECE_BYTES) {
        append(&mut log, 3, offset as u64, &piece);
    }
    let mut follower = follow(&log);
    assert_eq!(
        drain(&mut follower, false).len(),
        crate::limits::MAX_LINE_BYTES
    );
}

#[test]
fn a_window_anywhere_in_a_growing_journal_equals_that_part_of_the_whole_and_begins_near_it() {
    let mut random = fastrand::Rng::with_seed(7);
    let (mut log, _folder) = new_log(true);
    let (mut index, mut printed) = (Index::default(), vec![String::new(); 4]);
    for _ in 0..4 {
        for _ in 0..400 {
            let rank = random.usize(..3);
            let mut piece: String = (0..random.usize(1..4000))
                .map(|_| random.alphabetic())
                .collect();
            if random.bool() {
                piece.insert(random.usize(..=piece.len()), '\n');
            }
            append(&mut log, rank as u32, printed[rank].len() as u64, &piece);
            printed[rank] += &piece;
        }
        for rank in [None, Some(1), Some(3)] {
            let whole = rank.map_or_else(
                || drain(&mut follow(&log), true),
                |it| printed[it as usize].clone(),
            );
            let end = whole.len();
            for offset in [0, random.usize(..=end), end.saturating_sub(9), end, end + 1] {
                let (mut lines, length) = open(&mut index, &log, ended(rank, offset as u64));
                let unread = lines.journal.size().unwrap() - lines.journal.position();
                assert!(
                    offset + 9 < end || unread < 1 << 20,
                    "{unread} bytes to scan"
                );
                assert_eq!(length, end as u64);
                assert!(drain(&mut lines, true) == whole[offset.min(end)..]);
            }
        }
    }
}
