//! https and wss, with certificates that openssl makes.

use std::io::Write;
use std::net::TcpStream;
use std::process::Command;

use rove_test_support::Finished;

use crate::harness::{Grid, LONG_LEASE, start, until};

const NEW_KEY: &str = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";

impl Grid {
    fn openssl(&self, line: &str) {
        let mut openssl = Command::new("openssl");
        start(openssl.args(line.split(' ')).current_dir(self.path("")))
            .finish()
            .succeeds();
    }

    pub(super) fn make_authority(&self, name: &str) {
        self.openssl(&format!(
            "req -x509 {NEW_KEY} -subj /CN={name} -keyout {name}.key -out {name}.pem"
        ));
    }

    /// Signed by the authority `ca`.
    pub(super) fn make_certificate(&self, name: &str, subject: &str, days: u32) {
        self.write("extensions", format!("subjectAltName={subject}"));
        self.openssl(&format!(
            "req {NEW_KEY} -subj /CN={name} -keyout {name}.key -out request"
        ));
        self.openssl(&format!(
            "x509 -req -in request -CA ca.pem -CAkey ca.key -days {days} -extfile extensions -out {name}.pem"
        ));
    }

    fn own_subject(&self) -> String {
        format!("IP:{}", self.url.split(['/', ':']).nth(3).unwrap())
    }

    pub(super) fn start_server_with(&mut self, name: &str) {
        self.server = None;
        self.server_flags = vec![
            format!("--tls-cert={name}.pem"),
            format!("--tls-key={name}.key"),
        ];
        self.start_server();
    }
}

pub fn grid_with_certificate() -> Grid {
    let grid = Grid::unstarted(LONG_LEASE);
    grid.make_authority("ca");
    grid.make_certificate("server", &grid.own_subject(), 30);
    grid
}

#[test]
fn a_job_runs_and_moves_over_tls_past_stalled_handshakes() {
    let mut grid = grid_with_certificate();
    grid.start_server_with("server");
    let address = grid.url.strip_prefix("https://").unwrap();
    // Taken one at a time, these would outlast any client's patience.
    let mut stalled: Vec<_> = (0..50)
        .map(|_| TcpStream::connect(address).unwrap())
        .collect();
    for connection in stalled.iter_mut().step_by(2) {
        connection.write_all(&[22, 3]).unwrap();
    }
    grid.environment.insert("ROVE_CA".into(), "ca.pem".into());
    grid.start_agent("a");
    grid.start_agent("b");
    let id = grid.start_steps(&[]);
    grid.rove(&["migrate", &id, "--to", "b"]).succeeds();
    grid.stop_and_verify(&id);
    assert_eq!(grid.curl("/jobs", &["--cacert", "ca.pem"]).status, 200);
}

#[test]
fn a_client_is_told_why_it_cannot_connect() {
    let mut grid = grid_with_certificate();
    grid.make_authority("other");
    grid.make_certificate("elsewhere", "DNS:elsewhere.example", 30);
    grid.make_certificate("expired", &grid.own_subject(), 0);
    let ls = |grid: &Grid, ca: &str| -> Finished { grid.rove(&["ls", "--ca", ca]) };

    grid.start_server_with("server");
    ls(&grid, "ca.pem").succeeds();
    grid.rove(&["ls"]).fails(125, "with --ca or ROVE_CA");
    ls(&grid, "other.pem").fails(125, "not signed by an authority that is trusted");
    grid.rove(&["agent", "--name", "a"])
        .fails(125, "with --ca or ROVE_CA");
    ls(&grid, "ca.key").fails(125, "holds no certificate");
    ls(&grid, "missing.pem").fails(125, "No such file");
    let system_wide = start(grid.command(&["ls"]).env("SSL_CERT_FILE", "ca.pem"));
    system_wide.finish().succeeds();
    let bare = grid.url.trim_start_matches("https://");
    grid.rove(&["ls", "--server", bare, "--ca", "ca.pem"])
        .succeeds();
    let plain = grid.url.replace("https", "http");
    grid.rove(&["ls", "--server", &plain])
        .fails(125, "use https://");
    grid.rove(&["agent", "--name", "a", "--server", &plain])
        .fails(125, "use https://");

    grid.start_server_with("elsewhere");
    ls(&grid, "ca.pem").fails(125, "elsewhere.example");
    grid.start_server_with("ca");
    ls(&grid, "ca.pem").fails(125, "CA:FALSE");
    grid.start_server_with("expired");
    until("the expiry", || {
        ls(&grid, "ca.pem")
            .stderr
            .contains("renew it")
            .then_some(())
    });

    grid.server = None;
    grid.server_flags.clear();
    grid.start_server();
    grid.rove(&["ls", "--server", &grid.url.replace("http", "https")])
        .fails(125, "does not speak TLS");
}

#[test]
fn a_server_with_unusable_files_does_not_start() {
    let grid = grid_with_certificate();
    grid.openssl("pkey -in server.key -aes128 -passout pass:word -out locked.key");
    let server = ["server", "--listen", "127.0.0.1:0"];
    for (certificate, key, cause) in [
        ("missing.pem", "server.key", "as --tls-cert: No such file"),
        ("server.key", "server.pem", "holds no certificate"),
        ("server.pem", "server.pem", "holds no key"),
        (
            "server.pem",
            "ca.key",
            "is not the key of the first certificate",
        ),
        ("server.pem", "locked.key", "passphrase"),
    ] {
        let flags = ["--tls-cert", certificate, "--tls-key", key];
        grid.rove(&[&server[..], &flags].concat()).fails(125, cause);
    }
    grid.rove(&[&server[..], &["--tls-cert", "server.pem"]].concat())
        .fails(2, "--tls-key");
}
