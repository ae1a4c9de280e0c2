//! Limits that clients, agents and the server share.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The least default upper bound of an elastic job's teams.
pub const ELASTIC_THREADS: u32 = 64;
/// The longest name of a job, in bytes.
pub const MAX_NAME_BYTES: usize = 200;
/// The longest name of a host or site, in bytes.
pub const MAX_HOST_NAME_BYTES: usize = 100;
/// The longest name of a token's holder, in bytes.
pub const MAX_USER_NAME_BYTES: usize = 100;
/// The most files and folders among a job's inputs, or its outputs.
pub const MAX_FILES: usize = 1_000_000;
/// The most that an archive may spend on one entry's names and attributes.
pub const MAX_ARCHIVE_HEADER_BYTES: u64 = 64 << 10;
pub const MAX_MODULE_BYTES: u64 = 512 << 20;
/// A job's standard input is held in its runner's memory.
pub const MAX_STDIN_BYTES: u64 = 1 << 30;
/// All of a job's inputs together.
pub const MAX_FILES_BYTES: u64 = 256 << 30;
/// All of a job's outputs together, unless the server's operator chooses another size.
pub const DEFAULT_OUTPUTS_BYTES: u64 = 4 << 40;
/// The most output in one request of an agent.
pub const MAX_LOG_PIECE_BYTES: usize = 1 << 20;
/// The most jobs in an array.
pub const MAX_ARRAY_JOBS: usize = 10_000;
/// The arguments and variables of all an array's jobs together.
pub const MAX_ARRAY_SPEC_BYTES: u64 = 256 << 20;
/// For each of a job's stdout and stderr, over all ranks.
pub const MAX_LOG_BYTES: u64 = 16 << 30;

/// The sizes that one server accepts. Its operator may set others than the defaults.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Limits {
    pub module_bytes: u64,
    pub stdin_bytes: u64,
    /// All of a job's input files together.
    pub inputs_bytes: u64,
    /// All the files that a job hands in at its end.
    pub outputs_bytes: u64,
    /// Each of a job's stdout and stderr, over all ranks.
    pub log_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            module_bytes: MAX_MODULE_BYTES,
            stdin_bytes: MAX_STDIN_BYTES,
            inputs_bytes: MAX_FILES_BYTES,
            outputs_bytes: DEFAULT_OUTPUTS_BYTES,
            log_bytes: MAX_LOG_BYTES,
        }
    }
}
