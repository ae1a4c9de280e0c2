//! Where the database is. The text may hold a password, so no message repeats it.

use std::fs::{self, Permissions};
use std::net::IpAddr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::{env, fmt};

use anyhow::{Context, Result, anyhow, bail, ensure};
use rove_protocol::access::is_loopback;
use sqlx::ConnectOptions;
use sqlx::any::AnyConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use url::Url;

const FORMS: &str = "write postgres://USER:PASSWORD@HOST:PORT/DATABASE or sqlite:PATH";
/// sqlx would ignore any other, and log its value.
const PARAMETERS: [&str; 12] = [
    "sslmode",
    "sslrootcert",
    "sslcert",
    "sslkey",
    "host",
    "hostaddr",
    "port",
    "dbname",
    "user",
    "password",
    "application_name",
    "options",
];

#[derive(Clone)]
pub enum DatabaseAddress {
    Sqlite(PathBuf),
    Postgres(Url),
}

impl FromStr for DatabaseAddress {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        if let Some(path) = text.strip_prefix("sqlite:") {
            let path = path.strip_prefix("//").unwrap_or(path);
            ensure!(
                !path.is_empty() && path != ":memory:" && !path.contains('?'),
                "SQLite needs the path of a file, without parameters: write sqlite:PATH"
            );
            return Ok(Self::Sqlite(path.into()));
        }
        if !text.starts_with("postgres://") && !text.starts_with("postgresql://") {
            bail!("only PostgreSQL and SQLite are supported: {FORMS}");
        }
        let escape = "and percent-encode any of `@ / ? #` in the password";
        let url = Url::parse(text).map_err(|error| anyhow!("{error}: {FORMS}, {escape}"))?;
        // Part of the password would pass for the host or the path, and be printed.
        let is_split = url[url::Position::BeforePath..].contains('@') || url.fragment().is_some();
        ensure!(!is_split, "it is ambiguous: {FORMS}, {escape}");
        ensure!(
            (url.query_pairs()).all(|(name, _)| PARAMETERS.contains(&&*name)),
            "it has an unknown parameter: use {}",
            PARAMETERS.join(", ")
        );
        Ok(Self::Postgres(url))
    }
}

impl fmt::Display for DatabaseAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(path) => write!(f, "{path:?}"),
            Self::Postgres(url) => {
                let place = &url[url::Position::BeforeHost..url::Position::AfterPath];
                match url.username() {
                    "" => write!(f, "postgres://{place}"),
                    user => write!(f, "postgres://{user}@{place}"),
                }
            }
        }
    }
}

impl DatabaseAddress {
    pub(super) fn options(&self) -> Result<AnyConnectOptions> {
        let url = match self {
            Self::Sqlite(path) => {
                make_private(path);
                sqlite_url(path)?
            }
            Self::Postgres(url) => verified_by_default(url.clone())?,
        };
        Ok(AnyConnectOptions::from_url(&url)?.disable_statement_logging())
    }
}

/// sqlx's own default checks no certificate, and does without TLS if it is told to by whoever answers.
fn verified_by_default(mut url: Url) -> Result<Url> {
    let setting = |parameter, variable| {
        let given = url
            .query_pairs()
            .filter(|(name, _)| name == parameter)
            .last();
        (given.map(|(_, value)| value.into_owned())).or_else(|| env::var(variable).ok())
    };
    let is_chosen =
        setting("sslmode", "PGSSLMODE").is_some_and(|it| it.parse::<PgSslMode>().is_ok());
    let options = PgConnectOptions::from_url(&url)?;
    let host = options.get_host();
    let is_socket = options.get_socket().is_some() || host.starts_with('/');
    let address = setting("hostaddr", "PGHOSTADDR").filter(|it| it.parse::<IpAddr>().is_ok());
    let is_local = is_socket || is_loopback(address.as_deref().unwrap_or(host));
    if !is_chosen && !is_local {
        url.query_pairs_mut().append_pair("sslmode", "verify-full");
    }
    Ok(url)
}

/// The cure, if a connection failed because of TLS.
pub(super) fn tls_cure(error: &sqlx::Error) -> Option<&'static str> {
    match error {
        sqlx::Error::Tls(_) => Some(
            "turn its TLS on, or add ?sslmode=disable to the address if the network is trusted",
        ),
        sqlx::Error::Io(cause) if cause.get_ref()?.is::<rustls::Error>() => Some(
            "call it by a name in its certificate, and name that certificate's authority with \
             ?sslrootcert=FILE",
        ),
        _ => None,
    }
}

/// The database has the server's key and the jobs' variables. A file that is new or not this user's
/// is left to the umask or its owner.
fn make_private(database: &Path) {
    for suffix in ["", "-wal", "-shm"] {
        let mut path = database.as_os_str().to_owned();
        path.push(suffix);
        if Path::new(&path).is_file() {
            let _ = fs::set_permissions(path, Permissions::from_mode(0o600));
        }
    }
}

fn sqlite_url(path: &Path) -> Result<Url> {
    let file = Url::from_file_path(std::path::absolute(path)?).ok();
    let file = file.context("its path is not usable")?;
    Ok(format!("sqlite://{}?mode=rwc", file.path()).parse()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_another_machine_is_verified_unasked() {
        for (text, is_verified) in [
            ("postgres://db.example/d", true),
            ("postgres://192.0.2.1/d?sslrootcert=ca.pem", true),
            ("postgres://localhost/d?host=db.example", true),
            ("postgres://localhost/d?hostaddr=192.0.2.1", true),
            ("postgres://localhost.example/d", true),
            ("postgres://db.example/d?sslmode=require", false),
            ("postgres://db.example/d?hostaddr=127.0.0.1", false),
            ("postgres://localhost/d", false),
            ("postgres://[::1]:5432/d", false),
            ("postgres://%2Frun%2Fpostgresql/d", false),
            ("postgres:///d?host=/run/postgresql", false),
        ] {
            let url = verified_by_default(text.parse().unwrap()).unwrap();
            let mode = PgConnectOptions::from_url(&url).unwrap().get_ssl_mode();
            assert_eq!(matches!(mode, PgSslMode::VerifyFull), is_verified, "{text}");
        }
    }

    #[test]
    fn neither_an_address_nor_its_refusal_shows_the_password() {
        for (text, shown) in [
            ("postgres://u:hush@h:1/d", "postgres://u@h:1/d"),
            ("postgresql://h/d?password=hush", "postgres://h/d"),
            ("postgres://u:hu@hush@h/d", "postgres://u@h/d"),
            ("sqlite:///a b.db", "\"/a b.db\""),
            ("postgres://u:12/hush@h/d", "percent-encode"),
            ("postgres://u:hush/12@h/d", "percent-encode"),
            ("postgres://u:1#hush@h/d", "percent-encode"),
            ("postgres://h/d?password=a&hush", "unknown parameter"),
            ("mysql://u:hush@h/d", "only PostgreSQL and SQLite"),
            ("host=h password=hush", "only PostgreSQL and SQLite"),
            ("sqlite::memory:", "the path of a file"),
        ] {
            let said = match text.parse::<DatabaseAddress>() {
                Ok(address) => address.to_string(),
                Err(error) => format!("{error:#}"),
            };
            assert!(said.contains(shown) && !said.contains("hush"), "{said}");
        }
    }
}
