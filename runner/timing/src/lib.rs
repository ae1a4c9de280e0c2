//! Observes where each thread's time goes, for the job's [`Summary`](rove_profile::Summary) and
//! for a [`Trace`].
//!
//! The engine tells a thread's [`Recorder`] what the thread does from now on, and the recorder
//! charges the time since it was last told to what the thread did until then. It hands its totals to
//! its rank's [`Ledger`] only when the thread ends, when it is saved, and when somebody asks for a
//! summary. Nothing here knows the engine, and no answer from here changes what a job computes or
//! how it is scheduled.

#![forbid(unsafe_code)]

mod clocks;
mod ledger;
pub mod limits;
mod messages;
mod recorder;
mod regions;
pub mod saved;
mod summary;
mod totals;
mod trace;

pub use ledger::Ledger;
pub use recorder::Recorder;
pub use saved::{Activity, Reason, Setting, Share, Site, printable};
pub use summary::summarize;
pub use trace::{Trace, Tracer};

#[cfg(test)]
mod tests;
