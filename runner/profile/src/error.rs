//! Why a summary that could be read gives no report or prediction.

use crate::limits;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// A value of the question that no profile allows. `field` is named as in the API.
    #[error("{} must be {rule}", field.replace('_', " "))]
    OutOfRange { field: &'static str, rule: String },
    /// The question is at fault, and not the profile.
    #[error("{reason}")]
    Question {
        /// What to change in it, if that is one value.
        field: Option<&'static str>,
        reason: String,
    },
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
    let (field, reason) = (None, reason.into());
    Err(Error::Question { field, reason })
}

/// The reason names no flag, since the web UI shows it too.
pub(crate) fn refuse_at<T>(field: &'static str, reason: impl Into<String>) -> Result<T, Error> {
    let (field, reason) = (Some(field), reason.into());
    Err(Error::Question { field, reason })
}
