//! The wire types of the REST API and of the link to agents.

pub mod access;
pub mod arrays;
pub mod dry_run;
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
pub use rove_settings::Shape;
pub use spec::array::ArraySpec;
pub use spec::{CoreRange, JobSpec};
