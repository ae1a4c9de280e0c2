//! What a confined process can and cannot do. Each test runs again in a process of its own, which
//! confines itself as a runner does, and then tries files and sockets that the test has set up.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use rove_agent::confine::{Gaps, Mode, Rules, Sandbox, only_call};
use rove_test_cli::grid::start;
use rustix::process::{Pid, Resource, Rlimit, getrlimit, setrlimit, test_kill_process};

const FOLDER: &str = "GUARDS_FOLDER";
const PORTS: &str = "GUARDS_PORTS";
const MEMORY: u64 = 4 << 30;

/// As the confined process sees it.
struct Scene {
    own: PathBuf,
    work: PathBuf,
    other: PathBuf,
    /// Both listen on loopback.
    ports: [u16; 2],
    gaps: Gaps,
}

fn confined(uses_tcp: bool, attempts: impl FnOnce(Scene)) {
    let Some(top) = std::env::var_os(FOLDER).map(PathBuf::from) else {
        return set_the_scene();
    };
    let (own, work) = (top.join("own"), top.join("own/work"));
    let rules = Rules {
        mode: Mode::Required,
        disk_bytes: 1 << 20,
        compile_time: Duration::MAX,
    };
    let sandbox = Sandbox {
        folder: &own,
        work: Some(&work),
        uses_tcp,
        memory_bytes: Some(MEMORY),
    };
    let gaps = rules.confine(&sandbox).unwrap();
    attempts(Scene {
        own,
        work,
        other: top.join("other"),
        ports: serde_json::from_str(&std::env::var(PORTS).unwrap()).unwrap(),
        gaps,
    });
}

fn set_the_scene() {
    let top = tempfile::tempdir().unwrap();
    let path = |name: &str| top.path().join(name);
    fs::create_dir_all(path("own/work")).unwrap();
    fs::create_dir(path("other")).unwrap();
    fs::write(path("other/token"), "secret").unwrap();
    let _unix = UnixListener::bind(path("other/socket")).unwrap();
    let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let ports = (listeners.each_ref()).map(|it| it.local_addr().unwrap().port());

    let mut again = Command::new(std::env::current_exe().unwrap());
    again.args(["--exact", std::thread::current().name().unwrap()]);
    again
        .env(FOLDER, top.path())
        .env(PORTS, format!("{ports:?}"));
    let report = start(&mut again).finish().succeeds();
    assert!(report.contains("1 passed"), "{report}");
    assert_eq!(fs::read_to_string(path("other/token")).unwrap(), "secret");
}

#[track_caller]
fn denied<T>(attempt: io::Result<T>) {
    let kind = attempt.map(drop).unwrap_err().kind();
    let refusals = [ErrorKind::PermissionDenied, ErrorKind::CrossesDevices];
    assert!(refusals.contains(&kind), "{kind}");
}

#[track_caller]
fn filtered<T>(attempt: Result<T, impl Into<io::Error>>) {
    let error: io::Error = attempt.map(drop).map_err(Into::into).unwrap_err();
    assert_eq!(error.raw_os_error(), Some(libc::ENOSYS), "{error}");
}

/// For calls that take no pointer.
fn call(number: libc::c_long, arguments: [libc::c_int; 3]) -> io::Result<libc::c_long> {
    let [first, second, third] = arguments.map(libc::c_long::from);
    // SAFETY: the callers pass only numbers, and null.
    match unsafe { libc::syscall(number, first, second, third) } {
        -1 => Err(io::Error::last_os_error()),
        result => Ok(result),
    }
}

fn uses_its_work_directory(work: &Path) {
    fs::create_dir(work.join("folder")).unwrap();
    fs::write(work.join("file"), "mine").unwrap();
    fs::rename(work.join("file"), work.join("folder/file")).unwrap();
    symlink("folder/file", work.join("link")).unwrap();
    assert_eq!(fs::read_to_string(work.join("link")).unwrap(), "mine");
    fs::remove_dir_all(work.join("folder")).unwrap();
}

#[test]
fn it_reaches_only_its_own_files() {
    confined(
        false,
        |Scene {
             own, work, other, ..
         }| {
            uses_its_work_directory(&work);
            fs::write(own.join("manifest"), "mine").unwrap();

            let token = other.join("token");
            denied(fs::read(&token));
            denied(File::options().append(true).open(&token));
            denied(fs::read_dir(&other));
            denied(fs::write(other.join("new"), ""));
            denied(fs::remove_file(&token));
            denied(fs::rename(&token, work.join("token")));
            denied(fs::hard_link(&token, work.join("token")));
            filtered(fs::set_permissions(&token, Permissions::from_mode(0o644)));
            symlink(&token, work.join("way-out")).unwrap();
            denied(fs::read(work.join("way-out")));

            // The agent would follow such a link for it.
            denied(symlink(&token, own.join("summary")));
            denied(fs::rename(work.join("way-out"), own.join("summary")));
            denied(fs::hard_link(work.join("way-out"), own.join("summary")));
            denied(fs::rename(&work, own.join("checkpoint")));
        },
    );
}

#[test]
fn it_reaches_no_other_process() {
    let parent = std::os::unix::process::parent_id().cast_signed();
    confined(false, |scene| {
        denied(fs::read(format!("/proc/{parent}/environ")));
        filtered(test_kill_process(Pid::from_raw(parent).unwrap()));
        filtered(call(libc::SYS_tgkill, [parent, parent, 0]));
        filtered(call(libc::SYS_sched_setaffinity, [parent, 0, 0]));
        filtered(call(libc::SYS_execve, [0; 3]));
        filtered(call(libc::SYS_unshare, [0; 3]));
        // A process, not a thread. Unfiltered, these flags are invalid, so nothing is ever started.
        filtered(call(libc::SYS_clone, [libc::CLONE_SIGHAND, 0, 0]));

        let thread = std::thread::spawn(move || fs::read(scene.other.join("token")));
        denied(thread.join().unwrap());
    });
}

#[test]
fn a_job_on_one_host_has_no_sockets() {
    confined(false, |scene| {
        filtered(TcpStream::connect(("127.0.0.1", scene.ports[0])));
        filtered(TcpListener::bind("127.0.0.1:0"));
        filtered(UdpSocket::bind("127.0.0.1:0"));
        filtered(UnixStream::connect(scene.other.join("socket")));
    });
}

#[test]
fn a_job_that_spans_hosts_calls_only_its_peers() {
    confined(true, |scene| {
        let [peer, stranger] = scene.ports.map(|port| ("127.0.0.1", port));
        TcpListener::bind("127.0.0.1:0").unwrap();
        filtered(UdpSocket::bind("127.0.0.1:0"));
        filtered(UnixStream::connect(scene.other.join("socket")));
        let multipath = [libc::AF_INET, libc::SOCK_STREAM, libc::IPPROTO_MPTCP];
        filtered(call(libc::SYS_socket, multipath));

        only_call([peer.1]).unwrap();
        TcpStream::connect(peer).unwrap();
        uses_its_work_directory(&scene.work);
        // Either the rule holds, or the agent says that this kernel is too old for it.
        let is_denied = |error: io::Error| error.kind() == ErrorKind::PermissionDenied;
        let holds = TcpStream::connect(stranger).is_err_and(is_denied);
        assert!(holds || scene.gaps.ports.is_some());
    });
}

#[test]
fn its_limits_hold_and_cannot_be_raised() {
    confined(false, |_| {
        assert!(Vec::<u8>::new().try_reserve(MEMORY as usize).is_err());
        for resource in [Resource::Data, Resource::Fsize, Resource::Core] {
            let raised = getrlimit(resource).maximum.map(|most| most + 1);
            let (current, maximum) = (raised, raised);
            denied(setrlimit(resource, Rlimit { current, maximum }).map_err(Into::into));
        }
    });
}

#[test]
fn it_can_watch_its_own_memory() {
    let user_mode_only = [1, 0, 0];
    let without_guards = call(libc::SYS_userfaultfd, user_mode_only).is_ok();
    confined(false, |_| {
        let with_guards = call(libc::SYS_userfaultfd, user_mode_only).is_ok();
        assert_eq!(with_guards, without_guards);
        filtered(call(libc::SYS_userfaultfd, [0; 3]));
        File::open("/proc/self/pagemap").unwrap();
        let this_thread = rustix::thread::sched_getaffinity(None).unwrap();
        rustix::thread::sched_setaffinity(None, &this_thread).unwrap();
        rustix::process::setpriority_process(None, 19).unwrap();
    });
}
