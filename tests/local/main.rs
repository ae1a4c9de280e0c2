//! `rove run`, `restore` and `inspect`, through the real binary.

mod damage;
mod endings;
mod files;
mod host_faults;
mod output;
mod ranks;
mod refusals;
mod released;
mod restoring;
mod saving;
mod signals;
mod supervising;
mod time;
