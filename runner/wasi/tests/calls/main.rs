//! WASI's calls and Linux's, made directly, over real files, pipes and loopback connections.

mod behind;
mod files;
mod guest;
mod job;
mod links;
mod linux;
mod saving;
mod sharing;
mod stored;
mod streams;
mod waiting;
mod wire;
