//! Rewrites a WebAssembly module so that it can pause and resume.
