//! The wire types of the REST API and of the link to agents.

pub mod limits;
mod shape;
mod spec;
mod units;

pub use shape::{Shape, check_cores};
pub use spec::{CoreRange, JobSpec, SpecError};
pub use units::{UnitError, format_duration, format_size, parse_duration, parse_size};
