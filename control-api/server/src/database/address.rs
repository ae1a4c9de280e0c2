//! Where the database is. The text may hold a password, so no message repeats it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use sqlx::ConnectOptions;
use sqlx::any::AnyConnectOptions;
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
            Self::Sqlite(path) => sqlite_url(path)?,
            Self::Postgres(url) => url.clone(),
        };
        Ok(AnyConnectOptions::from_url(&url)?.disable_statement_logging())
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
