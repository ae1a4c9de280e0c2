//! Addresses other than loopback, in a network namespace that nothing leaves.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};

use rove_test_cli::grid::start;

/// Both are this machine's, but Rove cannot tell.
pub const HEAD: &str = "192.0.2.1";
const GATEWAY: &str = "192.0.2.2";
const IS_INSIDE: &str = "OWN_NETWORK";

/// Runs the calling test again, in a process with a network of its own.
pub fn on_own_network(test: impl FnOnce()) {
    if std::env::var_os(IS_INSIDE).is_some() {
        return test();
    }
    let mut unshare = Command::new("unshare");
    // Root stays root, since PostgreSQL is then started as another user.
    if !rustix::process::geteuid().is_root() {
        unshare.args(["--map-current-user", "--keep-caps"]);
    }
    let set_up = format!(
        "PATH=$PATH:/usr/sbin; ip link set lo up; \
         ip address add {HEAD} dev lo; ip address add {GATEWAY} dev lo; exec \"$@\""
    );
    unshare.args(["--net", "sh", "-ec", &set_up, "sh"]);
    unshare.arg(std::env::current_exe().unwrap());
    unshare.args(["--exact", std::thread::current().name().unwrap()]);
    unshare.env(IS_INSIDE, "1").env_remove("ROVE_TEST_STORAGE");
    let report = start(&mut unshare).finish().succeeds();
    assert!(report.contains("1 passed"), "{report}");
}

/// Leads to a server from an address that the server does not know, and records all that passes.
pub struct Tap {
    pub address: SocketAddr,
    record: Arc<Mutex<Vec<u8>>>,
}

impl Tap {
    pub fn to(server: SocketAddr) -> Self {
        let listener = TcpListener::bind((GATEWAY, 0)).unwrap();
        let (address, record) = (listener.local_addr().unwrap(), Arc::default());
        let shared = Arc::clone(&record);
        std::thread::spawn(move || {
            for near in listener.incoming().flatten() {
                if let Ok(far) = TcpStream::connect(server) {
                    copy(near.try_clone().unwrap(), far.try_clone().unwrap(), &shared);
                    copy(far, near, &shared);
                }
            }
        });
        Self { address, record }
    }

    pub fn saw(&self, text: &str) -> bool {
        String::from_utf8_lossy(&self.record.lock().unwrap()).contains(text)
    }
}

fn copy(mut from: TcpStream, mut to: TcpStream, record: &Arc<Mutex<Vec<u8>>>) {
    let record = record.clone();
    std::thread::spawn(move || {
        let mut buffer = [0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            record.lock().unwrap().extend(&buffer[..length]);
            if to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Write);
    });
}
