//! Whom a server takes for its PostgreSQL on another machine.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::Path;

use rove_test_cli::grid::{Grid, LONG_LEASE, until};
use rove_test_support::Postgres;

use super::network::{Tap, on_own_network};
use super::new_token;
use super::tls::{make_authority, make_certificate};

/// With the certificate `database.pem`, for the whole cluster.
fn turn_tls_on(grid: &Grid, postgres: &Postgres) {
    let folder = postgres.sql("SHOW data_directory");
    let folder = Path::new(folder.trim());
    for (from, to) in [
        ("database.pem", "server.crt"),
        ("database.key", "server.key"),
    ] {
        let to = folder.join(to);
        fs::copy(grid.path(from), &to).unwrap();
        fs::set_permissions(&to, Permissions::from_mode(0o600)).unwrap();
        chown(to, Some(folder.metadata().unwrap().uid()), None).unwrap();
    }
    postgres.sql("ALTER SYSTEM SET ssl = on");
    postgres.sql("SELECT pg_reload_conf()");
    until("TLS", || (postgres.sql("SHOW ssl") == "on\n").then_some(()));
}

#[test]
fn postgresql_on_another_machine_is_verified_unless_the_operator_says_otherwise() {
    on_own_network(|| {
        let mut grid = Grid::unstarted(LONG_LEASE);
        let (postgres, tap) = (Postgres::create(), Tap::to(Postgres::address()));
        let url =
            (postgres.url()).replace(&Postgres::address().to_string(), &tap.address.to_string());
        let refuses = |grid: &Grid, query: &str, cause: &str| {
            let database = format!("--database={url}{query}");
            let ran = grid.rove(&["server", "--listen=127.0.0.1:0", &database]);
            ran.fails(125, cause);
            assert!(!ran.stderr.contains(Postgres::PASSWORD));
        };
        let accepts = |grid: &mut Grid, query: &str| {
            grid.server_flags = vec![format!("--database={url}{query}")];
            grid.start_server();
            new_token(grid, "ann", &[]);
            grid.server = None;
        };
        refuses(&grid, "", "turn its TLS on, or add ?sslmode=disable");

        make_authority(&grid, "ca");
        make_certificate(&grid, "database", &format!("IP:{}", tap.address.ip()), 30);
        turn_tls_on(&grid, &postgres);
        refuses(&grid, "", "?sslrootcert=FILE");
        let misnamed = format!(
            "?sslrootcert=ca.pem&host=db.example&hostaddr={}",
            tap.address.ip()
        );
        refuses(&grid, &misnamed, "db.example");
        accepts(&mut grid, "?sslrootcert=ca.pem");
        accepts(&mut grid, "?sslmode=require");
        assert!(!tap.saw("SCRAM") && !tap.saw("INSERT INTO"));

        (grid.environment).insert("PGSSLMODE".into(), "disable".into());
        accepts(&mut grid, "");
        assert!(tap.saw("INSERT INTO"));
    });
}
