//! WASI's calls and Linux's, made directly, over real files, pipes and loopback connections.

mod files;
mod guest;
mod job;
mod linux;
mod saving;
mod sharing;
mod stored;
mod streams;
mod waiting;
mod wire;
