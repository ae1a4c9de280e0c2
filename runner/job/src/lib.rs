//! The one loop that runs a job, saves it and applies its limits.
//!
//! A [`Supervisor`] drives the engine for an [`Owner`], who gives commands and hears reports. On a
//! grid that is the agent. In [`local`] it is the user's signals and terminal.

pub mod limits;
pub mod local;
mod owner;
mod retry;
mod supervisor;

pub use owner::{Command, Owner, Reason, Report, Saved};
pub use supervisor::{End, Saving, Supervisor};
