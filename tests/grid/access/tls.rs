//! https and wss, with certificates that openssl makes.

use std::io::Write;
use std::net::TcpStream;
use std::process::Command;

use rove_test_cli::grid::{Grid, LONG_LEASE, start, until};
use rove_test_support::Finished;

const NEW_KEY: &str = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";

fn openssl(grid: &Grid, line: &str) {
    let mut openssl = Command::new("openssl");
    start(openssl.args(line.split(' ')).current_dir(grid.path("")))
        .finish()
        .succeeds();
}

pub(super) fn make_authority(grid: &Grid, name: &str) {
    openssl(
        grid,
        &format!("req -x509 {NEW_KEY} -subj /CN={name} -keyout {name}.key -out {name}.pem"),
    );
}

/// Signed by the authority `ca`.
pub(super) fn make_certificate(grid: &Grid, name: &str, subject: &str, days: u32) {
    grid.write("extensions", format!("subjectAltName={subject}"));
    openssl(
        grid,
        &format!("req {NEW_KEY} -subj /CN={name} -keyout {name}.key -out request"),
    );
    openssl(
        grid,
        &format!(
            "x509 -req -in request -CA ca.pem -CAkey ca.key -days {days} -extfile extensions -out {name}.pem"
        ),
    );
}

fn own_subject(grid: &Grid) -> String {
    format!("IP:{}", grid.url.split(['/', ':']).nth(3).unwrap())
}

pub(super) fn start_server_with(grid: &mut Grid, name: &str) {
    grid.server = None;
    grid.server_flags = vec![
        format!("--tls-cert={name}.pem"),
        format!("--tls-key={name}.key"),
    ];
    grid.start_server();
}

pub fn grid_with_certificate() -> Grid {
    let grid = Grid::unstarted(LONG_LEASE);
    make_authority(&grid, "ca");
    make_certificate(&grid, "server", &own_subject(&grid), 30);
    grid
}

#[test]
fn a_job_runs_and_moves_over_tls_past_stalled_handshakes() {
    let mut grid = grid_with_certificate();
    start_server_with(&mut grid, "server");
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
    make_authority(&grid, "other");
    make_certificate(&grid, "elsewhere", "DNS:elsewhere.example", 30);
    make_certificate(&grid, "expired", &own_subject(&grid), 0);
    let ls = |grid: &Grid, ca: &str| -> Finished { grid.rove(&["ls", "--ca", ca]) };

    start_server_with(&mut grid, "server");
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

    start_server_with(&mut grid, "elsewhere");
    ls(&grid, "ca.pem").fails(125, "elsewhere.example");
    start_server_with(&mut grid, "ca");
    ls(&grid, "ca.pem").fails(125, "CA:FALSE");
    start_server_with(&mut grid, "expired");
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
    openssl(
        &grid,
        "pkey -in server.key -aes128 -passout pass:word -out locked.key",
    );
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
