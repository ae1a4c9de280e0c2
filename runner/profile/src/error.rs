//! Why a summary that could be read gives no report or prediction.

use crate::limits;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// The question is at fault, and not the profile.
    #[error("{0}")]
    Question(String),
    #[error("the profile lacks some of the job's {0} ranks, as that of one host of several does")]
    Partial(u32),
    #[error("the profile covers no running time yet: take it once the job has run")]
    NoTime,
    #[error(
        "the model of this job would have more than {} messages in a step, or {} threads in its \
         regions: ask for fewer ranks or threads",
        limits::MESSAGES,
        limits::REGION_THREADS
    )]
    TooLarge,
}

pub(crate) fn refuse<T>(reason: impl Into<String>) -> Result<T, Error> {
    Err(Error::Question(reason.into()))
}
