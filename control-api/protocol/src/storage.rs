//! What the REST API says of the things that the server stores.

use std::collections::HashSet;
use std::fmt::Write;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::JobId;
use crate::rest::{File, JobState};

/// The number of the checkpoint from which a job's files come, if they are not its result.
pub const CHECKPOINT_HEADER: &str = "x-checkpoint";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Storage {
    /// Of all those users together. What several jobs share counts once.
    pub bytes: u64,
    /// By name.
    pub users: Vec<UserStorage>,
    /// How long a job is kept after its end. If none, until it is removed.
    pub retention_seconds: Option<f64>,
    /// The jobs that the store has and the database has lost. Only admins see any.
    pub set_aside: Vec<SetAsideJob>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct UserStorage {
    pub name: String,
    pub jobs: u64,
    pub bytes: u64,
}

/// Its name, owner and state are known if the store has a copy of its record.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SetAsideJob {
    pub id: JobId,
    pub name: Option<String>,
    pub owner: Option<String>,
    pub state: Option<JobState>,
    /// Without its module and inputs.
    pub bytes: u64,
}

/// Gives each path a text of its own. One that is UTF-8 stays as it is. In any other, each byte
/// that is not is written as in `\xE9`, and a `~` is added while another file has that name.
pub fn list_of_files(files: &[(&[u8], u64)]) -> Vec<File> {
    let plain = |path| str::from_utf8(path).ok();
    let reserved: HashSet<&str> = files.iter().filter_map(|(path, _)| plain(path)).collect();
    let mut given = HashSet::new();
    let name = |&(raw, size): &(&[u8], u64)| {
        let mut path = escape_raw_bytes(raw, "\\x");
        while (path.as_bytes() != raw && reserved.contains(&*path)) || !given.insert(path.clone()) {
            path.push('~');
        }
        File { path, size }
    };
    files.iter().map(name).collect()
}

/// Writes each byte that is not UTF-8 as `prefix` and two hexadecimal digits.
pub fn escape_raw_bytes(path: &[u8], prefix: &str) -> String {
    let mut text = String::new();
    for chunk in path.utf8_chunks() {
        text += chunk.valid();
        for byte in chunk.invalid() {
            let _ = write!(text, "{prefix}{byte:02X}");
        }
    }
    text
}
