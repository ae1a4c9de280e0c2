//! Which database and store a grid has, and a look into them that works for any.

use std::fs;
use std::path::{Path, PathBuf};

use rove_test_support::{Postgres, S3};

use super::Grid;

/// None stands for the server's default.
#[derive(Default)]
pub struct Storage {
    pub database: Option<Postgres>,
    pub bucket: Option<S3>,
}

impl Storage {
    pub fn production() -> Self {
        Self {
            database: Some(Postgres::create()),
            bucket: Some(S3::create()),
        }
    }

    /// For every test that does not choose.
    pub fn chosen() -> Self {
        match std::env::var("ROVE_TEST_STORAGE").as_deref() {
            Ok("production") => Self::production(),
            Ok("default") | Err(_) => Self::default(),
            Ok(other) => panic!("ROVE_TEST_STORAGE is {other:?}: use `default` or `production`"),
        }
    }

    /// For the server.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        let mut environment =
            Vec::from_iter(self.database.as_ref().map(|it| ("ROVE_DATABASE", it.url())));
        if let Some(bucket) = &self.bucket {
            environment.push(("ROVE_STORE", bucket.url()));
            environment.extend(S3::KEYS.map(|(name, value)| (name, value.into())));
        }
        environment
    }
}

impl Grid {
    /// Where the server's own disk has uploads that are arriving, and the logs that are in use.
    pub fn on_disk(&self, key: &str) -> PathBuf {
        let folder = if self.storage.bucket.is_some() {
            "cache"
        } else {
            "store"
        };
        self.path(&format!("rove/server/{folder}/{key}"))
    }

    pub fn blob(&self, key: &str) -> Option<Vec<u8>> {
        match &self.storage.bucket {
            Some(bucket) => bucket.get(key),
            None => fs::read(self.on_disk(key)).ok(),
        }
    }

    pub fn put_blob(&self, key: &str, content: &str) {
        match &self.storage.bucket {
            Some(bucket) => bucket.put(key, content.as_bytes()),
            None => self.write(&format!("rove/server/store/{key}"), content),
        }
    }

    /// The keys at any depth under `parent`, in order.
    pub fn blobs(&self, parent: &str) -> Vec<String> {
        let mut keys = match &self.storage.bucket {
            Some(bucket) => bucket.keys(parent),
            None => files_under(&self.on_disk(parent), parent),
        };
        keys.sort();
        keys
    }

    /// What a stopped server's database holds of its tokens, among other things.
    pub fn database_text(&self) -> String {
        match &self.storage.database {
            Some(database) => database.sql("SELECT * FROM tokens"),
            None => {
                String::from_utf8_lossy(&fs::read(self.path("rove/server/rove.db")).unwrap()).into()
            }
        }
    }
}

fn files_under(folder: &Path, key: &str) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let keys = entries.flat_map(|entry| {
        let key = format!("{key}/{}", entry.file_name().display());
        match entry.file_type().is_ok_and(|it| it.is_dir()) {
            true => files_under(&entry.path(), &key),
            false => vec![key],
        }
    });
    keys.collect()
}
