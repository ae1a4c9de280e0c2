//! `rove run`, `restore` and `inspect`, through the real binary.

mod crashes;
mod damage;
mod endings;
mod files;
mod host_faults;
mod large_memory;
mod modes;
mod output;
mod ranks;
mod refusals;
mod released;
mod restoring;
mod saving;
mod signals;
mod supervising;
mod time;
