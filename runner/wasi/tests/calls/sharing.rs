//! Several ranks, on several hosts, in one work directory.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use rove_wasi::{Outcome, limits};

use crate::guest::errno::*;
use crate::guest::*;
use crate::job::*;

/// One on each host.
fn ranks(job: &Arc<Job>) -> [Guest; HOSTS] {
    std::array::from_fn(|host| Guest::of(job, host))
}

fn move_all(ranks: &mut [Guest]) {
    let job = ranks[0].job.moved();
    ranks.iter_mut().for_each(|rank| rank.follow(&job, |_| {}));
}

fn read_at(guest: &mut Guest, fd: u64, offset: usize, length: usize) -> Vec<u8> {
    let count = guest.vectors(&[length / 3, length - length / 3]);
    let length = call!(guest, fd_pread, fd, VECTORS, count, offset as u64, RESULT).unwrap();
    guest.bytes(DATA, length as usize).to_vec()
}

#[test]
fn an_unlinked_file_stays_shared_between_ranks_until_the_last_closes_it() {
    let mut ranks = ranks(&Job::new());
    let fds = ranks.each_mut().map(|rank| rank.open("f", "rwca").unwrap());
    let inode = ranks[0].stat("f").unwrap().inode;
    call!(ranks[1], path_rename, ROOT, "f", ROOT, "g").unwrap();
    move_all(&mut ranks);
    call!(ranks[2], path_unlink_file, ROOT, "g").unwrap();
    for (rank, text) in ["a", "b", "c"].into_iter().enumerate() {
        ranks[rank].write(fds[rank], text).unwrap();
        move_all(&mut ranks);
    }
    for (rank, fd) in ranks.iter_mut().zip(fds) {
        assert_eq!(read_at(rank, fd, 0, 9), b"abc");
        assert_eq!((rank.fstat(fd).inode, rank.stat("g")), (inode, Err(NOENT)));
    }
    call!(ranks[0], fd_close, fds[0]).unwrap();
    call!(ranks[1], fd_renumber, 2, fds[1]).unwrap();
    assert_eq!(ranks[0].job.unlinked_files(), 1);
    ranks[0].job.volumes[HOME].end_rank(ranks[2].rank, ranks[2].wasi.take_open_files());
    assert_eq!(ranks[0].job.unlinked_files(), 0);
}

#[test]
fn appends_from_all_hosts_at_once_never_overlap() {
    let job = Job::new();
    std::thread::scope(|scope| {
        for rank in 0..6 {
            let mut guest = Guest::of(&job, rank % HOSTS);
            scope.spawn(move || {
                let fd = guest.open("log", "wca").unwrap();
                for line in 0..100 {
                    guest.write(fd, &format!("{rank} {line}\n")).unwrap();
                }
            });
        }
    });
    let mut next = [0; 6];
    for line in Guest::of(&job, HOME).content("log").lines() {
        let rank = usize::from(line.as_bytes()[0] - b'0');
        assert_eq!(line, format!("{rank} {}", next[rank]));
        next[rank] += 1;
    }
    assert_eq!(next, [100; 6]);
}

#[test]
fn nothing_gets_between_the_steps_of_a_large_append() {
    const SIZE: usize = limits::SLICE_BYTES + 7;
    for host in [HOME, AWAY] {
        let mut ranks = ranks(&Job::new());
        let fd = ranks.each_mut().map(|rank| rank.open("f", "wca").unwrap())[0];
        ranks[2].write(fd, "<").unwrap();
        ranks[host].bytes(DATA, SIZE).fill(b'x');
        let count = ranks[host].vectors(&[SIZE]);
        let first = ranks[host].step("fd_write", &[fd, VECTORS, count, RESULT]);
        assert_eq!(first, Outcome::Retry { at_ns: 0 });
        move_all(&mut ranks);
        ranks[2].write(fd, ">").unwrap();
        assert_eq!(
            call!(ranks[host], fd_write, fd, VECTORS, count, RESULT),
            Ok(SIZE as u64)
        );
        assert!(ranks[0].content("f") == format!("<{}>", "x".repeat(SIZE)));
    }
}

#[test]
fn an_input_is_fetched_once_for_all_ranks_of_a_host() {
    let job = Job::new();
    let input = job.workdir().join("input");
    fs::write(&input, "as it was").unwrap();
    for _ in 0..2 {
        let mut guest = Guest::of(&job, AWAY);
        let fd = guest.open("input", "r").unwrap();
        assert_eq!(guest.read(fd, 99).unwrap(), "as it was");
        // Behind the home's back, so that only a second fetch could show it.
        fs::write(&input, "fetched again").unwrap();
    }
}

/// Ranks take turns to change a file in every way, while all keep reading it.
#[test]
fn no_host_ever_reads_stale_bytes() {
    const BLOCK: usize = 64 << 10;
    let mut random = fastrand::Rng::with_seed(4);
    let job = Job::new();
    let mut model = vec![b'.'; 3 * BLOCK];
    fs::write(job.workdir().join("f"), &model).unwrap();
    let mut ranks = ranks(&job);
    let mut fds = ranks.each_mut().map(|rank| rank.open("f", "r").unwrap());
    for round in 0..300 {
        let (writer, text) = (&mut ranks[random.usize(..HOSTS)], round.to_string());
        let change = random.u8(..6);
        let (name, mode) = match change {
            0 => ("f", "wt"),
            1 => ("new", "wc"),
            2 => ("f", "wa"),
            _ => ("f", "w"),
        };
        let fd = writer.open(name, mode).unwrap();
        writer.write(fd, &text).unwrap();
        match change {
            0 | 1 => model = text.into(),
            2 => model.extend(text.bytes()),
            _ => {
                model.splice(..text.len().min(model.len()), text.bytes());
                model.resize(random.usize(..4) * BLOCK + random.usize(..3), 0);
                call!(writer, fd_filestat_set_size, fd, model.len() as u64).unwrap();
            }
        }
        call!(writer, fd_close, fd).unwrap();
        if name == "new" {
            call!(writer, path_rename, ROOT, "new", ROOT, "f").unwrap();
        }
        for (rank, fd) in ranks.iter_mut().zip(&mut fds) {
            if name == "new" {
                call!(rank, fd_close, *fd).unwrap();
                *fd = rank.open("f", "r").unwrap();
            }
            for offset in [0, random.usize(..=model.len()), model.len() + 1] {
                let length = random.usize(1..3 * BLOCK);
                let expected = &model[offset.min(model.len())..(offset + length).min(model.len())];
                assert!(
                    read_at(rank, *fd, offset, length) == expected,
                    "round {round}"
                );
            }
        }
    }
}

#[test]
fn a_file_is_not_cached_while_a_rank_may_write_it() {
    let mut ranks = ranks(&Job::new());
    let (writer, reader) = (
        ranks[0].open("f", "wc").unwrap(),
        ranks[1].open("f", "r").unwrap(),
    );
    for text in ["a", "b", "c", "d", "e", "f"] {
        ranks[0].write(writer, text).unwrap();
        assert_eq!(ranks[1].read(reader, 9).unwrap(), text);
        if text == "c" {
            move_all(&mut ranks);
        }
    }
}

#[test]
fn many_ranks_share_one_host_descriptor_and_a_few_connections() {
    let job = Job::new();
    let input = job.workdir().join("input");
    fs::write(&input, "shared").unwrap();
    std::thread::scope(|scope| {
        for rank in 0..256 {
            let job = &job;
            scope.spawn(move || {
                let mut guest = Guest::of(job, rank % 2);
                let fd = guest.open("input", "r").unwrap();
                assert_eq!(guest.read(fd, 9).unwrap(), "shared");
            });
        }
    });
    let targets = fs::read_dir("/proc/self/fd").unwrap().flatten();
    let held = targets.filter(|fd| fs::read_link(fd.path()).is_ok_and(|to| to == input));
    assert_eq!(held.count(), 1);
    assert!(job.connections.load(Ordering::Relaxed) <= limits::CONNECTIONS + 1);
}
