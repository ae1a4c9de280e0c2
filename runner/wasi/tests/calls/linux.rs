//! The file calls of Linux, where a guest cannot steer them. `tests/guests/files_*.c` have the rest.

use std::os::unix::fs::PermissionsExt;

use rove_abi::files::linux::*;
use rove_abi::{ThreadId, Width};
use rove_wasi::Outcome;
use rustix::io::Errno;

use crate::guest::*;
use crate::job::*;

const HERE: u64 = AT_FDCWD as u64;
const OWN_OFFSET: u64 = u64::MAX;

impl Guest {
    pub fn lp64(job: &std::sync::Arc<Job>, host: Host) -> Guest {
        let mut guest = Guest::of(job, host);
        guest.width = Width::Bits64;
        guest
    }

    #[track_caller]
    pub fn linux(&mut self, name: &str, words: &[u64]) -> i64 {
        match self.step(&format!("files_{name}"), words) {
            Outcome::Returned(result) => result,
            other => panic!("{name}: {other:?}"),
        }
    }

    pub fn path(&mut self, path: &str) -> u64 {
        self.put(DATA, format!("{path}\0").as_bytes());
        DATA
    }

    pub fn open_new(&mut self, path: &str, mode: u64) -> u64 {
        let (path, flags) = (self.path(path), u64::from(O_RDWR | O_CREAT));
        self.linux("openat", &[HERE, path, flags, mode])
            .try_into()
            .unwrap()
    }

    /// Lays out buffers that all begin at `DATA`.
    pub fn wide_vectors(&mut self, lengths: &[u64]) -> u64 {
        let words = lengths.iter().flat_map(|&length| [DATA, length]);
        self.put(VECTORS, &Vec::from_iter(words.flat_map(u64::to_le_bytes)));
        lengths.len() as u64
    }
}

fn failure(errno: Errno) -> i64 {
    -i64::from(errno.raw_os_error())
}

#[test]
fn the_hosts_files_never_get_a_guests_mode() {
    let mut guest = Guest::lp64(&Job::new(), HOME);
    std::fs::write(guest.workdir().join("usual"), "").unwrap();
    let fd = guest.open_new("made", 0o6000);
    assert_eq!(guest.linux("fchmodat", &[fd, 0, 0o7111]), 0);
    let mode = |name| {
        guest
            .workdir()
            .join(name)
            .metadata()
            .unwrap()
            .permissions()
            .mode()
    };
    assert_eq!(mode("made"), mode("usual"));
    assert_eq!(guest.job.volumes[HOME].mode_of("made".as_ref()), 0o7111);
}

#[test]
fn a_transfer_of_over_4_gib_is_a_short_one_as_on_linux() {
    let mut guest = Guest::lp64(&Job::new(), HOME);
    let (fd, count) = (
        guest.open_new("/dev/null", 0),
        guest.wide_vectors(&[8 << 20; 4]),
    );
    assert_eq!(
        guest.linux("writev", &[fd, VECTORS, count, OWN_OFFSET]),
        32 << 20
    );
    // The list itself lies in the first buffer, since it is too long for its usual place.
    let list = Vec::from_iter(
        [DATA, 8 << 20]
            .repeat(1024)
            .into_iter()
            .flat_map(u64::to_le_bytes),
    );
    guest.put(DATA, &list);
    assert_eq!(
        guest.linux("writev", &[fd, DATA, 1024, OWN_OFFSET]),
        0x7fff_f000
    );
}

/// More threads wait than their host has connections to the home.
#[test]
fn threads_that_wait_for_a_lock_hold_up_neither_its_release_nor_a_core() {
    let job = Job::new();
    let [mut holder, mut away, mut home] = [AWAY, AWAY, HOME].map(|host| Guest::lp64(&job, host));
    let taking = [&mut holder, &mut away, &mut home].map(|guest| guest.open_new("f", 0o666));
    let taking = taking.map(|fd| [fd, LOCK_EX.into()]);
    assert_eq!(holder.linux("flock", &taking[0]), 0);
    for thread in 0..2 * rove_wasi::limits::CONNECTIONS as u32 {
        away.thread = ThreadId(thread);
        let outcome = away.step("files_flock", &taking[1]);
        assert!(
            matches!(outcome, Outcome::Retry { at_ns: 1.. }),
            "{outcome:?}"
        );
    }
    let Outcome::Wait(release) = home.attempt("files_flock", &taking[2]) else {
        panic!("it did not wait");
    };
    assert!(!release.is_done());
    job.volumes[HOME].end_rank(holder.rank, holder.wasi.take_open_files());
    assert!(release.is_done());
    assert_eq!(home.linux("flock", &taking[2]), 0);
    let trying = [taking[1][0], (LOCK_SH | LOCK_NB).into()];
    assert_eq!(away.linux("flock", &trying), failure(Errno::AGAIN));
}

#[test]
fn a_request_that_arrives_after_its_rank_has_ended_takes_no_lock() {
    let job = Job::new();
    let [mut late, mut other] = [AWAY, HOME].map(|host| Guest::lp64(&job, host));
    let [fd, _] = [&mut late, &mut other].map(|guest| guest.open_new("f", 0o666));
    job.volumes[HOME].end_rank(late.rank, Vec::new());
    let trying = [fd, (LOCK_EX | LOCK_NB).into()];
    assert_eq!(late.linux("flock", &trying), failure(Errno::BADF));
    assert_eq!(other.linux("flock", &trying), 0);
}
