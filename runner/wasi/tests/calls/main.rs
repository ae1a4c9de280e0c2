//! WASI's calls, made directly, over real files and pipes.

mod files;
mod guest;
mod saving;
mod streams;
