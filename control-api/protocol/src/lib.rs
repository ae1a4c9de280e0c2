//! The wire types of the REST API and of the link to agents.

/// For a type with `#[serde(into = "String", try_from = "String")]`.
macro_rules! travels_as_text {
    ($($type:ty),*) => {$(
        impl TryFrom<String> for $type {
            type Error = <Self as FromStr>::Err;

            fn try_from(text: String) -> Result<Self, Self::Error> {
                text.parse()
            }
        }

        impl From<$type> for String {
            fn from(value: $type) -> String {
                value.to_string()
            }
        }
    )*};
}

pub mod access;
pub mod arrays;

mod ids;
pub mod limits;
pub mod link;
pub mod listing;
pub mod output;
mod placement;
mod problem;
pub mod rest;
mod spec;
pub mod storage;

pub use ids::{Attempt, JobId};
pub use placement::{Move, Share, name_hosts, name_ranks};
pub use problem::{Code, Problem};
pub use spec::array::ArraySpec;
pub use spec::{CoreRange, JobSpec};
