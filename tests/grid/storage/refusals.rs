//! Wrong addresses, keys and pairings.

use std::io::{Read, Write};
use std::net::TcpListener;

use rove_test_cli::grid::{Grid, LONG_LEASE, start, until};
use rove_test_support::{Finished, Postgres, S3, Valve};

use super::{Storage, grid_on};

const SERVER: [&str; 3] = ["server", "--listen", "127.0.0.1:0"];

/// In a new data folder.
fn refused_server(grid: &Grid, flags: &[&str], environment: &[(&str, &str)]) -> Finished {
    let data = tempfile::tempdir_in(grid.path("")).unwrap();
    let mut command = grid.command(&SERVER);
    command.arg("--data").arg(data.path()).args(flags);
    let mut server = start(command.envs(environment.iter().copied()));
    until("a refusal", || {
        assert!(!server.stderr().contains("listening"));
        server.code()
    });
    let refused = server.finish();
    assert!(
        !format!("{refused:?}").contains("never-print"),
        "{refused:?}"
    );
    refused
}

#[test]
fn a_wrong_address_password_or_bucket_is_named_and_no_secret_is() {
    let grid = Grid::unstarted(LONG_LEASE);
    let (database, bucket) = (Postgres::create().url(), S3::create().url());
    let nowhere = |url: &str, server: std::net::SocketAddr| {
        let shut = Valve::to(server);
        shut.shut();
        url.replace(&server.to_string(), &shut.address.to_string())
    };
    for (flag, url, code, words) in [
        (
            "--database",
            "mysql://u:never-print@localhost/d".into(),
            2,
            "only PostgreSQL",
        ),
        (
            "--database",
            database.replace("password", "wrong"),
            125,
            "check the user and the password",
        ),
        ("--database", format!("{database}x"), 125, "createdb"),
        (
            "--database",
            nowhere(&database, Postgres::address()),
            125,
            "cannot be reached",
        ),
        (
            "--store",
            "s3://key:never-print@bucket".into(),
            2,
            "AWS_ACCESS_KEY_ID",
        ),
        (
            "--store",
            bucket.replace("//rove", "//absent"),
            125,
            "no such bucket",
        ),
        (
            "--store",
            bucket.replace("http://", "ftp://"),
            125,
            "its endpoint must be",
        ),
        (
            "--store",
            nowhere(&bucket, S3::address()),
            125,
            "cannot be reached",
        ),
        ("--store", ".".into(), 125, "it holds other files"),
    ] {
        refused_server(&grid, &[flag, &url], &S3::KEYS).fails(code, words);
    }
    let wrong = [
        S3::KEYS[0],
        ("AWS_SECRET_ACCESS_KEY", "never-print-a-wrong-one"),
    ];
    (refused_server(&grid, &["--store", &bucket], &wrong)).fails(125, "refuses the keys");
    let mut help = grid.command(&["server", "--help"]);
    let help = start(help.env("ROVE_DATABASE", &database))
        .finish()
        .succeeds();
    assert!(help.contains("ROVE_DATABASE") && !help.contains("never-print"));
}

#[test]
fn the_metadata_service_is_asked_for_keys_only_at_the_user_s_word() {
    let grid = Grid::unstarted(LONG_LEASE);
    // It stands in for the cloud's, so that even a server without the guard stays on loopback.
    let metadata = TcpListener::bind("127.0.0.1:0").unwrap();
    metadata.set_nonblocking(true).unwrap();
    let endpoint = format!("http://{}", metadata.local_addr().unwrap());
    let (endpoint, bucket) = (("AWS_METADATA_ENDPOINT", &*endpoint), S3::create());
    let store = ["--store", &bucket.url()];
    for keys in [
        &[][..],
        &S3::KEYS[..1],
        &S3::KEYS.map(|(name, _)| (name, "")),
    ] {
        let refused = refused_server(&grid, &store, &[keys, &[endpoint]].concat());
        refused.fails(125, "--store-instance-credentials");
    }
    assert!(metadata.accept().is_err());

    let [(_, key), (_, secret)] = S3::KEYS;
    let keys = format!(
        r#"{{"AccessKeyId": "{key}", "SecretAccessKey": "{secret}", "Token": "", "Expiration": "2999-01-01T00:00:00Z"}}"#
    );
    let mut command = grid.command(&SERVER);
    let _server = start(
        command
            .args(store)
            .arg("--store-instance-credentials")
            .envs([endpoint]),
    );
    for answer in ["session", "role", &keys] {
        let (mut asker, _) = until("a question", || metadata.accept().ok());
        let mut request = Vec::new();
        while !request.ends_with(b"\r\n\r\n") {
            let mut byte = [0];
            asker.read_exact(&mut byte).unwrap();
            request.extend(byte);
        }
        let length = answer.len();
        write!(
            asker,
            "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{answer}"
        )
        .unwrap();
    }
    until("the server to use them", || bucket.get("grid.json"));
}

#[test]
fn a_database_and_its_store_have_one_server_and_stay_together() {
    let mut grid = grid_on(Storage::production(), &[]);
    let id = grid.submit("act", &[], &[]);
    let database = grid.storage.database.as_ref().unwrap().url();
    let bucket = grid.storage.bucket.as_ref().unwrap().url();
    let refused = |grid: &Grid, flags: &[&str], words| {
        refused_server(grid, flags, &S3::KEYS).fails(125, words)
    };
    refused(
        &grid,
        &["--database", &database, "--store", &bucket],
        "another server is using it",
    );
    refused(&grid, &["--store", &bucket], "another server's database");
    grid.server = None;
    refused(&grid, &["--database", &database], "it was s3://rove/grids/");
    grid.start_server();
    grid.start_agent("a");
    grid.rove(&["wait", &id]).succeeds();

    let mut local = grid_on(Storage::default(), &[]);
    refused(
        &local,
        &["--database", "sqlite:rove/server/rove.db"],
        "another server is using it",
    );
    refused(
        &local,
        &["--store", "rove/server/store"],
        "another server is using it",
    );
    local.server = None;
    refused(
        &local,
        &["--store", "rove/server/store"],
        "another server's database",
    );
}
