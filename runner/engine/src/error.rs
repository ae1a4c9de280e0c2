//! Why a job could not be loaded, saved, restored or resized.

use rustix::process::{Resource, getrlimit};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] rove_rewrite::Refusal),
    #[error("the module imports {names}, which Rove does not provide: {cure}")]
    UnknownImports { names: String, cure: &'static str },
    #[error(
        "the module imports {name} as {found}, but it is {expected}: correct its declaration and build again"
    )]
    ImportType {
        name: String,
        found: String,
        expected: String,
    },
    #[error(
        "the module needs {needed} MiB of memory to start, and the limit is {limit} MiB: raise --memory"
    )]
    MemoryLimit { needed: u64, limit: u64 },
    #[error(
        "a host runs at most {} threads of one job: use more hosts",
        crate::limits::THREADS_ON_A_HOST
    )]
    TooManyThreads,
    #[error("the placement does not give each rank exactly one host")]
    BadPlacement,
    #[error("cannot reach the job's other hosts: {0}")]
    Unreachable(std::io::Error),
    #[error(transparent)]
    Setting(#[from] rove_settings::BadSetting),
    #[error(transparent)]
    Checkpoint(#[from] rove_checkpoint::Error),
    #[error(transparent)]
    Wasi(#[from] rove_wasi::Error),
    #[error("the checkpoint's threads cannot be restored: {0}")]
    InvalidState(String),
    #[error("a program that is run directly has no work directory to save")]
    NoWorkdir,
    #[error("a 32-bit module cannot be run directly")]
    NeedsWorkdir,
    #[error("only a paused job can be saved")]
    NotPaused,
    #[error("cannot {action}: {cause}")]
    System { action: &'static str, cause: String },
}

impl Error {
    /// Whether another host, or this one at another time, may well do better with the same job.
    pub fn blames_the_host(&self) -> bool {
        use rove_checkpoint::Error::{DamagedChunk, Io, MissingChunk, NewerVersion};
        matches!(
            self,
            Self::System { .. }
                | Self::TooManyThreads
                | Self::Wasi(rove_wasi::Error::Io { .. } | rove_wasi::Error::TooManyFiles { .. })
                | Self::Checkpoint(Io { .. } | MissingChunk(_) | DamagedChunk(_) | NewerVersion(_))
        )
    }

    /// Whether the job is beyond what a checkpoint can hold, so that another save would fail too.
    pub fn is_lasting(&self) -> bool {
        use rove_checkpoint::Error::{ManifestInvalid, SpecialFile, TooLarge};
        matches!(
            self,
            Self::Checkpoint(TooLarge { .. } | ManifestInvalid(_) | SpecialFile(_))
        )
    }

    pub(crate) fn system<E: std::fmt::Display>(action: &'static str) -> impl Fn(E) -> Self {
        move |cause| Self::System {
            action,
            cause: format!("{cause:#}"),
        }
    }

    /// As [`Error::system`], for what maps memory. It names the limits that may be to blame.
    pub(crate) fn mapping<E: std::fmt::Display>(action: &'static str) -> impl Fn(E) -> Self {
        move |cause| {
            let mut cause = format!("{cause:#}");
            for (resource, flag) in [(Resource::As, 'v'), (Resource::Data, 'd')] {
                if let Some(bytes) = getrlimit(resource).current {
                    cause += &format!("; this host has `ulimit -{flag} {}`", bytes >> 10);
                }
            }
            Self::System { action, cause }
        }
    }

    pub(crate) fn from_backend(action: &'static str) -> impl Fn(rove_backend::Error) -> Self {
        move |error| match error {
            rove_backend::Error::Refused(refusal) => refusal.into(),
            rove_backend::Error::Frames(cause) => Self::invalid(cause),
            rove_backend::Error::Host(cause) => Self::mapping(action)(cause),
        }
    }

    pub(crate) fn invalid(cause: impl std::fmt::Display) -> Self {
        Self::InvalidState(cause.to_string().escape_debug().to_string())
    }
}

impl From<rove_saved::Invalid> for Error {
    fn from(cause: rove_saved::Invalid) -> Self {
        Self::invalid(cause)
    }
}
