//! Saved state as it is stored, sound and damaged.

use std::fs;
use std::sync::Arc;

use rove_abi::Rank;
use rove_abi::files::linux::*;
use rove_wasi::saved::{self, Progress};
use rove_wasi::{Error, Outcome, Volume, Wasi};

use crate::guest::*;
use crate::job::*;

type State = (saved::Wasi, saved::Volume, Vec<Progress>);

/// In the encoding of the first release, and with what a call to another host adds.
const STORED: [&[u8]; 2] = [
    include_bytes!("../../fixtures/version-1.msgpack"),
    include_bytes!("../../fixtures/version-1-forwarded.msgpack"),
];

/// Of rank 0, with what the calls of Linux add. Its descriptors 4 and 5 share a locked file in its
/// current folder, 6 and 7 are a pipe, and 9 is that folder, half read.
const STORED_LINUX: &[u8] = include_bytes!("../../fixtures/version-2.msgpack");

/// The same, saved on a full disk: writes of all kinds wait, and descriptor 4 follows an append.
const STORED_QUEUE: &[u8] = include_bytes!("../../fixtures/version-2-queue.msgpack");

/// Gives the guest the files that the stored states name, and then a state.
fn restore(guest: &mut Guest, wasi: saved::Wasi, volume: saved::Volume) -> Result<(), Error> {
    restore_as(Rank(1), guest, wasi, volume)
}

fn restore_as(
    rank: Rank,
    guest: &mut Guest,
    wasi: saved::Wasi,
    volume: saved::Volume,
) -> Result<(), Error> {
    let workdir = guest.workdir();
    fs::create_dir_all(workdir.join("d")).unwrap();
    fs::write(workdir.join("d/f"), "0123").unwrap();
    let unlinked = [Ok::<_, Error>(tempfile::tempfile().unwrap())];
    let volume = Volume::restore(&workdir, volume, unlinked.into_iter())?;
    let config = config(rank, &volume, &Arc::default(), &guest.stdout);
    guest.wasi = Wasi::restore(config, wasi)?;
    Ok(())
}

#[test]
fn stored_states_keep_their_encoding_and_their_meaning() {
    for bytes in STORED {
        let (wasi, volume, progress): State = rove_saved::decode(bytes).unwrap();
        assert_eq!(rove_saved::encode(&(&wasi, &volume, &progress)), bytes);
        let guest = &mut Guest::on(HOME);
        restore(guest, wasi, volume).unwrap();
        assert_eq!(guest.read(4, 9).unwrap(), "23");
        assert_eq!(guest.fstat(4).inode, guest.stat("d/f").unwrap().inode);
        assert_eq!(guest.next_entry(5, &mut 1), Some(("gone".into(), 9)));
        assert_eq!(guest.fstat(6).modified, 77);
        guest.write(1, "line\n").unwrap();
        assert_eq!(*guest.stdout.0.lock().unwrap(), b"half a line\n");
    }
}

#[test]
fn a_stored_receipt_answers_its_request() {
    let (wasi, volume, progress): State = rove_saved::decode(STORED[1]).unwrap();
    let guest = &mut Guest::on(HOME);
    restore(guest, wasi, volume).unwrap();
    guest.progress = progress.last().copied();
    assert_eq!(guest.write(6, "abc"), Ok(3));
    assert_eq!(guest.fstat(6).size, 0, "it was written again");
}

#[test]
fn a_damaged_state_is_refused_or_harmless() {
    let (state, guest): (State, _) = (rove_saved::decode(STORED[1]).unwrap(), &mut Guest::on(HOME));
    let tally = rove_damage::check(&state, 0..1500, |(wasi, volume, progress)| {
        let restored = restore(guest, wasi, volume);
        restored.inspect_err(|error| assert!(matches!(error, Error::Invalid(_)), "{error}"))?;
        guest.put(DATA, b"new");
        let count = guest.vectors(&[3]);
        for (fd, progress) in (0..10).zip(progress.iter().cycle()) {
            for (function, words) in [
                ("fd_write", [fd, VECTORS, count, RESULT].as_slice()),
                ("fd_read", &[fd, VECTORS, count, RESULT]),
                ("fd_seek", &[fd, 1, 1, RESULT]),
                ("fd_readdir", &[fd, DATA + 64, 99, 1, RESULT]),
                ("fd_filestat_get", &[fd, RESULT]),
                ("path_open", &[fd, 0, DATA, 1, 0, 2, 0, 0, RESULT]),
                ("fd_close", &[fd]),
            ] {
                guest.progress = Some(*progress);
                let outcome = guest.attempt(function, words);
                assert!(!matches!(outcome, Outcome::Wait(_)), "{function} hangs");
            }
        }
        Ok::<_, Error>(())
    });
    assert!(tally.refused > 0 && tally.accepted > 0, "{tally:?}");
}

#[test]
fn a_stored_state_of_an_lp64_guest_keeps_its_encoding_and_its_meaning() {
    let (wasi, volume, progress): State = rove_saved::decode(STORED_LINUX).unwrap();
    assert_eq!(
        rove_saved::encode(&(&wasi, &volume, &progress)),
        STORED_LINUX
    );
    let guest = &mut Guest::lp64(&Job::new(), HOME);
    restore_as(Rank(0), guest, wasi, volume).unwrap();
    assert_eq!(guest.linux("getcwd", &[DATA, 9]), 9);
    assert_eq!(guest.bytes(DATA, 9), b"/.work/d\0");
    assert_eq!(guest.linux("umask", &[0]), 0o077);
    assert_eq!(guest.linux("fstatat", &[4, 0, RESULT, 0]), 0);
    assert_eq!(guest.word(RESULT + 24) as u32, S_IFREG | 0o600);
    assert_eq!(guest.linux("lseek", &[4, 1, SEEK_CUR.into()]), 3);
    assert_eq!(guest.linux("lseek", &[5, 0, SEEK_CUR.into()]), 3);
    assert_eq!(guest.linux("fcntl", &[5, F_GETFD.into(), 0]), 1);
    assert_eq!(guest.linux("lseek", &[9, 0, SEEK_CUR.into()]), 2);
    let count = guest.wide_vectors(&[9]);
    assert_eq!(guest.linux("readv", &[6, VECTORS, count, u64::MAX]), 5);
    assert_eq!(guest.bytes(DATA, 5), b"piped");
    let path = guest.path("f");
    let other = guest.linux("openat", &[AT_FDCWD.into(), path, 0, 0]) as u64;
    let again = -i64::from(rustix::io::Errno::AGAIN.raw_os_error());
    assert_eq!(
        guest.linux("flock", &[other, (LOCK_SH | LOCK_NB).into()]),
        again
    );
}

#[test]
fn a_damaged_state_of_an_lp64_guest_is_refused_or_harmless() {
    let state: State = rove_saved::decode(STORED_LINUX).unwrap();
    let guest = &mut Guest::lp64(&Job::new(), HOME);
    let tally = rove_damage::check(&state, 0..1500, |(wasi, volume, progress)| {
        let restored = restore_as(Rank(0), guest, wasi, volume);
        restored.inspect_err(|error| assert!(matches!(error, Error::Invalid(_)), "{error}"))?;
        let (count, lock) = (guest.wide_vectors(&[3]), RESULT + 0x200);
        guest.put(lock, &[0; 32]);
        for fd in 0..11 {
            let path = guest.path(".");
            for (function, words) in [
                ("fstatat", [fd, 0, RESULT, 0].as_slice()),
                ("chdir", &[fd, path]),
                ("getcwd", &[DATA, 99]),
                ("writev", &[fd, VECTORS, count, u64::MAX]),
                ("readv", &[fd, VECTORS, count, u64::MAX]),
                ("getdents64", &[fd, DATA, 99]),
                ("lock", &[fd, F_SETLK.into(), lock, 0]),
                ("flock", &[fd, (LOCK_EX | LOCK_NB).into()]),
                ("dup3", &[fd, 12, 0]),
                ("close", &[fd]),
            ] {
                for progress in [None, progress.first().copied()] {
                    guest.progress = progress;
                    let outcome = guest.attempt(&format!("files_{function}"), words);
                    assert!(
                        !matches!(outcome, Outcome::Failed(_)),
                        "{function}: {outcome:?}"
                    );
                }
            }
        }
        Ok::<_, Error>(())
    });
    assert!(tally.refused > 0 && tally.accepted > 0, "{tally:?}");
}

#[test]
fn no_path_climbs_out_of_a_work_directory_that_a_state_has_renumbered() {
    let mut bytes = STORED_LINUX.to_vec();
    for field in [b"\xc4\x01.\xa6number".as_slice(), b"last_inode"] {
        let at = bytes.windows(field.len()).position(|it| it == field);
        bytes[at.unwrap() + field.len()] = 99;
    }
    let (wasi, volume, _): State = rove_saved::decode(&bytes).unwrap();
    let guest = &mut Guest::lp64(&Job::new(), HOME);
    restore_as(Rank(0), guest, wasi, volume).unwrap();
    let path = guest.path("/../work");
    let refused = -i64::from(rustix::io::Errno::PERM.raw_os_error());
    assert_eq!(
        guest.linux("openat", &[AT_FDCWD.into(), path, 0, 0]),
        refused
    );
}

#[test]
fn stored_writes_keep_their_encoding_and_are_made_before_any_call() {
    let (wasi, volume, progress): State = rove_saved::decode(STORED_QUEUE).unwrap();
    assert_eq!(
        rove_saved::encode(&(&wasi, &volume, &progress)),
        STORED_QUEUE
    );
    let guest = &mut Guest::lp64(&Job::new(), HOME);
    restore_as(Rank(0), guest, wasi, volume).unwrap();
    assert_eq!(guest.linux("lseek", &[4, 0, SEEK_CUR.into()]), 6);
    let count = guest.wide_vectors(&[9]);
    assert_eq!(guest.linux("readv", &[4, VECTORS, count, 0]), 8);
    assert_eq!(guest.bytes(DATA, 8), b"0ax3cd\0y");
}

#[test]
fn damaged_writes_are_refused_or_end_in_an_answer() {
    let state: State = rove_saved::decode(STORED_QUEUE).unwrap();
    let guest = &mut Guest::lp64(&Job::new(), HOME);
    let tally = rove_damage::check(&state, 0..600, |(wasi, volume, _)| {
        let restored = restore_as(Rank(0), guest, wasi, volume);
        restored.inspect_err(|error| assert!(matches!(error, Error::Invalid(_)), "{error}"))?;
        guest.step("files_lseek", &[4, 0, SEEK_CUR.into()]);
        guest.step("files_fstatat", &[4, 0, RESULT, 0]);
        Ok::<_, Error>(())
    });
    assert!(tally.refused > 0 && tally.accepted > 0, "{tally:?}");
}
