//! How lists are searched, sorted and paged.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_plain::{Error, from_str};
use utoipa::{IntoParams, ToSchema};

use crate::JobId;
use crate::rest::JobState;

/// The response's header that says how many items there are on all pages together.
pub const TOTAL_COUNT_HEADER: &str = "x-total-count";

/// Which jobs to list. A job must meet every condition that is given.
#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct JobQuery {
    /// One state, or several with commas between them.
    #[param(value_type = Option<String>)]
    pub state: Option<States>,
    /// A part of the name in any case, or the whole id of the job or its array.
    pub q: Option<String>,
    pub owner: Option<String>,
    /// The id of an array.
    #[param(value_type = Option<String>)]
    pub array: Option<JobId>,
    /// `id` (the default), `name`, `state`, `owner`, `cores` or `running_seconds`, with a `-` before
    /// it to descend. Ties go by id.
    #[param(value_type = Option<String>)]
    pub sort: Option<Sort>,
    /// The size of a page. Without it, the list is whole.
    pub limit: Option<usize>,
    /// How many to skip.
    pub offset: Option<usize>,
}

/// A page of a list that has its own order.
#[derive(Debug, Clone, Copy, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct Page {
    /// The size of a page. Without it, the list is whole.
    pub limit: Option<usize>,
    /// How many to skip.
    pub offset: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct States(pub Vec<JobState>);

impl FromStr for States {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let states = text.split(',').map(|name| from_str(name.trim()));
        states.collect::<Result<_, _>>().map(Self)
    }
}

impl fmt::Display for States {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<String> = self.0.iter().map(JobState::to_string).collect();
        f.write_str(&names.join(","))
    }
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Sort {
    pub key: SortKey,
    pub descending: bool,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SortKey {
    #[default]
    Id,
    Name,
    State,
    Owner,
    Cores,
    RunningSeconds,
}

impl FromStr for Sort {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let name = text.strip_prefix('-');
        Ok(Self {
            key: from_str(name.unwrap_or(text))?,
            descending: name.is_some(),
        })
    }
}

impl fmt::Display for Sort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.descending { "-" } else { "" })?;
        self.key.serialize(f)
    }
}

travels_as_text!(States, Sort);

/// How many jobs are in each state.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct JobCounts {
    pub pending: u64,
    pub running: u64,
    pub migrating: u64,
    pub suspended: u64,
    pub succeeded: u64,
    pub failed: u64,
    pub cancelled: u64,
}

impl JobCounts {
    pub fn by_state(&self) -> [(JobState, u64); 7] {
        [
            (JobState::Pending, self.pending),
            (JobState::Running, self.running),
            (JobState::Migrating, self.migrating),
            (JobState::Suspended, self.suspended),
            (JobState::Succeeded, self.succeeded),
            (JobState::Failed, self.failed),
            (JobState::Cancelled, self.cancelled),
        ]
    }
}

impl FromIterator<JobState> for JobCounts {
    fn from_iter<I: IntoIterator<Item = JobState>>(states: I) -> Self {
        let mut counts = Self::default();
        for state in states {
            *match state {
                JobState::Pending => &mut counts.pending,
                JobState::Running => &mut counts.running,
                JobState::Migrating => &mut counts.migrating,
                JobState::Suspended => &mut counts.suspended,
                JobState::Succeeded => &mut counts.succeeded,
                JobState::Failed => &mut counts.failed,
                JobState::Cancelled => &mut counts.cancelled,
            } += 1;
        }
        counts
    }
}
