//! A PostgreSQL cluster for all the tests of a process.

use std::fs;
use std::net::SocketAddr;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::finish;
use crate::service::{Service, find_program, free_address};

const NOBODY: u32 = 65534;

struct Cluster {
    programs: PathBuf,
    address: SocketAddr,
    _service: Service,
}

static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten();
    let initdb = find_program("initdb", versions.flatten().map(|it| it.path().join("bin")));
    let programs = initdb.canonicalize().unwrap().with_file_name("");
    // Not in TMPDIR, which another user may be unable to reach.
    let folder = tempfile::tempdir_in("/tmp").unwrap();
    let (data, password) = (folder.path().join("data"), folder.path().join("password"));
    fs::write(&password, Postgres::PASSWORD).unwrap();
    // PostgreSQL refuses to run as root.
    let unprivileged = |mut command: Command| {
        if rustix::process::geteuid().is_root() {
            for path in [folder.path(), &password] {
                std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
            }
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    };
    let mut init = unprivileged(Command::new(initdb));
    init.env_clear().current_dir("/");
    init.args([
        "--no-sync",
        "--no-locale",
        "-E",
        "UTF8",
        "-U",
        "rove",
        "-A",
        "scram-sha-256",
    ]);
    finish(init.arg("--pwfile").arg(&password).arg(&data)).succeeds();

    let address = free_address(1);
    let mut server = unprivileged(Service::command(
        &programs.join("postgres"),
        "QUIT",
        folder.path(),
    ));
    server
        .arg("-D")
        .arg(data)
        .args(["-F", "-N", "500", "-k", ""]);
    server.args([
        "-h",
        &address.ip().to_string(),
        "-p",
        &address.port().to_string(),
    ]);
    Cluster {
        programs,
        address,
        _service: Service::start(&mut server, &folder.keep(), "ready to accept connections"),
    }
});

/// An empty database of its own.
pub struct Postgres {
    name: String,
}

impl Postgres {
    pub const PASSWORD: &str = "never-print-this-password";

    pub fn create() -> Self {
        static DATABASES: AtomicU32 = AtomicU32::new(0);
        let name = format!("grid{}", DATABASES.fetch_add(1, Ordering::Relaxed));
        let first = Self {
            name: "postgres".into(),
        };
        first.sql(&format!("CREATE DATABASE {name}"));
        Self { name }
    }

    pub fn address() -> SocketAddr {
        CLUSTER.address
    }

    pub fn url(&self) -> String {
        format!(
            "postgres://rove:{}@{}/{}",
            Self::PASSWORD,
            Self::address(),
            self.name
        )
    }

    /// Gives the rows, a line each.
    pub fn sql(&self, sql: &str) -> String {
        let mut psql = Command::new(CLUSTER.programs.join("psql"));
        psql.env_clear().args(["-XAtq", "-c", sql, &self.url()]);
        finish(&mut psql).succeeds()
    }
}
