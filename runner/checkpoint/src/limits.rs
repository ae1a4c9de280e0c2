//! Every bound on what a checkpoint may hold. Writing and loading enforce the same ones.

/// The most bytes in one chunk, before compression.
pub const CHUNK_BYTES: usize = 1 << 20;
/// The most bytes in a chunk as it is stored and sent: one more, for the tag of its encoding.
pub const ENCODED_CHUNK_BYTES: usize = CHUNK_BYTES + 1;
/// Room for about two million files, or three tebibytes of data.
pub const MANIFEST_BYTES: usize = 256 << 20;
pub const MODULE_BYTES: u64 = 1 << 30;
/// For what is read into the host's memory whole: a rank's state, and `--stdin`.
pub const BUFFER_BYTES: u64 = 4 << 30;
/// The largest offset that the operating system can take.
pub const FILE_BYTES: u64 = i64::MAX as u64;
/// A path within the work directory, or the target of a link: Linux's `PATH_MAX`, less the NUL.
pub const PATH_BYTES: usize = 4095;
/// Folders within folders among a job's inputs. Archives and manifests name each by its whole path.
pub const INPUT_DEPTH: usize = 256;
