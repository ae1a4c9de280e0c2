//! Where each thread's time goes: the job's [`Summary`](rove_profile::Summary).
//!
//! A thread's [`Recorder`] is plain data that only the thread touches. Host calls tell it what the
//! thread does from now on, and it charges the time since the last such call to what it did until
//! then. It hands its totals to its rank's [`Ledger`] only when the thread ends, when it is saved,
//! and when somebody asks for a summary.

mod clocks;
mod ledger;
pub mod limits;
mod messages;
mod recorder;
mod regions;
mod summary;
mod trace;

pub use ledger::{Activity, Ledger, Setting, Site};
pub use recorder::{Reason, Recorder};
pub use regions::Share;
pub use summary::describe;
pub use trace::{Trace, Tracer};
